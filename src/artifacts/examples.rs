//! A corpus's texts and labels, with its audit.

use std::path::{Path, PathBuf};

use anyhow::Result;
use arrow_array::ArrayRef;

use super::tables::{self, ExampleRow, Table};
use super::{Ancestor, Artifact, Audit, Input};
use crate::support::files;

const AUDIT: &str = "audit.json";

pub struct Examples {
    dir: PathBuf,
}

impl Artifact for Examples {
    const PORT: &str = "examples";
    const ANCESTORS: &[Ancestor] = &[Ancestor::Corpus];

    fn open(input: &Input) -> Result<Self> {
        Ok(Self { dir: input.dir.clone() })
    }
}

impl Examples {
    /// `others` are further columns, such as those of the user's file.
    pub fn write(
        dir: &Path,
        rows: &[ExampleRow],
        others: Vec<(String, ArrayRef)>,
        audit: &Audit,
    ) -> Result<()> {
        tables::write_with_columns(&dir.join(ExampleRow::FILE), rows, others)?;
        files::write_json(&dir.join(AUDIT), audit)
    }

    /// In the order of their ids.
    pub fn rows(&self) -> Result<impl Iterator<Item = Result<ExampleRow>> + use<>> {
        tables::stream(&self.dir)
    }

    pub fn audit(&self) -> Result<Audit> {
        files::read_json(&self.dir.join(AUDIT))
    }

    /// The classes' names, in the order of `label_index`.
    pub fn classes(&self) -> Result<Vec<String>> {
        Ok(self.audit()?.labels.into_keys().collect())
    }

    /// The names of [`ExampleRow`]'s columns, and then of the further ones.
    pub fn column_names(&self) -> Result<Vec<String>> {
        tables::column_names(&self.dir.join(ExampleRow::FILE))
    }

    /// One column as text, by id. A null is empty.
    pub fn column(&self, index: usize) -> Result<Vec<String>> {
        tables::text_column(&self.dir.join(ExampleRow::FILE), index)
    }
}
