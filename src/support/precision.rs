//! The precisions that an encoder's matrix products can run in.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
}
