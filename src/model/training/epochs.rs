//! The training loop: shuffled batches, a linear schedule, and early stopping on validation loss.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use rand::seq::SliceRandom;
use rand_distr::{Distribution, Normal};

use super::resume::{self, Epoch, Part, TrainingState};
use super::words::Words;
use super::{Hyperparameters, Loss, Network, Objective, Trainer, trainer};
use crate::model::checkpoint::{Checkpoint, Config};
use crate::model::encoder::{CLASSIFIER_BIAS, Encoder, Parameter, Pooling, Wanted};
use crate::model::masks::Draws;
use crate::model::{Activations, Array, Choice, Parameters, Settled, Text, Window};
use crate::support::device::Device;
use crate::support::error::require;
use crate::support::log::log;
use crate::support::random::Seed;

const VALIDATION_BATCH: usize = 16;
/// Texts of one class that stand together in a batch for contrast.
const OF_ONE_CLASS: usize = 4;

/// What one member learns from.
pub struct TrainingJob<'a> {
    pub config: &'a Config,
    /// The whole corpus, by id.
    pub texts: &'a [Text],
    pub objective: Objective<'a>,
    /// If given, only the layers above these are trained.
    pub frozen: Option<&'a Activations>,
    /// Ids. With bagging, some come more than once.
    pub train: Vec<usize>,
    pub validation: Vec<usize>,
    /// Where an epoch's state is kept, and picked up from after a stop.
    pub resume: Option<&'a Path>,
    /// Is given each epoch's number, from 1, and its model. A resumed training skips the epochs that it had saved.
    pub after_epoch: Option<&'a dyn Fn(usize, Parameters) -> Result<()>>,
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

impl std::fmt::Display for StepReport {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "epoch {} of {}, loss {:.3}", self.epoch, self.epochs, self.loss)
    }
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

/// It also gives the precision that it trained in.
pub fn train(
    job: &TrainingJob,
    hyperparameters: &Hyperparameters,
    parameters: Parameters,
    seed: Seed,
    (device, choice): (Device, Choice),
    progress: impl Fn(StepReport),
) -> Result<(Trained, Settled)> {
    let settled = job.settle(choice, hyperparameters, &parameters, device)?;
    let make = |network, parameters| {
        trainer(Network { rounding: settled.rounding.clone(), ..network }, parameters, device)
    };
    Ok((train_with(job, hyperparameters, parameters, seed, make, progress)?, settled))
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
    anyhow::ensure!(!job.train.is_empty(), "there is nothing to train on");
    let words =
        Words::of(config, job.frozen, job.train.iter().chain(&job.validation).map(|&id| &job.texts[id]))?;
    let wanted = match job.objective {
        Objective::Contrast { .. } => Wanted::Latent { layer: config.layers, pooling: Pooling::Pooler },
        _ => Wanted::Logits {
            classes: parameters.get(CLASSIFIER_BIAS).context("there is no classifier")?.values.len(),
        },
    };
    let encoder = Encoder::new(config, job.frozen.map(Activations::layers), &[wanted])?;
    let vocabulary = words.narrow_in_place(&encoder, &mut parameters);
    // Every layer reads the table of offsets, so a change to it would also change the frozen ones.
    let fixed =
        Parameters::from_iter(encoder.offset_bias().and_then(|name| parameters.shift_remove_entry(name)));
    let network = Network {
        fixed: fixed.clone(),
        ..Network::new(config, encoder, hyperparameters, words.longest, seed.named("masks"))
    };
    // A trainer holds only the words that occur, and what learns.
    let completed = |mut values: Parameters, vocabulary: Option<(&str, Array)>, decay: f64| {
        if let Some((name, whole)) = vocabulary {
            values[name] = words.restore(whole, decay, &values[name]);
        }
        values.extend(fixed.clone());
        values
    };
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
        let order = job.order(seed.named("order"));
        let mut train_loss = 0.0;
        for (index, ids) in order.chunks(hyperparameters.batch_size).enumerate() {
            let windows = job.windows(ids);
            let batch = words.batch(&windows)?;
            let seeds = ids.iter().enumerate().flat_map(|(place, &id)| {
                let seed = seed.at("text", index * hyperparameters.batch_size + place);
                job.texts[id]
                    .windows()
                    .map(move |Window { start, .. }| if start == 0 { seed } else { seed.at("window", start) })
            });
            let draws = Draws::new(seeds);
            let rate = hyperparameters.rate_at(state.step, steps);
            let loss =
                trainer.learn(&batch, &Loss { objective: job.objective, windows: &windows }, draws, rate)?;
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
        if let Some(after_epoch) = job.after_epoch {
            after_epoch(epoch + 1, completed(trainer.part(Part::Values)?, vocabulary.clone(), state.decay))?;
        }
        if epoch == 0
            || validation_loss.is_none()
            || validation_loss < state.epochs[state.best].validation_loss
        {
            state.best = epoch;
            state.best_decay = state.decay;
            // Freed first, so that two copies are never held.
            best.clear();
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
    let parameters = completed(best, vocabulary, state.best_decay);
    Ok(Trained { parameters, epochs: state.epochs, best: state.best })
}

impl TrainingJob<'_> {
    /// An epoch's rows, shuffled. For contrast, texts of one class come a few at a time, so that a batch holds
    /// several of each.
    fn order(&self, seed: Seed) -> Vec<usize> {
        let mut rng = seed.rng();
        let mut order = self.train.clone();
        order.shuffle(&mut rng);
        let Objective::Contrast { labels, .. } = self.objective else { return order };
        order.sort_by_key(|&id| &labels[id]);
        let classes = order.chunk_by(|&a, &b| labels[a] == labels[b]);
        let mut runs = Vec::from_iter(classes.flat_map(|class| class.chunks(OF_ONE_CLASS)));
        runs.shuffle(&mut rng);
        runs.concat()
    }

    fn windows(&self, ids: &[usize]) -> Vec<Window<'_>> {
        ids.iter().flat_map(|&id| self.texts[id].windows()).collect()
    }

    fn validation_loss(&self, trainer: &dyn Trainer, words: &Words) -> Result<Option<f64>> {
        let (mut total, mut weight) = (0.0, 0.0);
        for ids in self.validation.chunks(VALIDATION_BATCH) {
            let windows = self.windows(ids);
            let batch = words.batch(&windows)?;
            let loss = Loss { objective: self.objective, windows: &windows };
            total += loss.of(&trainer.outputs(&batch, None)?).0 * loss.weight();
            weight += loss.weight();
        }
        Ok((!self.validation.is_empty()).then(|| total / weight))
    }
}
