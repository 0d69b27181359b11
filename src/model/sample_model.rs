//! A tiny random classifier, on which a GPU is tried and the model's code is tested.

use anyhow::Result;
use rand::RngExt;
use serde_json::json;
use tempfile::TempDir;

use super::checkpoint::{Checkpoint, Config};
use super::encoder::{Encoder, Parameter};
use super::onnx::{EncoderGraph, Output};
use super::{Array, Parameters, Text, Weights};
use crate::support::random::Seed;

/// A two-class classifier in a temporary folder, and texts for it.
pub struct SampleModel {
    pub checkpoint: Checkpoint,
    pub texts: Vec<Text>,
    #[cfg_attr(not(test), expect(dead_code, reason = "it keeps the weights' file"))]
    pub dir: TempDir,
}

impl SampleModel {
    /// Three random layers of RoBERTa's form.
    pub fn random() -> Result<Self> {
        Self::of(Config::parse(&json!({
            "model_type": "roberta",
            "vocab_size": 50,
            "hidden_size": 32,
            "num_hidden_layers": 3,
            "num_attention_heads": 4,
            "intermediate_size": 40,
            "max_position_embeddings": 24,
            "attention_probs_dropout_prob": 0.2,
            "classifier_dropout": 0.3,
        }))?)
    }

    /// Random weights, and twelve texts of which several share a length.
    pub fn of(config: Config) -> Result<Self> {
        let mut rng = Seed::new(5).rng();
        let mut parameters = Parameters::new();
        for Parameter { name, shape, .. } in Encoder::classifier(&config, None, 2)?.parameters {
            let centre = f32::from(shape.len() == 1 && name.ends_with(".weight"));
            let values = (0..shape.iter().product()).map(|_| centre + rng.random_range(-0.3..0.3)).collect();
            parameters.insert(name, Array { shape, values });
        }
        let dir = tempfile::tempdir()?;
        Weights::save(&parameters, &dir.path().join(Checkpoint::WEIGHTS))?;
        let weights = Weights::open(dir.path(), &[Checkpoint::WEIGHTS])?;
        let lengths = [7, 3, 7, 22, 2, 7, 19, 3, 12, 7, 17, 5].into_iter().enumerate();
        let texts = lengths
            .map(|(id, length)| Text::whole(id, (0..length).map(|_| rng.random_range(0..40)).collect()))
            .collect();
        Ok(Self { checkpoint: Checkpoint { config, weights }, texts, dir })
    }

    pub fn graph(&self, output: Output) -> EncoderGraph<'_> {
        let Checkpoint { config, weights } = &self.checkpoint;
        EncoderGraph::plain(config, weights, output)
    }
}

/// The distance between two vectors, over the length of the expected one.
pub fn relative_error(found: &[f32], expected: &[f32]) -> f32 {
    let distance: f32 = found.iter().zip(expected).map(|(found, expected)| (found - expected).powi(2)).sum();
    (distance / expected.iter().map(|value| value * value).sum::<f32>()).sqrt()
}
