//! Models on the Hugging Face hub. They are kept in the cache that Transformers uses, in its layout:
//! `snapshots/<commit>/` has the files, `.no_exist/<commit>/` marks those that a commit lacks, and
//! `refs/` has the commit of each branch or tag.

use std::path::PathBuf;

use anyhow::{Context, Result};
use reqwest::{StatusCode, Url};
use serde::Deserialize;
use tempfile::NamedTempFile;

use super::{ModelFiles, shards};
use crate::support::error::{bad_input, require};
use crate::support::files;
use crate::support::http::{self, Unavailable};

/// The commit that a model's branch or tag points to now, or offline the one that it last pointed to.
pub fn commit(name: &str, revision: &str) -> Result<String> {
    #[derive(Deserialize)]
    struct Revision {
        sha: String,
    }

    if is_commit(revision) {
        return Ok(revision.into());
    }
    require!(
        revision.split('/').all(|part| !["", ".", ".."].contains(&part)),
        "`revision` is `{revision}`; give a branch, a tag or a commit"
    );
    let reference = model_dir(name)?.join("refs").join(revision);
    let commit = if is_offline() {
        std::fs::read_to_string(&reference).map_err(|_| not_cached(name, revision))?.trim().to_owned()
    } else {
        let path = ["api", "models"].into_iter().chain(name.split('/')).chain(["revision", revision]);
        let answer = get(path)?.map_err(|fault| unreachable(name, &fault.cause))?;
        let answer: Result<Revision> = files::read_json(answer.path());
        answer.map_err(|_| unreachable(name, "its answer names no commit"))?.sha
    };
    if !is_commit(&commit) {
        return Err(unreachable(name, "its answer names no commit"));
    }
    if !is_offline() {
        files::write(&reference, &commit)?;
    }
    Ok(commit)
}

/// The folder that holds a model's files, once they are in the cache.
pub fn fetch(name: &str, commit: &str, needs: ModelFiles) -> Result<PathBuf> {
    require!(
        is_commit(commit),
        "the lock file pins `{name}` to `{commit}`, which is no commit. Delete the entry"
    );
    let snapshot = model_dir(name)?.join("snapshots").join(commit);
    let markers = model_dir(name)?.join(".no_exist").join(commit);
    let mut absent = Vec::new();
    let mut found = Vec::new();
    'groups: for (alternatives, is_required) in needs.files() {
        for &file in alternatives {
            if snapshot.join(file).is_file() {
                found.push(file);
                continue 'groups;
            }
            if markers.join(file).exists() {
                continue;
            }
            if is_offline() {
                // Doing without a file that the commit may have would change the model.
                if alternatives.iter().any(|other| snapshot.join(other).is_file()) {
                    continue;
                }
                return Err(not_cached(name, file));
            }
            match get(name.split('/').chain(["resolve", commit, file]))? {
                Ok(download) => {
                    files::keep(download, &snapshot.join(file))?;
                    found.push(file);
                    continue 'groups;
                }
                Err(fault) if fault.status == Some(StatusCode::NOT_FOUND) => absent.push(file),
                Err(fault) => return Err(unreachable(name, &fault.cause)),
            }
        }
        require!(!is_required, "the hub model `{name}` has no `{}`", alternatives.join("` or `"));
    }
    for file in found {
        for shard in shards::of(&snapshot.join(file))?.iter().filter(|shard| !snapshot.join(shard).is_file())
        {
            if is_offline() {
                return Err(not_cached(name, shard));
            }
            let download = get(name.split('/').chain(["resolve", commit, shard]))?;
            files::keep(download.map_err(|fault| unreachable(name, &fault.cause))?, &snapshot.join(shard))?;
        }
    }
    // Only now is it known that the commit exists, and so that these answers were about the files.
    absent.into_iter().try_for_each(|file| files::write(&markers.join(file), ""))?;
    Ok(snapshot)
}

pub fn cache_dir() -> Result<PathBuf> {
    match variable("HF_HUB_CACHE").or_else(|| variable("HUGGINGFACE_HUB_CACHE")) {
        Some(folder) => Ok(folder.into()),
        None => Ok(home()?.join("hub")),
    }
}

fn home() -> Result<PathBuf> {
    let usual = || {
        let cache = variable("XDG_CACHE_HOME").map(PathBuf::from);
        Some(cache.or_else(|| Some(dirs::home_dir()?.join(".cache")))?.join("huggingface"))
    };
    variable("HF_HOME").map(PathBuf::from).or_else(usual).context("there is no home folder: set HF_HOME")
}

fn model_dir(name: &str) -> Result<PathBuf> {
    Ok(cache_dir()?.join(format!("models--{}", name.replace('/', "--"))))
}

fn get<'a>(path: impl Iterator<Item = &'a str>) -> Result<Result<NamedTempFile, Unavailable>> {
    let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
    let invalid = || bad_input!("HF_ENDPOINT is `{endpoint}`. Give an http or https address, or unset it");
    let mut url = Url::parse(&endpoint).map_err(|_| invalid())?;
    url.path_segments_mut().map_err(|()| invalid())?.pop_if_empty().extend(path);
    http::get(&url, token().as_deref(), &cache_dir()?)
}

/// From the environment, or from the file that `hf auth login` writes.
fn token() -> Option<String> {
    if is_set("HF_HUB_DISABLE_IMPLICIT_TOKEN") {
        return None;
    }
    let saved = || {
        let path = variable("HF_TOKEN_PATH").map(PathBuf::from).or_else(|| Some(home().ok()?.join("token")));
        std::fs::read_to_string(path?).ok()
    };
    Some(variable("HF_TOKEN").or_else(saved)?.trim().to_owned()).filter(|token| !token.is_empty())
}

fn is_offline() -> bool {
    is_set("HF_HUB_OFFLINE") || is_set("TRANSFORMERS_OFFLINE")
}

fn is_set(flag: &str) -> bool {
    variable(flag).is_some_and(|value| ["1", "ON", "YES", "TRUE"].contains(&value.to_uppercase().as_str()))
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn is_commit(revision: &str) -> bool {
    revision.len() == 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn not_cached(name: &str, what: &str) -> anyhow::Error {
    bad_input!(
        "the Hugging Face cache does not have `{what}` of the model `{name}`, and offline mode is on. Unset \
         HF_HUB_OFFLINE and TRANSFORMERS_OFFLINE for one run, or give a folder that holds the model"
    )
}

fn unreachable(name: &str, cause: &str) -> anyhow::Error {
    bad_input!(
        "cannot fetch the model `{name}` from the Hugging Face hub ({cause}), and there is no folder of \
         that name. Check the name and the network, set HF_TOKEN if it is private, or give a folder that holds it"
    )
}
