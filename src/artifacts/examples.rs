//! A corpus's texts and labels, with its audit.

use std::path::{Path, PathBuf};

use anyhow::Result;
use arrow_array::ArrayRef;

use super::tables::{self, CorrectionRow, ExampleRow, Table};
use super::{Ancestor, Artifact, Audit, Input};
use crate::maths::task::TaskType;
use crate::support::files;

const AUDIT: &str = "audit.json";

/// The names of the columns that come from the user's file.
pub struct FurtherColumns(pub Vec<String>);

pub struct Examples {
    pub(super) dir: PathBuf,
}

impl Artifact for Examples {
    const PORT: &str = "examples";
    const ANCESTORS: &[Ancestor] = &[Ancestor::Corpus];

    fn open(input: &Input) -> Result<Self> {
        Ok(Self { dir: input.dir.clone() })
    }
}

impl Examples {
    /// The column of the ids in a user's own tables.
    pub const SOURCE_ID: &str = "source_id";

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

    /// The Parquet file, as a run has it too.
    pub fn table(&self) -> PathBuf {
        self.dir.join(ExampleRow::FILE)
    }

    pub fn audit(&self) -> Result<Audit> {
        files::read_json(&self.dir.join(AUDIT))
    }

    /// The classes' names, in the order of `label_index`.
    pub fn classes(&self) -> Result<Vec<String>> {
        Ok(self.audit()?.labels.into_keys().collect())
    }

    pub fn task(&self) -> Result<TaskType> {
        Ok(self.audit()?.task)
    }

    /// The names of [`ExampleRow`]'s columns, and then of the further ones.
    pub fn column_names(&self) -> Result<Vec<String>> {
        tables::column_names(&self.dir.join(ExampleRow::FILE))
    }

    pub fn further_columns(&self) -> Result<FurtherColumns> {
        Ok(FurtherColumns(self.column_names()?.split_off(ExampleRow::columns().len())))
    }

    pub fn column_named(&self, name: &str) -> Result<Option<Vec<String>>> {
        self.column_names()?.iter().position(|own| own == name).map(|index| self.column(index)).transpose()
    }

    /// Each example's [identity](crate::support::text_or_pair::TextOrPair::identity) by id, or the user's id where
    /// their tables give no text.
    pub fn identities(&self) -> Result<Vec<String>> {
        let mut texts: Vec<String> =
            self.rows()?.map(|row| Ok(row?.text_or_pair().identity())).collect::<Result<_>>()?;
        let ids = self.column_named(Self::SOURCE_ID)?.unwrap_or_default();
        texts.iter_mut().zip(ids).filter(|(text, _)| text.is_empty()).for_each(|(text, id)| *text = id);
        Ok(texts)
    }

    /// The labels that a review sheet corrects or confirms.
    pub fn corrections(&self) -> Result<Vec<CorrectionRow>> {
        tables::read(&self.dir)
    }

    /// One column as text, by id. A null is empty.
    pub fn column(&self, index: usize) -> Result<Vec<String>> {
        tables::text_column(&self.dir.join(ExampleRow::FILE), index)
    }
}
