//! The trainer for CPUs: the forward pass of inference, and gradients written by hand.

mod backward;
mod gradients;
mod optimizer;

use anyhow::Result;

use self::gradients::Gradients;
use self::optimizer::{AdamW, Layout};
use super::{Batch, Loss, LossInPieces, Network, OptimizerState, Part, Trainer, outputs_in_pieces};
use crate::model::Parameters;
use crate::model::batches::Budget;
use crate::model::cpu::kernels::add_all;
use crate::model::cpu::{Pages, Pass, Source};
use crate::model::masks::Draws;

pub struct CpuTrainer {
    network: Network,
    layout: Layout,
    values: Pages,
    gradients: Pages,
    optimizer: AdamW,
}

/// The parameters that learn, in one vector, and those that are fixed.
struct Values<'a>(&'a Layout, &'a [f32], &'a Parameters);

impl Source for Values<'_> {
    fn parameter(&self, name: &str) -> Result<&[f32]> {
        match self.2.get(name) {
            Some(fixed) => Ok(&fixed.values),
            None => Ok(&self.1[self.0.span(name)?]),
        }
    }
}

fn pass<'a>(network: &'a Network, source: &'a Values, batch: &'a Batch) -> Pass<'a> {
    let Network { config, encoder, masks, rounding, .. } = network;
    let threads = rayon::current_num_threads();
    Pass { config, encoder, source, batch, masks, head_passes: 1, threads, rounding }
}

impl CpuTrainer {
    pub fn new(mut network: Network, parameters: Parameters) -> Result<Self> {
        network.encoder = network.encoder.folded();
        let layout = Layout::of(&parameters);
        let mut values = layout.zeros()?;
        layout.flatten(parameters, &mut values);
        let optimizer = AdamW::new(&layout, network.weight_decay, network.max_gradient_norm)?;
        Ok(Self { gradients: layout.zeros()?, network, layout, values, optimizer })
    }
}

impl CpuTrainer {
    /// Writes over the gradients. `slope` gives the gradient at the batch's outputs.
    fn differentiate(
        &mut self,
        batch: &Batch,
        draws: Draws,
        slope: impl FnOnce(&[f32]) -> Vec<f32>,
    ) -> Result<()> {
        let values = Values(&self.layout, &self.values, &self.network.fixed);
        let pass = pass(&self.network, &values, batch);
        let (outputs, tape) = pass.record(draws)?;
        Gradients { pass, layout: &self.layout, values: &mut self.gradients }.backward(tape, slope(&outputs))
    }

    /// The same for a batch whose whole tape might not fit in memory. It gives the loss.
    fn differentiate_in_pieces(&mut self, batch: &Batch, loss: &Loss, draws: &Draws) -> Result<f64> {
        let mut loss = LossInPieces::new(loss, || self.outputs(batch, Some(draws)))?;
        let mut total = self.layout.zeros()?;
        Budget { tokens: self.network.piece_tokens, pads: true }.run(&batch.lengths, |rows| {
            self.differentiate(&batch.select(rows), draws.select(rows), |outputs| {
                loss.gradient(rows, outputs)
            })?;
            add_all(&mut total, &self.gradients);
            Ok(())
        })?;
        self.gradients = total;
        Ok(loss.value)
    }
}

impl Trainer for CpuTrainer {
    fn learn(&mut self, batch: &Batch, loss: &Loss, draws: Draws, learning_rate: f64) -> Result<f64> {
        let mut value = 0.0;
        if batch.lengths.iter().sum::<usize>() > self.network.piece_tokens {
            value = self.differentiate_in_pieces(batch, loss, &draws)?;
        } else {
            self.differentiate(batch, draws, |outputs| {
                let (own, gradient) = loss.of(outputs);
                value = own;
                gradient
            })?;
        }
        self.optimizer.step(&self.layout, &mut self.values, &self.gradients, learning_rate);
        Ok(value)
    }

    fn outputs(&self, batch: &Batch, draws: Option<&Draws>) -> Result<Vec<f32>> {
        let values = Values(&self.layout, &self.values, &self.network.fixed);
        outputs_in_pieces(self.network.piece_tokens, &batch.lengths, |rows| {
            let draws = draws.map(|draws| draws.select(rows));
            Ok(pass(&self.network, &values, &batch.select(rows)).infer(draws)?.swap_remove(0))
        })
    }

    fn part(&self, part: Part) -> Result<Parameters> {
        Ok(self
            .layout
            .unflatten([&self.values, &self.optimizer.first, &self.optimizer.second][part as usize]))
    }

    fn restore(&mut self, state: OptimizerState, steps: usize) {
        let parts = [&mut self.values, &mut self.optimizer.first, &mut self.optimizer.second];
        for (saved, part) in state.into_iter().zip(parts) {
            self.layout.flatten(saved, part);
        }
        self.optimizer.steps = steps as i32;
    }
}
