//! Tests through the module's public names, on files that they write.

mod audit;
mod examples;
mod feina;
mod split;
mod table;

use std::path::PathBuf;

use anyhow::Result;
use tempfile::TempDir;

use super::*;
use crate::artifacts::{Audit, Role, RowCounts};
use crate::input::table::{Format, Table};
use crate::support::error::assert_refused;

/// The file lives as long as the folder.
fn write(name: &str, content: impl AsRef<[u8]>) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, content).unwrap();
    (folder, path)
}

fn reading(columns: Columns) -> CorpusSettings {
    CorpusSettings {
        columns,
        group: None,
        limit: None,
        classes: None,
        keep_identical: false,
        labels: Default::default(),
        unlabelled: None,
        format: Format::default(),
    }
}

fn rewrites(complex: &str, simple: &str) -> CorpusSettings {
    reading(Columns::Rewrites { complex: complex.into(), simple: simple.into() })
}

fn labelled() -> CorpusSettings {
    reading(Columns::Labelled { text: Default::default(), labels: vec!["label".into()] })
}

fn corpus(csv: &str, reading: &CorpusSettings) -> Result<Corpus> {
    let (_folder, path) = write("corpus.csv", csv);
    Corpus::read(&path, reading)
}
