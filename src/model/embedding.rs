//! Short texts as unit vectors, the way Sentence Transformers makes them: the mean of the last layer's tokens.

use std::path::Path;

use anyhow::Result;

use super::checkpoint::{Checkpoint, TextTokenizer, TokenLimit};
use super::encoder::Pooling;
use super::onnx::{EncoderGraph, Output};
use super::runtime::RuntimeOptions;
use super::{Model, Text};

/// `dir` holds a converted checkpoint and its tokenizer.
pub fn embed(dir: &Path, texts: &[&str], options: RuntimeOptions) -> Result<Vec<Vec<f32>>> {
    let Checkpoint { config, weights } = &Checkpoint::open(dir)?;
    let mut encoded = Vec::new();
    TextTokenizer::read(dir)?.encode(
        texts.iter().map(|&text| Ok(text.to_owned())),
        TokenLimit::one_window(config.max_tokens()),
        |ids| {
            encoded.push(Text::whole(encoded.len(), ids.into()));
            Ok(())
        },
    )?;
    let output = Output::Latent { layer: config.layers, pooling: Pooling::Mean };
    let graph = EncoderGraph::plain(config, weights, output);
    let mut vectors = Vec::new();
    Model::encoder(&graph, None, options)?.each(&encoded, 1, |_, mean| {
        let length = mean.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
        vectors.push(mean.iter().map(|value| value / length).collect());
        Ok(())
    })?;
    Ok(vectors)
}
