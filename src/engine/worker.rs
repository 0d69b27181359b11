//! One task in a child process of the same binary: both ends of the pipe.
//!
//! The parent writes a [`Job`] as one line of JSON and holds the pipe open. The worker answers
//! with [`Event`] lines, and stops when the pipe closes, so it never outlives its parent.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::key::Ingredients;
use super::{Artifact, Axes, Device, Input, Kind, Store, Task};
use crate::error::{is_bad_input, is_out_of_memory};
use crate::files;

/// The hidden command that starts a worker.
pub const COMMAND: &str = "worker";
const MOST_MEMORY_FAILURES: u32 = 4;

#[derive(Serialize, Deserialize)]
pub(super) struct Job {
    pub kind: String,
    pub settings: Value,
    pub axes: Axes,
    pub inputs: Vec<Input>,
    pub ingredients: Ingredients,
    pub store: Store,
    pub replace: bool,
    pub device: Device,
    pub threads: usize,
    pub memory_failures: u32,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Event {
    Progress { done: u64, total: u64 },
    Finished(Result<Artifact, Failure>),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Failure {
    pub message: String,
    pub bad_input: bool,
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self { message: format!("{error:#}"), bad_input: is_bad_input(&error) }
    }
}

impl Event {
    pub fn send(&self) {
        // Writing fails only when the parent has gone, and then the worker is about to stop.
        if let Ok(line) = serde_json::to_string(self) {
            let _ = writeln!(std::io::stdout(), "{line}");
        }
    }
}

/// The worker's side.
pub fn serve(kinds: &'static [Kind]) -> Result<()> {
    let mut line = String::new();
    std::io::stdin().read_line(&mut line)?;
    let job: Job = serde_json::from_str(&line).context("only `duda run` starts workers")?;
    std::thread::spawn(|| {
        let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        std::process::exit(1);
    });
    // burn reports a full GPU by a panic on a thread of its own, and carries on without the buffer.
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        print(panic);
        if panic.payload_as_str().is_some_and(is_out_of_memory) {
            let message = "the GPU is out of memory; free some, or lower `tokenize.max_tokens`".into();
            Event::Finished(Err(Failure { message, bad_input: false })).send();
            std::process::exit(1);
        }
    }));
    rayon::ThreadPoolBuilder::new().num_threads(job.threads).use_current_thread().build_global()?;
    let made = job.store.make(job.ingredients.clone(), job.replace, |dir| {
        let stage = (Kind::find(kinds, &job.kind)?.parse)(job.settings.clone())?;
        let task = Task::new(&job, dir);
        task.inherit_notes();
        stage.run(&task)?;
        Ok(task.notes())
    });
    Event::Finished(made.map_err(Failure::from)).send();
    Ok(())
}

/// The parent's side: runs the job to its end. The worker's standard error goes to `log`.
pub(super) fn execute(
    mut job: Job,
    gpu: Option<&str>,
    log: &Path,
    progress: impl Fn(u64, u64),
) -> Result<Artifact, Failure> {
    if gpu.is_none() {
        return attempt(&job, gpu, log, progress);
    }
    until_it_fits(|memory_failures| {
        job.memory_failures = memory_failures;
        attempt(&job, gpu, log, &progress)
    })
}

/// Tries again after running out of memory, with the count of such failures so far.
fn until_it_fits<T>(mut attempt: impl FnMut(u32) -> Result<T, Failure>) -> Result<T, Failure> {
    for failures in 0..MOST_MEMORY_FAILURES {
        match attempt(failures) {
            Err(failure) if is_out_of_memory(&failure.message) => {}
            result => return result,
        }
    }
    attempt(MOST_MEMORY_FAILURES)
}

fn attempt(
    job: &Job,
    gpu: Option<&str>,
    log: &Path,
    progress: impl Fn(u64, u64),
) -> Result<Artifact, Failure> {
    let supervise = || {
        files::create_dir(files::parent(log))?;
        let mut command = Command::new(own_binary()?);
        command.arg(COMMAND);
        command.envs(gpu.map(|id| ("CUDA_VISIBLE_DEVICES", id)));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(File::create(log)?);
        let mut child = command.spawn().context("cannot start a worker")?;
        let (mut to, from) = child.stdin.take().zip(child.stdout.take()).context("a worker has no pipes")?;
        // A worker that dies before it reads is reported below, with its exit status.
        let _ = writeln!(to, "{}", serde_json::to_string(job)?);

        let mut finished = None;
        for line in BufReader::new(from).lines().map_while(Result::ok) {
            match serde_json::from_str(&line) {
                Ok(Event::Progress { done, total }) => progress(done, total),
                Ok(Event::Finished(result)) => finished = Some(result),
                Err(_) => {} // A library's own printing.
            }
        }
        let status = child.wait()?;
        if log.metadata().is_ok_and(|file| file.len() == 0) {
            std::fs::remove_file(log)?;
        }
        finished.with_context(|| match log.exists() {
            true => format!("the worker stopped ({status}); its log is {}", log.display()),
            false => format!("the worker stopped ({status}); if memory ran out, lower --jobs"),
        })
    };
    supervise().map_err(Failure::from)?
}

/// On Linux this names the running binary even after a rebuild has replaced its file.
fn own_binary() -> Result<PathBuf> {
    Ok(if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_lack_of_memory_is_tried_again_and_not_for_ever() {
        for (message, fits_at, tries) in [("out of memory", 2, 3), ("out of memory", 9, 5), ("no file", 2, 1)]
        {
            let mut seen = Vec::new();
            let _ = until_it_fits(|failures| {
                seen.push(failures);
                (failures == fits_at)
                    .then_some(())
                    .ok_or(Failure { message: message.into(), bad_input: false })
            });
            assert_eq!(seen, (0..tries).collect::<Vec<_>>());
        }
    }
}
