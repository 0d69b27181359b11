//! The precisions that an encoder's matrix products can run in, and those that a task may choose among.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cpu::product::{Int8Kernel, has_bf16};
use crate::support::device::{Card, Work};

/// What the factors of the matrix products are rounded to. Weights are kept in f32.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Precision {
    /// The fastest that the machine has and that stays close to `f32` on a sample of the texts.
    Auto,
    /// No rounding, on any device.
    #[default]
    F32,
    /// 11 significant bits, on a GPU of compute capability 8.0 or more.
    Tf32,
    /// 11 significant bits and a narrow range, on a GPU. Not for training.
    F16,
    /// 8 significant bits. It is faster on a CPU with AVX-512 BF16, and for training on the GPUs that have `tf32`.
    Bf16,
    /// Whole numbers of 8 bits, on a CPU.
    Int8,
}

impl Precision {
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::F32 => "f32",
            Self::Tf32 => "tf32",
            Self::F16 => "f16",
            Self::Bf16 => "bf16",
            Self::Int8 => "int8",
        }
    }

    /// Whether a GPU's tensor cores are new enough for it.
    pub fn runs_on(self, card: Card) -> bool {
        !matches!(self, Self::Tf32 | Self::Bf16) || card.capability >= 80
    }

    /// Those that are faster than f32 on this machine's CPU, the fastest first.
    pub fn faster_on_cpu() -> Vec<Self> {
        let all = [(Self::Int8, Int8Kernel::has_instructions()), (Self::Bf16, has_bf16())];
        all.into_iter().filter_map(|(precision, is_faster)| is_faster.then_some(precision)).collect()
    }

    /// The same for work that any of these GPUs may get. Before TF32, tensor cores had only f16.
    pub fn faster_on_gpus(cards: &[Card], work: Work) -> Vec<Self> {
        if cards.iter().all(|&card| Self::Tf32.runs_on(card)) {
            vec![Self::Tf32]
        } else if work == Work::Inference && cards.iter().all(|card| card.capability >= 70) {
            vec![Self::F16]
        } else {
            Vec::new()
        }
    }
}

/// How a task comes by its precision.
#[derive(Clone, Copy)]
pub enum Choice<'a> {
    /// The user named it.
    Given(Precision),
    /// It is the first of these that passes the check, or else f32.
    Checked(&'a [Precision]),
}
