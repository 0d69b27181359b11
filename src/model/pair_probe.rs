//! A probe on pairs: the encoder embeds each text of a pair alone, and the classifier reads features of the two.

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexMap;

use super::cpu::linear;
use super::encoder::{CLASSIFIER_BIAS, CLASSIFIER_WEIGHT};
use super::onnx::{EncoderGraph, Output};
use super::{Weights, Window};
use crate::support::error::require;

/// Among this many pairs, a text that comes more than once is embedded once.
const PAIRS_AT_ONCE: usize = 1024;

/// What takes each window's output.
pub type Take<'a> = &'a mut dyn FnMut(&Window, &[f32]) -> Result<()>;

/// All of the probe that lies above the encoder.
pub struct PairProbe {
    /// The classifier's weights, if logits are wanted.
    head: Option<Weights>,
    gives_features: bool,
    /// What the encoder must give for each side.
    pub side_output: Output,
}

impl PairProbe {
    pub fn new(graph: &EncoderGraph) -> Result<Self> {
        require!(
            graph.dropout.is_none(),
            "a probe on pairs has no dropout passes. Remove the `dropout` stage and the scores that read it, or fine-tune the classifier"
        );
        if matches!(graph.output, Output::Logits | Output::LogitsAndLatent) {
            let shape = graph.weights.get(CLASSIFIER_WEIGHT)?.shape;
            ensure!(
                shape.get(1) == Some(&graph.config.latent_width()),
                "`{CLASSIFIER_WEIGHT}` has the wrong shape"
            );
        }
        let (head, usual) = (Some(graph.weights.clone()), Output::usual_latent(graph.config));
        Ok(match graph.output {
            Output::Logits => Self { head, gives_features: false, side_output: usual },
            Output::LogitsAndLatent => Self { head, gives_features: true, side_output: usual },
            Output::Latent { .. } => Self { head: None, gives_features: true, side_output: graph.output },
            _ => bail!("a probe on pairs gives only logits and latents"),
        })
    }

    /// Hands each pair's logits and then its features to `take`, in order. `embed` runs the encoder on some sides.
    pub fn each(
        &self,
        pairs: &[Window],
        embed: impl Fn(&[Window], Take) -> Result<()>,
        take: Take,
    ) -> Result<()> {
        for pairs in pairs.chunks(PAIRS_AT_ONCE) {
            let mut sides = IndexMap::new();
            let mut places = Vec::new();
            for pair in pairs {
                let both = pair.sides().context("the text is not a pair")?;
                require!(
                    both.iter().all(|side| !side.tokens.is_empty()),
                    "the tokenizer gives no token for one text of the pair with id {}; remove it",
                    pair.id
                );
                places.push(both.map(|side| sides.insert_full(side.tokens, side).0));
            }
            let mut embeddings = Vec::new();
            embed(&Vec::from_iter(sides.into_values()), &mut |_, embedding| {
                embeddings.push(embedding.to_vec());
                Ok(())
            })?;
            let features =
                Vec::from_iter(places.iter().flat_map(|&[u, v]| features(&embeddings[u], &embeddings[v])));
            let logits = self.logits(&features)?;
            let (classes, width) = (logits.len() / pairs.len(), features.len() / pairs.len());
            for (row, pair) in pairs.iter().enumerate() {
                let mut output = logits[row * classes..][..classes].to_vec();
                if self.gives_features {
                    output.extend(&features[row * width..][..width]);
                }
                pair.check_output(&output)?;
                take(pair, &output)?;
            }
        }
        Ok(())
    }

    /// Empty if no logits are wanted.
    fn logits(&self, features: &[f32]) -> Result<Vec<f32>> {
        let Some(head) = &self.head else { return Ok(Vec::new()) };
        Ok(linear(features, head.get(CLASSIFIER_WEIGHT)?.values, head.get(CLASSIFIER_BIAS)?.values))
    }
}

/// u, v, |u − v| and u · v, element by element, as in InferSent (Conneau et al., 2017).
fn features<'a>(u: &'a [f32], v: &'a [f32]) -> impl Iterator<Item = f32> + 'a {
    let distances = u.iter().zip(v).map(|(u, v)| (u - v).abs());
    let products = u.iter().zip(v).map(|(u, v)| u * v);
    u.iter().chain(v).copied().chain(distances).chain(products)
}
