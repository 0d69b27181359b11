//! Decides whether training and inference run on a GPU, by trying each on every card.

pub mod trial;

use std::collections::BTreeMap;

use anyhow::Result;
use indexmap::IndexMap;

use crate::engine::{DeviceChoice, Executor, Hardware, Placement};
use crate::model::cuda::libraries::Libraries;
use crate::model::cuda::release;
use crate::model::runtime::Runtime;
use crate::model::training::HAS_CUDA;
use crate::support::device::{Card, Work};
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
        if let Some(&release) = hardware.remote_releases.get(&work) {
            return on_gpu(Libraries { work, release }, BTreeMap::new());
        }
        let libraries = Libraries { work, release: release::guess(work)? };
        if !dry_run {
            install(libraries)?;
        }
        hardware.remote_releases.insert(work, libraries.release);
        return on_gpu(libraries, BTreeMap::new());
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
    if let Some(libraries) = shared_by(cards.values(), work) {
        return on_gpu(libraries, cards);
    }
    require!(
        hardware.choice != DeviceChoice::Cuda,
        "--device cuda: {} cannot use the GPU: {}. --device auto takes the CPU for it",
        work.name(),
        why_not(hardware, work)
    );
    Ok(Placement::default())
}

/// A kind of work has one set of libraries, so that its results do not depend on the card that is free. It is the
/// oldest that any card needs.
fn shared_by<'a>(cards: impl Iterator<Item = &'a Card>, work: Work) -> Option<Libraries> {
    Some(Libraries { work, release: cards.map(|card| card.release).min()? })
}

fn on_gpu(libraries: Libraries, cards: BTreeMap<usize, Card>) -> Result<Placement> {
    Ok(Placement { cuda: Some(libraries.release), cards, variables: libraries.variables()? })
}

fn are_installed(libraries: Libraries) -> bool {
    libraries.are_whole() && (libraries.work == Work::Training || Runtime(Some(libraries.release)).is_whole())
}

fn install(libraries: Libraries) -> Result<()> {
    if libraries.work == Work::Inference {
        Runtime(Some(libraries.release)).install()?;
    }
    libraries.install()
}

fn try_all(hardware: &Hardware, work: Work, dry_run: bool) -> Vec<Result<Card, String>> {
    let cards = Vec::from_iter(hardware.gpus.iter().map(|gpu| trial::run(gpu, work, None)));
    // Nothing is downloaded for a GPU that could not use it.
    let Some(libraries) = shared_by(cards.iter().flatten(), work) else { return cards };
    if dry_run && !are_installed(libraries) {
        return cards;
    }
    let installed = if dry_run { Ok(()) } else { install(libraries).map_err(|error| format!("{error:#}")) };
    let step = |(card, gpu): (Result<Card, String>, _)| {
        card.and(installed.clone()).and_then(|()| trial::run(gpu, work, Some(libraries.release)))
    };
    cards.into_iter().zip(&hardware.gpus).map(step).collect()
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
