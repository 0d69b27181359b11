//! Which processors a run may use.

use std::collections::BTreeMap;

use anyhow::Result;

use super::listing::{Gpu, visible_gpus};
use crate::support::device::{Card, CudaRelease, Device, Variables, Work};
use crate::support::error::bad_input;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum DeviceChoice {
    Auto,
    Cpu,
    Cuda,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Executor {
    Local,
    Slurm,
}

/// Where a task runs.
#[derive(Clone, Default)]
pub struct Placement {
    /// On a GPU, the release of its libraries. None on the CPU.
    pub cuda: Option<CudaRelease>,
    /// The GPUs that it may take, by their index in [`Hardware::gpus`]. None is known on a cluster.
    pub cards: BTreeMap<usize, Card>,
    /// What its worker's process must start with.
    pub variables: Variables,
}

impl Placement {
    pub fn device(&self) -> Device {
        if self.cuda.is_some() { Device::Cuda } else { Device::Cpu }
    }
}

#[derive(Clone)]
pub struct Hardware {
    pub cores: usize,
    /// This machine's GPUs that the run may use. Being listed does not prove that one works.
    pub gpus: Vec<Gpu>,
    /// Why none is listed, if the run looked for one.
    pub absence: Option<String>,
    /// For each kind of work that was tried, whether each GPU did it, or why not.
    pub trials: BTreeMap<Work, Vec<Result<Card, String>>>,
    /// The stage being planned gets a GPU on another machine, which cannot be tried from here.
    pub has_remote_gpu: bool,
    /// For each kind of work that has been given such a GPU, the release of its libraries.
    pub remote_releases: BTreeMap<Work, CudaRelease>,
    pub choice: DeviceChoice,
    pub executor: Executor,
}

impl Hardware {
    pub fn detect(choice: DeviceChoice) -> Result<Self> {
        let listed = if choice == DeviceChoice::Cpu { Ok(Vec::new()) } else { visible_gpus() };
        let absence = listed.as_ref().err().map(anyhow::Error::to_string);
        if let Some(cause) = absence.as_ref().filter(|_| choice == DeviceChoice::Cuda) {
            return Err(bad_input!(
                "--device cuda needs an NVIDIA GPU, and {cause}. Check `nvidia-smi`, or run with --device cpu"
            ));
        }
        Ok(Self {
            cores: std::thread::available_parallelism()?.get(),
            gpus: listed.unwrap_or_default(),
            absence,
            trials: BTreeMap::new(),
            has_remote_gpu: false,
            remote_releases: BTreeMap::new(),
            choice,
            executor: Executor::Local,
        })
    }

    /// On a cluster, the GPUs of the node that submits say nothing.
    pub fn for_executor(choice: DeviceChoice, executor: Executor) -> Result<Self> {
        match executor {
            Executor::Local => Self::detect(choice),
            Executor::Slurm => Ok(Self { choice, executor, ..Self::detect(DeviceChoice::Cpu)? }),
        }
    }

    /// On a cluster, a stage has a GPU if it asks for one or `--device cuda` does.
    pub fn offer(&mut self, is_asked: bool) {
        if self.executor == Executor::Slurm {
            self.has_remote_gpu =
                self.choice == DeviceChoice::Cuda || (self.choice == DeviceChoice::Auto && is_asked);
        }
    }

    /// The GPUs that passed a trial.
    pub fn proven_gpus(&self) -> Vec<&Gpu> {
        let has_passed = |index: usize| self.trials.values().any(|trials| trials[index].is_ok());
        self.gpus.iter().enumerate().filter(|(index, _)| has_passed(*index)).map(|(_, gpu)| gpu).collect()
    }

    pub fn describe(&self) -> String {
        let names: Vec<&str> = self.proven_gpus().iter().map(|gpu| gpu.name.as_str()).collect();
        match &self.absence {
            _ if self.executor == Executor::Slurm => "Slurm".into(),
            _ if !names.is_empty() => format!("cuda ({}) and {} cores", names.join(", "), self.cores),
            Some(cause) => format!("cpu, {} cores ({cause})", self.cores),
            None => format!("cpu, {} cores", self.cores),
        }
    }
}
