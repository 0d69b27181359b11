//! What a stage sees while it runs: its inputs, its folder, and a way to tell the user things.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::worker::{Advance, Event, Job};
use super::{ArtifactRecord, Environment, Port};
use crate::artifacts::{Artifact, EPOCH, FoldId, Input, axis_index};
use crate::support::device::Device;
use crate::support::files;

/// The file that marks an artifact as being of a model that lost a sweep.
pub(super) const RUNNER_UP: &str = "runner-up";

pub struct Task<'a> {
    /// The folder to fill. `tables/` and `publish/` in it become part of the run.
    pub dir: &'a Path,
    /// A folder that outlives a failed try, for what the next one can go on from.
    pub resume: PathBuf,
    pub device: Device,
    pub threads: usize,
    /// How many earlier tries ran out of the GPU's memory.
    pub memory_failures: u32,
    job: &'a Job,
    notes: RefCell<Vec<String>>,
    last_progress: Cell<Option<Instant>>,
}

impl<'a> Task<'a> {
    pub(super) fn new(job: &'a Job, dir: &'a Path) -> Self {
        let Job { device, threads, memory_failures, .. } = *job;
        Self {
            dir,
            resume: job.store.resume_dir(&job.ingredients.key()),
            device,
            threads,
            memory_failures,
            job,
            notes: RefCell::default(),
            last_progress: Cell::default(),
        }
    }

    pub fn fold(&self) -> Result<FoldId> {
        axis_index(&self.job.axes, "fold").map(FoldId)
    }

    pub fn member(&self) -> Result<usize> {
        axis_index(&self.job.axes, "member")
    }

    /// The task's value on an axis that only some pipelines have, such as `epoch`.
    pub fn index_on(&self, axis: &str) -> Option<usize> {
        axis_index(&self.job.axes, axis).ok()
    }

    /// What the stage recorded when it was prepared.
    pub fn environment(&self) -> &'a Environment {
        &self.job.environment
    }

    /// The store's folder, for what must outlive any artifact.
    pub fn store(&self) -> &Path {
        self.job.store.root()
    }

    /// A file to lock and write, which all tasks of the stage share in this run alone.
    pub fn shared_file(&self) -> &Path {
        &self.job.shared_file
    }

    /// The folders on the port of `A`, unopened.
    pub fn inputs<A: Artifact>(&self) -> impl Iterator<Item = &'a Input> + use<'a, A> {
        self.job.inputs.iter().filter(|input| input.port == A::PORT)
    }

    /// The predictions of every model of a sweep.
    pub fn rivals(&self) -> impl Iterator<Item = &'a Input> + use<'a> {
        self.job.inputs.iter().filter(|input| input.port == Port::RIVALS.name)
    }

    /// The evaluation of each epoch's model, with that epoch.
    pub fn epochs(&self) -> impl Iterator<Item = (usize, &'a Input)> + use<'a> {
        let inputs = self.job.inputs.iter().filter(|input| input.port == Port::EPOCHS.name);
        inputs.filter_map(|input| Some((axis_index(&input.axes, EPOCH).ok()?, input)))
    }

    /// Leaves the top of the run to the pages of the sweep's winner.
    pub fn concede(&self) -> Result<()> {
        files::write(&self.dir.join(RUNNER_UP), "")
    }

    /// Whether an input's task left the top of the run to another.
    pub fn has_conceded(input: &Input) -> bool {
        input.dir.join(RUNNER_UP).exists()
    }

    pub fn input<A: Artifact>(&self) -> Result<&'a Input> {
        self.inputs::<A>().next().with_context(|| format!("the task has no `{}` input", A::PORT))
    }

    /// The names of the files in that input.
    pub fn input_files<A: Artifact>(&self) -> Result<Vec<String>> {
        Ok(ArtifactRecord::read(&self.input::<A>()?.dir)?.files.into_keys().collect())
    }

    pub fn one<A: Artifact>(&self) -> Result<A> {
        A::open(self.input::<A>()?)
    }

    pub fn optional<A: Artifact>(&self) -> Result<Option<A>> {
        self.inputs::<A>().next().map(A::open).transpose()
    }

    pub fn all<A: Artifact>(&self) -> Result<Vec<A>> {
        self.inputs::<A>().map(A::open).collect()
    }

    /// Tells the user something about the result, on this run and on every run that reuses it.
    pub fn note(&self, note: impl Into<String>) {
        let note = note.into();
        let mut notes = self.notes.borrow_mut();
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    /// Repeats the inputs' notes, so that they reach the report.
    pub(super) fn inherit_notes(&self) {
        self.job.inputs.iter().flat_map(|input| &input.notes).for_each(|note| self.note(note));
    }

    pub fn progress(&self, done: usize, total: usize) {
        self.progress_with(done, total, String::new());
    }

    /// `detail` is shown beside the time left.
    pub fn progress_with(&self, done: usize, total: usize, detail: String) {
        if self.last_progress.get().is_none_or(|last| last.elapsed() > Duration::from_millis(200)) {
            self.last_progress.set(Some(Instant::now()));
            Event::Progress(Advance { done: done as u64, total: total as u64, detail }).send();
        }
    }

    /// Its own notes so far, after those of every task before it.
    pub fn notes(&self) -> Vec<String> {
        self.notes.borrow().clone()
    }
}
