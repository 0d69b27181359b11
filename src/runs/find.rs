//! Finds finished runs.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use crate::error::{bad_input, require, suggest};
use crate::files;

pub enum Which<'a> {
    Latest,
    Id(&'a str),
    /// All that succeeded, oldest first.
    All,
}

/// `out` is a pipeline's output folder. Without it, `out/` must be one, or hold exactly one.
pub fn find(out: Option<&Path>, which: Which) -> Result<Vec<PathBuf>> {
    let out = output_folder(out.unwrap_or(Path::new("out")))?;
    let mut runs = files::entries(&out.join("runs"))?;
    // The manifest is written last, so a run that is under way has none.
    runs.retain(|run| run.join("manifest.json").exists());
    match which {
        Which::Id(id) => {
            let ids: Vec<_> = runs.iter().filter_map(|run| run.file_name()?.to_str()).collect();
            require!(ids.contains(&id), "{} has no run `{id}`; {}", out.display(), suggest(id, &ids));
            return Ok(vec![out.join("runs").join(id)]);
        }
        Which::Latest => runs = Vec::from_iter(out.join("latest").canonicalize()),
        Which::All => runs.retain(|run| {
            files::read_json::<Value>(&run.join("manifest.json"))
                .is_ok_and(|found| found["status"] == "succeeded")
        }),
    }
    require!(
        !runs.is_empty(),
        "no whole run has succeeded in {}. Finish one, or name another with --run",
        out.display()
    );
    Ok(runs)
}

fn output_folder(folder: &Path) -> Result<PathBuf> {
    let mut found = vec![folder.to_owned()];
    if !folder.join("runs").is_dir() {
        found = files::entries(folder).unwrap_or_default();
        found.retain(|inner| inner.join("runs").is_dir());
    }
    let names: Vec<String> = found.iter().map(|inner| inner.display().to_string()).collect();
    require!(found.len() < 2, "several pipelines have runs; name one with --out: {}", names.join(", "));
    found.pop().ok_or_else(|| {
        bad_input!("{} holds no run. Name a pipeline's output folder with --out", folder.display())
    })
}
