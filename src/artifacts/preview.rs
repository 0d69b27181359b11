//! What a stage already knows of its result while the pipeline is checked.

use super::tables::ExchangeRow;
use super::{Examples, Fold, FurtherColumns, ItemSet, Recipe};
use crate::support::files;
use anyhow::Result;
use std::path::Path;
use tempfile::TempDir;

/// Only the stages that read a stage directly see its preview. [`Facts`](super::Facts) reach every later stage.
pub enum Preview {
    /// From `corpus`: the other columns of the user's file, and a copy of the corpus if a stage that states answers reads it.
    Corpus(FurtherColumns, Option<CorpusCopy>),
    /// From `split`, where there is such a copy.
    Fold(Fold),
    /// From `freeze`: how many layers are left to train.
    Frozen { top_layers: usize },
    /// From a stage that trains layers: how, and how many if the others are frozen.
    Training { recipe: Recipe, top_layers: Option<usize> },
    /// From `probe`, which trains no layer.
    Probe,
    /// From `items`.
    Items(ItemSet),
    /// From `prompt`: each item's prompt, with no reply yet.
    Prompts(Vec<ExchangeRow>),
}

/// A corpus in a folder that lasts until the pipeline is checked, so that requests can be counted before any task runs.
pub struct CorpusCopy {
    pub examples: Examples,
    _folder: TempDir,
}

impl CorpusCopy {
    pub fn new(write: impl FnOnce(&Path) -> Result<()>) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        files::make_private(folder.path())?;
        write(folder.path())?;
        Ok(Self { examples: Examples { dir: folder.path().into() }, _folder: folder })
    }
}
