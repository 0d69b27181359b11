//! A classifier that gives each text's probabilities and latent together.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::encoder::Pooling;
use super::onnx::{EncoderGraph, Output};
use super::runtime::RuntimeOptions;
use super::{Classifier, Model, ModelFormat, Precision, Text};

/// Which vector is a text's latent. A user's ONNX graph has no layers to choose from.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Latent {
    pub layer: Option<usize>,
    pub pooling: Pooling,
}

pub struct Reader {
    pub classifier: Classifier,
    /// A text's outputs from these, end to end, are its logits and then its latent.
    models: Vec<Model>,
}

impl Reader {
    pub fn open(
        classifier: Classifier,
        latent: Option<Latent>,
        precision: Precision,
        options: RuntimeOptions,
    ) -> Result<Self> {
        let dir = classifier.dir.clone();
        Self::open_recalling(classifier, latent, precision, options, &dir)
    }

    /// `known` is a folder that may keep the same classifier's outputs.
    pub fn open_recalling(
        classifier: Classifier,
        latent: Option<Latent>,
        precision: Precision,
        options: RuntimeOptions,
        known: &Path,
    ) -> Result<Self> {
        let models: Result<Vec<Model>> = match &classifier.form {
            ModelFormat::Encoder { config, .. } => {
                let outputs =
                    match latent.map(|latent| (latent.layer.unwrap_or(config.layers), latent.pooling)) {
                        None => vec![Output::Logits],
                        Some(latent) if latent == (config.layers, config.usual_pooling()) => {
                            vec![Output::LogitsAndLatent]
                        }
                        Some((layer, pooling)) => vec![Output::Logits, Output::Latent { layer, pooling }],
                    };
                let weights = &classifier.weights()?;
                let graph =
                    |output| EncoderGraph { config, weights, frozen: None, dropout: None, output, precision };
                let model =
                    |output| Model::encoder(&graph(output), None, options)?.recalling(&graph(output), known);
                outputs.into_iter().map(model).collect()
            }
            ModelFormat::Onnx { logits, latent: output, .. } => {
                let outputs = [(logits, Pooling::Cls)]
                    .into_iter()
                    .chain(output.as_ref().zip(latent.map(|latent| latent.pooling)));
                outputs
                    .map(|(output, pooling)| Model::foreign(&classifier, output, pooling, None, options))
                    .collect()
            }
        };
        Ok(Self { models: models?, classifier })
    }

    /// Each text's probabilities, and the latents one after another. The texts' ids count from 0.
    pub fn read(&self, texts: &[Text]) -> Result<(Vec<Vec<f64>>, Vec<f32>)> {
        let mut outputs: Vec<Vec<f32>> = vec![Vec::new(); texts.len()];
        for model in &self.models {
            model.each(texts, 1, |text, values| {
                outputs[text.id].extend(values);
                Ok(())
            })?;
        }
        let mut probs = Vec::new();
        let mut latents = Vec::new();
        for output in &outputs {
            let (logits, latent) = output.split_at(self.classifier.outputs.len().min(output.len()));
            probs.push(self.classifier.probabilities(logits)?);
            latents.extend(latent);
        }
        Ok((probs, latents))
    }
}
