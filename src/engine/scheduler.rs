//! Starts each task when its inputs are ready and a core or a GPU is free.

use std::path::Path;
use std::sync::mpsc;

use super::key::KeyInputs;
use super::progress::Progress;
use super::queues::{Grant, Queues};
use super::retry::Retrier;
use super::sharing::Claim;
use super::worker::{Advance, Failure, Job};
use super::{ArtifactRecord, Hardware, Plan, Reach, Slurm, Store, interrupt, local};
use crate::artifacts::Input;
use crate::support::device::Device;
use crate::support::error::is_out_of_memory;

pub enum Outcome {
    Ran(ArtifactRecord),
    Cached(ArtifactRecord),
    Failed(Failure),
    /// An input failed, or the run stopped first.
    NotRun,
}

impl Outcome {
    pub fn status(&self) -> &'static str {
        match self {
            Self::Ran(_) => "ran",
            Self::Cached(_) => "cached",
            Self::Failed(_) => "failed",
            Self::NotRun => "not_run",
        }
    }

    pub fn artifact(&self) -> Option<&ArtifactRecord> {
        match self {
            Self::Ran(artifact) | Self::Cached(artifact) => Some(artifact),
            Self::Failed(_) | Self::NotRun => None,
        }
    }
}

pub struct Schedule<'a> {
    pub plan: &'a Plan,
    pub store: &'a Store,
    pub hardware: &'a Hardware,
    /// Where tasks run, if not here.
    pub slurm: Option<&'a Slurm>,
    pub jobs: usize,
    /// Stages to run again even if they are cached.
    pub force: &'a [String],
    pub keep_going: bool,
    pub logs: &'a Path,
    /// What progress calls every task, in place of its name.
    pub label: Option<&'a str>,
    /// Tells this run from every other on the store. It reaches no result.
    pub run_id: u64,
}

enum Message {
    Progress(usize, Advance),
    Warning(String),
    Finished(usize, Grant, Result<ArtifactRecord, Failure>),
}

impl Schedule<'_> {
    /// Runs the plan and gives each task's outcome. After a failure the running tasks finish, so
    /// that their work is kept.
    pub fn run(&self) -> Vec<Outcome> {
        let tasks = &self.plan.tasks;
        let mut outcomes: Vec<Outcome> = tasks.iter().map(|_| Outcome::NotRun).collect();
        let mut waiting: Vec<usize> = tasks.iter().map(|task| task.inputs.len()).collect();
        let mut readers = vec![Vec::new(); tasks.len()];
        for (index, task) in tasks.iter().enumerate() {
            task.inputs.iter().for_each(|link| readers[link.task].push(index));
        }
        let mut ready: Vec<usize> = (0..tasks.len()).filter(|&task| waiting[task] == 0).collect();
        let mut wake_readers = |task: usize, ready: &mut Vec<usize>| {
            for &reader in &readers[task] {
                waiting[reader] -= 1;
                if waiting[reader] == 0 {
                    ready.push(reader);
                }
            }
        };

        let mut queues = Queues::new(self.jobs, self.hardware.cores);
        let mut progress = Progress::new(self.plan, self.label);
        let mut stopping = false;
        let (sender, messages) = mpsc::channel();
        std::thread::scope(|scope| {
            loop {
                while let Some(task) = ready.pop() {
                    let key = self.ingredients(task, &outcomes).key();
                    if let Some(artifact) = self.store.find(&key).filter(|_| !self.forced(task)) {
                        outcomes[task] = Outcome::Cached(artifact);
                        progress.finish(task, &outcomes[task]);
                        wake_readers(task, &mut ready);
                    } else if self.slurm.is_some() {
                        queues.light.insert(task);
                    } else if tasks[task].placement.device() == Device::Cuda {
                        queues.gpu.insert(task, self.claim(task, &outcomes));
                    } else if self.plan.stage_of(task).kind.heavy {
                        queues.cpu.insert(task);
                    } else {
                        queues.light.insert(task);
                    }
                }
                while !stopping
                    && interrupt::check().is_ok()
                    && let Some((task, grant)) = queues.start_next()
                {
                    let job = self.job(task, grant, &outcomes);
                    let sender = sender.clone();
                    progress.start(task, self.gpu_id(grant));
                    scope.spawn(move || {
                        let result = self.execute(task, job, grant, &sender);
                        let _ = sender.send(Message::Finished(task, grant, result));
                    });
                }
                if queues.free_jobs == self.jobs {
                    break;
                }
                match messages.recv() {
                    Ok(Message::Progress(task, advance)) => progress.advance(task, &advance),
                    Ok(Message::Warning(line)) => progress.say(line),
                    Ok(Message::Finished(_, grant, Err(_))) if interrupt::check().is_err() => {
                        queues.release(grant)
                    }
                    // Smaller batches change a result's last bits, so the whole GPU is tried first.
                    Ok(Message::Finished(task, grant, Err(failure)))
                        if is_shared(grant) && is_out_of_memory(&failure.message) =>
                    {
                        queues.release(grant);
                        queues.gpu.insert(task, Claim { memory: None, ..self.claim(task, &outcomes) });
                        progress
                            .say(format!("retry  {} alone on a GPU: {}", tasks[task].id, failure.message));
                    }
                    Ok(Message::Finished(task, grant, result)) => {
                        queues.release(grant);
                        match result {
                            Ok(_) => wake_readers(task, &mut ready),
                            Err(_) => stopping = !self.keep_going,
                        }
                        outcomes[task] = result.map_or_else(Outcome::Failed, Outcome::Ran);
                        progress.finish(task, &outcomes[task]);
                    }
                    Err(_) => break,
                }
            }
        });
        outcomes
    }

    fn execute(
        &self,
        task: usize,
        mut job: Job,
        grant: Grant,
        sender: &mpsc::Sender<Message>,
    ) -> Result<ArtifactRecord, Failure> {
        let policy = &self.plan.stage_of(task).policy;
        let log = &self.logs.join(self.plan.file_stem(task) + ".log");
        job.timeout = policy.timeout()?;
        let tries = Retrier {
            task: &self.plan.tasks[task].id,
            retries: policy.retries,
            on_gpu: job.device == Device::Cuda && !is_shared(grant),
            log,
        };
        let warn = |line| drop(sender.send(Message::Warning(line)));
        let attempt = |memory_failures| {
            job.memory_failures = memory_failures;
            let Some(slurm) = self.slurm else {
                return local::attempt(&job, self.gpu_id(grant), log, |advance| {
                    drop(sender.send(Message::Progress(task, advance)))
                });
            };
            job.threads = policy.slurm.cpus.unwrap_or(1);
            slurm.attempt(&job, &policy.slurm, log, &warn)
        };
        tries.run(attempt, warn)
    }

    fn gpu_id(&self, grant: Grant) -> Option<&str> {
        grant.gpu.map(|share| self.hardware.gpus[share.gpu].id.as_str())
    }

    fn claim(&self, task: usize, outcomes: &[Outcome]) -> Claim {
        let planned = &self.plan.tasks[task];
        let stage = (self.plan.stage_of(task).kind.parse)(planned.settings.clone());
        let memory = stage.ok().and_then(|stage| stage.gpu_memory(&self.inputs(task, outcomes)));
        Claim { cards: planned.placement.cards.clone(), memory }
    }

    fn forced(&self, task: usize) -> bool {
        self.force.contains(&self.plan.stage_of(task).name)
    }

    fn ingredients(&self, task: usize, outcomes: &[Outcome]) -> KeyInputs {
        let digest = |input: usize| outcomes[input].artifact().map(|artifact| artifact.digest.clone());
        KeyInputs::of(self.plan, task, |input| digest(input).unwrap_or_default())
    }

    fn inputs(&self, task: usize, outcomes: &[Outcome]) -> Vec<Input> {
        let inputs = self.plan.tasks[task].inputs.iter().filter_map(|link| {
            let artifact = outcomes[link.task].artifact()?;
            Some(Input {
                port: link.port.into(),
                dir: self.store.dir(&artifact.key),
                digest: artifact.digest.clone(),
                axes: self.plan.tasks[link.task].axes.clone(),
                // A note on another model would be read as one on the task's own.
                notes: if link.reach == Reach::OwnModel { artifact.notes.clone() } else { Vec::new() },
            })
        });
        inputs.collect()
    }

    fn job(&self, task: usize, grant: Grant, outcomes: &[Outcome]) -> Job {
        let planned = &self.plan.tasks[task];
        Job {
            kind: self.plan.stage_of(task).kind.name.into(),
            settings: planned.settings.clone(),
            axes: planned.axes.clone(),
            inputs: self.inputs(task, outcomes),
            files: planned.files.clone(),
            environment: planned.environment.clone(),
            ingredients: self.ingredients(task, outcomes),
            store: self.store.clone(),
            shared_file: self.store.shared_file(self.run_id, planned.stage),
            replace: self.forced(task),
            device: planned.placement.device(),
            variables: planned.placement.variables.clone(),
            memory_failures: 0,
            timeout: None,
            threads: grant.cores.clamp(1, self.hardware.cores),
        }
    }
}

fn is_shared(grant: Grant) -> bool {
    grant.gpu.is_some_and(|share| share.memory.is_some())
}
