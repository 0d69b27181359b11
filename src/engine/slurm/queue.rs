//! Slurm's commands, and one view of the queue that every waiting task shares.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};

use crate::error::bad_input;

/// squeue's manual asks for as few calls as possible, so one call in this time serves every task.
const REFRESH: Duration = Duration::from_secs(5);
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
    pub name: String,
}

impl Entry {
    pub fn has_ended(&self) -> bool {
        ENDED.contains(&self.state.as_str())
    }
}

/// The user's jobs, and when they were asked for.
pub struct Queue(Mutex<(Instant, Result<Vec<Entry>, String>)>);

impl Queue {
    pub fn open() -> Result<Self> {
        Ok(Self(Mutex::new((Instant::now(), Ok(list()?)))))
    }

    /// The jobs that pass `keep`, and the moment that the answer is from.
    pub fn find(&self, keep: impl Fn(&Entry) -> bool) -> Result<(Instant, Vec<Entry>)> {
        let mut seen = self.0.lock().map_err(|_| anyhow!("the queue could not be read"))?;
        if seen.0.elapsed() > REFRESH {
            *seen = (Instant::now(), list().map_err(|error| format!("{error:#}")));
        }
        let entries = seen.1.as_ref().map_err(|cause| anyhow!("{cause}"))?;
        Ok((seen.0, entries.iter().filter(|entry| keep(entry)).cloned().collect()))
    }
}

/// Jobs that have ended stay listed for the cluster's `MinJobAge`, so no accounting database is needed.
fn list() -> Result<Vec<Entry>> {
    let listing = call("squeue", ["--me", "--all", "--noheader", "--states=all", "--format=%i %T %j"])?;
    let entry = |line: &str| {
        let [id, state, name] = line.splitn(3, ' ').map(String::from).collect::<Vec<_>>().try_into().ok()?;
        Some(Entry { id, state, name })
    };
    Ok(listing.lines().filter_map(entry).collect())
}

/// A command's standard output.
pub fn call(program: &str, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<String> {
    let mut command = Command::new(program);
    // Ctrl-C must not kill `sbatch` between submitting a job and printing its id.
    command.args(arguments).stdin(Stdio::null()).process_group(0);
    // A user's own filters would hide our jobs.
    for (name, _) in std::env::vars_os()
        .filter(|(name, _)| ["SQUEUE_", "SCANCEL_"].iter().any(|own| name.to_string_lossy().starts_with(own)))
    {
        command.env_remove(name);
    }
    let output = command.output().map_err(|error| {
        bad_input!(
            "cannot run `{program}` ({error}). Use --executor slurm on a node that has Slurm's commands"
        )
    })?;
    ensure!(
        output.status.success(),
        "`{program}` failed: {}",
        String::from_utf8_lossy(&output.stderr).trim().replace('\n', "; ")
    );
    Ok(String::from_utf8_lossy(&output.stdout).into())
}
