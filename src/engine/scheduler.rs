//! Starts each task when its inputs are ready and a core or a GPU is free.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::mpsc;

use super::key::Ingredients;
use super::progress::Progress;
use super::retry::Tries;
use super::worker::{Failure, Job};
use super::{Artifact, Device, Hardware, Input, Plan, Slurm, Store, interrupt, local};

pub enum Outcome {
    Ran(Artifact),
    Cached(Artifact),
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

    pub fn artifact(&self) -> Option<&Artifact> {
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
}

/// What a running task holds.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Grant {
    /// Cores set aside for it. A light task and a GPU's feeder take none.
    cores: usize,
    gpu: Option<usize>,
}

/// The tasks that could start, by what they need, and what is free.
#[derive(Default)]
struct Queues {
    light: BTreeSet<usize>,
    cpu: BTreeSet<usize>,
    gpu: BTreeSet<usize>,
    free_jobs: usize,
    free_cores: usize,
    free_gpus: BTreeSet<usize>,
    running_light: usize,
}

impl Queues {
    fn new(jobs: usize, cores: usize, gpus: usize) -> Self {
        Self {
            free_jobs: jobs,
            free_cores: cores.max(jobs),
            free_gpus: (0..gpus).collect(),
            ..Self::default()
        }
    }

    fn start_next(&mut self) -> Option<(usize, Grant)> {
        if self.free_jobs == 0 {
            return None;
        }
        let next = if let Some(task) = self.light.pop_first() {
            self.running_light += 1;
            (task, Grant { cores: 0, gpu: None })
        } else if !self.gpu.is_empty() && !self.free_gpus.is_empty() {
            (self.gpu.pop_first()?, Grant { cores: 0, gpu: self.free_gpus.pop_first() })
        } else if !self.cpu.is_empty() && self.free_cores > 0 {
            // The free cores are shared among the tasks that can start now or as soon as the light
            // ones end, so a lone task gets them all and a crowd gets one each.
            let cores = (self.free_cores / self.cpu.len().min(self.free_jobs + self.running_light)).max(1);
            self.free_cores -= cores;
            (self.cpu.pop_first()?, Grant { cores, gpu: None })
        } else {
            return None;
        };
        self.free_jobs -= 1;
        Some(next)
    }

    fn release(&mut self, grant: Grant) {
        self.free_jobs += 1;
        self.free_cores += grant.cores;
        self.free_gpus.extend(grant.gpu);
        self.running_light -= usize::from(grant == Grant { cores: 0, gpu: None });
    }
}

enum Message {
    Progress(usize, u64, u64),
    Warning(String),
    Finished(usize, Grant, Result<Artifact, Failure>),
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

        let mut queues = Queues::new(self.jobs, self.hardware.cores, self.hardware.gpus.len());
        let mut progress = Progress::new(self.plan);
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
                    } else if tasks[task].device == Device::Cuda {
                        queues.gpu.insert(task);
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
                    let (job, sender) = (self.job(task, grant, &outcomes), sender.clone());
                    let gpu = grant.gpu.map(|gpu| self.hardware.gpus[gpu].id.as_str());
                    progress.start(task, gpu);
                    scope.spawn(move || {
                        let result = self.execute(task, job, gpu, &sender);
                        let _ = sender.send(Message::Finished(task, grant, result));
                    });
                }
                if queues.free_jobs == self.jobs {
                    break;
                }
                match messages.recv() {
                    Ok(Message::Progress(task, done, total)) => progress.advance(task, done, total),
                    Ok(Message::Warning(line)) => progress.say(line),
                    Ok(Message::Finished(_, grant, Err(_))) if interrupt::check().is_err() => {
                        queues.release(grant)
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
        gpu: Option<&str>,
        sender: &mpsc::Sender<Message>,
    ) -> Result<Artifact, Failure> {
        let (handling, log) =
            (&self.plan.stage_of(task).handling, &self.logs.join(self.plan.file_stem(task) + ".log"));
        job.timeout = handling.timeout()?;
        let tries = Tries {
            task: &self.plan.tasks[task].id,
            retries: handling.retries,
            on_gpu: job.device == Device::Cuda,
            log,
        };
        let attempt = |memory_failures| {
            job.memory_failures = memory_failures;
            let Some(slurm) = self.slurm else {
                return local::attempt(&job, gpu, log, |done, total| {
                    drop(sender.send(Message::Progress(task, done, total)))
                });
            };
            job.threads = handling.slurm.cpus.unwrap_or(1);
            slurm.attempt(&job, &handling.slurm, log)
        };
        tries.run(attempt, |line| drop(sender.send(Message::Warning(line))))
    }

    fn forced(&self, task: usize) -> bool {
        self.force.contains(&self.plan.stage_of(task).name)
    }

    fn ingredients(&self, task: usize, outcomes: &[Outcome]) -> Ingredients {
        let digest = |input: usize| outcomes[input].artifact().map(|artifact| artifact.digest.clone());
        Ingredients::of(self.plan, task, |input| digest(input).unwrap_or_default())
    }

    fn job(&self, task: usize, grant: Grant, outcomes: &[Outcome]) -> Job {
        let planned = &self.plan.tasks[task];
        let inputs = planned.inputs.iter().filter_map(|link| {
            let artifact = outcomes[link.task].artifact()?;
            Some(Input {
                port: link.port.into(),
                dir: self.store.dir(&artifact.key),
                digest: artifact.digest.clone(),
                axes: self.plan.tasks[link.task].axes.clone(),
                notes: artifact.notes.clone(),
            })
        });
        Job {
            kind: self.plan.stage_of(task).kind.name.into(),
            settings: planned.settings.clone(),
            axes: planned.axes.clone(),
            inputs: inputs.collect(),
            ingredients: self.ingredients(task, outcomes),
            store: self.store.clone(),
            replace: self.forced(task),
            device: planned.device,
            memory_failures: 0,
            timeout: None,
            threads: grant.cores.clamp(1, self.hardware.cores),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn start_all(queues: &mut Queues) -> Vec<Grant> {
        std::iter::from_fn(|| queues.start_next()).map(|(_, grant)| grant).collect()
    }

    #[test]
    fn cores_are_neither_idle_nor_oversubscribed() {
        for (jobs, tasks, expected) in
            [(8, 1, vec![8]), (8, 3, vec![2, 3, 3]), (8, 20, vec![1; 8]), (2, 20, vec![4, 4])]
        {
            let mut queues = Queues::new(jobs, 8, 0);
            queues.cpu.extend(0..tasks);
            assert_eq!(start_all(&mut queues).iter().map(|grant| grant.cores).collect::<Vec<_>>(), expected);
        }
    }

    #[test]
    fn each_gpu_holds_one_task() {
        let mut queues = Queues::new(8, 8, 2);
        queues.gpu.extend(0..5);
        let grants = start_all(&mut queues);
        assert_eq!(grants.iter().map(|grant| grant.gpu).collect::<Vec<_>>(), [Some(0), Some(1)]);
        queues.release(grants[1]);
        assert_eq!(start_all(&mut queues), [grants[1]]);
    }
}
