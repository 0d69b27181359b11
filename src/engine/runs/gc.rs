//! Removes old runs, and then the artifacts that no remaining run of any pipeline uses.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::Serialize;

use super::manifest::FILE;
use super::record::Run;
use super::started;
use super::users::StoreUsers;
use crate::engine::Store;
use crate::support::files;

pub struct Retention {
    pub runs: usize,
    pub days: u32,
    /// Take the output folders that cannot be found as deleted.
    pub forget_missing: bool,
}

#[derive(Default, Serialize)]
pub struct GcReport {
    pub runs: Vec<String>,
    pub artifacts: Vec<String>,
    /// The size of the artifacts' files. Some may live on as links elsewhere.
    pub bytes: u64,
    /// A run was using the store, so no artifact was removed.
    #[serde(rename = "busy")]
    pub is_busy: bool,
    /// Output folders that cannot be found. Their runs may need any artifact, so none was removed.
    pub missing: Vec<String>,
}

/// Only runs of `out` are removed. Those of the store's other pipelines keep their artifacts. A run
/// stays while a gate of a run that stays is pinned to it, and so does the one whose id is `needed`.
pub fn collect_garbage(
    out: Option<&Path>,
    store: &Store,
    retention: Retention,
    needed: Option<&str>,
    dry_run: bool,
) -> Result<GcReport> {
    let exclusive = store.try_exclusive_lock()?;
    let age = Duration::from_secs(86_400 * u64::from(retention.days));
    let mut spared_from = SystemTime::now().checked_sub(age).unwrap_or(SystemTime::UNIX_EPOCH);
    let mut old = out.map(|out| expired(out, retention.runs, spared_from)).transpose()?.unwrap_or_default();
    old.retain(|run| needed.is_none_or(|id| !run.ends_with(id)));

    let users = StoreUsers::find(store, out)?;
    for out in &users.found {
        let kept: Vec<Run> =
            runs_of(out)?.iter().filter(|run| !old.contains(run)).flat_map(|run| Run::open(run)).collect();
        old.retain(|run| !kept.iter().flat_map(|kept| &kept.pinned).any(|pinned| run.ends_with(pinned)));
    }
    let mut used = HashSet::new();
    for out in &users.found {
        let runs = runs_of(out)?;
        // In a copy that followed links, `latest` is a run of its own.
        let latest = out.join("latest");
        for run in runs.iter().chain([&latest]).filter(|run| run.join(FILE).exists() && !old.contains(run)) {
            used.extend(Run::open(run)?.tasks.into_iter().filter_map(|task| task.key));
        }
        // A killed run names no artifacts, and the next run will want what it made.
        let killed = runs.iter().rev().take_while(|run| !is_complete(run));
        spared_from = killed.filter_map(|run| started(run)).fold(spared_from, SystemTime::min);
    }

    let show = |path: &PathBuf| path.display().to_string();
    let mut report = GcReport {
        runs: old.iter().map(show).collect(),
        is_busy: exclusive.is_none(),
        ..GcReport::default()
    };
    if !retention.forget_missing {
        report.missing = users.missing.iter().map(show).collect();
    }
    let unused = if report.is_busy || !report.missing.is_empty() {
        Vec::new()
    } else {
        store.unused(&used, spared_from)?
    };
    for dir in &unused {
        let sizes =
            files::walk(dir)?.into_iter().filter_map(|name| Some(dir.join(name).metadata().ok()?.len()));
        report.bytes += sizes.sum::<u64>();
        report.artifacts.push(show(dir));
    }
    if !dry_run {
        // The runs that show where a folder has moved from may be removed next.
        users.found.iter().try_for_each(|out| store.register(out))?;
        let forgotten = users.missing.iter().filter(|_| retention.forget_missing);
        users.moved.iter().chain(forgotten).try_for_each(|out| store.unregister(out))?;
        for run in &old {
            // Without its manifest, a run that is half removed is no longer listed.
            files::remove(&run.join(FILE))?;
        }
        old.iter().chain(&unused).try_for_each(|dir| files::remove(dir))?;
        exclusive.map(|lock| store.clear_leftovers(&lock)).transpose()?;
    }
    Ok(report)
}

/// Oldest first. A folder that duda did not name is no run.
fn runs_of(out: &Path) -> Result<Vec<PathBuf>> {
    let folder = out.canonicalize()?.join("runs");
    let entries = if folder.exists() { files::entries(&folder)? } else { Vec::new() };
    Ok(entries.into_iter().filter(|run| started(run).is_some()).collect())
}

fn is_complete(run: &Path) -> bool {
    Run::open(run).is_ok_and(|run| run.status.is_whole())
}

fn expired(out: &Path, keep: usize, spared_from: SystemTime) -> Result<Vec<PathBuf>> {
    let mut runs = runs_of(out)?;
    let latest = out.join("latest").canonicalize().ok();
    runs.truncate(runs.len().saturating_sub(keep));
    let is_live = |run: &Path| {
        std::fs::File::open(run.join(super::LIVE)).is_ok_and(|file| file.try_lock_shared().is_err())
    };
    runs.retain(|run| {
        Some(run) != latest.as_ref() && !is_live(run) && started(run).is_some_and(|start| start < spared_from)
    });
    Ok(runs)
}
