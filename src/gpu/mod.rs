//! Decides whether training and inference run on a GPU, by trying each on every card.

pub mod trial;

use std::collections::BTreeMap;

use anyhow::Result;
use indexmap::IndexMap;

use self::trial::Depth;
use crate::engine::{DeviceChoice, Executor, Hardware, Placement};
use crate::model::cuda::libraries;
use crate::model::runtime;
use crate::model::training::HAS_CUDA;
use crate::support::device::{Card, Device, Work};
use crate::support::error::{bad_input, require};

const NOT_BUILT: &str = "this binary cannot train on a GPU. Build it with `make build FEATURES=cuda`";

/// Where a kind of work runs. A dry run installs nothing, and trusts what it would have installed.
pub fn place(hardware: &mut Hardware, work: Work, dry_run: bool) -> Result<Placement> {
    let is_built = HAS_CUDA || work == Work::Inference;
    if hardware.has_remote_gpu {
        require!(
            is_built || hardware.executor == Executor::Local,
            "the stage asks Slurm for a GPU, and {NOT_BUILT}, or give it `slurm.gpus: 0` and --device auto"
        );
        if !is_built {
            return Ok(Placement::default());
        }
        if !dry_run && !hardware.trials.contains_key(&work) {
            install(work)?;
            hardware.trials.insert(work, Vec::new());
        }
        return on_gpu(work, BTreeMap::new());
    }
    if hardware.gpus.is_empty() {
        return Ok(Placement::default());
    }
    if !hardware.trials.contains_key(&work) {
        let refused = || vec![Err(NOT_BUILT.into()); hardware.gpus.len()];
        let trials = if is_built { try_all(hardware, work, dry_run) } else { refused() };
        hardware.trials.insert(work, trials);
    }
    let passed = |(index, trial): (usize, &Result<Card, String>)| Some((index, *trial.as_ref().ok()?));
    let cards: BTreeMap<usize, Card> = hardware.trials[&work].iter().enumerate().filter_map(passed).collect();
    if !cards.is_empty() {
        return on_gpu(work, cards);
    }
    require!(
        hardware.choice != DeviceChoice::Cuda,
        "--device cuda: {} cannot use the GPU: {}. --device auto takes the CPU for it",
        work.name(),
        why_not(hardware, work)
    );
    Ok(Placement::default())
}

fn on_gpu(work: Work, cards: BTreeMap<usize, Card>) -> Result<Placement> {
    Ok(Placement { device: Device::Cuda, cards, variables: libraries::variables(work)? })
}

fn install(work: Work) -> Result<()> {
    if work == Work::Inference {
        runtime::install(Device::Cuda)?;
    }
    libraries::install(work)
}

fn try_all(hardware: &Hardware, work: Work, dry_run: bool) -> Vec<Result<Card, String>> {
    let try_each = |depth| hardware.gpus.iter().map(|gpu| trial::run(gpu, work, depth)).collect::<Vec<_>>();
    let is_installed =
        libraries::are_whole(work) && (work == Work::Training || runtime::is_whole(Device::Cuda));
    if !is_installed {
        // Nothing is downloaded for a GPU that could not use it.
        let cards = try_each(Depth::Driver);
        if dry_run || cards.iter().all(Result::is_err) {
            return cards;
        }
        if let Err(error) = install(work) {
            return vec![Err(format!("{error:#}")); cards.len()];
        }
    }
    try_each(Depth::Step)
}

/// Why a kind of work has no GPU.
pub fn why_not(hardware: &Hardware, work: Work) -> String {
    let failure = hardware.trials.get(&work).into_iter().flatten().find_map(|trial| trial.clone().err());
    failure.or(hardware.absence.clone()).unwrap_or_else(|| "the run is to use none".into())
}

/// The error for a setting that only a GPU can honour.
pub fn needed_for(setting: &str, hardware: &Hardware, work: Work, instead: &str) -> anyhow::Error {
    bad_input!(
        "`{setting}` needs a GPU, and this run is on the CPU ({}). Use {instead}",
        why_not(hardware, work)
    )
}

/// A line for each cause that keeps work off a listed GPU.
pub fn notices(hardware: &Hardware) -> Vec<String> {
    let mut affected: IndexMap<String, Vec<&str>> = IndexMap::new();
    for (&work, trials) in &hardware.trials {
        for (gpu, trial) in hardware.gpus.iter().zip(trials) {
            let Err(cause) = trial else { continue };
            let notice = match trials.iter().any(Result::is_ok) {
                true => format!("will not use GPU {}: {cause}", gpu.id),
                false => format!("will run on the CPU: {cause}"),
            };
            let works = affected.entry(notice).or_default();
            works.push(work.name());
            works.dedup();
        }
    }
    affected.into_iter().map(|(notice, works)| format!("{} {notice}", works.join(" and "))).collect()
}
