//! A file of texts with no labels, as a stage's setting.

use std::path::PathBuf;

use anyhow::{Context, Result};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::engine::Setup;
use crate::input::TextColumns;
use crate::input::corpus::{UnlabelledText, unlabelled_texts};
use crate::input::table::Format;
use crate::support::error::require;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TextFile {
    /// A table, or a `.txt` file with one text a line.
    path: PathBuf,
    /// The table's column of texts; `text` unless given. For a corpus of pairs, a list of two.
    text: Option<TextColumns>,
    /// Read only the first rows of the file.
    limit: Option<usize>,
    /// As in the `corpus` stage.
    encoding: Option<String>,
    /// As in the `corpus` stage.
    separator: Option<String>,
    /// As in the `corpus` stage.
    sheet: Option<String>,
    /// As in the `corpus` stage.
    header: Option<bool>,
}

impl TextFile {
    /// Checks the files of the setting `key`, and puts their content in the task's key.
    pub fn resolve_all(
        setup: &mut Setup,
        key: &'static str,
        files: &mut IndexMap<String, Self>,
    ) -> Result<()> {
        let mut paths = Vec::new();
        let mut contents = Vec::new();
        for (name, file) in files {
            let hash = setup.hashed(&format!("{key}.{name}.path"), &mut file.path)?;
            let has_pairs = file.text.as_ref().and_then(TextColumns::pair).is_some();
            require!(
                has_pairs == setup.facts.has_pairs,
                "`{key}.{name}.text` must name {}, as the corpus's `text` does",
                if has_pairs { "one column" } else { "two columns" }
            );
            file.read().with_context(|| format!("`{key}.{name}`"))?;
            paths.push(file.path.display().to_string());
            contents.push((name, Self { path: hash.into(), ..file.clone() }));
        }
        setup.source(key, paths.join(", "), blake3::hash(&serde_json::to_vec(&contents)?).to_string());
        Ok(())
    }

    pub fn read(&self) -> Result<Vec<UnlabelledText>> {
        let Self { path, text, limit, encoding, separator, sheet, header } = self.clone();
        let format =
            Format { encoding, separator, sheet, has_no_header: header == Some(false), ..Format::default() };
        unlabelled_texts(&path, &format, text.as_ref(), limit)
    }
}
