//! Writes a BERT classifier, or the part of it that a task needs, as an ONNX graph.
//!
//! Activations are `[texts × tokens, width]`. Wherever only the `[CLS]` vector of a layer is
//! wanted, that layer computes only that row of its queries and its feed-forward block.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::builder::{Attr, Builder, Dim};
use super::dense::{Dense, Precision, int8_range};
use super::proto::{FLOAT, INT64};
use crate::model::Weights;
use crate::model::checkpoint::Config;
use crate::model::masks::{self, POOL_ROWS};
use crate::support::random::Seed;

/// Monte Carlo passes are run this many at a time, so a pass never depends on how many are asked for.
pub const PASSES_PER_BLOCK: usize = 10;

const TEXTS: Dim = Dim::Named("texts");
const TOKENS: Dim = Dim::Named("tokens");

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Pooling {
    /// The `[CLS]` token's vector.
    #[default]
    Cls,
    /// The mean over the tokens.
    Mean,
    /// The pooler's output, which follows the last layer.
    Pooler,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Sites {
    /// The embeddings, the attention weights, both sublayer outputs of every layer, and the classifier.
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
}

#[derive(Clone, Copy, PartialEq)]
pub enum Output {
    Logits,
    /// A text's logits, and after them its last `[CLS]` vector.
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
    /// One vector a token, ready for the masked-word decoder. A second sentence follows the first `separator`.
    Masked {
        separator: u32,
    },
    /// For use outside duda: `logits` and the last `[CLS]` vector as `latent`, from padded batches.
    Portable,
}

impl Output {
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
    /// Of the encoder's dense layers. The pooler and the classifier are always f32.
    pub precision: Precision,
}

impl EncoderGraph<'_> {
    /// The encoded model, and its dropout sites in the order of their draws.
    pub fn write(&self) -> Result<(Vec<u8>, Vec<Site>)> {
        self.write_with(int8_range())
    }

    /// `int8_range` is the largest int8 weight.
    pub fn write_with(&self, int8_range: u8) -> Result<(Vec<u8>, Vec<Site>)> {
        let mut writer = Writer::new(self, int8_range);
        writer.network()?;
        Ok((writer.b.finish(), writer.sites))
    }

    /// Whether int8 scales are shared by a batch, which must then be one text's block of passes.
    pub fn shares_scales(&self) -> bool {
        self.precision == Precision::Int8 && self.dropout.is_some_and(|dropout| dropout.sites == Sites::All)
    }
}

struct Writer<'a> {
    spec: &'a EncoderGraph<'a>,
    b: Builder,
    /// The batch's dimensions, each as a list of one.
    texts: String,
    tokens: String,
    /// What padding adds to the attention scores.
    padding: Option<String>,
    hidden_pool: Option<String>,
    attention_pool: Option<String>,
    sites: Vec<Site>,
    int8_range: u8,
}

impl<'a> Writer<'a> {
    fn new(spec: &'a EncoderGraph, int8_range: u8) -> Self {
        let config = spec.config;
        let mut b = Builder::default();
        let input = match spec.frozen {
            Some(_) => b.input("activations", FLOAT, &[TEXTS, TOKENS, Dim::Fixed(config.width)]),
            None => b.input("input_ids", INT64, &[TEXTS, TOKENS]),
        };
        let [texts, tokens] =
            [0, 1].map(|n| b.op_with("Shape", &[&input], &[Attr::Int("start", n), Attr::Int("end", n + 1)]));
        let padding = (spec.output == Output::Portable).then(|| {
            let mask = b.input("attention_mask", INT64, &[TEXTS, TOKENS]);
            let mask = b.op_with("Cast", &[&mask], &[Attr::Int("to", FLOAT.into())]);
            let one = b.floats(&[], &[1.0]);
            let huge = b.floats(&[], &[1e30]);
            let absent = b.op("Sub", &[&mask, &one]);
            let penalty = b.op("Mul", &[&absent, &huge]);
            b.reshape(&penalty, &[0, 1, 1, -1])
        });
        let mut pool = |dropout: Dropout, name: &str, width| {
            b.floats(&[POOL_ROWS, width], &masks::pool(width, dropout.rate, dropout.seed.named(name)))
        };
        let hidden_pool = spec.dropout.map(|dropout| pool(dropout, "hidden", config.width));
        let everywhere = spec.dropout.filter(|dropout| dropout.sites == Sites::All);
        let attention_pool = everywhere.map(|dropout| pool(dropout, "attention", config.max_tokens()));
        Self { spec, b, texts, tokens, padding, hidden_pool, attention_pool, sites: Vec::new(), int8_range }
    }

    fn network(&mut self) -> Result<()> {
        let EncoderGraph { config, output, frozen, .. } = *self.spec;
        let width = config.width as i64;
        let (depth, cls_only) = match output {
            Output::Logits | Output::LogitsAndLatent | Output::Portable => (config.layers, true),
            Output::Latent { layer, pooling } => (layer, pooling != Pooling::Mean),
            Output::Tokens { layer } => (layer, false),
            Output::Masked { .. } => (config.layers, false),
        };
        let mut x = match frozen {
            Some(_) => self.b.reshape("activations", &[-1, width]),
            None => self.embeddings()?,
        };
        let layers = frozen.unwrap_or(0)..depth;
        if layers.is_empty() && cls_only {
            x = self.cls_rows(&x);
        }
        for n in layers {
            x = self.layer(&format!("encoder.layer.{n}"), &x, cls_only && n + 1 == depth)?;
        }

        let vectors = [Dim::Named("rows"), Dim::Fixed(config.width)];
        match output {
            Output::Tokens { .. } | Output::Latent { pooling: Pooling::Cls, .. } => {
                self.b.output("latent", &x, &vectors)
            }
            Output::Latent { pooling: Pooling::Mean, .. } => {
                let by_text = self.by_text(&x, false, &[width]);
                let axis = self.b.ints(&[1]);
                // On a GPU, `ReduceMean` needs cuDNN and `ReduceSum` does not.
                let sum = self.b.op_with("ReduceSum", &[&by_text, &axis], &[Attr::Int("keepdims", 0)]);
                let count = self.b.op_with("Cast", &[&self.tokens], &[Attr::Int("to", FLOAT.into())]);
                let mean = self.b.op("Div", &[&sum, &count]);
                self.b.output("latent", &mean, &vectors);
            }
            Output::Latent { pooling: Pooling::Pooler, .. } => {
                let pooled = self.pooler(&x)?;
                self.b.output("latent", &pooled, &vectors);
            }
            Output::Masked { .. } => {
                let dense = self.linear("head.dense", &x)?;
                let active = self.b.op("Gelu", &[&dense]);
                let normed = self.norm("head.LayerNorm", &active)?;
                self.b.output("latent", &normed, &vectors);
            }
            Output::Logits | Output::LogitsAndLatent | Output::Portable => {
                self.classifier(&x)?;
                if output == Output::Portable {
                    self.b.output("latent", &x, &vectors);
                }
            }
        }
        Ok(())
    }

    fn embeddings(&mut self) -> Result<String> {
        let config = self.spec.config;
        let words = self.weight("embeddings.word_embeddings.weight")?;
        let words = self.b.op("Gather", &[&words, "input_ids"]);
        // Type 0's vector is added to the positions ahead of time.
        let positions = self.spec.weights.get("embeddings.position_embeddings.weight")?.values;
        let token_type =
            &self.spec.weights.get("embeddings.token_type_embeddings.weight")?.values[..config.width];
        let places = positions[config.first_position * config.width..].iter().zip(token_type.iter().cycle());
        let places = self
            .b
            .floats(&[config.max_tokens(), config.width], &places.map(|(p, t)| p + t).collect::<Vec<_>>());
        let start = self.b.ints(&[0]);
        let places = self.b.op("Slice", &[&places, &start, &self.tokens]);
        let mut sum = self.b.op("Add", &[&words, &places]);
        if let Output::Masked { separator } = self.spec.output
            && config.token_types > 1
        {
            let shift = self.second_sentence(separator)?;
            sum = self.b.op("Add", &[&sum, &shift]);
        }
        let rows = self.b.reshape(&sum, &[-1, config.width as i64]);
        let normed = self.norm("embeddings.LayerNorm", &rows)?;
        Ok(self.drop_hidden(normed, false))
    }

    /// What turns the tokens after the first separator from type 0 into type 1.
    fn second_sentence(&mut self, separator: u32) -> Result<String> {
        let width = self.spec.config.width;
        let types = self.spec.weights.get("embeddings.token_type_embeddings.weight")?.values;
        let shifts: Vec<f32> = types[..2 * width]
            .iter()
            .zip(types[..width].iter().cycle())
            .map(|(own, first)| own - first)
            .collect();
        let shifts = self.b.floats(&[2, width], &shifts);
        let separator = self.b.int(separator as usize);
        let one = self.b.int(1);
        let ends = self.b.op("Equal", &["input_ids", &separator]);
        let ends = self.b.op_with("Cast", &[&ends], &[Attr::Int("to", INT64.into())]);
        let before = self.b.op_with("CumSum", &[&ends, &one], &[Attr::Int("exclusive", 1)]);
        let kinds = self.b.op("Min", &[&before, &one]);
        Ok(self.b.op("Gather", &[&shifts, &kinds]))
    }

    fn layer(&mut self, name: &str, x: &str, cls_only: bool) -> Result<String> {
        let queries = if cls_only { self.cls_rows(x) } else { x.to_owned() };
        let context = self.attention(&format!("{name}.attention.self"), &queries, x, cls_only)?;
        let x = self.residual(&format!("{name}.attention.output"), &context, &queries, cls_only)?;
        let wide = self.linear(&format!("{name}.intermediate.dense"), &x)?;
        let wide = self.b.op("Gelu", &[&wide]);
        self.residual(&format!("{name}.output"), &wide, &x, cls_only)
    }

    fn attention(&mut self, name: &str, queries: &str, x: &str, cls_only: bool) -> Result<String> {
        let config = self.spec.config;
        let mut project = |part: &str, input: &str| self.linear(&format!("{name}.{part}"), input);
        let parts = [
            (project("query", queries)?, cls_only),
            (project("key", x)?, false),
            (project("value", x)?, false),
        ];
        // The fused operator takes no masks for its weights, and only ONNX Runtime knows it.
        if self.attention_pool.is_none() && self.spec.output != Output::Portable {
            let [q, k, v] =
                parts.map(|(part, cls_only)| self.by_text(&part, cls_only, &[config.width as i64]));
            let heads = Attr::Int("num_heads", config.heads as i64);
            let context = self.b.op_with("com.microsoft.MultiHeadAttention", &[&q, &k, &v], &[heads]);
            return Ok(self.b.reshape(&context, &[-1, config.width as i64]));
        }
        let mut heads = |(part, cls_only): &(String, bool), order: &'static [i64]| {
            let split = self.by_text(part, *cls_only, &[config.heads as i64, config.head_width() as i64]);
            self.b.op_with("Transpose", &[&split], &[Attr::Ints("perm", order)])
        };
        let q = heads(&parts[0], &[0, 2, 1, 3]);
        let k = heads(&parts[1], &[0, 2, 3, 1]);
        let v = heads(&parts[2], &[0, 2, 1, 3]);
        let scale = self.b.floats(&[], &[(config.head_width() as f32).sqrt().recip()]);
        let products = self.b.op("MatMul", &[&q, &k]);
        let mut scores = self.b.op("Mul", &[&products, &scale]);
        if let Some(padding) = &self.padding {
            scores = self.b.op("Add", &[&scores, padding]);
        }
        let weights = self.b.op("Softmax", &[&scores]);
        let weights = self.drop_attention(weights, cls_only);
        let context = self.b.op("MatMul", &[&weights, &v]);
        let context = self.b.op_with("Transpose", &[&context], &[Attr::Ints("perm", &[0, 2, 1, 3])]);
        Ok(self.b.reshape(&context, &[-1, config.width as i64]))
    }

    /// A sublayer's end: dense, dropout, the skip connection and a layer norm.
    fn residual(&mut self, name: &str, x: &str, skip: &str, cls_only: bool) -> Result<String> {
        let projected = self.linear(&format!("{name}.dense"), x)?;
        let dropped = self.drop_hidden(projected, cls_only);
        let sum = self.b.op("Add", &[&dropped, skip]);
        self.norm(&format!("{name}.LayerNorm"), &sum)
    }

    fn pooler(&mut self, cls: &str) -> Result<String> {
        let dense = self.linear("pooler.dense", cls)?;
        Ok(self.b.op("Tanh", &[&dense]))
    }

    fn classifier(&mut self, cls: &str) -> Result<()> {
        let width = self.spec.config.width as i64;
        let mut pooled = self.pooler(cls)?;
        if self.spec.dropout.is_some_and(|dropout| dropout.sites == Sites::Head) {
            // Nothing below is random, so each text is encoded once and repeated here.
            let repeats = self.b.ints(&[1, PASSES_PER_BLOCK as i64]);
            let repeated = self.b.op("Tile", &[&pooled, &repeats]);
            pooled = self.b.reshape(&repeated, &[-1, width]);
        }
        if let Some(pool) = self.hidden_pool.clone() {
            let masks = self.gather_masks(&pool, 1, true);
            pooled = self.b.op("Mul", &[&pooled, &masks]);
        }
        let mut logits = self.linear("classifier", &pooled)?;
        let mut columns = self.spec.weights.get("classifier.bias")?.values.len();
        if self.spec.output == Output::LogitsAndLatent {
            logits = self.b.op_with("Concat", &[&logits, cls], &[Attr::Int("axis", 1)]);
            columns += self.spec.config.width;
        }
        self.b.output("logits", &logits, &[Dim::Named("rows"), Dim::Fixed(columns)]);
        Ok(())
    }

    fn drop_hidden(&mut self, x: String, cls_only: bool) -> String {
        let (Some(pool), Some(_)) = (self.hidden_pool.clone(), &self.attention_pool) else { return x };
        let masks = self.gather_masks(&pool, 1, cls_only);
        self.b.op("Mul", &[&x, &masks])
    }

    fn drop_attention(&mut self, weights: String, cls_only: bool) -> String {
        let Some(pool) = self.attention_pool.clone() else { return weights };
        // ONNX Runtime merges these equal slices into one.
        let start = self.b.ints(&[0]);
        let axis = self.b.ints(&[1]);
        let pool = self.b.op("Slice", &[&pool, &start, &self.tokens, &axis]);
        let masks = self.gather_masks(&pool, self.spec.config.heads, cls_only);
        let shape = self.b.op("Shape", &[&weights]);
        let masks = self.b.op("Reshape", &[&masks, &shape]);
        self.b.op("Mul", &[&weights, &masks])
    }

    fn gather_masks(&mut self, pool: &str, heads: usize, cls_only: bool) -> String {
        let input = self.b.input(&format!("site_{}", self.sites.len()), INT64, &[Dim::Named("")]);
        let masks = self.b.op("Gather", &[pool, &input]);
        self.sites.push(Site { input, heads, cls_only });
        masks
    }

    fn cls_rows(&mut self, x: &str) -> String {
        let by_text = self.by_text(x, false, &[self.spec.config.width as i64]);
        let first = self.b.int(0);
        self.b.op_with("Gather", &[&by_text, &first], &[Attr::Int("axis", 1)])
    }

    /// Reshapes rows to `[texts, tokens, rest…]`.
    fn by_text(&mut self, x: &str, cls_only: bool, rest: &[i64]) -> String {
        let tokens = if cls_only { self.b.ints(&[1]) } else { self.tokens.clone() };
        let rest = self.b.ints(rest);
        let shape = self.b.op_with("Concat", &[&self.texts, &tokens, &rest], &[Attr::Int("axis", 0)]);
        self.b.op("Reshape", &[x, &shape])
    }

    fn linear(&mut self, name: &str, x: &str) -> Result<String> {
        let stored = |part: &str| self.spec.weights.get(&format!("{name}.{part}"));
        let dense = Dense { weight: stored("weight")?, bias: stored("bias")? };
        let b = &mut self.b;
        Ok(match if name.starts_with("encoder.") { self.spec.precision } else { Precision::F32 } {
            Precision::F32 => dense.f32(b, x),
            Precision::F16 => dense.f16(b, x),
            Precision::Int8 if self.spec.shares_scales() => dense.int8_by_batch(b, x, self.int8_range),
            Precision::Int8 => dense.int8_by_row(b, x, self.int8_range),
        })
    }

    fn norm(&mut self, name: &str, x: &str) -> Result<String> {
        let weight = self.weight(&format!("{name}.weight"))?;
        let bias = self.weight(&format!("{name}.bias"))?;
        let epsilon = Attr::Float("epsilon", self.spec.config.epsilon as f32);
        Ok(self.b.op_with("LayerNormalization", &[x, &weight, &bias], &[epsilon]))
    }

    fn weight(&mut self, name: &str) -> Result<String> {
        Ok(self.b.external(&self.spec.weights.get(name)?))
    }
}
