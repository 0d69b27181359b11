//! Fine-tuning: the hyperparameters and the epochs here, and a step's arithmetic in a [`Trainer`].
//!
//! `cpu` writes the gradients out by hand, for speed. `tensors` leaves them to burn, for CUDA, and
//! the tests hold the two to each other.

mod cpu;
mod epochs;
mod hyperparameters;
mod resume;
#[cfg(feature = "cuda")]
mod tensors;
#[cfg(test)]
mod tests;
mod trial;

use anyhow::Result;

pub use epochs::{TrainingJob, initial_parameters, train};
pub use hyperparameters::{Arithmetic, Hyperparameters};
pub use trial::try_gpu;

use self::resume::{OptimizerState, Part};
use super::Parameters;
use super::checkpoint::Config;
use super::masks::{self, Draws};
use crate::support::device::Device;
use crate::support::random::Seed;

/// Whether this binary can train on a GPU.
pub const HAS_CUDA: bool = cfg!(feature = "cuda");

// AdamW as in PyTorch and the Transformers trainer.
const BETA_1: f64 = 0.9;
const BETA_2: f64 = 0.999;
const EPSILON: f64 = 1e-8;

/// Texts laid end to end, with no padding.
pub struct Batch {
    pub lengths: Vec<usize>,
    pub input: Input,
}

pub enum Input {
    Tokens(Vec<usize>),
    Activations(Vec<f32>),
}

/// The trainable part of a classifier: the layers from `first_layer` up, and the embeddings if
/// the parameters include them.
pub struct Network {
    pub config: Config,
    pub first_layer: usize,
    pub masks: MaskPools,
    pub weight_decay: f64,
    pub max_gradient_norm: f64,
    #[cfg_attr(not(feature = "cuda"), expect(dead_code))]
    pub gpu_tokens: usize,
    #[cfg_attr(not(feature = "cuda"), expect(dead_code))]
    pub arithmetic: Arithmetic,
}

pub struct MaskPools {
    pub hidden: Vec<f32>,
    /// `longest` columns wide.
    pub attention: Vec<f32>,
    pub longest: usize,
    pub classifier: Vec<f32>,
}

impl MaskPools {
    fn new(config: &Config, dropout: Option<f64>, longest: usize, seed: Seed) -> Self {
        let pool = |name: &str, width, rate| masks::pool(width, dropout.unwrap_or(rate), seed.named(name));
        Self {
            hidden: pool("hidden", config.width, config.hidden_dropout),
            attention: pool("attention", longest, config.attention_dropout),
            longest,
            classifier: pool("classifier", config.width, config.classifier_dropout),
        }
    }
}

pub trait Trainer {
    /// One step of AdamW on the batch's mean cross-entropy, which it returns.
    fn learn(&mut self, batch: &Batch, labels: &[usize], draws: Draws, learning_rate: f64) -> Result<f64>;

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

/// Biases and layer norms are not decayed.
fn is_decayed(name: &str) -> bool {
    !name.ends_with(".bias") && !name.contains("LayerNorm")
}

/// What a step's gradient is multiplied by, as in PyTorch's `clip_grad_norm_`.
fn clipping(norm: f64, max_norm: f64) -> f64 {
    (max_norm / (norm + 1e-6)).min(1.0)
}

/// The mean cross-entropy of rows of logits, and its gradient.
fn cross_entropy(logits: &[f32], labels: &[usize]) -> (f64, Vec<f32>) {
    let mut loss = 0.0;
    let mut gradient = Vec::with_capacity(logits.len());
    for (row, &label) in logits.chunks(logits.len() / labels.len()).zip(labels) {
        let top = f64::from(row.iter().copied().fold(f32::MIN, f32::max));
        let log_sum = top + row.iter().map(|&logit| (f64::from(logit) - top).exp()).sum::<f64>().ln();
        loss += log_sum - f64::from(row[label]);
        let slope =
            |(class, &logit): (usize, &f32)| (f64::from(logit) - log_sum).exp() - f64::from(class == label);
        gradient.extend(row.iter().enumerate().map(|cell| (slope(cell) / labels.len() as f64) as f32));
    }
    (loss / labels.len() as f64, gradient)
}
