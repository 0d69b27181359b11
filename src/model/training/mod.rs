//! Fine-tuning: the hyperparameters and the epochs here, and a step's arithmetic in a [`Trainer`].
//!
//! `cpu` writes the gradients out by hand, for speed. `tensors` leaves them to burn, for CUDA, and
//! the tests hold the two to each other.

mod cpu;
mod epochs;
mod hyperparameters;
mod loss;
mod outputs;
mod precision;
mod resume;
#[cfg(feature = "cuda")]
mod tensors;
#[cfg(test)]
mod tests;
mod trial;
mod words;

use std::sync::Arc;

use anyhow::Result;

pub use epochs::{StepReport, Trained, TrainingJob, initial_parameters, train};
pub use hyperparameters::Hyperparameters;
pub use loss::{Objective, balanced_weights};
pub use outputs::{Runner, head_logits};
pub use trial::try_gpu;

use self::loss::{Loss, LossInPieces};
use self::resume::{OptimizerState, Part};
use super::batches::{Batch, Budget};
use super::checkpoint::Config;
use super::cpu::attention_width;
use super::encoder::{Encoder, Operation};
use super::masks::{Draws, MaskPool, MaskPools};
use super::{Parameters, Rounding};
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
    /// Parameters that the encoder reads and that do not learn.
    pub fixed: Parameters,
    pub masks: MaskPools,
    pub weight_decay: f64,
    pub max_gradient_norm: f64,

    pub piece_tokens: usize,
    /// A GPU takes its one precision for every product.
    pub rounding: Rounding,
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
        let Hyperparameters { weight_decay, max_gradient_norm, piece_tokens, .. } = *settings;
        Self {
            config: config.clone(),
            encoder,
            fixed: Parameters::new(),
            masks,
            weight_decay,
            max_gradient_norm,
            piece_tokens,
            rounding: Rounding::default(),
        }
    }
}

pub trait Trainer {
    /// One step of AdamW on the batch's loss, which it returns.
    fn learn(&mut self, batch: &Batch, loss: &Loss, draws: Draws, learning_rate: f64) -> Result<f64>;

    /// A row for each window. Without draws there is no dropout.
    fn outputs(&self, batch: &Batch, draws: Option<&Draws>) -> Result<Vec<f32>>;

    fn part(&self, part: Part) -> Result<Parameters>;

    /// Goes on from the state that it had after this many steps.
    fn restore(&mut self, state: OptimizerState, steps: usize);
}

fn trainer(network: Network, parameters: Parameters, device: Device) -> Result<Box<dyn Trainer>> {
    match device {
        Device::Cpu => Ok(Box::new(cpu::CpuTrainer::new(network, parameters)?)),
        #[cfg(feature = "cuda")]
        Device::Cuda => {
            tensors::cuda::start(network.rounding.precision())?;
            Ok(Box::new(tensors::BurnTrainer::<burn_cuda::Cuda>::new(network, parameters)))
        }
        #[cfg(not(feature = "cuda"))]
        Device::Cuda => anyhow::bail!("this binary was built without the `cuda` feature"),
    }
}

/// A batch's outputs, in its own order, from `run` on some of its rows at a time.
fn outputs_in_pieces(
    tokens: usize,
    lengths: &[usize],
    run: impl Fn(&[usize]) -> Result<Vec<f32>>,
) -> Result<Vec<f32>> {
    let mut all = vec![Vec::new(); lengths.len()];
    Budget { tokens, pads: true }.run(lengths, |rows| {
        let outputs = run(rows)?;
        rows.iter()
            .zip(outputs.chunks(outputs.len() / rows.len()))
            .for_each(|(&row, own)| all[row] = own.into());
        Ok(())
    })?;
    Ok(all.concat())
}

/// Biases and layer norms, which are the vectors among the parameters, are not decayed.
fn is_decayed(shape: &[usize]) -> bool {
    shape.len() > 1
}

/// What a step's gradient is multiplied by, as in PyTorch's `clip_grad_norm_`.
fn clipping(norm: f64, max_norm: f64) -> f64 {
    (max_norm / (norm + 1e-6)).min(1.0)
}
