//! The trainer for CPUs: the forward pass of inference, and gradients written by hand.

mod backward;
mod gradients;
mod optimizer;

use anyhow::Result;

use self::gradients::Gradients;
use self::optimizer::{AdamW, Layout};
use super::{Arithmetic, Batch, Network, OptimizerState, Part, Target, Trainer, cross_entropy};
use crate::model::Parameters;
use crate::model::cpu::{Pages, Pass, Source};
use crate::model::masks::Draws;

pub struct CpuTrainer {
    network: Network,
    layout: Layout,
    values: Pages,
    gradients: Pages,
    optimizer: AdamW,
}

struct Values<'a>(&'a Layout, &'a [f32]);

impl Source for Values<'_> {
    fn parameter(&self, name: &str) -> Result<&[f32]> {
        Ok(&self.1[self.0.span(name)?])
    }
}

fn pass<'a>(network: &'a Network, source: &'a Values, batch: &'a Batch) -> Pass<'a> {
    let Network { config, encoder, masks, .. } = network;
    let threads = rayon::current_num_threads();
    let is_bf16 = network.arithmetic == Arithmetic::Bf16;
    Pass { config, encoder, source, batch, masks, head_passes: 1, separator: None, threads, is_bf16 }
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

impl Trainer for CpuTrainer {
    fn learn(&mut self, batch: &Batch, targets: &[Target], draws: Draws, learning_rate: f64) -> Result<f64> {
        let values = Values(&self.layout, &self.values);
        let pass = pass(&self.network, &values, batch);
        let (logits, tape) = pass.record(draws)?;
        let (loss, d_logits) = cross_entropy(&logits, targets);
        let mut gradients = Gradients { pass, layout: &self.layout, values: &mut self.gradients };
        gradients.backward(tape, d_logits)?;
        self.optimizer.step(&self.layout, &mut self.values, &self.gradients, learning_rate);
        Ok(loss)
    }

    fn logits(&self, batch: &Batch) -> Result<Vec<f32>> {
        let values = Values(&self.layout, &self.values);
        Ok(pass(&self.network, &values, batch).infer(None)?.swap_remove(0))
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
