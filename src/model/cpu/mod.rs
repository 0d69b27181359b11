//! An encoder's forward pass on a CPU, for inference and for training. Texts lie end to end, with no padding.

mod attention;
mod dense;
mod embeddings;
mod engine;
pub mod folded;
pub mod forward;
mod heap;
mod helpers;
pub mod kernels;
pub mod matrix;
pub mod norm;
pub mod product;
mod rows;
mod softmax;
mod survey;
mod values;

use anyhow::{Context, Result};

pub use self::attention::attention_width;
use self::dense::Prepared;
pub use self::dense::linear;
pub use self::engine::Engine;
pub use self::heap::{Pages, keep_freed_memory};
use self::matrix::Matrix;
pub use self::survey::Survey;
use super::batches::Batch;
use super::checkpoint::Config;
use super::encoder::{Encoder, Module};
use super::masks::MaskPools;
use super::{Parameters, Rounding, Weights};

/// Raise it when a change to the arithmetic changes any bit of a result. It is part of a task's key.
pub const KERNELS_VERSION: u32 = 3;

/// Where an encoder's parameters are kept.
pub trait Source: Sync {
    fn parameter(&self, name: &str) -> Result<&[f32]>;

    /// A dense layer's weights, if they were laid out for their products beforehand.
    fn prepared(&self, _: &Module) -> Option<&Prepared> {
        None
    }

    /// Sees the input of a dense layer whose weights are not prepared.
    fn observe(&self, _: &Module, _: Matrix) -> Result<()> {
        Ok(())
    }
}

impl Source for Weights {
    fn parameter(&self, name: &str) -> Result<&[f32]> {
        Ok(self.get(name)?.values)
    }
}

impl Source for Parameters {
    fn parameter(&self, name: &str) -> Result<&[f32]> {
        Ok(&self.get(name).with_context(|| format!("there is no parameter `{name}`"))?.values)
    }
}

/// What every operation needs during one pass over one batch.
#[derive(Clone, Copy)]
pub struct Pass<'a> {
    pub config: &'a Config,
    pub encoder: &'a Encoder,
    pub source: &'a dyn Source,
    pub batch: &'a Batch,
    /// A site that has no pool drops nothing.
    pub masks: &'a MaskPools,
    /// How many times each text's row is repeated at the classifier's dropout.
    pub head_passes: usize,
    /// Those that share each product.
    pub threads: usize,
    /// Any prepared weights are rounded in the same way.
    pub rounding: &'a Rounding,
}
