//! The trainer for CPUs: no padding, matrix products from `gemm`, and gradients written by hand.

#[path = "../../cpu/attention.rs"]
mod attention;
mod backward;
#[path = "../../cpu/embeddings.rs"]
mod embeddings;
#[path = "../../cpu/forward.rs"]
mod forward;
#[path = "../../cpu/heap.rs"]
mod heap;
#[path = "../../cpu/kernels.rs"]
mod kernels;
#[path = "../../cpu/matrix.rs"]
mod matrix;
#[path = "../../cpu/modules.rs"]
mod modules;
mod optimizer;
#[path = "../../cpu/rows.rs"]
mod rows;

use anyhow::Result;

use self::optimizer::{AdamW, Layout};
use super::{Batch, Network, OptimizerState, Part, Target, Trainer, cross_entropy};
use crate::model::Parameters;
use crate::model::masks::Draws;

pub struct CpuTrainer {
    network: Network,
    layout: Layout,
    values: Vec<f32>,
    gradients: Vec<f32>,
    optimizer: AdamW,
}

/// What every operation needs during one pass over one batch.
#[derive(Clone, Copy)]
struct Pass<'a> {
    network: &'a Network,
    layout: &'a Layout,
    parameters: &'a [f32],
    batch: &'a Batch,
}

impl CpuTrainer {
    pub fn new(network: Network, parameters: Parameters) -> Self {
        heap::keep_freed_memory();
        let (layout, values) = Layout::flatten(parameters);
        let optimizer = AdamW::new(values.len(), network.weight_decay, network.max_gradient_norm);
        Self { gradients: vec![0.0; values.len()], network, layout, values, optimizer }
    }
}

impl Trainer for CpuTrainer {
    fn learn(&mut self, batch: &Batch, targets: &[Target], draws: Draws, learning_rate: f64) -> Result<f64> {
        let pass = Pass { network: &self.network, layout: &self.layout, parameters: &self.values, batch };
        let (logits, tape) = pass.forward(Some(draws))?;
        let (loss, d_logits) = cross_entropy(&logits, targets);
        pass.backward(tape, d_logits, &mut self.gradients)?;
        self.optimizer.step(&self.layout, &mut self.values, &self.gradients, learning_rate);
        Ok(loss)
    }

    fn logits(&self, batch: &Batch) -> Result<Vec<f32>> {
        let pass = Pass { network: &self.network, layout: &self.layout, parameters: &self.values, batch };
        Ok(pass.forward(None)?.0)
    }

    fn part(&self, part: Part) -> Result<Parameters> {
        Ok(self
            .layout
            .unflatten([&self.values, &self.optimizer.first, &self.optimizer.second][part as usize]))
    }

    fn restore(&mut self, state: OptimizerState, steps: usize) {
        [self.values, self.optimizer.first, self.optimizer.second] =
            state.map(|part| Layout::flatten(part).1);
        self.optimizer.steps = steps as i32;
    }
}
