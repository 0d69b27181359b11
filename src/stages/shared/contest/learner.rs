//! Trains a classifier that reads embeddings, by any of the candidates' methods, and writes it.

use std::path::Path;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::super::recipe::{Recipe, ids_in, leave_out_held_out_tokens};
use super::super::spelled;
use super::super::thresholds::{self, add_to_biases};
use super::names::{MOST_ROWS_A_CLASS, Names};
use crate::artifacts::{Embeddings, Fold, Role, Tokens};
use crate::engine::Task;
use crate::maths::probe::{Convergence, Probe, Problem};
use crate::maths::stats::{Labels, Scaling};
use crate::model::checkpoint::{Checkpoint, Config, PairReading};
use crate::model::encoder::{CLASSIFIER_BIAS, CLASSIFIER_WEIGHT, Pooling, Wanted};
use crate::model::training::{Objective, Runner, StepReport, TrainingJob, head_logits, initial_parameters};
use crate::model::{
    Activations, Array, Classifier, HeadMeaning, KnownOutputs, ModelFormat, Parameters, Rounding, Text,
    Weights,
};
use crate::support::error::{bad_input, require};
use crate::support::files;
use crate::support::random::Seed;

/// Fine-tuning starts from the probe with this C, over the embeddings' variance. A head of random weights would
/// spoil the encoder before it had learnt anything (Kumar et al., 2022).
const STARTING_C: f64 = 10.0;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Candidate {
    /// Logistic regression on the checkpoint's own embeddings.
    Probe,
    /// The encoder learns to give texts of one class alike embeddings, and a probe is then fitted to those.
    Contrastive,
    /// The encoder and a probe's weights learn together, by cross-entropy. A pair's texts are read together, under a new head.
    Finetune,
}

/// All that it takes to train a classifier again on other rows.
#[derive(Clone, Serialize, Deserialize)]
pub struct Method {
    pub candidate: Candidate,
    /// Its `epochs` give way to `rounds`.
    pub recipe: Recipe,
    /// The epochs of each round. The learning rate rises and falls in each.
    pub rounds: Vec<usize>,
    /// Of the contrastive loss.
    pub temperature: f64,
    /// The inverse penalty of the final probe. Fine-tuning has none.
    pub c: Option<f64>,
    pub reads_names: bool,
    /// What cross-validation found to calibrate the head, where no validation rows will.
    pub scaling: Option<Scaling>,
    /// What stands for each label's threshold, where cross-validation has chosen them in place of validation rows.
    pub threshold_weights: Option<Vec<f64>>,
}

impl Method {
    const FILE: &str = "method.json";

    /// None for a classifier that another kind of stage made.
    pub fn of_classifier(dir: &Path) -> Result<Option<Self>> {
        let path = dir.join(Self::FILE);
        path.exists().then(|| files::read_json(&path)).transpose()
    }
}

/// The task's checkpoint and texts, with one fold's labels.
pub struct Learner<'a> {
    task: &'a Task<'a>,
    pub fold: &'a Fold,
    /// Of the model that gives embeddings.
    pub config: Config,
    /// For pairs, that of the model that reads both texts together, which is the one to fine-tune.
    joint: Option<Config>,
    pub frozen: Option<Activations>,
    /// The ids of the training rows.
    pub train: Vec<usize>,
    checkpoint: Checkpoint,
    /// The corpus's, and then any of the classes' names.
    texts: Vec<Text>,
    labels: Vec<Labels>,
    embeddings: Option<Embeddings>,
    names_embeddings: Vec<f32>,
    seed: Seed,
}

impl<'a> Learner<'a> {
    /// Where rows are few, a method that trains the encoder also learns from the classes' names, if `reads_names`.
    pub fn new(task: &'a Task, fold: &'a Fold, reads_names: bool, seed: Seed) -> Result<Self> {
        let checkpoint = task.one::<Checkpoint>()?;
        let mut texts = task.one::<Tokens>()?.texts(|_| true)?;
        let mut train = ids_in(&fold.roles, Role::Train);
        require!(!train.is_empty(), "the fold has no training row");
        leave_out_held_out_tokens(task, fold, &texts, &mut train)?;
        let config = checkpoint.embedding_config()?.for_texts(&texts);
        let joint = config.pairs.map(|_| checkpoint.config.for_texts(&texts));
        let frozen = task.optional::<Activations>()?;
        let embeddings = task.optional::<Embeddings>()?;
        let mut names = Names::default();
        if reads_names && train.len() < MOST_ROWS_A_CLASS * fold.classes.len() {
            let rounding = embeddings.as_ref().map_or(Rounding::NONE, |embeddings| &embeddings.rounding);
            names = Names::read(task, &fold.classes, &checkpoint, (&config, rounding), frozen.as_ref())?;
        }
        texts.extend(names.texts.into_iter().map(|text| Text { id: fold.labels.len() + text.id, ..text }));
        Ok(Self {
            task,
            fold,
            config,
            joint,
            frozen: frozen.map(|frozen| frozen.followed_by(names.activations)),
            train,
            checkpoint,
            texts,
            labels: fold.labels.iter().cloned().chain(names.labels.into_iter().map(Labels::one)).collect(),
            embeddings,
            names_embeddings: names.embeddings,
            seed,
        })
    }

    pub fn has_pairs(&self) -> bool {
        self.joint.is_some()
    }

    fn config_of(&self, method: &Method) -> &Config {
        self.joint.as_ref().filter(|_| method.candidate == Candidate::Finetune).unwrap_or(&self.config)
    }

    pub fn labels(&self, ids: &[usize]) -> Vec<Labels> {
        ids.iter().map(|&id| self.labels[id].clone()).collect()
    }

    /// What a method learns from, given some training rows. The probe stays the baseline that anyone can fit.
    fn with_names(&self, method: &Method, ids: &[usize]) -> Vec<usize> {
        let names =
            (self.fold.labels.len()..self.texts.len()).filter(|_| method.candidate != Candidate::Probe);
        ids.iter().copied().chain(names).collect()
    }

    /// The texts' embeddings under some trained layers, or with none under the checkpoint's own.
    pub fn embed(&self, method: &Method, trained: &Parameters, ids: &[usize]) -> Result<Vec<f32>> {
        if has_no_layer(trained) {
            let Embeddings { known, .. } = self
                .embeddings
                .as_ref()
                .ok_or_else(|| bad_input!("it needs the `embed` stage in its `reads`"))?;
            let rows = Vec::from_iter(
                [known.all()?, &self.names_embeddings].into_iter().flat_map(|all| all.chunks(known.width)),
            );
            return Ok(ids.iter().flat_map(|&id| rows[id]).copied().collect());
        }
        let piece_tokens = method.recipe.hyperparameters(self.task.memory_failures)?.piece_tokens;
        let runner = Runner {
            config: self.config_of(method),
            frozen: self.frozen.as_ref(),
            device: self.task.device,
            piece_tokens,
        };
        let wanted = Wanted::Latent { layer: self.config.layers, pooling: Pooling::Pooler };
        runner.outputs(trained, wanted, &Vec::from_iter(ids.iter().map(|&id| &self.texts[id])))
    }

    pub fn problem(&self, method: &Method, trained: &Parameters, ids: &[usize]) -> Result<Problem> {
        let ids = &self.with_names(method, ids);
        Ok(Problem::new(
            self.fold.task,
            &self.embed(method, trained, ids)?,
            &self.labels(ids),
            self.fold.classes.len(),
        ))
    }

    /// Trains for one of the method's rounds, from the result of the one before, or from no parameters at all.
    /// `part` tells these rows from the others that the task trains on.
    pub fn round(
        &self,
        method: &Method,
        round: usize,
        mut start: Parameters,
        ids: &[usize],
        part: &str,
    ) -> Result<Parameters> {
        let labels = &self.labels;
        if round == 0 {
            let frozen = self.frozen.as_ref().map(Activations::layers);
            let checkpoint = Checkpoint {
                config: self.config_of(method).clone(),
                weights: self.checkpoint.weights.clone(),
            };
            start = initial_parameters(&checkpoint, frozen, self.fold.classes.len(), self.seed)?;
            // A probe on a pair's two embeddings is no head for a model that reads the texts together.
            if method.candidate == Candidate::Finetune && !self.has_pairs() {
                let problem = self.problem(method, &Parameters::new(), ids)?;
                start.extend(head(&problem.fit(c_for(STARTING_C, &problem), None, Convergence::Rough)));
            }
        }
        let name = spelled(&method.candidate);
        let resume = self.task.resume.join(format!("{name}-{}-{part}-{round}", method.recipe.learning_rate));
        let job = TrainingJob {
            config: self.config_of(method),
            texts: &self.texts,
            objective: match method.candidate {
                Candidate::Contrastive => Objective::Contrast { labels, temperature: method.temperature },
                _ => Objective::Classes { task: self.fold.task, labels, weights: None },
            },
            frozen: self.frozen.as_ref(),
            train: self.with_names(method, ids),
            validation: Vec::new(),
            resume: Some(&resume),
            after_epoch: None,
        };
        let mut settings = method.recipe.hyperparameters(self.task.memory_failures)?;
        settings.epochs = method.rounds[round];
        let progress = |StepReport { step, steps, loss, .. }| {
            self.task.progress_with(
                step,
                steps,
                format!("{name}, round {}, {part}, loss {loss:.3}", round + 1),
            );
        };
        let seed = self.seed.named(part).at("round", round);
        Ok(method.recipe.fit(self.task, &job, &settings, start, seed, progress)?.parameters)
    }

    /// The method's layers after all its rounds on the training rows.
    pub fn train_all(&self, method: &Method) -> Result<Parameters> {
        let round = |so_far, round| self.round(method, round, so_far, &self.train, "all rows");
        (0..method.rounds.len()).try_fold(Parameters::new(), round)
    }

    /// Fits any final probe, and writes the classifier with its outputs on the whole corpus if they are at hand.
    pub fn write(&self, method: &Method, mut trained: Parameters, dir: &Path) -> Result<()> {
        let config = self.config_of(method).clone();
        let (width, classes) = (config.latent_width(), self.fold.classes.len());
        // What a joint model's head reads is not its latent, so later stages run that model themselves.
        let keeps_outputs = config.pairs != Some(PairReading::Jointly);
        let embeddings = match keeps_outputs {
            true => self.embed(method, &trained, &Vec::from_iter(0..self.texts.len()))?,
            false => Vec::new(),
        };
        if let Some(c) = method.c {
            let ids = self.with_names(method, &self.train);
            let rows = ids.iter().flat_map(|id| &embeddings[id * width..][..width]);
            let problem =
                Problem::new(self.fold.task, &Vec::from_iter(rows.copied()), &self.labels(&ids), classes);
            let rough = problem.fit(c, None, Convergence::Rough);
            trained.extend(head(&problem.fit(c, Some(&rough), Convergence::Full)));
        }
        if let Some(scaling) = &method.scaling {
            calibrate_head(&mut trained, scaling);
        }
        let mut class_weights = method.recipe.class_weights.of(self.task, self.fold, &self.train);
        if method.threshold_weights.is_some() {
            class_weights = method.threshold_weights.clone();
        } else if self.fold.task.has_thresholds() {
            let ids = ids_in(&self.fold.roles, Role::Validation);
            let held_out = if keeps_outputs {
                let all = head_logits(&trained, &embeddings);
                ids.iter().flat_map(|id| &all[id * classes..][..classes]).copied().collect()
            } else {
                head_logits(&trained, &self.embed(method, &trained, &ids)?)
            };
            class_weights = thresholds::on_validation(self.task, self.fold, &ids, &held_out);
        }
        add_to_biases(&mut trained, class_weights.as_deref());
        if keeps_outputs {
            let logits = head_logits(&trained, &embeddings);
            let rows = logits.chunks(classes).zip(embeddings.chunks(width));
            let corpus = &self.texts[..self.fold.labels.len()];
            KnownOutputs::write(
                dir,
                corpus,
                rows.take(corpus.len())
                    .flat_map(|(logits, embedding)| [logits, embedding].concat())
                    .collect(),
            )?;
        }
        Weights::save(&trained, &dir.join(Classifier::TRAINED))?;
        files::write_json(&dir.join(Method::FILE), method)?;
        let frozen = self.task.inputs::<Activations>().next().map(|input| input.digest.clone());
        let form = ModelFormat::Encoder { config, frozen };
        let rounding = match has_no_layer(&trained) {
            true => self.embeddings.as_ref().map(|embeddings| &embeddings.rounding),
            false => self.frozen.as_ref().map(|frozen| &frozen.rounding),
        };
        Classifier::complete_trained(
            dir,
            form,
            HeadMeaning { task: self.fold.task, class_weights },
            rounding.unwrap_or(Rounding::NONE),
            &self.checkpoint.weights.dir,
        )
    }
}

/// Whether nothing but a head was trained.
fn has_no_layer(trained: &Parameters) -> bool {
    trained.keys().all(|name| [CLASSIFIER_WEIGHT, CLASSIFIER_BIAS].contains(&name.as_str()))
}

/// The C that penalises these embeddings as `relative` does those of variance 1, to the nearest power of √10.
pub fn c_for(relative: f64, problem: &Problem) -> f64 {
    let exponent = (relative / problem.variance().max(1e-6)).log10();
    10_f64.powf((2.0 * exponent).round() / 2.0)
}

/// A probe as a classifier's final dense layer.
pub fn head(Probe { weights, biases, .. }: &Probe) -> Parameters {
    let classes = biases.len();
    Parameters::from([
        (
            CLASSIFIER_WEIGHT.into(),
            Array { shape: vec![classes, weights.len() / classes], values: weights.clone() },
        ),
        (CLASSIFIER_BIAS.into(), Array { shape: vec![classes], values: biases.clone() }),
    ])
}

fn calibrate_head(trained: &mut Parameters, scaling: &Scaling) {
    let width = trained[CLASSIFIER_WEIGHT].shape[1];
    for (class, row) in trained[CLASSIFIER_WEIGHT].values.chunks_mut(width).enumerate() {
        row.iter_mut().for_each(|weight| *weight *= scaling.line(class).slope as f32);
    }
    for (class, bias) in trained[CLASSIFIER_BIAS].values.iter_mut().enumerate() {
        let line = scaling.line(class);
        *bias = *bias * line.slope as f32 + line.intercept as f32;
    }
}
