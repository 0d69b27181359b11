//! Inference on a CPU: an encoder whose weights are laid out once, and batches that the threads take in turn.
//!
//! No row's arithmetic depends on another text, so batches need no sorting and can be cut anywhere.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::dense::Prepared;
use super::helpers::with_helpers;
use super::{Pass, Source, attention_width};
use crate::model::batches::Batch;
use crate::model::checkpoint::Config;
use crate::model::encoder::{Encoder, Module, Operation, Rows};
use crate::model::masks::{Draws, MaskPools};
use crate::model::onnx::{Dropout, EncoderGraph, Sites};
use crate::model::{Activations, Rounding, Weights, Window};

/// Tokens in a batch: enough to pay for reading the weights, and few enough to stay in the cache.
const BATCH_TOKENS: usize = 240;
/// The batches that each thread gets before results are handed on.
const BATCHES_A_ROUND: usize = 16;

pub struct Engine {
    config: Config,
    encoder: Encoder,
    weights: Weights,
    /// By the name of the weight.
    prepared: HashMap<String, Prepared>,
    rounding: Rounding,
    activations: Option<Activations>,
    dropout: Option<Dropout>,
    masks: MaskPools,
}

/// One run of the layers: a window, and with dropout in them, one of its passes.
#[derive(Clone, Copy)]
struct Run<'a> {
    window: &'a Window<'a>,
    pass: usize,
}

impl Source for Engine {
    fn parameter(&self, name: &str) -> Result<&[f32]> {
        self.weights.parameter(name)
    }

    fn prepared(&self, module: &Module) -> Option<&Prepared> {
        self.prepared.get(&module.weight)
    }
}

impl Engine {
    pub fn new(graph: &EncoderGraph, activations: Option<Activations>) -> Result<Self> {
        let encoder = graph.rounding.fold(graph.encoder()?);
        graph.rounding.check(&encoder)?;
        for parameter in &encoder.parameters {
            let name = &parameter.name;
            ensure!(graph.weights.get(name)?.shape == parameter.shape, "`{name}` has the wrong shape");
        }
        let dense = encoder.steps.par_iter().filter_map(|step| match &step.operation {
            Operation::Dense { module, .. } => Some(module),
            _ => None,
        });
        let prepare = |module: &Module| {
            let weight = graph.weights.get(&module.weight)?;
            Ok((module.weight.clone(), Prepared::new(&weight, graph.rounding.factors(module))?))
        };
        Ok(Self {
            config: graph.config.clone(),
            weights: graph.weights.clone(),
            prepared: dense.map(prepare).collect::<Result<_>>()?,
            rounding: graph.rounding.clone(),
            activations,
            dropout: graph.dropout,
            masks: graph.dropout.map(|dropout| mask_pools(&encoder, dropout)).unwrap_or_default(),
            encoder,
        })
    }

    /// Hands each window's output to `take`, in order. With dropout, that is one pass's output after another.
    pub fn each(
        &self,
        windows: &[Window],
        passes: usize,
        take: &mut dyn FnMut(&Window, &[f32]) -> Result<()>,
    ) -> Result<()> {
        // With dropout in the head alone, the layers run once for all passes.
        let (runs_a_window, head_passes) = match self.dropout.map(|dropout| dropout.sites) {
            Some(Sites::All) => (passes, 1),
            Some(Sites::Head) => (1, passes),
            None => (1, 1),
        };
        let threads = rayon::current_num_threads();
        let mut runs = windows
            .iter()
            .flat_map(|window| (0..runs_a_window).map(move |pass| Run { window, pass }))
            .peekable();
        let mut output = Vec::new();
        while runs.peek().is_some() {
            let mut round = Vec::new();
            let mut tokens = 0;
            while let Some(run) = runs.next_if(|_| tokens < threads * BATCHES_A_ROUND * BATCH_TOKENS) {
                tokens += run.window.tokens.len();
                round.push(run);
            }
            let batches = in_batches(&round, BATCH_TOKENS.min(tokens.div_ceil(threads)));
            // Threads that have no batch share the products of the others, so that one text is answered sooner.
            let threads_a_batch = (threads / batches.len()).max(1);
            let run = |runs: &&[Run]| self.run(runs, head_passes, threads_a_batch);

            let outputs: Vec<Result<Vec<Vec<f32>>>> =
                with_helpers(threads_a_batch - 1, || batches.par_iter().with_max_len(1).map(run).collect());
            for (runs, outputs) in batches.iter().zip(outputs) {
                for (run, values) in runs.iter().zip(outputs?) {
                    output.extend(values);
                    if run.pass + 1 == runs_a_window {
                        take(run.window, &output)?;
                        output.clear();
                    }
                }
            }
        }
        Ok(())
    }

    /// Each run's output: its rows of each value that is wanted.
    fn run(&self, runs: &[Run], head_passes: usize, threads: usize) -> Result<Vec<Vec<f32>>> {
        let windows = Vec::from_iter(runs.iter().map(|run| *run.window));
        let batch = &Batch::of(&windows, &self.config, self.activations.as_ref(), |token| token as usize)?;
        let draws = self.dropout.map(|dropout| {
            Draws::new(runs.iter().flat_map(|run| {
                (run.pass..run.pass + head_passes).map(move |pass| dropout.seed_of(run.window.tokens, pass))
            }))
        });
        let Self { config, encoder, masks, rounding, .. } = self;
        let pass = Pass { config, encoder, source: self, batch, masks, head_passes, threads, rounding };
        let mut outputs = vec![Vec::new(); runs.len()];
        for (values, &value) in pass.infer(draws)?.iter().zip(&encoder.outputs) {
            let step = &encoder.steps[value];
            let mut rest = &values[..];
            for (output, &length) in outputs.iter_mut().zip(&batch.lengths) {
                let rows = if step.rows == Rows::Tokens { length } else { head_passes };
                output.extend(rest.split_off(..rows * step.width).unwrap_or_default());
            }
        }
        Ok(outputs)
    }
}

/// Each batch takes the next runs, as long as they fit in `budget` tokens. A longer run goes alone.
fn in_batches<'a>(mut runs: &'a [Run<'a>], budget: usize) -> Vec<&'a [Run<'a>]> {
    let mut batches = Vec::new();
    while !runs.is_empty() {
        let mut tokens = 0;
        let fitting = runs.iter().take_while(|run| {
            tokens += run.window.tokens.len();
            tokens <= budget
        });
        let count = fitting.count().max(1);
        batches.extend(runs.split_off(..count));
    }
    batches
}

/// The masks of the graph that a GPU runs: sites of one kind and width share a pool.
pub(super) fn mask_pools(encoder: &Encoder, dropout: Dropout) -> MaskPools {
    let mut shared = HashMap::new();
    let mut pools = MaskPools::new();
    for step in &encoder.steps {
        let (site, kind, width) = match &step.operation {
            Operation::Dropout(site) => (site, "hidden", step.width),
            Operation::Attention { dropout: site, .. } => {
                (site, "attention", attention_width(dropout.longest))
            }
            _ => continue,
        };
        if dropout.is_on(site) {
            let pool = shared.entry((kind, width)).or_insert_with(|| Arc::new(dropout.pool(kind, width)));
            pools.insert(site.name, pool.clone());
        }
    }
    pools
}
