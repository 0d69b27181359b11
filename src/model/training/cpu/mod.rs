//! The trainer for CPUs: no padding, matrix products from `gemm`, and gradients written by hand.

mod attention;
mod embeddings;
mod kernels;
mod layer;
mod matrix;
mod modules;
mod optimizer;

use anyhow::{Context, Result};

use self::embeddings::Embeddings;
use self::kernels::drop_out;
use self::layer::Layer;
use self::modules::Dense;
use self::optimizer::{AdamW, Layout};
use super::{Batch, Input, Network, OptimizerState, Part, Trainer, cross_entropy};
use crate::model::Parameters;
use crate::model::masks::{Draws, POOL_ROWS};

pub struct CpuTrainer {
    network: Network,
    layout: Layout,
    values: Vec<f32>,
    gradients: Vec<f32>,
    optimizer: AdamW,
    modules: Modules,
}

struct Modules {
    embeddings: Option<Embeddings>,
    layers: Vec<Layer>,
    pooler: Dense,
    classifier: Dense,
}

/// What every module needs during one pass over one batch.
struct Pass<'a> {
    network: &'a Network,
    values: &'a [f32],
    lengths: &'a [usize],
    /// None without dropout.
    draws: Option<Draws>,
}

impl Pass<'_> {
    fn draw(&mut self, heads: usize, cls_only: bool) -> Vec<i64> {
        let count = |text: usize| heads * if cls_only { 1 } else { self.lengths[text] };
        self.draws.as_mut().map(|draws| draws.next(POOL_ROWS, count)).unwrap_or_default()
    }

    fn drop_hidden(&self, values: &mut [f32], rows: &[i64]) {
        let width = self.network.config.width;
        drop_out(values, width, &self.network.masks.hidden, width, rows);
    }

    /// The row at which each text starts.
    fn starts(&self) -> impl Iterator<Item = usize> {
        self.lengths.iter().scan(0, |row, length| Some(std::mem::replace(row, *row + length)))
    }

    fn cls_rows(&self, x: &[f32]) -> Vec<f32> {
        let width = self.network.config.width;
        self.starts().flat_map(|start| &x[start * width..][..width]).copied().collect()
    }
}

struct Tape<'a> {
    embeddings: Option<embeddings::Tape>,
    layers: Vec<layer::Tape<'a>>,
    cls: Vec<f32>,
    pooled: Vec<f32>,
    mask_rows: Vec<i64>,
    dropped: Vec<f32>,
}

impl Modules {
    fn forward<'a>(&self, pass: &mut Pass<'a>, input: &Input) -> Result<(Vec<f32>, Tape<'a>)> {
        let (mut x, embeddings) = match input {
            Input::Activations(values) => (values.clone(), None),
            Input::Tokens(tokens) => {
                let (x, tape) =
                    self.embeddings.as_ref().context("the embeddings are frozen")?.forward(pass, tokens);
                (x, Some(tape))
            }
        };
        let mut layers = Vec::new();
        for layer in &self.layers {
            let (out, tape) = layer.forward(pass, x);
            x = out;
            layers.extend(pass.draws.is_some().then_some(tape));
        }
        let cls = if self.layers.is_empty() { pass.cls_rows(&x) } else { x };
        let pooled: Vec<f32> = self.pooler.forward(pass.values, &cls).into_iter().map(f32::tanh).collect();
        let mut dropped = pooled.clone();
        let mask_rows = pass.draw(1, true);
        let width = pass.network.config.width;
        drop_out(&mut dropped, width, &pass.network.masks.classifier, width, &mask_rows);
        Ok((
            self.classifier.forward(pass.values, &dropped),
            Tape { embeddings, layers, cls, pooled, mask_rows, dropped },
        ))
    }

    fn backward(&self, pass: &Pass, gradients: &mut [f32], tape: Tape, d_logits: &[f32]) {
        let width = pass.network.config.width;
        self.classifier.backward(gradients, &tape.dropped, d_logits);
        let mut d = self.classifier.input_gradient(pass.values, d_logits);
        drop_out(&mut d, width, &pass.network.masks.classifier, width, &tape.mask_rows);
        d.iter_mut().zip(&tape.pooled).for_each(|(d, tanh)| *d *= 1.0 - tanh * tanh);
        self.pooler.backward(gradients, &tape.cls, &d);
        d = self.pooler.input_gradient(pass.values, &d);
        for (n, (layer, kept)) in self.layers.iter().zip(tape.layers).enumerate().rev() {
            d = layer.backward(pass, gradients, kept, d, n == 0 && self.embeddings.is_none());
        }
        if let Some((embeddings, kept)) = self.embeddings.as_ref().zip(tape.embeddings) {
            embeddings.backward(pass, gradients, &kept, d);
        }
    }
}

impl CpuTrainer {
    pub fn new(network: Network, parameters: Parameters) -> Result<Self> {
        let config = &network.config;
        let (layout, values) = Layout::flatten(parameters);
        let modules = Modules {
            embeddings: Embeddings::new(&layout, config).ok(),
            layers: (network.first_layer..config.layers)
                .map(|n| Layer::new(&layout, config, n))
                .collect::<Result<_>>()?,
            pooler: Dense::new(&layout, "pooler.dense")?,
            classifier: Dense::new(&layout, "classifier")?,
        };
        let optimizer = AdamW::new(values.len(), network.weight_decay, network.max_gradient_norm);
        Ok(Self { gradients: vec![0.0; values.len()], network, layout, values, optimizer, modules })
    }
}

impl Trainer for CpuTrainer {
    fn learn(&mut self, batch: &Batch, labels: &[usize], draws: Draws, learning_rate: f64) -> Result<f64> {
        let mut pass = Pass {
            network: &self.network,
            values: &self.values,
            lengths: &batch.lengths,
            draws: Some(draws),
        };
        let (logits, tape) = self.modules.forward(&mut pass, &batch.input)?;
        let (loss, d_logits) = cross_entropy(&logits, labels);
        self.modules.backward(&pass, &mut self.gradients, tape, &d_logits);
        self.optimizer.step(&self.layout, &mut self.values, &self.gradients, learning_rate);
        Ok(loss)
    }

    fn logits(&self, batch: &Batch) -> Result<Vec<f32>> {
        let mut pass =
            Pass { network: &self.network, values: &self.values, lengths: &batch.lengths, draws: None };
        Ok(self.modules.forward(&mut pass, &batch.input)?.0)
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
