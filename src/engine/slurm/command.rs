//! Calls Slurm's commands, and tells a passing failure from a lasting one.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use crate::support::error::bad_input;

/// A command's standard output.
pub fn call<'a>(
    program: &str,
    arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
    variables: impl IntoIterator<Item = (&'a String, &'a String)>,
) -> Result<String> {
    let mut command = Command::new(program);
    // Ctrl-C must not kill `sbatch` between submitting a job and printing its id.
    command.args(arguments).envs(variables).stdin(Stdio::null()).process_group(0);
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

/// Whether the controller was busy or out of reach. It may still have acted on the request.
pub fn is_time_out(error: &anyhow::Error) -> bool {
    let phrases = [
        "timed out",
        "Unable to contact slurm controller",
        "Zero Bytes were transmitted",
        "temporarily unavailable",
        "in standby mode",
    ];
    says(error, &phrases)
}

/// Whether the user or the account has as many jobs in the queue as it may.
pub fn is_submit_limit(error: &anyhow::Error) -> bool {
    says(error, &["MaxSubmitJob", "GrpSubmitJob"])
}

fn says(error: &anyhow::Error, phrases: &[&str]) -> bool {
    let message = error.to_string();
    phrases.iter().any(|phrase| message.contains(phrase))
}
