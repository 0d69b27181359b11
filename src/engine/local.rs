//! Runs a job in a child process of the same binary.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::worker::{Advance, COMMAND, Event, Failure, Job};
use super::{ArtifactRecord, interrupt};
use crate::support::files;

/// A worker keeps its own time. This long after its `timeout`, it is taken to be stopped or stuck, and is killed.
const GRACE: Duration = Duration::from_secs(2);

/// The worker's standard error goes to `log`.
pub fn attempt(
    job: &Job,
    gpu: Option<&str>,
    log: &Path,
    progress: impl Fn(Advance),
) -> Result<ArtifactRecord, Failure> {
    let supervise = || {
        let mut command = Command::new(own_binary()?);
        command.arg(COMMAND).envs(&job.variables).envs(gpu.map(|id| ("CUDA_VISIBLE_DEVICES", id)));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(files::append_to(log)?);
        let mut child = command.spawn().context("cannot start a worker")?;
        let (mut to, from) = child.stdin.take().zip(child.stdout.take()).context("a worker has no pipes")?;
        // A worker that dies before it reads is reported below, with its exit status.
        // One that is stopped never reads, so a thread writes. Its result keeps the pipe open.
        let line = serde_json::to_string(job)?;
        let _pipe = std::thread::spawn(move || {
            let _ = writeln!(to, "{line}");
            to
        });

        let (sender, events) = mpsc::channel();
        // A line that is no event is a library's own printing.
        let lines = BufReader::new(from).lines().map_while(Result::ok);
        std::thread::spawn(move || {
            lines
                .filter_map(|line| serde_json::from_str(&line).ok())
                .try_for_each(|event| sender.send(event).ok())
        });
        let mut finished = None;
        let mut working_since = Instant::now();
        loop {
            match events.recv_timeout(interrupt::GLANCE) {
                Ok(Event::Waiting) => working_since = Instant::now(),
                Ok(Event::Progress(advance)) => progress(advance),
                Ok(Event::Finished(result)) => finished = Some(result),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            if let Some(timeout) = job.timeout
                && working_since.elapsed().saturating_sub(GRACE) > timeout
            {
                finished.get_or_insert(Err(Failure::timed_out(timeout)));
                child.kill()?;
            }
            if interrupt::check().is_err() {
                child.kill()?;
            }
        }
        let status = child.wait()?;
        let message = format!(
            "the worker stopped ({status}). If memory ran out, lower --jobs. Its log is {}",
            log.display()
        );
        anyhow::Ok(finished.unwrap_or(Err(Failure::new(message, status.signal().is_some()))))
    };
    supervise()?
}

/// On Linux this names the running binary even after a rebuild has replaced its file.
pub fn own_binary() -> Result<PathBuf> {
    Ok(if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? })
}
