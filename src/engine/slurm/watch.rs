//! Waits for a submitted job, and says why it gave no result.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::queue::{Entry, REFRESH};
use super::{CONTROLLER_DELAY, Submission, pause};
use crate::engine::ArtifactRecord;
use crate::engine::worker::{Failure, RESULT_FILE};
use crate::support::error::require;
use crate::support::files;

/// How long a shared file system may take to show a file that another node wrote.
const FILE_DELAY: Duration = Duration::from_secs(90);
/// A job in several partitions shows the reason of each in turn, so one listing proves nothing.
const STUCK_DELAY: Duration = REFRESH.saturating_mul(2);

impl Submission<'_> {
    /// The job's own result, or how it ended without one. An error means that it may still be queued.
    pub fn wait(&self, id: &str) -> Result<Result<ArtifactRecord, Failure>> {
        let submitted = Instant::now();
        let mut heard = submitted;
        let mut movable = submitted;
        let mut told = String::new();
        loop {
            let listed = self.slurm.queue.find(|entry| entry.id == id && entry.name == self.name);
            let result = self.folder.join(RESULT_FILE);
            if result.exists() {
                return self.collect(&result);
            }
            match listed {
                Ok((at, entries)) if at > submitted && entries.iter().all(Entry::has_ended) => {
                    let entry = entries.first();
                    if !entry.is_none_or(may_have_left_result) || heard.elapsed() > FILE_DELAY {
                        return Ok(Err(ended(entry.map_or("", |entry| &entry.state))));
                    }
                }
                Ok((at, entries)) => {
                    heard = Instant::now();
                    let pending = entries.iter().find(|entry| entry.state == "PENDING");
                    let reason = pending.map_or("None", |entry| &entry.reason);
                    if !never_clears(reason) {
                        movable = at;
                    }
                    require!(
                        at.saturating_duration_since(movable) < STUCK_DELAY,
                        "Slurm will never start its job {id} ({reason}), so the job was cancelled. Bring \
                         `slurm.time`, `cpus`, `memory` and `gpus` within the limits, or name another \
                         `slurm.partition`"
                    );
                    if !["None", "Priority", "Resources", &told].contains(&reason) {
                        (self.warn)(format!("Slurm job {id} waits: {reason}"));
                        told = reason.into();
                    }
                }
                Err(error) if heard.elapsed() > CONTROLLER_DELAY => return Err(error),
                Err(_) => {}
            }
            pause()?;
        }
    }

    /// This node looked for the artifact before it was made, and NFS may remember that it was missing.
    fn collect(&self, result: &Path) -> Result<Result<ArtifactRecord, Failure>> {
        let result: Result<ArtifactRecord, Failure> = files::read_json(result)?;
        let started = Instant::now();
        while result.as_ref().is_ok_and(|artifact| self.job.store.find(&artifact.key).is_none()) {
            anyhow::ensure!(
                started.elapsed() < FILE_DELAY,
                "its job finished, but this node does not see the result in the store"
            );
            pause()?;
        }
        Ok(result)
    }
}

/// A worker that fails writes why, and then exits with code 1. One that was killed writes nothing.
fn may_have_left_result(entry: &Entry) -> bool {
    let was_killed = ["RaisedSignal", "JobLaunchFailure"].iter().any(|cause| entry.reason.starts_with(cause));
    entry.state == "COMPLETED" || (entry.state == "FAILED" && !was_killed)
}

/// The reasons in squeue's manual that lie in the job's own request, which no wait changes.
fn never_clears(reason: &str) -> bool {
    let whole = [
        "AccountNotAllowed",
        "BadConstraints",
        "DependencyNeverSatisfied",
        "MaxMemPerLimit",
        "PartitionConfig",
        "PartitionTimeLimit",
        "QOSNotAllowed",
    ];
    let is_limit = reason.starts_with("QOSMax") || reason.starts_with("AssocMax");
    let is_own_size = !reason.contains("Submit") && (reason.contains("PerJob") || reason.contains("PerNode"));
    whole.contains(&reason) || reason.starts_with("QOSMin") || (is_limit && is_own_size)
}

/// Why a job left no result, and whether another try is as likely to succeed as the first.
fn ended(state: &str) -> Failure {
    let (cause, lost) = match state {
        "CANCELLED" => ("its job was cancelled", false),
        "TIMEOUT" | "DEADLINE" => ("its job ran out of time; raise `slurm.time`", false),
        "OUT_OF_MEMORY" => ("its job needed more memory; raise `slurm.memory`", false),
        "PREEMPTED" => ("its job was pre-empted", true),
        "NODE_FAIL" | "BOOT_FAIL" => ("its job's node failed", true),
        "FAILED" => ("its job failed; see its log, and check that the node sees the store", true),
        _ => ("its job left the queue with no result", true),
    };
    Failure::new(cause.into(), lost)
}

#[cfg(test)]
mod tests {
    use super::never_clears;

    #[test]
    fn a_limit_on_one_job_never_clears_and_a_limit_on_all_jobs_does() {
        for reason in
            ["PartitionTimeLimit", "QOSMaxWallDurationPerJobLimit", "AssocMaxGRESPerJob", "QOSMinGRES"]
        {
            assert!(never_clears(reason), "{reason}");
        }
        for reason in ["Resources", "QOSMaxJobsPerUserLimit", "AssocGrpGRES", "ReqNodeNotAvail, Reserved"] {
            assert!(!never_clears(reason), "{reason}");
        }
    }
}
