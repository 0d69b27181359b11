//! Where a checkpoint comes from: a folder, or a commit on the Hugging Face hub.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use hf_hub::{HFClientSync, HFError};

use super::convert::WEIGHT_FILES;
use super::tokenizer::{SETTINGS_FILE, VOCABULARY_FILES};
use crate::error::{bad_input, require};
use crate::files;

#[derive(Clone, Copy, PartialEq)]
pub enum Needs {
    Tokenizer,
    Weights,
    Everything,
}

impl Needs {
    /// Of each group, the first file that exists is used. The flag says whether one must.
    fn files(self) -> Vec<(&'static [&'static str], bool)> {
        let tokenizer: [(&[&str], bool); 2] = [(&VOCABULARY_FILES, true), (&[SETTINGS_FILE], false)];
        let weights: [(&[&str], bool); 2] = [(&["config.json"], true), (&WEIGHT_FILES, true)];
        match self {
            Self::Tokenizer => tokenizer.into(),
            Self::Weights => weights.into(),
            Self::Everything => [tokenizer, weights].concat(),
        }
    }
}

pub enum Source {
    Folder(PathBuf),
    Hub(String),
}

impl Source {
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

    /// The hash of the files of a folder that are read.
    pub fn hash_folder(folder: &Path, needs: Needs) -> Result<String> {
        let mut hasher = blake3::Hasher::new();
        for (names, required) in needs.files() {
            match names.iter().find(|name| folder.join(name).is_file()) {
                Some(name) => {
                    hasher.update(format!("{name} {}\n", files::hash(&folder.join(name))?).as_bytes());
                }
                None => require!(!required, "{} has no `{}`", folder.display(), names.join("` or `")),
            }
        }
        Ok(hasher.finalize().to_string())
    }

    /// The commit that a hub model's branch or tag points to now.
    pub fn commit(name: &str, revision: &str) -> Result<String> {
        let (owner, model) = hf_hub::split_id(name);
        let info =
            HFClientSync::new().and_then(|hub| hub.model(owner, model).info().revision(revision).send());
        info.map_err(|error| unreachable(name, &error))?.sha.context("the hub named no commit")
    }

    /// The folder that holds a hub model's files, once they are in the hub's cache.
    pub fn fetch(name: &str, commit: &str, needs: Needs) -> Result<PathBuf> {
        let (owner, model) = hf_hub::split_id(name);
        let repository = HFClientSync::new()?.model(owner, model);
        let get = |file: &str, cached: bool| {
            repository.download_file().filename(file).revision(commit).local_files_only(cached).send()
        };
        let mut folder = None;
        for (names, required) in needs.files() {
            // The cache remembers the files that a commit lacks, so a second fetch needs no network.
            let find = |file: &&str| match get(file, true).or_else(|error| match error {
                HFError::EntryNotFound { .. } => Err(error),
                _ => get(file, false),
            }) {
                Err(HFError::EntryNotFound { .. }) => None,
                other => Some(other.map_err(|error| unreachable(name, &error))),
            };
            match names.iter().find_map(find).transpose()? {
                Some(path) => folder = Some(files::parent(&path).to_owned()),
                None => require!(!required, "the hub model `{name}` has no `{}`", names.join("` or `")),
            }
        }
        folder.context("no file was fetched")
    }
}

fn unreachable(name: &str, error: &HFError) -> anyhow::Error {
    bad_input!(
        "cannot fetch the model `{name}` from the Hugging Face hub ({error}), and there is no folder of \
         that name. Check the name and the network, set HF_TOKEN if it is private, or give a folder that holds it"
    )
}
