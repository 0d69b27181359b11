//! A bundle: one folder with all that it takes to judge new texts.
//!
//! `manifest` is its format, `scoring` its fitted uncertainty, `thresholds` where it stops deciding, `card` what
//! it was measured to do, and `drift` whether that still holds for a new batch.

pub(crate) mod card;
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
use crate::maths::stats::{argmax, at_temperature};
use crate::model::checkpoint::TextTokenizer;
use crate::model::onnx::Precision;
use crate::model::runtime::RuntimeOptions;
use crate::model::{Classifier, Reader};
use crate::support::device::Device;
use crate::support::error::{bad_input, require};
use crate::support::files;

/// A classifier with its calibration and thresholds, as a run leaves it in `bundle/`.
///
/// ```no_run
#[doc = include_str!("../../../examples/judge.rs")]
/// ```
pub struct Bundle {
    pub(crate) manifest: Manifest,
    pub(crate) tokenizer: TextTokenizer,
    /// How many classes a judgement lists.
    pub(crate) top: usize,
    scoring: Scoring,
    reader: Reader,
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
    /// The answer: the likeliest class, unless class weights favour a rarer one.
    pub label: String,
    /// That class's probability, after calibration.
    pub probability: f64,
    /// From 0 to 1. Higher means less sure.
    pub uncertainty: f64,
    /// Whether it lies further from the training texts than nearly all held-out ones did.
    pub out_of_domain: bool,
    /// Whether the model read only its start.
    pub too_long: bool,
    /// What to do with it.
    pub decision: Decision,
    /// Why it goes to review, if it does: `too_long`, `out_of_domain`, `uncertain` or `no_threshold`.
    pub reason: Option<&'static str>,
    /// The position of `label` among the classes.
    #[serde(skip)]
    pub(crate) class: usize,
    /// The likeliest classes with their probabilities, as many as [`Bundle::top`].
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

    pub(crate) fn open_on(dir: &Path, engine: RuntimeOptions) -> Result<Self> {
        Self::open_recalling(dir, engine, dir)
    }

    /// `known` is a folder that may keep the outputs of the bundle's classifier.
    pub(crate) fn open_recalling(dir: &Path, engine: RuntimeOptions, known: &Path) -> Result<Self> {
        let manifest = Manifest::read(dir)?;
        require!(
            manifest.precision == Precision::F32 || engine.device == Device::Cpu,
            "{} is an int8 bundle, which runs only on the CPU. Use --device cpu",
            dir.display()
        );
        manifest.verify(dir, |name| name.ends_with(".json"))?;
        std::thread::scope(|scope| {
            // A large vocabulary takes as long to load as everything else.
            let tokenizer = scope.spawn(|| TextTokenizer::read(dir));
            manifest.verify(dir, |name| !name.ends_with(".json"))?;
            let scoring = files::read_json(&dir.join(SCORING)).map_err(|error| bad_input!("{error:#}"))?;
            let reader = Reader::open_recalling(
                Classifier::open(dir)?,
                manifest.latent,
                manifest.precision,
                engine,
                known,
            )?;
            let tokenizer = tokenizer.join().map_err(|_| anyhow!("the tokenizer could not be loaded"))??;
            Ok(Self { manifest, tokenizer, top: 0, scoring, reader })
        })
    }

    /// Judges each text whole, in order. A text's result does not depend on the others.
    pub fn judge(&mut self, texts: &[impl AsRef<str>]) -> Result<Vec<Judgement>> {
        self.judge_as(Unit::Texts, texts)
    }

    pub(crate) fn judge_as(&mut self, unit: Unit, texts: &[impl AsRef<str>]) -> Result<Vec<Judgement>> {
        let mut judgements = Vec::new();
        for texts in texts.chunks(1024) {
            let cleaned = texts.iter().map(|text| clean(text.as_ref())).collect();
            let (tokens, too_long) = self.tokenizer.encode_batch(cleaned, self.manifest.limit())?;
            let (probs, latents) = self.reader.read(&tokens)?;
            let measured = self.scoring.measure(&probs, &latents);
            for ((probs, too_long), (uncertainty, distance)) in probs.iter().zip(too_long).zip(measured) {
                let class = argmax(probs);
                let corrected = self.reader.classifier.corrected(probs);
                let calibrated = at_temperature(&corrected, self.manifest.temperature.unwrap_or(1.0));
                let mut judgement = Judgement {
                    label: self.manifest.classes.get(class).cloned().unwrap_or_default(),
                    probability: calibrated[class],
                    uncertainty,
                    out_of_domain: false,
                    too_long,
                    decision: Decision::Review,
                    reason: None,
                    class,
                    likeliest: self.likeliest(&calibrated),
                    distance,
                };
                self.manifest.decide(unit, &mut judgement);
                judgements.push(judgement);
            }
        }
        Ok(judgements)
    }

    fn likeliest(&self, probs: &[f64]) -> Vec<(String, f64)> {
        if self.top == 0 {
            return Vec::new();
        }
        let mut classes: Vec<(&String, f64)> =
            self.manifest.classes.iter().zip(probs.iter().copied()).collect();
        classes.sort_by(|a, b| b.1.total_cmp(&a.1));
        classes.into_iter().take(self.top).map(|(class, probability)| (class.clone(), probability)).collect()
    }
}
