//! `duda init`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::print;
use crate::support::error::require;
use crate::support::files;
use crate::support::log::log;

macro_rules! shipped {
    ($($path:literal),* $(,)?) => { [$(($path, include_str!(concat!("../../", $path)))),*] };
}

const FILES: &[(&str, &str)] = &shipped![
    "pipelines/quickstart.yaml",
    "pipelines/quickstart.lock",
    "pipelines/thesis.yaml",
    "pipelines/own-models.yaml",
    "pipelines/own-tables.yaml",
    "pipelines/feina-cpu.yaml",
    "pipelines/feina-cpu.lock",
    "pipelines/drift.yaml",
    "pipelines/lexical.yaml",
    "pipelines/lexical.lock",
    "pipelines/sixto.yaml",
    "pipelines/unihd.yaml",
    "pipelines/prompts/context-en.txt",
    "pipelines/prompts/context-es.txt",
    "pipelines/prompts/word-en.txt",
    "pipelines/prompts/word-es.txt",
    "schemas/pipeline.schema.json",
    "schemas/tables.json",
    "data/pairs.csv",
    "data/lexical.tsv",
    "data/lexical-examples.tsv",
    "data/notice.txt",
    "data/README.md",
];

#[derive(clap::Args)]
pub struct Args {
    /// The folder to write into. Files that are already there are never replaced
    dir: PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    require!(!args.dir.is_file(), "{} is a file; name a folder", args.dir.display());
    write_shipped(&args.dir)?;
    print(format!("Next: duda run {}", args.dir.join(FILES[0].0).display()))
}

pub fn write_shipped(dir: &Path) -> Result<()> {
    for (name, content) in FILES {
        let path = dir.join(name);
        if !path.exists() {
            files::write(&path, content)?;
        } else if std::fs::read(&path).is_ok_and(|found| found != content.as_bytes()) {
            log(format!("kept your {}, which differs from the shipped one", path.display()));
        }
    }
    Ok(())
}
