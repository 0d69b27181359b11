//! A bundle: one folder with all that it takes to judge new texts.
//!
//! `manifest` is its format, `scoring` its fitted uncertainty, `thresholds` where it stops deciding, `card` what
//! it was measured to do, and `drift` whether that still holds for a new batch. `cascade` asks a chat model where it is unsure.

pub(crate) mod card;
pub(crate) mod cascade;
pub(crate) mod drift;
pub(crate) mod manifest;
pub(crate) mod scoring;
pub(crate) mod thresholds;

use std::path::Path;

use anyhow::{Result, anyhow};
use serde::Serialize;

use self::manifest::{Manifest, SCORING};
use self::scoring::Scoring;
use crate::artifacts::Unit;
use crate::input::text::clean;
use crate::maths::stats::{Labels, argmax};
use crate::maths::task::TaskType;
use crate::model::checkpoint::{TextTokenizer, WindowFrame};
use crate::model::runtime::RuntimeOptions;
use crate::model::{Classifier, Precision, Reader, Rounding};
use crate::support::device::Device;
use crate::support::error::{bad_input, require};
use crate::support::files;
use crate::support::text_or_pair::TextOrPair;

/// A classifier with its calibration and thresholds, as a run leaves it in `bundle/`. Threads may share one.
///
/// ```no_run
#[doc = include_str!("../../../examples/judge.rs")]
/// ```
pub struct Bundle {
    pub(crate) manifest: Manifest,
    tokenizer: TextTokenizer,
    frame: WindowFrame,
    scoring: Scoring,
    reader: Reader,
    /// None until its user names a server.
    cascade: Option<cascade::ConnectedCascade>,
}

/// What to do with a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// The model is sure of the label, which is not one to simplify.
    Keep,
    /// The model is sure that it is hard.
    Simplify,
    /// A person should look: the model is unsure, or the text is out of its domain or too long.
    Review,
}

impl std::fmt::Display for Decision {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Keep => "keep",
            Self::Simplify => "simplify",
            Self::Review => "review",
        })
    }
}

/// What a [`Bundle`] says of one text.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Judgement {
    /// The answer: the likeliest class, unless class weights favour a rarer one. Several labels are joined by `|`.
    pub label: String,
    /// The answer's classes: one, or any number where a text may have several labels.
    #[serde(skip)]
    pub labels: Vec<String>,
    /// The probability that the whole answer is right, after calibration.
    pub probability: f64,
    /// From 0 to 1. Higher means less sure.
    pub uncertainty: f64,
    /// Whether it lies further from the training texts than nearly all held-out ones did.
    pub out_of_domain: bool,
    /// Whether the model read only its start.
    pub too_long: bool,
    /// What to do with it.
    pub decision: Decision,
    /// Why it goes to review, if it does: `empty`, `too_long`, `out_of_domain`, `uncertain` or `no_threshold`.
    pub reason: Option<&'static str>,
    /// In a cascade, `model` or `chat`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) answered_by: Option<&'static str>,
    /// Whether the text, or a side of the pair, is blank.
    #[serde(skip)]
    pub(crate) is_empty: bool,
    /// The positions of `labels` among the classes.
    #[serde(skip)]
    pub(crate) answer: Labels,
    /// The position of the leading class, whose threshold on the uncertainty applies.
    #[serde(skip)]
    pub(crate) class: usize,
    /// The likeliest classes with their probabilities, as many as were asked for.
    #[serde(skip)]
    pub(crate) likeliest: Vec<(String, f64)>,
    /// The squared Mahalanobis distance behind `out_of_domain`, if the model has latents.
    #[serde(skip)]
    pub(crate) distance: Option<f64>,
}

impl Bundle {
    /// Checks a bundle's files and loads it, to run on every core of the CPU.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        Self::open_on(
            folder.as_ref(),
            RuntimeOptions::new(Device::Cpu, std::thread::available_parallelism()?.get()),
        )
    }

    /// A GPU runs every layer in f32.
    pub(crate) fn open_on(dir: &Path, engine: RuntimeOptions) -> Result<Self> {
        Self::open_with(dir, engine, dir, engine.device == Device::Cpu)
    }

    /// As its study runs it. `known` is a folder that may keep the outputs of the bundle's classifier.
    pub(crate) fn open_recalling(dir: &Path, engine: RuntimeOptions, known: &Path) -> Result<Self> {
        Self::open_with(dir, engine, known, true)
    }

    fn open_with(dir: &Path, engine: RuntimeOptions, known: &Path, may_round: bool) -> Result<Self> {
        let manifest = Manifest::read(dir)?;
        require!(
            manifest.precision != Precision::Int8 || engine.device == Device::Cpu,
            "{} is an int8 bundle, which runs only on the CPU. Use --device cpu",
            dir.display()
        );
        manifest.verify(dir, |name| name.ends_with(".json"))?;
        let open_model = || {
            manifest.verify(dir, |name| !name.ends_with(".json"))?;
            let mut classifier = Classifier::open(dir)?;
            let is_plain_int8 = manifest.precision == Precision::Int8 && classifier.rounding.is_empty();
            if !may_round {
                classifier.rounding = Rounding::default();
            }
            let scoring = files::read_json(&dir.join(SCORING)).map_err(|error| bad_input!("{error:#}"))?;
            anyhow::Ok((
                scoring,
                Reader::open_recalling(classifier, manifest.latent, is_plain_int8, engine, known)?,
            ))
        };
        // A large vocabulary takes longer than everything else, and its many allocations are quickest on this thread.
        // The scope is Rayon's, since this may be the pool's only thread, and the model loads on the pool.
        let mut model = Err(anyhow!("the model was not loaded"));
        let tokenizer = rayon::in_place_scope(|scope| {
            scope.spawn(|_| model = open_model());
            TextTokenizer::read(dir)
        });
        let (scoring, reader) = model?;
        let mut tokenizer = tokenizer?;
        require!(
            reader.classifier.outputs.len() == manifest.classes.len(),
            "{} lists other classes than its model has. Copy the whole `bundle` folder of its run again",
            Manifest::path(dir).display()
        );
        let frame = tokenizer.set_limit(manifest.limit())?;
        Ok(Self { manifest, tokenizer, frame, scoring, reader, cascade: None })
    }

    pub(crate) fn task(&self) -> TaskType {
        self.reader.classifier.task
    }

    /// Whether it judges pairs of texts, with [`Self::judge_pairs`], and not single ones.
    pub fn takes_pairs(&self) -> bool {
        self.manifest.pair_columns.is_some()
    }

    /// Judges each text whole, in order. A text's result does not depend on the others.
    pub fn judge(&self, texts: &[impl AsRef<str>]) -> Result<Vec<Judgement>> {
        self.judge_as(Unit::Texts, &Vec::from_iter(texts.iter().map(|text| text.as_ref().into())))
    }

    /// The same for a bundle that learnt from pairs of texts. Each pair has its texts in the corpus's order.
    pub fn judge_pairs(&self, pairs: &[(impl AsRef<str>, impl AsRef<str>)]) -> Result<Vec<Judgement>> {
        let pairs = pairs
            .iter()
            .map(|(first, second)| TextOrPair { first: first.as_ref(), second: Some(second.as_ref()) });
        self.judge_as(Unit::Texts, &Vec::from_iter(pairs))
    }

    pub(crate) fn judge_as(&self, unit: Unit, texts: &[TextOrPair]) -> Result<Vec<Judgement>> {
        self.judge_listing(unit, 0, texts)
    }

    /// Each judgement lists the `top` likeliest classes.
    pub(crate) fn judge_listing(
        &self,
        unit: Unit,
        top: usize,
        texts: &[TextOrPair],
    ) -> Result<Vec<Judgement>> {
        require!(
            texts.iter().all(|text| text.second.is_some() == self.takes_pairs()),
            "{}",
            match &self.manifest.pair_columns {
                Some([first, second]) => format!(
                    "the bundle judges pairs of texts. Give it `{first}` and `{second}`, in that order"
                ),
                None =>
                    "the bundle judges single texts, and was given pairs. Give it one text at a time".into(),
            }
        );
        let mut judgements = Vec::new();
        for texts in texts.chunks(1024) {
            let cleaned = Vec::from_iter(texts.iter().map(|text| text.map(clean)));
            let are_empty = Vec::from_iter(
                cleaned
                    .iter()
                    .map(|(first, second)| TextOrPair::new(first, second).sides().any(str::is_empty)),
            );
            let (tokens, too_long) = self.tokenizer.encode_in(self.frame, cleaned)?;
            let (probs, latents) = self.reader.read(&tokens)?;
            let measured = self.scoring.measure(self.task(), &probs, &latents);
            for (row, (probs, (uncertainty, distance))) in probs.iter().zip(measured).enumerate() {
                let class = argmax(probs);
                let calibrated = self.calibrated(probs);
                let answer = self.task().answer(probs);
                let mut judgement = Judgement {
                    label: answer.names(&self.manifest.classes),
                    labels: answer.iter().map(|class| self.manifest.classes[class].clone()).collect(),
                    probability: self.task().chance_of(&calibrated, &answer),
                    answer,
                    uncertainty,
                    out_of_domain: false,
                    too_long: too_long[row],
                    decision: Decision::Review,
                    reason: None,
                    answered_by: None,
                    is_empty: are_empty[row],
                    class,
                    likeliest: self.likeliest(&calibrated, top),
                    distance,
                };
                self.manifest.decide(unit, &mut judgement);
                judgements.push(judgement);
            }
        }
        Ok(judgements)
    }

    /// Each text's calibrated probability of the class at a position.
    pub(crate) fn chances_of(&self, class: usize, unit: Unit, texts: &[String]) -> Result<Vec<f64>> {
        let classes = &self.manifest.classes;
        let texts = Vec::from_iter(texts.iter().map(|text| text.as_str().into()));
        let chance = |judgement: Judgement| {
            judgement
                .likeliest
                .into_iter()
                .filter(|(name, _)| *name == classes[class])
                .map(|(_, chance)| chance)
                .sum()
        };
        Ok(self.judge_listing(unit, classes.len(), &texts)?.into_iter().map(chance).collect())
    }

    /// Each class's chance, from the probabilities that give the answer.
    fn calibrated(&self, probs: &[f64]) -> Vec<f64> {
        let corrected = self.reader.classifier.corrected(probs);
        self.manifest.temperature.as_ref().map(|scaling| scaling.apply(&corrected)).unwrap_or(corrected)
    }

    fn likeliest(&self, probs: &[f64], top: usize) -> Vec<(String, f64)> {
        if top == 0 {
            return Vec::new();
        }
        let mut classes: Vec<(&String, f64)> =
            self.manifest.classes.iter().zip(probs.iter().copied()).collect();
        classes.sort_by(|a, b| b.1.total_cmp(&a.1));
        classes.into_iter().take(top).map(|(class, probability)| (class.clone(), probability)).collect()
    }
}
