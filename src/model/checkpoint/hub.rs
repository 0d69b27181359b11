//! Models on the Hugging Face hub. They are kept in the cache that Transformers uses, in its layout:
//! `snapshots/<commit>/` has the files, `.no_exist/<commit>/` marks those that a commit lacks, and
//! `refs/` has the commit of each branch or tag.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use regex::Captures;
use reqwest::StatusCode;
use serde::Deserialize;

use super::hub_client::{Fault, HubClient};
use super::source::Need;
use super::{ModelFiles, TextTokenizer, shards};
use crate::support::error::{bad_input, require};
use crate::support::files;
use crate::support::log::log;
use crate::support::patterns::patterns;

patterns! {
    VARIABLE = r"\$(\w+|\{\w+\})";
}

/// What the hub says of a branch, a tag or a commit.
#[derive(Deserialize)]
struct Revision {
    sha: String,
    /// Its files.
    #[serde(default)]
    siblings: Vec<Sibling>,
}

#[derive(Deserialize)]
struct Sibling {
    rfilename: String,
}

/// The commit that a model's branch or tag points to now, or without the hub the one that it last pointed to.
pub fn commit(name: &str, revision: &str) -> Result<String> {
    if is_commit(revision) {
        return Ok(revision.into());
    }
    require!(
        revision.split('/').all(|part| !["", ".", ".."].contains(&part)),
        "`revision` is `{revision}`; give a branch, a tag or a commit"
    );
    let reference = model_dir(name)?.join("refs").join(revision);
    let cached = std::fs::read_to_string(&reference).ok().map(|commit| commit.trim().to_owned());
    let cached = cached.filter(|commit| is_commit(commit));
    if is_offline() {
        return cached.ok_or_else(|| not_cached(name, revision));
    }
    match (describe(&mut client()?, name, revision), cached) {
        (Ok(Revision { sha, .. }), Some(cached)) if sha == cached => Ok(sha),
        (Ok(Revision { sha, .. }), _) => files::write(&reference, &sha).map(|()| sha),
        (Err(fault), Some(cached)) if fault.code != "RevisionNotFound" => {
            log(format!(
                "note: the hub gave no commit for `{name}` ({}), so the cached {cached} is used",
                fault.cause
            ));
            Ok(cached)
        }
        (Err(fault), _) => Err(unreachable(name, &fault.cause)),
    }
}

fn describe(client: &mut HubClient, name: &str, revision: &str) -> Result<Revision, Fault> {
    let path = ["api", "models"].into_iter().chain(name.split('/')).chain(["revision", revision]);
    let found: Revision = client.json(&Vec::from_iter(path))?;
    if is_commit(&found.sha) { Ok(found) } else { Err(Fault::new("its answer names no commit")) }
}

/// The folder that holds a model's files, once they are in the cache.
pub fn fetch(name: &str, commit: &str, needs: ModelFiles) -> Result<PathBuf> {
    require!(
        is_commit(commit),
        "the lock file pins `{name}` to `{commit}`, which is no commit. Delete the entry"
    );
    let folder = model_dir(name)?.join("snapshots").join(commit);
    let mut snapshot = Snapshot { name, commit, folder: &folder, client: None, fault: None };
    'groups: for (alternatives, need) in needs.files() {
        for &file in alternatives {
            match snapshot.has(file)? {
                Some(true) => {
                    for shard in shards::of(&folder.join(file))? {
                        let has_shard = snapshot.has(&shard)?.ok_or_else(|| snapshot.unknown(&shard))?;
                        require!(has_shard, "the hub model `{name}` has no `{shard}`, which `{file}` lists");
                    }
                    continue 'groups;
                }
                Some(false) => {}
                None if alternatives.iter().any(|other| folder.join(other).is_file()) => {}
                None if need == Need::Minor && TextTokenizer::is_in(&folder) => {}
                // Doing without a file that the commit may have would change the model.
                None => return Err(snapshot.unknown(file)),
            }
        }
        require!(need != Need::Required, "the hub model `{name}` has no `{}`", alternatives.join("` or `"));
    }
    Ok(folder)
}

/// One commit's files in the cache.
struct Snapshot<'a> {
    name: &'a str,
    commit: &'a str,
    folder: &'a Path,
    client: Option<HubClient>,
    /// Once the hub has failed, it is not asked again.
    fault: Option<Fault>,
}

impl Snapshot<'_> {
    /// Whether the commit has the file, which is then in the cache. None if neither the cache nor the hub says.
    fn has(&mut self, file: &str) -> Result<Option<bool>> {
        let Self { name, commit, .. } = *self;
        let (path, model) = (self.folder.join(file), model_dir(name)?);
        let marker = model.join(".no_exist").join(commit).join(file);
        let cached = || (path.is_file() || marker.exists()).then(|| path.is_file());
        if cached().is_some() || is_offline() || self.fault.is_some() {
            return Ok(cached());
        }
        // Another task may be downloading the same file.
        let _lock =
            files::lock(&cache_dir()?.join(".locks").join(folder_name(name)).join(format!("{commit}.lock")))?;
        if cached().is_some() {
            return Ok(cached());
        }
        let client = match &mut self.client {
            Some(client) => client,
            none => none.insert(client()?),
        };
        let partial = model.join("blobs").join(format!("{commit}-{}.incomplete", file.replace('/', "--")));
        let address = Vec::from_iter(name.split('/').chain(["resolve", commit]).chain(file.split('/')));
        let Err(mut fault) = client.download(&address, &partial)? else {
            files::create_dir(files::parent(&path))?;
            std::fs::rename(&partial, &path).with_context(|| format!("cannot write {}", path.display()))?;
            return Ok(Some(true));
        };
        // A 404 with no code may be a mirror's or a proxy's, so the commit's list of files must bear it out.
        let is_unlisted = |found: Revision| {
            !found.siblings.is_empty() && found.siblings.iter().all(|sibling| sibling.rfilename != file)
        };
        let is_bare = fault.status == Some(StatusCode::NOT_FOUND) && fault.code.is_empty();
        if fault.code == "EntryNotFound" || is_bare && describe(client, name, commit).is_ok_and(is_unlisted) {
            return files::write(&marker, "").map(|()| Some(false));
        }
        fault.cause = format!("`{file}`: {}", fault.cause);
        self.fault = Some(fault);
        Ok(None)
    }

    fn unknown(&self, file: &str) -> anyhow::Error {
        self.fault
            .as_ref()
            .map_or_else(|| not_cached(self.name, file), |fault| unreachable(self.name, &fault.cause))
    }
}

pub fn cache_dir() -> Result<PathBuf> {
    match path_in("HF_HUB_CACHE").or_else(|| path_in("HUGGINGFACE_HUB_CACHE")) {
        Some(folder) => Ok(folder),
        None => Ok(home()?.join("hub")),
    }
}

fn home() -> Result<PathBuf> {
    let usual = || {
        let cache = path_in("XDG_CACHE_HOME");
        Some(cache.or_else(|| Some(dirs::home_dir()?.join(".cache")))?.join("huggingface"))
    };
    path_in("HF_HOME").or_else(usual).context("there is no home folder: set HF_HOME")
}

fn model_dir(name: &str) -> Result<PathBuf> {
    Ok(cache_dir()?.join(folder_name(name)))
}

fn folder_name(name: &str) -> String {
    format!("models--{}", name.replace('/', "--"))
}

fn client() -> Result<HubClient> {
    HubClient::new(variable("HF_ENDPOINT").as_deref().unwrap_or("https://huggingface.co"), token())
}

/// From the environment, or from the file that `hf auth login` writes.
fn token() -> Option<String> {
    if is_set("HF_HUB_DISABLE_IMPLICIT_TOKEN") {
        return None;
    }
    let saved = || {
        let path = path_in("HF_TOKEN_PATH").or_else(|| Some(home().ok()?.join("token")));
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

/// The path in a variable, with `~` and `$NAME` expanded as the hub's own client does.
fn path_in(name: &str) -> Option<PathBuf> {
    let value = |found: &Captures| {
        variable(found[0].trim_matches(['$', '{', '}'])).unwrap_or_else(|| found[0].to_owned())
    };
    let expanded = VARIABLE.replace_all(&variable(name)?, value).into_owned();
    Some(files::expand_home(expanded.as_ref()))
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
