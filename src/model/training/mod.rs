//! Fine-tuning: the hyperparameters and the epochs here, and a step's arithmetic in a [`Trainer`].
//!
//! `cpu` writes the gradients out by hand, for speed. `tensors` leaves them to burn, for CUDA, and
//! the tests hold the two to each other.

mod cpu;
mod epochs;
mod hyperparameters;
mod loss;
mod resume;
#[cfg(feature = "cuda")]
mod tensors;
#[cfg(test)]
mod tests;
mod trial;

use std::sync::Arc;

use anyhow::Result;

pub use epochs::{StepReport, Trained, TrainingJob, initial_parameters, train};
pub use hyperparameters::{Arithmetic, Hyperparameters};
pub use loss::balanced_weights;
pub use trial::try_gpu;

use self::loss::{Target, cross_entropy, total_weight};
use self::resume::{OptimizerState, Part};
use super::Parameters;
use super::batches::{Batch, Input};
use super::checkpoint::Config;
use super::cpu::attention_width;
use super::encoder::{Encoder, Operation};
use super::masks::{Draws, MaskPool, MaskPools};
use crate::support::device::Device;
use crate::support::random::Seed;

/// Whether this binary can train on a GPU.
pub const HAS_CUDA: bool = cfg!(feature = "cuda");

// AdamW as in PyTorch and the Transformers trainer.
const BETA_1: f64 = 0.9;
const BETA_2: f64 = 0.999;
const EPSILON: f64 = 1e-8;

/// The trainable part of a classifier, and how it is trained.
pub struct Network {
    pub config: Config,
    pub encoder: Encoder,
    pub masks: MaskPools,
    pub weight_decay: f64,
    pub max_gradient_norm: f64,
    #[cfg_attr(not(feature = "cuda"), expect(dead_code))]
    pub gpu_tokens: usize,
    pub arithmetic: Arithmetic,
}

impl Network {
    /// `longest` is the most tokens that a text will have, and `seed` that of the masks.
    fn new(
        config: &Config,
        encoder: Encoder,
        settings: &Hyperparameters,
        longest: usize,
        seed: Seed,
    ) -> Self {
        let mut masks = MaskPools::new();
        for step in &encoder.steps {
            let (site, width) = match step.operation {
                Operation::Dropout(site) => (site, step.width),
                Operation::Attention { dropout, .. } => (dropout, attention_width(longest)),
                _ => continue,
            };
            masks.entry(site.name).or_insert_with(|| {
                let rate = settings.dropout.unwrap_or(site.rate);
                Arc::new(MaskPool::new(width, rate, seed.named(site.name)))
            });
        }
        let Hyperparameters { weight_decay, max_gradient_norm, gpu_tokens, arithmetic, .. } = *settings;
        Self {
            config: config.clone(),
            encoder,
            masks,
            weight_decay,
            max_gradient_norm,
            gpu_tokens,
            arithmetic,
        }
    }
}

pub trait Trainer {
    /// One step of AdamW on the batch's mean cross-entropy, which it returns.
    fn learn(&mut self, batch: &Batch, targets: &[Target], draws: Draws, learning_rate: f64) -> Result<f64>;

    /// Without dropout.
    fn logits(&self, batch: &Batch) -> Result<Vec<f32>>;

    fn part(&self, part: Part) -> Result<Parameters>;

    /// Goes on from the state that it had after this many steps.
    fn restore(&mut self, state: OptimizerState, steps: usize);
}

fn trainer(network: Network, parameters: Parameters, device: Device) -> Result<Box<dyn Trainer>> {
    match device {
        Device::Cpu => Ok(Box::new(cpu::CpuTrainer::new(network, parameters)?)),
        #[cfg(feature = "cuda")]
        Device::Cuda => {
            tensors::cuda::start(network.arithmetic)?;
            Ok(Box::new(tensors::BurnTrainer::<burn_cuda::Cuda>::new(network, parameters)))
        }
        #[cfg(not(feature = "cuda"))]
        Device::Cuda => anyhow::bail!("this binary was built without the `cuda` feature"),
    }
}

/// Biases and layer norms, which are the vectors among the parameters, are not decayed.
fn is_decayed(shape: &[usize]) -> bool {
    shape.len() > 1
}

/// What a step's gradient is multiplied by, as in PyTorch's `clip_grad_norm_`.
fn clipping(norm: f64, max_norm: f64) -> f64 {
    (max_norm / (norm + 1e-6)).min(1.0)
}
