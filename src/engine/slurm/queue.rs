//! One view of Slurm's queue, which every waiting task shares.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::command::{call, is_time_out};
use super::{CONTROLLER_DELAY, pause};
use crate::support::error::require;
use crate::support::log::log;

/// squeue's manual asks for as few calls as possible, so one call in this time serves every task.
pub const REFRESH: Duration = Duration::from_secs(5);
/// The states of squeue's manual from which a job never runs again.
const ENDED: [&str; 9] = [
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
];

#[derive(Clone)]
pub struct Entry {
    pub id: String,
    pub state: String,
    /// Why it waits, or how it failed.
    pub reason: String,
    pub name: String,
}

impl Entry {
    pub fn has_ended(&self) -> bool {
        ENDED.contains(&self.state.as_str())
    }
}

pub struct Queue {
    /// For each cluster that `sbatch` may choose, the flag that names it. The local one needs none.
    clusters: Vec<Option<String>>,
    /// The user's jobs, and when they were asked for.
    seen: Mutex<(Instant, Result<Vec<Entry>, String>)>,
}

impl Queue {
    pub fn open() -> Result<Self> {
        let clusters = clusters()?;
        let listed = match list(&clusters) {
            Err(error) if !is_time_out(&error) => return Err(error),
            listed => listed.map_err(|error| format!("{error:#}")),
        };
        if let Err(cause) = &listed {
            log(format!("waiting for Slurm: {cause}"));
        }
        Ok(Self { clusters, seen: Mutex::new((Instant::now(), listed)) })
    }

    /// The jobs that pass `keep`, and the moment that the answer is from.
    pub fn find(&self, keep: impl Fn(&Entry) -> bool) -> Result<(Instant, Vec<Entry>)> {
        let mut seen = self.seen.lock().map_err(|_| anyhow!("the queue could not be read"))?;
        if seen.0.elapsed() > REFRESH {
            *seen = (Instant::now(), list(&self.clusters).map_err(|error| format!("{error:#}")));
        }
        let entries = seen.1.as_ref().map_err(|cause| anyhow!("{cause}"))?;
        Ok((seen.0, entries.iter().filter(|entry| keep(entry)).cloned().collect()))
    }

    /// All the user's jobs, through any time-outs. With `after`, from a listing later than that.
    pub fn wait_for_listing(&self, after: Option<Instant>) -> Result<Vec<Entry>> {
        let started = Instant::now();
        loop {
            match self.find(|_| true) {
                Ok((at, entries)) if after.is_none_or(|after| at > after) => return Ok(entries),
                Err(error) if started.elapsed() > CONTROLLER_DELAY => return Err(error),
                _ => pause()?,
            }
        }
    }

    /// Another cluster may have a job with the same id, so the name must match too.
    pub fn cancel(&self, id: &str, name: &str) {
        for cluster in &self.clusters {
            let own = ["--quiet".into(), format!("--name={name}"), id.into()];
            let _ = call("scancel", cluster.iter().cloned().chain(own), []);
        }
    }
}

/// `squeue` and `scancel` do not read the variable that sends `sbatch`'s jobs elsewhere.
fn clusters() -> Result<Vec<Option<String>>> {
    let names = std::env::var("SBATCH_CLUSTERS").unwrap_or_default();
    require!(names != "all", "SBATCH_CLUSTERS is `all`. Name the clusters, with commas between");
    Ok(names.split(',').map(|name| (!name.is_empty()).then(|| format!("--clusters={name}"))).collect())
}

/// Jobs that have ended stay listed for the cluster's `MinJobAge`, so no accounting database is needed.
fn list(clusters: &[Option<String>]) -> Result<Vec<Entry>> {
    let flags = ["--me", "--all", "--noheader", "--states=all", "--format=%i|%T|%r|%j"];
    let entry = |line: &str| {
        let fields: Vec<String> = line.splitn(4, '|').map(String::from).collect();
        let [id, state, reason, name] = fields.try_into().ok()?;
        Some(Entry { id, state, reason, name })
    };
    let mut entries = Vec::new();
    for cluster in clusters {
        let listing = call("squeue", cluster.as_deref().into_iter().chain(flags), [])?;
        entries.extend(listing.lines().filter_map(entry));
    }
    Ok(entries)
}
