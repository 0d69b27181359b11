//! Transformer encoders: reading checkpoints, training them, and running them as ONNX graphs.
//!
//! Only `training` knows burn, and only `runtime` knows ort.

mod activations;
mod batches;
pub mod checkpoint;
mod classifier;
pub mod cuda;
mod embedding;
pub mod encoder;
mod families;
mod inference;
mod masked;
mod masks;
pub mod onnx;
mod reader;
pub mod runtime;
mod sample_model;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
pub mod training;
mod weights;
pub mod wheels;

pub use activations::Activations;
pub use classifier::{Classifier, ModelFormat};
pub use embedding::embed;
pub use inference::{Model, Text};
pub use masked::{Cloze, MaskedLanguageModel};
pub use reader::{Latent, Reader};
pub use weights::{Array, Parameters, Weights};
