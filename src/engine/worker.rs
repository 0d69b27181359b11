//! One task in a process of its own: what it is told, what it answers, and its side of the work.
//!
//! A local worker reads its [`Job`] as one line of JSON, answers with [`Event`] lines, and stops when
//! the pipe closes, so it never outlives its parent. A Slurm worker has a folder in place of the pipe.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::key::KeyInputs;
use super::{ArtifactRecord, Environment, HashedFiles, Kind, Store, Task, interrupt};
use crate::artifacts::{Axes, Input};
use crate::support::device::{Device, Variables};
use crate::support::error::{is_bad_input, is_out_of_memory};
use crate::support::log::log;
use crate::support::{files, meter};

/// The hidden command that starts a worker.
pub const COMMAND: &str = "worker";
pub(super) const JOB_FILE: &str = "job.json";
pub(super) const RESULT_FILE: &str = "result.json";
/// Before a task, its inputs' files up to this size are hashed again. Larger ones are if they were written to.
const REHASHED_BYTES: u64 = 64 << 20;

#[derive(Serialize, Deserialize)]
pub(super) struct Job {
    pub kind: String,
    pub settings: Value,
    pub axes: Axes,
    pub inputs: Vec<Input>,
    pub files: HashedFiles,
    pub environment: Environment,
    pub ingredients: KeyInputs,
    pub store: Store,
    pub shared_file: PathBuf,
    pub replace: bool,
    pub device: Device,
    /// What the worker's process starts with, besides the run's own environment.
    pub variables: Variables,
    pub threads: usize,
    pub memory_failures: u32,
    pub timeout: Option<Duration>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Event {
    /// Another run's worker is making the same artifact.
    Waiting,
    Progress(Advance),
    Finished(Result<ArtifactRecord, Failure>),
}

/// How far a task has come.
#[derive(Serialize, Deserialize)]
pub(super) struct Advance {
    pub done: u64,
    pub total: u64,
    pub detail: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Failure {
    pub message: String,
    pub bad_input: bool,
    /// The worker was killed or lost, which says nothing against the task.
    pub lost: bool,
}

impl Failure {
    pub(super) fn new(message: String, lost: bool) -> Self {
        Self { message, bad_input: false, lost }
    }

    pub(super) fn timed_out(timeout: Duration) -> Self {
        Self::new(format!("it ran past its `timeout` of {timeout:?}; raise that"), false)
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self { message: format!("{error:#}"), bad_input: is_bad_input(&error), lost: false }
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

pub fn serve(kinds: &'static [Kind], folder: Option<PathBuf>) -> Result<()> {
    let job: Job = match &folder {
        Some(folder) => files::read_json(&folder.join(JOB_FILE))?,
        None => {
            meter::report_to(|done, total, what| {
                Event::Progress(Advance { done, total, detail: what.into() }).send()
            });
            let mut line = String::new();
            std::io::stdin().read_line(&mut line)?;
            interrupt::on_closed_input(|| std::process::exit(1));
            serde_json::from_str(&line).context("only `duda run` starts workers")?
        }
    };
    // burn reports a full GPU by a panic on a thread of its own, and carries on without the buffer.
    let print = std::panic::take_hook();
    let own = folder.clone();
    std::panic::set_hook(Box::new(move |panic| {
        print(panic);
        if panic.payload_as_str().is_some_and(is_out_of_memory) {
            let message = "the GPU is out of memory; free some, or lower `tokenize.max_tokens`".into();
            finish(own.as_deref(), Err(Failure::new(message, false)));
        }
    }));
    rayon::ThreadPoolBuilder::new().num_threads(job.threads).use_current_thread().build_global()?;
    let waiting = || {
        if folder.is_none() {
            Event::Waiting.send();
        }
    };
    let made = job.store.make(job.ingredients.clone(), job.replace, waiting, |dir| {
        // The clock starts here, so that waiting for another run's worker does not count.
        if let Some((timeout, folder)) = job.timeout.map(|timeout| (timeout, folder.clone())) {
            std::thread::spawn(move || {
                std::thread::sleep(timeout);
                finish(folder.as_deref(), Err(Failure::timed_out(timeout)));
            });
        }
        let stage = (Kind::find(kinds, &job.kind)?.parse)(job.settings.clone())?;
        let task = Task::new(&job, dir);
        task.inherit_notes();
        job.inputs.iter().try_for_each(|input| ArtifactRecord::check_input(input, REHASHED_BYTES))?;
        job.files.unchanged_during(|| stage.run(&task))?;
        job.inputs.iter().try_for_each(|input| ArtifactRecord::check_input(input, 0))?;
        Ok(task.notes())
    });
    finish(folder.as_deref(), made.map_err(Failure::from));
    Ok(())
}

/// Gives the result. A failure also ends the process, whatever its other threads are doing.
fn finish(folder: Option<&Path>, result: Result<ArtifactRecord, Failure>) {
    let mut failed = result.is_err();
    match folder {
        Some(folder) => {
            failed |= files::write_json(&folder.join(RESULT_FILE), &result)
                .inspect_err(|error| log(format!("{error:#}")))
                .is_err()
        }
        None => Event::Finished(result).send(),
    }
    if failed {
        // Exit handlers would tear the runtime down under the threads that still use it.
        signal_hook::low_level::exit(1);
    }
}
