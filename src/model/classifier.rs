//! A classifier's folder: `classifier.json`, `model.onnx`, and the weights that the graph points into.
//! A probe on pairs is not one graph, and has no `model.onnx`. A classifier with rounded layers has `rounding.json`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::checkpoint::{Checkpoint, Config};
use super::encoder::{CLASSIFIER_BIAS, Encoder};
use super::onnx::{EncoderGraph, Output};
use super::{Rounding, Weights};
use crate::maths::task::TaskType;
use crate::support::error::require;
use crate::support::files;

/// How a trained head's logits are to be read.
#[derive(Serialize, Deserialize)]
pub struct HeadMeaning {
    pub task: TaskType,
    /// What each class's odds are multiplied by: its weight in training, or what puts its threshold at a half.
    pub class_weights: Option<Vec<f64>>,
}

#[derive(Serialize, Deserialize)]
pub struct Classifier {
    pub form: ModelFormat,
    /// For each class of the corpus, the model's output that stands for it.
    pub outputs: Vec<usize>,
    /// Files of earlier releases name none.
    #[serde(default)]
    pub task: TaskType,
    /// As in [`HeadMeaning`].
    pub class_weights: Option<Vec<f64>>,
    /// That of the layers whose output it learnt from.
    #[serde(skip)]
    pub rounding: Rounding,
    #[serde(skip)]
    pub dir: PathBuf,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ModelFormat {
    /// Weights that duda can write any graph over.
    #[serde(rename = "bert")]
    Encoder {
        config: Config,
        /// The digest of the frozen activations that it was trained on, if it was.
        frozen: Option<String>,
    },
    /// A user's graph, with the names of its tensors.
    Onnx { logits: String, probabilities: bool, latent: Option<String> },
}

impl Classifier {
    const RECORD: &str = "classifier.json";
    pub const GRAPH: &str = "model.onnx";
    /// What a member trained; the rest is in the checkpoint's file.
    pub const TRAINED: &str = "trained.safetensors";

    pub fn open(dir: &Path) -> Result<Self> {
        Ok(Self {
            dir: dir.to_owned(),
            rounding: Rounding::read(dir)?,
            ..files::read_json(&dir.join(Self::RECORD))?
        })
    }

    /// Completes a folder that holds [`Self::TRAINED`]. `checkpoint` is the folder of any frozen layers.
    pub fn complete_trained(
        dir: &Path,
        form: ModelFormat,
        HeadMeaning { task, class_weights }: HeadMeaning,
        rounding: &Rounding,
        checkpoint: &Path,
    ) -> Result<()> {
        let trained = Weights::open(dir, &[Self::TRAINED])?;
        let classes = trained.get(CLASSIFIER_BIAS)?.values.len();
        if let ModelFormat::Encoder { config, .. } = &form
            && !Encoder::classifier(&config.of_one_side(), None, classes)?
                .parameters
                .iter()
                .all(|own| trained.has(&own.name))
        {
            files::link(&checkpoint.join(Checkpoint::WEIGHTS), &dir.join(Checkpoint::WEIGHTS))?;
        }
        let rounding = rounding.repeatable();
        Self { form, outputs: (0..classes).collect(), task, class_weights, rounding, dir: dir.into() }.save()
    }

    /// Completes a folder that already holds the weights, or the user's graph.
    pub fn save(&self) -> Result<()> {
        if let ModelFormat::Encoder { config, .. } = &self.form
            && !config.is_pair_probe()
        {
            let (graph, _) = EncoderGraph::plain(config, &self.weights()?, Output::Portable).write()?;
            files::write(&self.dir.join(Self::GRAPH), graph)?;
        }
        self.rounding.write(&self.dir)?;
        files::write_json(&self.dir.join(Self::RECORD), self)
    }

    /// One pass's output as probabilities, in the order of the corpus's classes. They give the answer. With class
    /// weights they overstate the rare classes, which [`Self::corrected`] undoes.
    pub fn probabilities(&self, output: &[f32]) -> Result<Vec<f64>> {
        let classes = self.outputs.len();
        require!(
            output.len() == classes,
            "the classifier gives {} values a text, and the corpus has {classes} classes",
            output.len()
        );
        let probs = match self.form {
            ModelFormat::Onnx { probabilities: true, .. } => {
                let probs = Vec::from_iter(output.iter().map(|&p| f64::from(p)));
                require!(
                    self.task.checked_probabilities(&probs).is_ok(),
                    "the imported graph gives {output:?}, which are not probabilities; remove `probabilities` from its stage"
                );
                probs
            }
            _ => self.task.probabilities(output),
        };
        Ok(self.outputs.iter().map(|&output| probs[output]).collect())
    }

    /// The chance of each class, from [`Self::probabilities`].
    pub fn corrected(&self, probs: &[f64]) -> Vec<f64> {
        self.class_weights
            .as_ref()
            .map_or_else(|| probs.to_vec(), |weights| self.task.without_weights(probs, weights))
    }

    pub fn weights(&self) -> Result<Weights> {
        let present =
            [Checkpoint::WEIGHTS, Self::TRAINED].into_iter().filter(|name| self.dir.join(name).exists());
        Weights::open(&self.dir, &present.collect::<Vec<_>>())
    }
}
