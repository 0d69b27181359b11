//! Where a checkpoint comes from: a folder, or a commit on the Hugging Face hub.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::convert::WEIGHT_FILES;
use super::sentence::{INPUT_FILE, MODULES_FILE, POOLING_FILE, PROMPTS_FILE};
use super::tokenizer::VOCABULARY_FILES;
use super::tokenizer_settings::{ADDED_FILE, SETTINGS_FILE, SPECIAL_FILE};
use super::{CONFIG_FILE, hub, shards};
use crate::support::error::{bad_input, require};

#[derive(Clone, Copy, PartialEq)]
pub enum ModelFiles {
    Tokenizer,
    Config,
    Weights,
    Everything,
    /// The settings of Sentence Transformers.
    Sentence,
}

/// Whether a model must have one of a group of files.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Need {
    Required,
    Optional,
    /// Optional, and seldom of any effect. A cache that has the vocabulary serves offline without knowing of it.
    Minor,
}

impl ModelFiles {
    /// Of each group, the first file that exists is used. The minor ones are fetched before the vocabulary.
    pub(super) fn files(self) -> Vec<(&'static [&'static str], Need)> {
        use Need::{Minor, Optional, Required};
        // Without a class in the settings, the model's type decides it.
        let tokenizer: [(&[&str], Need); 5] = [
            (&[CONFIG_FILE], Minor),
            (&[ADDED_FILE], Minor),
            (&[SPECIAL_FILE], Minor),
            (&VOCABULARY_FILES, Required),
            (&[SETTINGS_FILE], Optional),
        ];
        let weights: [(&[&str], Need); 2] = [(&[CONFIG_FILE], Required), (&WEIGHT_FILES, Required)];
        match self {
            Self::Tokenizer => tokenizer.into(),
            Self::Config => weights[..1].into(),
            Self::Sentence => vec![
                (&[MODULES_FILE], Minor),
                (&[POOLING_FILE], Minor),
                (&[PROMPTS_FILE], Minor),
                (&[INPUT_FILE], Minor),
            ],
            Self::Weights => weights.into(),
            Self::Everything => [&tokenizer[1..], &weights].concat(),
        }
    }
}

pub enum ModelLocation {
    Folder(PathBuf),
    Hub(String),
}

impl ModelLocation {
    /// `name` is a folder if there is one at `path`, and else a hub model if it could be one.
    pub fn new(name: &str, path: PathBuf) -> Result<Self> {
        if path.is_dir() {
            return Ok(Self::Folder(path));
        }
        let part = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        require!(
            name.split('/').count() <= 2 && name.split('/').all(part),
            "there is no folder {}, and `{name}` is not a hub model's name (owner/model)",
            path.display()
        );
        Ok(Self::Hub(name.into()))
    }

    /// The hash of the files of a folder that are read. `hash` gives a file's, or `None` if it is not there.
    pub fn hash_folder(
        folder: &Path,
        needs: ModelFiles,
        mut hash: impl FnMut(&Path) -> Result<Option<String>>,
    ) -> Result<String> {
        let mut hasher = blake3::Hasher::new();
        'groups: for (names, need) in needs.files() {
            for name in names {
                let Some(own) = hash(&folder.join(name))? else { continue };
                hasher.update(format!("{name} {own}\n").as_bytes());
                for shard in shards::of(&folder.join(name))? {
                    let missing = || {
                        bad_input!(
                            "{} lacks `{shard}`, which `{name}` lists. Copy it there",
                            folder.display()
                        )
                    };
                    hasher.update(hash(&folder.join(&shard))?.ok_or_else(missing)?.as_bytes());
                }
                continue 'groups;
            }
            require!(need != Need::Required, "{} has no `{}`", folder.display(), names.join("` or `"));
        }
        Ok(hasher.finalize().to_string())
    }
}

/// A folder itself, or the one with these files of a hub model's newest commit.
pub fn fetch_newest(name: &str, needs: &[ModelFiles]) -> Result<PathBuf> {
    match ModelLocation::new(name, name.into())? {
        ModelLocation::Folder(folder) => Ok(folder),
        ModelLocation::Hub(name) => {
            let commit = hub::commit(&name, "main")?;
            needs.iter().try_fold(PathBuf::new(), |_, &needs| hub::fetch(&name, &commit, needs))
        }
    }
}
