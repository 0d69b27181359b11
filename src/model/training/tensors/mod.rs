//! The trainer for GPUs, on any burn backend. It draws the same masks as the CPU's trainer.

mod backend;
pub mod cuda;
mod flat;
mod kernels;
mod ops;
mod pass;
#[cfg(test)]
mod reference;

use std::sync::Arc;

use anyhow::{Context, Result};
use burn_tensor::Tensor;
use indexmap::IndexMap;

use self::backend::{Kernels, Matrix, matrix, values};
use self::flat::Flat;
use self::pass::Pass;
use super::{Batch, Loss, LossInPieces, MaskPool, Network, OptimizerState, Part, Trainer, outputs_in_pieces};
use crate::model::Parameters;
use crate::model::batches::Budget;
use crate::model::masks::Draws;

pub struct BurnTrainer<B: Kernels> {
    network: Network,
    flat: Flat<B>,
    pools: IndexMap<&'static str, Matrix<B>>,
}

/// The least of 16, 24, 32, 48, 64, 96… that holds a text. Kernels are compiled for their shapes.
fn padded_length(length: usize) -> usize {
    let power = length.next_power_of_two().max(16);
    if power > 16 && length <= power / 4 * 3 { power / 4 * 3 } else { power }
}

fn padded_lengths(batch: &Batch) -> Vec<usize> {
    batch.lengths.iter().copied().map(padded_length).collect()
}

impl<B: Kernels> BurnTrainer<B> {
    pub fn new(network: Network, parameters: Parameters) -> Self {
        // A pool of attention masks must be as wide as the padded texts.
        let pad = |(&name, pool): (&&'static str, &Arc<MaskPool>)| {
            let width = padded_length(pool.width);
            let factors = pool.factors();
            let rows = factors.chunks(pool.width);
            let rows = rows.flat_map(|row| row.iter().copied().chain(std::iter::repeat(0.0)).take(width));
            (name, matrix(rows.collect(), width))
        };
        let pools = network.masks.iter().map(pad).collect();
        Self { network, flat: Flat::new(&parameters), pools }
    }

    fn pass<'a>(&'a self, batch: &'a Batch, draws: Option<Draws>) -> Pass<'a, B> {
        let lift = |view| Tensor::from_inner(view).set_require_grad(draws.is_some());
        Pass {
            network: &self.network,
            parameters: self.flat.views().map(|(name, view)| (name, lift(view))).collect(),
            pools: self.pools.iter().map(|(&name, pool)| (name, Tensor::from_inner(pool.clone()))).collect(),
            batch,
            longest: padded_lengths(batch).into_iter().max().unwrap_or(0),
            draws,
        }
    }
}

impl<B: Kernels> Trainer for BurnTrainer<B> {
    fn learn(&mut self, batch: &Batch, loss: &Loss, draws: Draws, rate: f64) -> Result<f64> {
        let mut loss = LossInPieces::new(loss, || self.outputs(batch, Some(&draws)))?;
        let mut total: Option<Tensor<B, 1>> = None;
        // A batch is run in pieces, whose gradients add up to its own.
        Budget { tokens: self.network.piece_tokens, pads: true }.run(&padded_lengths(batch), |texts| {
            let piece = batch.select(texts);
            let mut pass = self.pass(&piece, Some(draws.select(texts)));
            let logits = pass.logits()?;
            let d_logits = loss.gradient(texts, &values(logits.clone())?);
            let classes = logits.dims()[1];
            // Each cell starts with a gradient of 1, so no sum is needed, and burn's would use atomics.
            let all = (logits * matrix(d_logits, classes)).backward();
            let gradients: Option<Vec<_>> =
                pass.parameters.values().map(|parameter| parameter.grad(&all)).collect();
            let gradient = self.flat.gather(gradients.context("a parameter has no gradient")?);
            total = Some(total.take().into_iter().fold(gradient, Tensor::add));

            Ok(())
        })?;
        self.flat.update(total.context("the batch is empty")?, rate, &self.network)?;
        Ok(loss.value)
    }

    fn outputs(&self, batch: &Batch, draws: Option<&Draws>) -> Result<Vec<f32>> {
        outputs_in_pieces(self.network.piece_tokens, &padded_lengths(batch), |texts| {
            values(self.pass(&batch.select(texts), draws.map(|draws| draws.select(texts))).logits()?)
        })
    }

    fn part(&self, part: Part) -> Result<Parameters> {
        self.flat.part(part)
    }

    fn restore(&mut self, state: OptimizerState, steps: usize) {
        self.flat.restore(&state, steps);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn padded_lengths_are_few_and_hold_their_texts() {
        let mut lengths: Vec<usize> = (1..=512).map(super::padded_length).collect();
        assert!(lengths.iter().zip(1..).all(|(&padded, length)| padded >= length));
        lengths.dedup();
        assert_eq!(lengths, [16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512]);
    }
}
