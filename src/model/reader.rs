//! A classifier that gives each text's probabilities and latent together.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::encoder::Pooling;
use super::onnx::{EncoderGraph, Output};
use super::pair_probe::PairProbe;
use super::runtime::RuntimeOptions;
use super::{Classifier, Model, ModelFormat, Precision, Rounding, Text};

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
    pub fn open(classifier: Classifier, latent: Option<Latent>, options: RuntimeOptions) -> Result<Self> {
        let dir = classifier.dir.clone();
        Self::open_recalling(classifier, latent, false, options, &dir)
    }

    /// `known` is a folder that may keep the same classifier's outputs. With `is_plain_int8`, every dense layer is in
    /// int8 with no smoothing, as in an int8 bundle of format 7 or earlier.
    pub fn open_recalling(
        classifier: Classifier,
        latent: Option<Latent>,
        is_plain_int8: bool,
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
                let model = |output| {
                    let graph = EncoderGraph::plain(config, weights, output);
                    let plain = is_plain_int8.then(|| plain_int8(&graph)).transpose()?;
                    let graph =
                        EncoderGraph { rounding: plain.as_ref().unwrap_or(&classifier.rounding), ..graph };
                    Model::encoder(&graph, None, options)?.recalling(&graph, known)
                };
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

fn plain_int8(graph: &EncoderGraph) -> Result<Rounding> {
    let output = if graph.config.is_pair_probe() { PairProbe::new(graph)?.side_output } else { graph.output };
    let encoder = EncoderGraph { config: &graph.config.of_one_side(), output, ..*graph }.encoder()?;
    Ok(Rounding::of(&encoder.folded(), Precision::Int8, |_| true))
}
