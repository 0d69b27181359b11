//! The files of a checkpoint that is saved in several.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use crate::support::error::{bad_input, require};
use crate::support::files;

#[derive(Deserialize)]
struct Index {
    weight_map: BTreeMap<String, String>,
}

/// The names of the files that an index lists. Any other file has none.
pub fn of(path: &Path) -> Result<BTreeSet<String>> {
    if !path.to_string_lossy().ends_with(".index.json") {
        return Ok(BTreeSet::new());
    }
    let index: Index =
        files::read_json(path).map_err(|error| bad_input!("{error:#}. Fetch or save it again"))?;
    let names: BTreeSet<String> = index.weight_map.into_values().collect();
    let is_beside = |name: &String| Path::new(name).file_name().is_some_and(|last| last == name.as_str());
    require!(
        !names.is_empty() && names.iter().all(is_beside),
        "{}: `weight_map` must name files in its own folder. Fetch or save it again",
        path.display()
    );
    Ok(names)
}
