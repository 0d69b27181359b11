//! Transformer encoders: reading checkpoints, training them, and running them.
//!
//! Each of `architecture`, `blueprint`, `families`, `encoder` and `checkpoint` imports only those before it.
//! `cpu` runs an encoder on a CPU, and `onnx` writes it as a graph for a GPU.
//! Only `training` knows burn, and only `runtime` knows ort.

mod activations;
mod architecture;
mod batches;
mod blueprint;
pub mod checkpoint;
mod classifier;
mod cpu;
pub mod cuda;
mod embedding;
pub mod encoder;
mod families;
mod inference;
mod known;
mod masked;
mod masks;
pub mod onnx;
mod pair_probe;
#[cfg(test)]
mod pair_tests;
mod precision;
mod precision_check;
#[cfg(test)]
mod precision_tests;
mod reader;
mod rounding;
pub mod runtime;
mod sample_model;
pub mod student;
#[cfg(test)]
mod task_cases;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod text;
pub mod training;
mod weights;
pub mod wheels;

pub use activations::Activations;
pub use classifier::{Classifier, HeadMeaning, ModelFormat};
pub use cpu::{KERNELS_VERSION, keep_freed_memory};
pub use embedding::embed;
pub use inference::Model;
pub use known::KnownOutputs;
pub use masked::{Cloze, MaskedLanguageModel};
pub use precision::{Choice, Precision};
pub use precision_check::{Sample, Settled, tokens_in};
pub use reader::{Latent, Reader};
pub use rounding::Rounding;
pub use text::{Text, Window};
pub use weights::{Array, Parameters, Weights};
