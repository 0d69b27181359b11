//! Trains a classifier by a [`Recipe`], for `finetune` and `refit`.

use std::collections::HashSet;

use anyhow::Result;
use rand::seq::IndexedRandom;

use super::thresholds::{self, add_to_biases};
use super::{precision, record_kernels};
pub use crate::artifacts::{ClassWeights, Recipe};
use crate::artifacts::{Fold, Input, Resample, Role, Tokens, TrainedModel, peek};
use crate::engine::{Setup, Task};
use crate::input::corpus::roles;
use crate::model::checkpoint::Checkpoint;
use crate::model::encoder::{Encoder, Wanted};
use crate::model::training::{
    Hyperparameters, Objective, Runner, StepReport, Trained, TrainingJob, balanced_weights,
    initial_parameters, train,
};
use crate::model::{Activations, HeadMeaning, ModelFormat, Parameters, Precision, Rounding, Text};
use crate::support::device::{Device, Work};
use crate::support::error::require;
use crate::support::random::Seed;

const PIECE_TOKENS: usize = 4096;

impl ClassWeights {
    /// Each class's weight among these labels, unless all count alike.
    pub fn of(self, task: &Task, fold: &Fold, rows: &[usize]) -> Option<Vec<f64>> {
        (self == Self::Balanced).then(|| {
            task.note(
                "Training weighed the classes alike, so a rare class can be the answer with a low probability. The \
                 probabilities are corrected for the weights.");
            balanced_weights(rows.iter().flat_map(|&id| fold.labels[id].iter()), fold.classes.len())
        })
    }

    /// Refuses weights where the task does not define them, and tells later stages of them.
    pub fn declare(self, setup: &mut Setup) -> Result<()> {
        setup.facts.weighs_classes = self == Self::Balanced;
        let about = setup.facts.task.unwrap_or_default().about();
        require!(
            about.is_exclusive || self == Self::None,
            "`class_weights` is not defined for {}, where each label's threshold already allows for how rare it is. \
             Remove it",
            about.title
        );
        Ok(())
    }
}

impl Recipe {
    /// For a model that starts near its goal, and so trains briefly.
    pub fn brief(epochs: usize, batch_size: usize, learning_rate: f64, precision: Precision) -> Self {
        Self {
            epochs,
            batch_size,
            learning_rate,
            precision,
            warmup: 0.1,
            weight_decay: 0.01,
            ..Self::default()
        }
    }

    /// Trains in the recipe's precision, on the task's device, and tells the user how.
    pub fn fit(
        &self,
        task: &Task,
        job: &TrainingJob,
        settings: &Hyperparameters,
        start: Parameters,
        seed: Seed,
        progress: impl Fn(StepReport),
    ) -> Result<Trained> {
        let choice = precision::choice(task, self.precision);
        let (trained, settled) = train(job, settings, start, seed, (task.device, choice), progress)?;
        if task.device == Device::Cuda {
            task.note("The classifiers were trained on a GPU.");
        }
        precision::note(task, "Training's matrix products were computed", self.precision, &settled);
        if task.memory_failures > 0 {
            task.note("The GPU ran out of memory, so training took smaller pieces. Another run may differ slightly.");
        }
        Ok(trained)
    }

    pub fn hyperparameters(&self, memory_failures: u32) -> Result<Hyperparameters> {
        let Self {
            epochs,
            batch_size,
            learning_rate,
            warmup,
            weight_decay,
            max_gradient_norm,
            patience,
            dropout,
            ..
        } = *self;
        for (key, count) in [("epochs", epochs), ("batch_size", batch_size), ("patience", patience)] {
            require!((1..=1_000_000).contains(&count), "`{key}` is {count}; it must be from 1 to 1000000");
        }
        for (key, share) in
            [("learning_rate", learning_rate), ("warmup", warmup), ("dropout", dropout.unwrap_or(0.0))]
        {
            require!((0.0..1.0).contains(&share), "`{key}` is {share}; it must be at least 0 and below 1");
        }
        require!(weight_decay >= 0.0, "`weight_decay` must not be negative");
        require!(max_gradient_norm > 0.0, "`max_gradient_norm` must be above 0");
        Ok(Hyperparameters {
            epochs,
            batch_size,
            learning_rate,
            warmup,
            weight_decay,
            max_gradient_norm,
            patience: if self.keep_epochs { epochs } else { patience },
            dropout,
            piece_tokens: PIECE_TOKENS >> memory_failures,
        })
    }

    /// The ids to train and to validate on. Member 0 is also the single model, so it keeps the fold's.
    fn rows(&self, fold: &Fold, member: usize, seed: Seed) -> Result<(Vec<usize>, Vec<usize>)> {
        let train = ids_in(&fold.roles, Role::Train);
        let validation = ids_in(&fold.roles, Role::Validation);
        require!(!train.is_empty(), "the fold has no training row");
        Ok(match self.resample {
            Resample::Split if member > 0 => {
                let aside: Vec<bool> =
                    fold.roles.iter().map(|role| !matches!(role, Role::Train | Role::Validation)).collect();
                let share = validation.len() as f64 / (train.len() + validation.len()) as f64;
                let roles = roles(&fold.labels, &fold.groups, &aside, share, 0.0, seed)?;
                (ids_in(&roles, Role::Train), ids_in(&roles, Role::Validation))
            }
            Resample::Bagging if member > 0 => {
                let mut rng = seed.rng();
                (train.iter().filter_map(|_| train.choose(&mut rng).copied()).collect(), validation)
            }
            _ => (train, validation),
        })
    }

    /// Checks the settings, and chooses the device.
    pub fn place(&self, setup: &mut Setup) -> Result<()> {
        self.class_weights.declare(setup)?;
        self.hyperparameters(0)?;
        let placement = precision::place(setup, Work::Training, self.precision)?;
        record_kernels(setup, &placement, Work::Training);
        setup.run_on(placement);
        Ok(())
    }

    /// Member 0, which stands for its stage, is the same whatever `resample` is.
    pub fn of_single_model(self) -> Self {
        Self { resample: Resample::None, ..self }
    }

    pub fn seed(&self) -> Seed {
        Seed::new(self.seed)
    }

    /// Trains on the task's checkpoint, tokens and any frozen activations. With `keep_epochs`, it also leaves each
    /// [`kept_model`].
    pub fn train(
        &self,
        task: &Task,
        fold: &Fold,
        member: usize,
        seed: Seed,
    ) -> Result<(Trained, ModelFormat, HeadMeaning)> {
        let checkpoint = task.one::<Checkpoint>()?;
        let frozen_input = task.inputs::<Activations>().next();
        let frozen = task.optional::<Activations>()?;
        let frozen_layers = frozen.as_ref().map(Activations::layers);
        let layers = checkpoint.config.layers;
        if let Some(below) = frozen_layers.filter(|&below| below > 0) {
            task.note(format!(
                "Only the top {} of {layers} layers were trained. The members share the rest, so the \
                 ensemble is less diverse than one of fully trained models.",
                layers - below
            ));
        }

        let texts = task.one::<Tokens>()?.texts(|_| true)?;
        let (mut rows, validation) = self.rows(fold, member, seed.named("rows"))?;
        leave_out_held_out_tokens(task, fold, &texts, &mut rows)?;
        let config = checkpoint.config.for_texts(&texts);
        let class_weights = self.class_weights.of(task, fold, &rows);
        let settings = self.hyperparameters(task.memory_failures)?;
        let form = ModelFormat::Encoder {
            config: config.clone(),
            frozen: frozen_input.map(|input| input.digest.clone()),
        };
        // Where each label has a threshold, the validation rows choose it, and the biases take it in.
        let finish_head = |parameters: &mut Parameters| {
            let mut class_weights = class_weights.clone();
            if fold.task.has_thresholds() {
                let runner = Runner {
                    config: &config,
                    frozen: frozen.as_ref(),
                    device: task.device,
                    piece_tokens: settings.piece_tokens,
                };
                let held_out = Vec::from_iter(validation.iter().map(|&id| &texts[id]));
                let logits =
                    runner.outputs(parameters, Wanted::Logits { classes: fold.classes.len() }, &held_out)?;
                class_weights = thresholds::on_validation(task, fold, &validation, &logits);
                add_to_biases(parameters, class_weights.as_deref());
            }
            anyhow::Ok(HeadMeaning { task: fold.task, class_weights })
        };
        let keep = |epoch: usize, mut parameters: Parameters| {
            let head = finish_head(&mut parameters)?;
            kept_model(task, epoch).replace(&parameters, &form, &head)
        };
        let job = TrainingJob {
            config: &config,
            texts: &texts,
            objective: Objective::Classes {
                task: fold.task,
                labels: &fold.labels,
                weights: class_weights.as_deref(),
            },
            frozen: frozen.as_ref(),
            train: rows,
            validation: validation.clone(),
            resume: Some(&task.resume),
            after_epoch: self.keep_epochs.then_some(&keep),
        };
        let start = initial_parameters(&checkpoint, frozen_layers, fold.classes.len(), seed.named("head"))?;
        let mut trained = self.fit(task, &job, &settings, start, seed, |report: StepReport| {
            task.progress_with(report.step, report.steps, report.to_string())
        })?;
        let head = finish_head(&mut trained.parameters)?;
        Ok((trained, form, head))
    }
}

/// Where an epoch's model waits for the training to end. It outlives a stop, as the training's state does.
pub fn kept_model(task: &Task, epoch: usize) -> TrainedModel {
    TrainedModel::within(&task.resume, Some(epoch))
}

/// That of any frozen layers that the task reads.
pub fn frozen_rounding(task: &Task) -> Result<Rounding> {
    Ok(task.optional::<Activations>()?.map(|frozen| frozen.rounding).unwrap_or_default())
}

/// Groups keep twins together, but a tokenizer also makes two texts one when it cuts off their difference, or
/// knows none of the words that differ. Training on one would give the other's label away.
pub fn leave_out_held_out_tokens(
    task: &Task,
    fold: &Fold,
    texts: &[Text],
    rows: &mut Vec<usize>,
) -> Result<()> {
    if !fold.is_dealt_by_group {
        return Ok(());
    }
    let held_out = texts.iter().filter(|text| fold.roles[text.id] != Role::Train);
    let held_out: HashSet<&[u32]> = held_out.map(|text| &text.tokens[..]).collect();
    let before = rows.len();
    rows.retain(|&id| fold.roles[id] != Role::Train || !held_out.contains(&texts[id].tokens[..]));
    require!(
        2 * rows.len() >= before,
        "the tokenizer cannot tell most training texts from held-out ones. Raise `tokenize.max_tokens`, remove any \
         heading that the texts share, or choose a model that knows their language"
    );
    if rows.len() < before {
        task.note(
            "Some training texts were left out, since they have the very tokens of a held-out text: the two are cut \
             before they differ, or differ only in words that the tokenizer does not know.",
        );
    }
    Ok(())
}

pub fn gpu_memory(inputs: &[Input]) -> Option<u64> {
    let config = peek::<Checkpoint>(inputs)?.config;
    let frozen = peek::<Activations>(inputs);
    let first_layer = frozen.as_ref().map_or(0, Activations::layers);
    // The values, two moments, and up to three copies of the gradient.
    let parameters = 6 * Encoder::classifier(&config, frozen.map(|_| first_layer), 2).ok()?.size();
    let longest = peek::<Tokens>(inputs)?.audit().ok()?.limit.max_tokens.min(config.max_tokens());
    let per_token = 20 * config.width + 3 * config.feed_forward + 4 * config.heads * longest;
    let activations = PIECE_TOKENS * per_token * (config.layers.saturating_sub(first_layer) + 1);
    // Four bytes a number, half as much again for the allocator's pages, and the context.
    Some(6 * (parameters + activations) as u64 + (1 << 30))
}

pub fn ids_in(roles: &[Role], role: Role) -> Vec<usize> {
    (0..roles.len()).filter(|&id| roles[id] == role).collect()
}
