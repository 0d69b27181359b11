//! The training loop: shuffled batches, a linear schedule, and early stopping on validation loss.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use rand::seq::SliceRandom;
use rand_distr::{Distribution, Normal};
use serde::{Deserialize, Serialize};

use super::resume::{self, Part, TrainingState};
use super::{Batch, Hyperparameters, Input, Network, Target, Trainer, cross_entropy, total_weight, trainer};
use crate::model::checkpoint::{Checkpoint, Config};
use crate::model::encoder::{CLASSIFIER_BIAS, Encoder, Parameter};
use crate::model::masks::Draws;
use crate::model::{Activations, Array, Parameters, Text};
use crate::support::device::Device;
use crate::support::error::require;
use crate::support::log::log;
use crate::support::random::Seed;

const VALIDATION_BATCH: usize = 16;

/// What one member learns from.
pub struct TrainingJob<'a> {
    pub config: &'a Config,
    /// The whole corpus, by id.
    pub texts: &'a [Text],
    pub labels: &'a [usize],
    /// How much each class counts in the loss, if not all alike.
    pub class_weights: Option<Vec<f64>>,
    /// If given, only the layers above these are trained.
    pub frozen: Option<&'a Activations>,
    /// Ids. With bagging, some come more than once.
    pub train: Vec<usize>,
    pub validation: Vec<usize>,
    /// Where an epoch's state is kept, and picked up from after a stop.
    pub resume: Option<&'a Path>,
}

#[derive(Serialize, Deserialize)]
pub struct Epoch {
    pub train_loss: f64,
    pub validation_loss: Option<f64>,
}

/// How far training has come. Steps and epochs count from 1.
pub struct StepReport {
    pub step: usize,
    pub steps: usize,
    pub epoch: usize,
    pub epochs: usize,
    /// The mean over this epoch's texts so far.
    pub loss: f64,
}

pub struct Trained {
    pub parameters: Parameters,
    pub epochs: Vec<Epoch>,
    /// The index of the epoch that the parameters are from.
    pub best: usize,
}

/// The checkpoint's parameters above `frozen` layers, and seeded ones for what it lacks of the head.
pub fn initial_parameters(
    checkpoint: &Checkpoint,
    frozen: Option<usize>,
    classes: usize,
    seed: Seed,
) -> Result<Parameters> {
    let Checkpoint { config, weights } = checkpoint;
    let wanted = Encoder::classifier(config, frozen, classes)?.parameters;
    let normal = Normal::new(0.0, config.initializer_range as f32)?;
    let start = |Parameter { name, shape, .. }| {
        let size = shape.iter().product();
        let values = match weights.has(&name) {
            true => weights.get(&name)?.values.to_vec(),
            false if name.ends_with(".bias") => vec![0.0; size],
            false if shape.len() == 1 => vec![1.0; size],
            false => normal.sample_iter(seed.named(&name).rng()).take(size).collect(),
        };
        Ok((name, Array { shape, values }))
    };
    wanted.into_iter().map(start).collect()
}

pub fn train(
    job: &TrainingJob,
    hyperparameters: &Hyperparameters,
    parameters: Parameters,
    seed: Seed,
    device: Device,
    progress: impl Fn(StepReport),
) -> Result<Trained> {
    train_with(
        job,
        hyperparameters,
        parameters,
        seed,
        |network, parameters| trainer(network, parameters, device),
        progress,
    )
}

pub(super) fn train_with(
    job: &TrainingJob,
    hyperparameters: &Hyperparameters,
    mut parameters: Parameters,
    seed: Seed,
    make: impl FnOnce(Network, Parameters) -> Result<Box<dyn Trainer>>,
    progress: impl Fn(StepReport),
) -> Result<Trained> {
    let config = job.config;
    let used = || job.train.iter().chain(&job.validation).map(|&id| &job.texts[id]);
    used().try_for_each(|text| text.check(config.vocabulary, config.max_tokens()))?;
    let words: Vec<u32> =
        used().flat_map(|text| text.tokens.iter().copied()).collect::<BTreeSet<_>>().into_iter().collect();
    let classes = parameters.get(CLASSIFIER_BIAS).context("there is no classifier")?.values.len();
    let encoder = Encoder::classifier(config, job.frozen.map(Activations::layers), classes)?;
    let vocabulary = encoder.words().map(|name| (name, keep_rows(&mut parameters[name], &words)));
    let longest = used().map(|text| text.tokens.len()).max().context("there is nothing to train on")?;
    let network = Network::new(config, encoder, hyperparameters, longest, seed.named("masks"));
    let saved = job.resume.and_then(|dir| resume::load(dir, &parameters));
    let mut trainer = make(network, parameters)?;
    let mut state = TrainingState { epochs: Vec::new(), step: 0, decay: 1.0, best_decay: 1.0, best: 0 };
    let mut best = Parameters::new();
    if let Some((so_far, optimizer, kept)) = saved {
        log(format!("resuming after epoch {}", so_far.epochs.len()));
        trainer.restore(optimizer, so_far.step);
        state = so_far;
        best = kept;
    }

    let mut last_saved = Instant::now();
    let steps = hyperparameters.epochs * job.train.len().div_ceil(hyperparameters.batch_size);
    for epoch in state.epochs.len()..hyperparameters.epochs {
        let seed = seed.at("epoch", epoch);
        let mut order = job.train.clone();
        order.shuffle(&mut seed.named("order").rng());
        let mut train_loss = 0.0;
        for (index, ids) in order.chunks(hyperparameters.batch_size).enumerate() {
            let (batch, targets) = job.batch(ids, &words)?;
            let draws = Draws::new(
                (0..ids.len()).map(|text| seed.at("text", index * hyperparameters.batch_size + text)),
            );
            let rate = hyperparameters.rate_at(state.step, steps);
            let loss = trainer.learn(&batch, &targets, draws, rate)?;
            require!(loss.is_finite(), "training diverged in epoch {}; lower `learning_rate`", epoch + 1);
            train_loss += loss * ids.len() as f64 / order.len() as f64;
            state.decay *= 1.0 - rate * hyperparameters.weight_decay;
            state.step += 1;
            let learnt = index * hyperparameters.batch_size + ids.len();
            let loss = train_loss * order.len() as f64 / learnt as f64;
            progress(StepReport {
                step: state.step,
                steps,
                epoch: epoch + 1,
                epochs: hyperparameters.epochs,
                loss,
            });
        }

        let validation_loss = job.validation_loss(trainer.as_ref(), &words)?;
        require!(
            validation_loss.is_none_or(f64::is_finite),
            "training diverged in epoch {}; lower `learning_rate`",
            epoch + 1
        );
        state.epochs.push(Epoch { train_loss, validation_loss });
        if epoch == 0
            || validation_loss.is_none()
            || validation_loss < state.epochs[state.best].validation_loss
        {
            state.best = epoch;
            state.best_decay = state.decay;
            best = trainer.part(Part::Values)?;
        } else if epoch - state.best >= hyperparameters.patience {
            break;
        }
        let is_worth_saving = resume::is_worth_saving(&best, last_saved.elapsed());
        if let Some(dir) = job.resume.filter(|_| is_worth_saving && epoch + 1 < hyperparameters.epochs) {
            let optimizer =
                [trainer.part(Part::Values)?, trainer.part(Part::First)?, trainer.part(Part::Second)?];
            resume::save(dir, &state, &optimizer, &best)?;
            last_saved = Instant::now();
        }
    }

    anyhow::ensure!(!best.is_empty(), "no epoch was run");
    if let Some((name, whole)) = vocabulary {
        best[name] = restore_rows(whole, state.best_decay, &words, &best[name]);
    }
    Ok(Trained { parameters: best, epochs: state.epochs, best: state.best })
}

impl TrainingJob<'_> {
    fn batch(&self, ids: &[usize], words: &[u32]) -> Result<(Batch, Vec<Target>)> {
        let texts = || ids.iter().map(|&id| &self.texts[id].tokens);
        let input = match self.frozen {
            Some(frozen) => Input::Activations(frozen.gather(ids.iter().copied())?),
            None => Input::Tokens(
                texts().flatten().map(|token| words.partition_point(|word| word < token)).collect(),
            ),
        };
        Ok((Batch { lengths: texts().map(Vec::len).collect(), input }, self.targets(ids)))
    }

    fn targets(&self, ids: &[usize]) -> Vec<Target> {
        let weight = |class: usize| self.class_weights.as_ref().map_or(1.0, |weights| weights[class]);
        ids.iter().map(|&id| self.labels[id]).map(|class| Target { class, weight: weight(class) }).collect()
    }

    fn validation_loss(&self, trainer: &dyn Trainer, words: &[u32]) -> Result<Option<f64>> {
        let mut total = 0.0;
        for ids in self.validation.chunks(VALIDATION_BATCH) {
            let (batch, targets) = self.batch(ids, words)?;
            total += cross_entropy(&trainer.logits(&batch)?, &targets).0 * total_weight(&targets);
        }
        Ok((!self.validation.is_empty()).then(|| total / total_weight(&self.targets(&self.validation))))
    }
}

/// Cuts the word table down to the words in use, and returns the whole one. A word that no text
/// holds never has a gradient, so all that AdamW does to it is decay, which is applied at the end.
fn keep_rows(table: &mut Array, words: &[u32]) -> Array {
    let width = table.shape[1];
    let rows = words.iter().flat_map(|&word| &table.values[word as usize * width..][..width]);
    let kept = Array { shape: vec![words.len(), width], values: rows.copied().collect() };
    std::mem::replace(table, kept)
}

fn restore_rows(mut whole: Array, decay: f64, words: &[u32], trained: &Array) -> Array {
    let width = whole.shape[1];
    whole.values.iter_mut().for_each(|value| *value *= decay as f32);
    for (&word, row) in words.iter().zip(trained.values.chunks(width)) {
        whole.values[word as usize * width..][..width].copy_from_slice(row);
    }
    whole
}
