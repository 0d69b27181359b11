//! Tests through the module's public names, on files that they write.

mod audit;
mod download;
mod examples;
mod feina;
mod split;
mod table;

use super::examples::Intake;
use std::fmt::Debug;
use std::path::PathBuf;

use anyhow::Result;
use tempfile::TempDir;

use super::*;
use crate::error::is_bad_input;

/// The file lives as long as the folder.
fn write(name: &str, content: impl AsRef<[u8]>) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, content).unwrap();
    (folder, path)
}

fn reading(columns: Columns) -> Reading {
    Reading { columns, group: None, limit: None, keep_identical: false, format: Format::default() }
}

fn pairs(complex: &str, simple: &str) -> Reading {
    reading(Columns::Pairs { complex: complex.into(), simple: simple.into() })
}

fn labelled() -> Reading {
    reading(Columns::Labelled { text: "text".into(), label: "label".into() })
}

fn corpus(csv: &str, reading: &Reading) -> Result<Corpus> {
    let (_folder, path) = write("corpus.csv", csv);
    Corpus::read(&path, reading)
}

#[track_caller]
fn assert_refused(result: Result<impl Debug>, phrases: &[&str]) {
    let error = result.unwrap_err();
    assert!(is_bad_input(&error), "not bad input: {error:#}");
    for phrase in phrases {
        assert!(error.to_string().contains(phrase), "`{phrase}` is not in: {error}");
    }
}
