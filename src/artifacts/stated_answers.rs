//! The answers of a model that gives no probabilities, with the signals that came with them.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::tables::{self, AnswerRow};
use super::{Ancestor, Artifact, Input};
use crate::support::files;

pub struct StatedAnswers {
    dir: PathBuf,
}

impl Artifact for StatedAnswers {
    const PORT: &str = "answers";
    // A cascade sets them beside another model's outputs.
    const ANCESTORS: &[Ancestor] = &[Ancestor::Corpus, Ancestor::Split];

    fn open(input: &Input) -> Result<Self> {
        Ok(Self { dir: input.dir.clone() })
    }
}

impl StatedAnswers {
    const COLUMNS: &str = "answer_columns.json";
    /// The folder for the predictions of a cascade's second step, which stay out of the run's tables.
    pub const SECOND_STEP: &str = "second_step";

    pub fn write(dir: &Path, rows: Vec<AnswerRow>, columns: &[String]) -> Result<()> {
        files::write_json(&dir.join(Self::COLUMNS), &columns)?;
        tables::write(dir, rows)
    }

    /// None if the folder's model gives probabilities.
    pub(super) fn within(dir: &Path) -> Option<Self> {
        dir.join(Self::COLUMNS).exists().then(|| Self { dir: dir.into() })
    }

    /// Those of the held-out texts, by id.
    pub fn rows(&self) -> Result<Vec<AnswerRow>> {
        tables::read(&self.dir)
    }

    /// The corpus's columns that the answers come from.
    pub fn columns(&self) -> Result<Vec<String>> {
        files::read_json(&self.dir.join(Self::COLUMNS))
    }

    /// The file that says how a chat model was asked.
    pub fn chat_model_in(dir: &Path) -> PathBuf {
        dir.join("chat_model.json")
    }

    /// None if duda did not ask for the answers.
    pub fn chat_model(&self) -> Option<PathBuf> {
        Some(Self::chat_model_in(&self.dir)).filter(|path| path.exists())
    }
}
