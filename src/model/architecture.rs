//! An encoder's architecture as plain data. `families` turns it into steps, and `checkpoint` reads it from files.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::text::Text;

/// The sizes and rates that every family has.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    pub vocabulary: usize,
    pub width: usize,
    pub layers: usize,
    pub heads: usize,
    pub feed_forward: usize,
    pub positions: usize,
    /// RoBERTa numbers its positions from just past the padding id; BERT from 0.
    pub first_position: usize,
    pub token_types: usize,
    pub epsilon: f64,
    pub hidden_dropout: f64,
    pub attention_dropout: f64,
    pub classifier_dropout: f64,
    pub initializer_range: f64,
    /// The names of a fine-tuned checkpoint's outputs, if it gives any.
    pub labels: Vec<String>,
    /// The whole `config.json`, for any family but BERT's, which the fields above describe in full.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub published: Option<Value>,
    /// If given, the classifier reads this vector, and the family's own head is left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub embedding: Option<Embedding>,
    /// If given, the model reads pairs of texts, and no single ones.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pairs: Option<PairReading>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PairReading {
    /// The encoder reads both texts as one sequence.
    Jointly,
    /// The encoder embeds each text alone, as u and v, and the classifier reads u, v, |u − v| and u · v.
    EachSide,
}

/// The vector that stands for a text: its last layer, pooled.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Embedding {
    /// Whether it is the first token's vector, and not the mean of all.
    pub is_first_token: bool,
    /// Whether it is scaled to a length of 1.
    pub is_normalised: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Pooling {
    /// The `[CLS]` token's vector.
    #[default]
    Cls,
    /// The mean over the tokens.
    Mean,
    /// What the classifier reads: the pooler's output, or a probe's embedding. It follows the last layer.
    Pooler,
}

impl Config {
    /// XLM-RoBERTa counts too.
    pub fn is_roberta(&self) -> bool {
        self.published.is_none() && self.first_position > 0
    }

    /// The same model for texts like these. If they are pairs, a classifier of embeddings reads each side alone, and
    /// any other reads them jointly.
    pub fn for_texts(&self, texts: &[Text]) -> Self {
        let reading = if self.embedding.is_some() { PairReading::EachSide } else { PairReading::Jointly };
        Self { pairs: texts.first().is_some_and(Text::is_pair).then_some(reading), ..self.clone() }
    }

    pub fn is_pair_probe(&self) -> bool {
        self.pairs == Some(PairReading::EachSide)
    }

    /// The encoder that a probe on pairs runs on each side.
    pub fn of_one_side(&self) -> Self {
        Self { pairs: None, ..self.clone() }
    }

    /// Whether the encoder's input has token types other than 0.
    pub fn reads_token_types(&self) -> bool {
        self.pairs == Some(PairReading::Jointly) && self.token_types > 1
    }

    /// How many numbers a latent has.
    pub fn latent_width(&self) -> usize {
        if self.is_pair_probe() { 4 * self.width } else { self.width }
    }

    pub fn max_tokens(&self) -> usize {
        self.positions.saturating_sub(self.first_position)
    }

    /// The pooling of the latent that scores use, unless they ask for another.
    pub fn usual_pooling(&self) -> Pooling {
        if self.embedding.is_some() { Pooling::Pooler } else { Pooling::Cls }
    }

    pub fn head_width(&self) -> usize {
        self.width / self.heads
    }
}
