//! Checks and conversions that the settings of several stages need.

use std::path::PathBuf;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::FurtherColumns;
use crate::engine::Setup;
use crate::input::table::position;
use crate::support::error::{bad_input, require, suggest};
use crate::support::files;
use crate::support::http::download;
use crate::support::log::log;

/// A class's name, which YAML reads as a number if it is one.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Label {
    Name(String),
    Number(i64),
}

/// A setting's value as the YAML spells it.
pub fn spelled(value: &impl Serialize) -> String {
    crate::engine::describe_value(&serde_json::to_value(value).unwrap_or_default())
}

/// The file that `path`, or `url` and `sha256`, name. Only `path` is left set. A dry run downloads nothing.
pub fn fetched(
    setup: &mut Setup,
    path: &mut Option<PathBuf>,
    url: &mut Option<String>,
    sha256: &mut Option<String>,
) -> Result<Option<PathBuf>> {
    match (&mut *path, url.take(), sha256.take()) {
        (Some(path), None, None) => setup.file("path", path)?,
        (None, Some(url), Some(sha256)) => {
            setup.source("path", &url, sha256.to_lowercase());
            if setup.context.dry_run {
                *path = Some(url.into());
                return Ok(None);
            }
            let file = download(&url, &sha256, &files::cache_dir()?.join("downloads"))?;
            setup.hash(&file)?;
            *path = Some(file);
        }
        _ => {
            return Err(bad_input!(
                "give either `path`, or `url` and `sha256`. --set STAGE.KEY=null removes a key"
            ));
        }
    }
    Ok(path.clone())
}

/// The file of a pinned resource, in the place of the setting `path`. If it cannot be had, a warning says why, and
/// the key says that it is missing.
pub fn found_or_missing(
    setup: &mut Setup,
    name: &str,
    version: &str,
    find: impl FnOnce() -> Result<PathBuf>,
) -> Option<PathBuf> {
    let found = if setup.context.dry_run { Ok(name.into()) } else { find() };
    match &found {
        Ok(_) => setup.source("path", name, version.into()),
        Err(cause) => log(format!("warning: {name} cannot be had: {cause:#}")),
    }
    found.ok()
}

/// Bounds a setting that counts bins, draws or passes.
pub fn check_count(key: &str, count: usize, least: usize) -> Result<()> {
    require!((least..=10_000).contains(&count), "`{key}` is {count}; it must be from {least} to 10000");
    Ok(())
}

/// The corpus's column that the setting `key` names. One that has the name of one of duda's was given a prefix.
pub fn find_column<'a>(
    FurtherColumns(names): &'a FurtherColumns,
    key: &str,
    name: &str,
) -> Result<&'a String> {
    let found = position(names, name).or_else(|| position(names, &format!("source_{name}")));
    let unknown = || bad_input!("`{key}`: the corpus has no column `{name}`; {}", suggest(name, names));
    Ok(&names[found.ok_or_else(unknown)?])
}
