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

use anyhow::{Context, Result, anyhow};
use burn_tensor::backend::Backend;
use burn_tensor::{Tensor, TensorData};
use indexmap::IndexMap;

use self::backend::Kernels;
use self::flat::Flat;
use self::pass::Pass;
use super::{
    Batch, Input, MaskPool, Network, OptimizerState, Part, Target, Trainer, cross_entropy, total_weight,
};
use crate::model::Parameters;
use crate::model::batches::Budget;
use crate::model::masks::Draws;

type Matrix<B> = Tensor<B, 2>;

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

fn matrix<B: Backend>(values: Vec<f32>, columns: usize) -> Matrix<B> {
    let shape = [values.len() / columns, columns];
    Tensor::from_data(TensorData::new(values, shape), &Default::default())
}

fn values<B: Backend, const D: usize>(tensor: Tensor<B, D>) -> Result<Vec<f32>> {
    tensor.try_into_data()?.into_vec().map_err(|error| anyhow!("{error:?}"))
}

impl Batch {
    fn select(&self, texts: &[usize]) -> Self {
        fn spans<T: Copy>(values: &[T], lengths: &[usize], texts: &[usize]) -> Vec<T> {
            let width = values.len() / lengths.iter().sum::<usize>();
            let span = |&text: &usize| {
                &values[width * lengths[..text].iter().sum::<usize>()..][..width * lengths[text]]
            };
            texts.iter().flat_map(span).copied().collect()
        }
        let input = match &self.input {
            Input::Tokens(tokens) => Input::Tokens(spans(tokens, &self.lengths, texts)),
            Input::Activations(values) => Input::Activations(spans(values, &self.lengths, texts)),
        };
        Self { lengths: texts.iter().map(|&text| self.lengths[text]).collect(), input }
    }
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

    /// A batch is run in pieces, whose gradients add up to its own.
    fn budget(&self) -> Budget {
        Budget { tokens: self.network.gpu_tokens, pads: true }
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
    fn learn(&mut self, batch: &Batch, targets: &[Target], draws: Draws, rate: f64) -> Result<f64> {
        let mut loss = 0.0;
        let mut total: Option<Tensor<B, 1>> = None;
        self.budget().run(&padded_lengths(batch), |texts| {
            let piece = batch.select(texts);
            let own: Vec<Target> = texts.iter().map(|&text| targets[text]).collect();
            let share = total_weight(&own) / total_weight(targets);
            let mut pass = self.pass(&piece, Some(draws.select(texts)));
            let logits = pass.logits()?;
            let (mean, d_logits) = cross_entropy(&values(logits.clone())?, &own);
            let classes = logits.dims()[1];
            // Each cell starts with a gradient of 1, so no sum is needed, and burn's would use atomics.
            let all = (logits * matrix(d_logits, classes) * share).backward();
            let gradients: Option<Vec<_>> =
                pass.parameters.values().map(|parameter| parameter.grad(&all)).collect();
            let gradient = self.flat.gather(gradients.context("a parameter has no gradient")?);
            total = Some(total.take().into_iter().fold(gradient, Tensor::add));
            loss += mean * share;
            Ok(())
        })?;
        self.flat.update(total.context("the batch is empty")?, rate, &self.network)?;
        Ok(loss)
    }

    fn logits(&self, batch: &Batch) -> Result<Vec<f32>> {
        let mut rows = vec![Vec::new(); batch.lengths.len()];
        self.budget().run(&padded_lengths(batch), |texts| {
            let piece = batch.select(texts);
            let logits = values(self.pass(&piece, None).logits()?)?;
            texts
                .iter()
                .zip(logits.chunks(logits.len() / texts.len()))
                .for_each(|(&text, row)| rows[text] = row.into());
            Ok(())
        })?;
        Ok(rows.concat())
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
