//! Writes an encoder, or the part of it that a task needs, as an ONNX graph.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::builder::{Attr, Dim};
use super::writer::Writer;
use crate::model::checkpoint::Config;
use crate::model::encoder::{CLASSIFIER_BIAS, DropoutSite, Encoder, Pooling, Wanted};
use crate::model::masks::MaskPool;
use crate::model::{Rounding, Weights};
use crate::support::random::Seed;

/// A graph runs Monte Carlo passes this many at a time, so a pass never depends on how many are asked for.
pub const PASSES_PER_BLOCK: usize = 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Sites {
    /// Wherever the model has dropout in training: the embeddings, every layer, and the classifier.
    #[default]
    All,
    /// The classifier alone.
    Head,
}

#[derive(Clone, Copy)]
pub struct Dropout {
    pub sites: Sites,
    pub rate: f64,
    pub seed: Seed,
    /// The most tokens that a text will have. It changes no mask.
    pub longest: usize,
}

impl Dropout {
    pub fn is_on(&self, site: &DropoutSite) -> bool {
        self.sites == Sites::All || site.name == DropoutSite::CLASSIFIER
    }

    /// `name` is `attention` for the masks of attention's weights, and `hidden` for all others.
    pub fn pool(&self, name: &str, width: usize) -> MaskPool {
        MaskPool::new(width, self.rate, self.seed.named(name))
    }

    /// What seeds the draws of one pass over a text.
    pub fn seed_of(&self, tokens: &[u32], pass: usize) -> Seed {
        self.seed.named(bytemuck::cast_slice(tokens)).at("pass", pass)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Output {
    Logits,
    /// A text's logits, and after them its usual latent.
    LogitsAndLatent,
    /// One vector a text, after `layer` layers.
    Latent {
        layer: usize,
        pooling: Pooling,
    },
    /// One vector a token, after `layer` layers.
    Tokens {
        layer: usize,
    },
    /// One vector a token, ready for the masked-word decoder.
    Masked,
    /// For use outside duda: `logits` and the usual latent as `latent`, from padded batches.
    Portable,
}

impl Output {
    /// The last `[CLS]` vector, or the embedding of a classifier that reads one.
    pub fn usual_latent(config: &Config) -> Self {
        Self::Latent { layer: config.layers, pooling: config.usual_pooling() }
    }

    pub fn name(self) -> &'static str {
        if matches!(self, Self::Logits | Self::LogitsAndLatent | Self::Portable) {
            "logits"
        } else {
            "latent"
        }
    }
}

/// A dropout site: an input that takes the pool's row numbers.
pub struct Site {
    pub input: String,
    /// Rows per query token: one for each attention head, or just one.
    pub heads: usize,
    pub cls_only: bool,
}

pub struct EncoderGraph<'a> {
    pub config: &'a Config,
    pub weights: &'a Weights,
    /// Start from `activations`, the output of this many frozen layers, and not from `input_ids`.
    pub frozen: Option<usize>,
    pub dropout: Option<Dropout>,
    pub output: Output,
    pub rounding: &'a Rounding,
}

impl<'a> EncoderGraph<'a> {
    /// From the tokens, in f32 and without dropout.
    pub fn plain(config: &'a Config, weights: &'a Weights, output: Output) -> Self {
        Self { config, weights, frozen: None, dropout: None, output, rounding: Rounding::NONE }
    }

    /// The encoded model, and its dropout sites in the order of their draws.
    pub fn write(&self) -> Result<(Vec<u8>, Vec<Site>)> {
        let encoder = self.encoder()?;
        let mut writer = Writer::new(self);
        let values = writer.steps(&encoder.steps)?;
        let Writer { mut b, sites, .. } = writer;
        let mut outputs: Vec<(String, usize)> = encoder
            .outputs
            .iter()
            .map(|&value| (values[value].clone(), encoder.steps[value].width))
            .collect();
        if let (Output::LogitsAndLatent, [(logits, classes), (latent, width)]) = (self.output, &outputs[..]) {
            outputs =
                vec![(b.op_with("Concat", &[logits, latent], &[Attr::Int("axis", 1)]), classes + width)];
        }
        for (name, (value, width)) in [self.output.name(), "latent"].into_iter().zip(outputs) {
            b.output(name, &value, &[Dim::Named("rows"), Dim::Fixed(width)]);
        }
        Ok((b.finish(), sites))
    }

    /// The steps that give the output.
    pub fn encoder(&self) -> Result<Encoder> {
        let logits =
            || anyhow::Ok(Wanted::Logits { classes: self.weights.get(CLASSIFIER_BIAS)?.values.len() });
        let wanted = match self.output {
            Output::Logits => vec![logits()?],
            Output::LogitsAndLatent | Output::Portable => {
                vec![
                    logits()?,
                    Wanted::Latent { layer: self.config.layers, pooling: self.config.usual_pooling() },
                ]
            }
            Output::Latent { layer, pooling } => vec![Wanted::Latent { layer, pooling }],
            Output::Tokens { layer } => vec![Wanted::Tokens { layer }],
            Output::Masked => vec![Wanted::Masked],
        };
        Encoder::new(self.config, self.frozen, &wanted)
    }
}
