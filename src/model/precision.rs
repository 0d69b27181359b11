//! The precisions that an encoder's matrix products can run in.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Precision {
    /// Exact, on any device.
    #[default]
    F32,
    /// Faster and approximate, on a CPU.
    Int8,
    /// Faster and approximate, on a GPU.
    F16,
    /// `int8` on a CPU, and `f32` on a GPU.
    Auto,
}
