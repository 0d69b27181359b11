//! The settings of training, which a stage that trains hands to `refit`. `stages::shared::recipe` carries them out.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::Precision;
use crate::support::random::SEED;

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    /// The most passes over the training rows.
    pub epochs: usize,
    /// Texts a step.
    pub batch_size: usize,
    /// AdamW's rate, which decays linearly to 0.
    pub learning_rate: f64,
    /// The share of the steps over which the rate first rises from 0.
    pub warmup: f64,
    /// Biases and layer norms are not decayed.
    pub weight_decay: f64,
    /// The whole gradient is scaled down to this norm.
    pub max_gradient_norm: f64,
    /// Stop after this many epochs without a better validation loss. The best epoch is kept.
    pub patience: usize,
    /// Keep the model of every epoch, and never stop early. `export` and the stages after it gain the axis `epoch`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub keep_epochs: bool,
    /// The dropout rate in training; the checkpoint's own unless given.
    pub dropout: Option<f64>,
    /// `balanced` makes a rare class count as much in the loss as a common one.
    pub class_weights: ClassWeights,
    /// How the rows of members after the first differ from the fold's.
    pub resample: Resample,
    /// Seeds each member's head, order and dropout.
    pub seed: u64,
    /// The arithmetic of matrix products while it trains. The weights and their updates are f32.
    pub precision: Precision,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Resample {
    /// Every member has the fold's own rows.
    None,
    /// Each member divides the training and validation groups anew.
    Split,
    /// Each member draws its training rows with replacement.
    Bagging,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClassWeights {
    /// Every text counts alike.
    None,
    /// A text counts inversely to the size of its class, so a rare class counts as much as a common one.
    Balanced,
}

impl Default for Recipe {
    fn default() -> Self {
        Self {
            epochs: 6,
            batch_size: 8,
            learning_rate: 3.42e-5,
            warmup: 0.0,
            weight_decay: 0.4,
            max_gradient_norm: 1.0,
            patience: 2,
            keep_epochs: false,
            dropout: None,
            class_weights: ClassWeights::None,
            resample: Resample::None,
            seed: SEED,
            precision: Precision::Auto,
        }
    }
}
