//! The items of lexical simplification: sentences with a hard word each.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::tables::{self, LexicalItemRow};
use super::{Ancestor, Artifact, Input};
use crate::support::files;
use crate::support::language::Language;

#[derive(Serialize, Deserialize)]
pub struct Item {
    pub sentence: String,
    pub word: String,
    /// The gold, with an entry for each annotator's answer; in a file of predictions, those.
    pub substitutes: Vec<String>,
    pub line: usize,
}

impl Item {
    pub fn key(&self) -> (&str, &str) {
        (&self.sentence, &self.word)
    }
}

/// Sentences with a hard word each.
#[derive(Serialize, Deserialize)]
pub struct ItemSet {
    pub language: Language,
    pub items: Vec<Item>,
    /// Items with gold, for prompts to show.
    pub examples: Vec<Item>,
}

impl Artifact for ItemSet {
    const PORT: &str = "items";
    const ANCESTORS: &[Ancestor] = &[Ancestor::Items];

    fn open(input: &Input) -> Result<Self> {
        files::read_json(&input.dir.join(Self::FILE))
    }
}

impl ItemSet {
    const FILE: &str = "items.json";

    /// `rows` go into the run's `lexical_items` table.
    pub fn write(&self, dir: &Path, rows: impl IntoIterator<Item = LexicalItemRow>) -> Result<()> {
        tables::write(dir, rows)?;
        files::write_json(&dir.join(Self::FILE), self)
    }

    pub fn rows(input: &Input) -> Result<Vec<LexicalItemRow>> {
        tables::read(&input.dir)
    }
}
