//! Gets a job into Slurm's queue exactly once, through time-outs and limits on submitted jobs.

use std::ffi::OsString;
use std::time::Instant;

use anyhow::{Context, Result};

use super::command::{call, is_submit_limit, is_time_out};
use super::queue::Entry;
use super::{CONTROLLER_DELAY, LOG_FILE, Submission};
use crate::engine::policy::Resources;
use crate::engine::worker::{JOB_FILE, RESULT_FILE};
use crate::support::device::Device;
use crate::support::files;

/// Paths reach it as arguments, so no name is ever read by the shell.
const SCRIPT: &str = "#!/bin/sh\nexec \"$1\" worker \"$2\" >/dev/null\n";
const SCRIPT_FILE: &str = "job.sh";

impl Submission<'_> {
    /// The id of the task's job: one that is still going, or else a new one.
    pub fn enqueue(&self, resources: &Resources) -> Result<String> {
        let mut earlier = self.slurm.queue.wait_for_listing(None)?;
        earlier.retain(|entry| entry.name == self.name);
        // Without the folder, a listed job is one whose result has been taken.
        if let Some(going) = earlier.iter().find(|entry| !entry.has_ended() && self.folder.exists()) {
            return Ok(going.id.clone());
        }
        files::remove(&self.folder.join(RESULT_FILE))?;
        files::write_json(&self.folder.join(JOB_FILE), self.job)?;
        files::write(&self.folder.join(SCRIPT_FILE), SCRIPT)?;

        let is_new = |entry: &&Entry| entry.name == self.name && earlier.iter().all(|old| old.id != entry.id);
        let mut hopeful = Instant::now();
        let mut has_warned = false;
        loop {
            let error = match self.sbatch(resources) {
                Err(error) if is_time_out(&error) || is_submit_limit(&error) => error,
                settled => return settled,
            };
            if !std::mem::replace(&mut has_warned, true) {
                (self.warn)(format!("waiting for Slurm: {error}"));
            }
            // A request that timed out may have been accepted all the same.
            let listed = self.slurm.queue.wait_for_listing(Some(Instant::now()))?;
            if let Some(accepted) = listed.iter().find(is_new) {
                return Ok(accepted.id.clone());
            }
            if is_submit_limit(&error) && !listed.iter().all(Entry::has_ended) {
                hopeful = Instant::now();
            }
            if hopeful.elapsed() > CONTROLLER_DELAY {
                return Err(error);
            }
        }
    }

    fn sbatch(&self, resources: &Resources) -> Result<String> {
        // Requeueing is off, since retries are counted here. `--output` reads `%` as a pattern.
        let fixed = ["--parsable", "--no-requeue", "--nodes=1", "--ntasks=1", "--export=ALL"];
        let output = self.folder.join(LOG_FILE).to_string_lossy().replace('%', "%%");
        let own = [format!("--job-name={}", self.name), format!("--output={output}")];
        let asked = resources.flags(self.job.device == Device::Cuda);
        let flags = fixed.map(String::from).into_iter().chain(own).chain(asked).map(OsString::from);
        let script = [self.folder.join(SCRIPT_FILE), self.slurm.binary.clone(), self.folder.clone()];
        let printed = call("sbatch", flags.chain(script.map(OsString::from)), &self.job.variables)?;
        // The last line is the id, and after a semicolon any cluster's name.
        let id = printed
            .lines()
            .last()
            .and_then(|line| line.split(';').next())
            .filter(|id| id.parse::<u64>().is_ok());
        Ok(id.with_context(|| format!("`sbatch` printed no job id: {printed}"))?.into())
    }
}
