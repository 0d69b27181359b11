//! What the lexical stages hand each other.

mod substitutes;

use std::path::{Path, PathBuf};

use anyhow::Result;

pub use self::substitutes::{Lists, Ranked, SampledLists, Substitutes, check_system_name, words_of};
use super::{Frequencies, Thesaurus};
pub use crate::artifacts::ItemSet;
use crate::artifacts::tables::{self, ExchangeRow, Table};
use crate::artifacts::{Ancestor, Artifact, Input};
use crate::support::files;

impl Artifact for Frequencies {
    const PORT: &str = "words";
    const ANCESTORS: &[Ancestor] = &[];

    fn open(input: &Input) -> Result<Self> {
        files::read_json(&input.dir.join(Self::FILE))
    }
}

impl Frequencies {
    const FILE: &str = "words.json";

    pub fn write(&self, dir: &Path) -> Result<()> {
        files::write_json(&dir.join(Self::FILE), self)
    }
}

impl Artifact for Thesaurus {
    const PORT: &str = "thesaurus";
    const ANCESTORS: &[Ancestor] = &[];

    fn open(input: &Input) -> Result<Self> {
        files::read_json(&input.dir.join(Self::FILE))
    }
}

impl Thesaurus {
    const FILE: &str = "thesaurus.json";

    pub fn write(&self, dir: &Path) -> Result<()> {
        files::write_json(&dir.join(Self::FILE), self)
    }
}

/// One system's prompt for each item, with no response yet.
pub struct Prompts(pub Vec<ExchangeRow>);

impl Artifact for Prompts {
    const PORT: &str = "prompts";
    const ANCESTORS: &[Ancestor] = &[Ancestor::Items];

    fn open(input: &Input) -> Result<Self> {
        tables::read(&input.dir).map(Self)
    }
}

/// Prompts with a chat server's responses.
pub struct Exchanges(pub Vec<ExchangeRow>);

impl Artifact for Exchanges {
    const PORT: &str = "exchanges";
    const ANCESTORS: &[Ancestor] = &[Ancestor::Items];

    fn open(input: &Input) -> Result<Self> {
        tables::read(&input.dir).map(Self)
    }
}

/// The systems' metrics, those of their samples, and the tests between them.
pub struct LexicalMetrics(PathBuf);

impl Artifact for LexicalMetrics {
    const PORT: &str = "lexical_metrics";
    const ANCESTORS: &[Ancestor] = &[Ancestor::Items];

    fn open(input: &Input) -> Result<Self> {
        Ok(Self(input.dir.clone()))
    }
}

impl LexicalMetrics {
    pub fn table<T: Table>(&self) -> Result<Vec<T>> {
        tables::read(&self.0)
    }
}
