//! A user's own results, with a folder for each fold that holds what the model stages would have written.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::tables::{FoldRow, LatentRow, PredictionRow, SampleRow, Table};
use super::{Ancestor, Artifact, Fold, FoldId, Input};
use crate::support::files;

pub struct OwnTables {
    dir: PathBuf,
}

impl Artifact for OwnTables {
    const PORT: &str = "tables";
    const ANCESTORS: &[Ancestor] = &[Ancestor::Corpus, Ancestor::Split, Ancestor::Models];

    fn open(input: &Input) -> Result<Self> {
        Ok(Self { dir: input.dir.clone() })
    }
}

impl OwnTables {
    pub fn fold_dir(dir: &Path, fold: FoldId) -> PathBuf {
        dir.join("folds").join(fold.to_string())
    }

    /// Makes `to` that fold's artifact, with whichever tables the user gave.
    pub fn link_fold(&self, fold: FoldId, to: &Path) -> Result<()> {
        let from = Self::fold_dir(&self.dir, fold);
        for name in [Fold::FILE, FoldRow::FILE, PredictionRow::FILE, SampleRow::FILE, LatentRow::FILE] {
            if from.join(name).exists() {
                files::link(&from.join(name), &to.join(name))?;
            }
        }
        Ok(())
    }
}
