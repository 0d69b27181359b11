//! The output folders whose runs use a store, found again after a move.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;

use super::record::Run;
use crate::engine::Store;
use crate::support::files;

#[derive(Default)]
pub struct StoreUsers {
    /// The folders that are there now.
    pub found: BTreeSet<PathBuf>,
    /// Registered folders that have moved with the store, and are among those found.
    pub moved: Vec<PathBuf>,
    /// Registered folders that are nowhere to be seen: deleted, moved, or on a disk that is not mounted.
    pub missing: Vec<PathBuf>,
}

impl StoreUsers {
    /// `own` is an output folder that is known to use the store.
    pub fn find(store: &Store, own: Option<&Path>) -> Result<Self> {
        let root = store.root().canonicalize()?;
        let registered = store.registered()?;
        // A store's usual place is in an output folder.
        let known = registered.iter().map(PathBuf::as_path).chain(own).chain(root.parent());
        let mut users = Self { found: known.filter_map(with_runs).collect(), ..Self::default() };

        let mut former_roots = BTreeSet::new();
        for out in &users.found {
            let runs = files::entries(&out.join("runs"))?;
            former_roots
                .extend(runs.iter().filter_map(|run| Some(without_dots(&Run::open(run).ok()?.store))));
        }
        for out in registered {
            // After a copy, both the registered folder and its twin beside this store are there.
            let twins = former_roots.iter().filter_map(|former| with_runs(&carried(&out, former, &root)?));
            let twins: Vec<PathBuf> = twins.collect();
            match with_runs(&out) {
                Some(_) => {}
                None if twins.is_empty() => users.missing.push(out),
                None => users.moved.push(out),
            }
            users.found.extend(twins);
        }
        Ok(users)
    }
}

fn with_runs(out: &Path) -> Option<PathBuf> {
    out.canonicalize().ok().filter(|out| out.join("runs").is_dir())
}

/// Where `path` would be now, if the nearest folder that held both it and the store has moved.
fn carried(path: &Path, former_root: &Path, root: &Path) -> Option<PathBuf> {
    let mut levels = former_root.ancestors().zip(root.ancestors());
    levels.find_map(|(former, now)| Some(now.join(path.strip_prefix(former).ok()?)))
}

/// Resolves `..` in a path that may no longer exist.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(component);
        }
    }
    plain
}
