//! The settings of one fine-tuning.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::support::device::Card;

/// How the operands of matrix products are rounded. Sums, weights and updates are always f32.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Arithmetic {
    /// No rounding, on any device.
    F32,
    /// To 11 significant bits, on a GPU of compute capability 8.0 or more.
    Tf32,
    /// To 8 significant bits, on the same GPUs or on a CPU. Only a CPU with AVX-512 BF16 gains speed by it.
    Bf16,
}

impl Arithmetic {
    pub fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::Tf32 => "tf32",
            Self::Bf16 => "bf16",
        }
    }

    pub fn runs_on(self, card: Card) -> bool {
        self == Self::F32 || card.capability >= 80
    }
}

/// Already checked: every count is at least 1 and every rate is in range.
#[derive(Clone)]
pub struct Hyperparameters {
    pub epochs: usize,
    pub batch_size: usize,
    pub learning_rate: f64,
    pub warmup: f64,
    pub weight_decay: f64,
    pub max_gradient_norm: f64,
    pub patience: usize,
    pub dropout: Option<f64>,
    /// The most tokens that are run at once. A larger batch is run in pieces.
    pub piece_tokens: usize,
    pub arithmetic: Arithmetic,
}

impl Hyperparameters {
    /// Transformers' linear schedule, at a step counted from 0.
    pub fn rate_at(&self, step: usize, steps: usize) -> f64 {
        let warmup = (self.warmup * steps as f64).ceil() as usize;
        let share = match step < warmup {
            true => step as f64 / warmup as f64,
            false => (steps - step) as f64 / (steps - warmup) as f64,
        };
        self.learning_rate * share
    }
}
