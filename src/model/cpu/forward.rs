//! The encoder's operations on a CPU. A value holds the rows of all texts, end to end.

use anyhow::{Result, bail};

use super::Pass;
use super::attention::Attention;
use super::embeddings::Embeddings;
use super::kernels::{activate, add_all, multiply_all};
use super::modules::{Dense, Norm, Standardised};
use crate::model::encoder::{DropoutSite, Operation, Rows, Step, Value};
use crate::model::masks::{Draws, POOL_ROWS};
use crate::model::training::Input;

/// What the forward pass leaves for the backward one, for each step.
pub struct Tape {
    /// Empty, unless a step that reads it [`keeps_inputs`].
    pub values: Vec<Vec<f32>>,
    pub kept: Vec<Kept>,
}

pub enum Kept {
    Nothing,
    Slopes(Vec<f32>),
    MaskRows(Vec<i64>),
    Standardised(Standardised),
    Attention { mask_rows: Vec<i64>, weights: Vec<Vec<f32>> },
}

/// The values so far, and how many readers each still has.
struct Values {
    all: Vec<Vec<f32>>,
    readers: Vec<usize>,
}

impl Values {
    /// A value to write over. Only its last reader is spared a copy.
    fn take(&mut self, value: Value) -> Vec<f32> {
        if self.readers[value] == 1 { std::mem::take(&mut self.all[value]) } else { self.all[value].clone() }
    }

    fn release(&mut self, value: Value) {
        self.readers[value] -= 1;
        if self.readers[value] == 0 {
            self.all[value] = Vec::new();
        }
    }
}

/// Whether an operation's gradients depend on its inputs.
fn keeps_inputs(operation: &Operation) -> bool {
    matches!(operation, Operation::Dense { .. } | Operation::Attention { .. } | Operation::Multiply)
}

impl Pass<'_> {
    /// The logits. Without draws there is no dropout, and nothing is kept for a backward pass.
    pub fn forward(self, mut draws: Option<Draws>) -> Result<(Vec<f32>, Tape)> {
        let encoder = &self.network.encoder;
        let is_training = draws.is_some();
        let mut values = Values { all: Vec::new(), readers: vec![0; encoder.steps.len()] };
        encoder.steps.iter().flat_map(|step| &step.inputs).for_each(|&input| values.readers[input] += 1);
        let mut all_kept = Vec::new();
        for step in &encoder.steps {
            let (value, kept) = self.step(step, &mut values, &mut draws)?;
            values.all.push(value);
            all_kept.extend(is_training.then_some(kept));
            if !(is_training && keeps_inputs(&step.operation)) {
                step.inputs.iter().for_each(|&input| values.release(input));
            }
        }
        let logits = std::mem::take(&mut values.all[encoder.outputs[0]]);
        Ok((logits, Tape { values: values.all, kept: all_kept }))
    }

    fn step(self, step: &Step, values: &mut Values, draws: &mut Option<Draws>) -> Result<(Vec<f32>, Kept)> {
        let Step { operation, inputs, width, .. } = step;
        let mut draw = |heads: usize| {
            let count =
                |text: usize| heads * if step.rows == Rows::Texts { 1 } else { self.batch.lengths[text] };
            draws.as_mut().map(|draws| draws.next(POOL_ROWS, count)).unwrap_or_default()
        };
        let mut kept = Kept::Nothing;
        let value = match operation {
            Operation::Embed(tables) => Embeddings::new(self, tables)?.forward(self.parameters),
            Operation::Frozen => match &self.batch.input {
                Input::Activations(values) => values.clone(),
                Input::Tokens(_) => bail!("the embeddings are frozen"),
            },
            Operation::Dense { module, .. } => {
                Dense::new(self.layout, module, *width)?.forward(self.parameters, &values.all[inputs[0]])
            }
            Operation::Norm(module) => {
                let norm = Norm::new(self.layout, module, self.network.config.epsilon)?;
                let (out, standardised) = norm.forward(self.parameters, values.take(inputs[0]));
                kept = Kept::Standardised(standardised);
                out
            }
            Operation::Attention { reach, dropout } => {
                let mask_rows = draw(self.network.config.heads);
                let (context, weights) =
                    self.attention(step, *reach, dropout, &values.all, &mask_rows).forward();
                kept = Kept::Attention { mask_rows, weights };
                context
            }
            Operation::Rotate { frequencies } => {
                self.rotate(values.take(inputs[0]), step.rows, frequencies, 1.0)
            }
            Operation::Activate(activation) => {
                let mut x = values.take(inputs[0]);
                kept = Kept::Slopes(activate(*activation, &mut x));
                x
            }
            Operation::Dropout(site) => {
                let mask_rows = draw(1);
                let x = self.drop_out(values.take(inputs[0]), site, &mask_rows);
                kept = Kept::MaskRows(mask_rows);
                x
            }
            Operation::Add => {
                let mut x = values.take(inputs[0]);
                add_all(&mut x, &values.all[inputs[1]]);
                x
            }
            Operation::Multiply => {
                let mut x = values.all[inputs[0]].clone();
                multiply_all(&mut x, &values.all[inputs[1]]);
                x
            }
            Operation::First => self.first_rows(&values.all[inputs[0]], *width),
            Operation::Mean => self.mean_rows(&values.all[inputs[0]], *width),
        };
        Ok((value, kept))
    }

    pub fn drop_out(self, mut x: Vec<f32>, site: &DropoutSite, mask_rows: &[i64]) -> Vec<f32> {
        let pool = &self.network.masks[site.name];
        super::kernels::drop_out(&mut x, pool.width, &pool.factors, pool.width, mask_rows);
        x
    }

    pub fn attention<'b>(
        &'b self,
        step: &Step,
        reach: Option<usize>,
        site: &DropoutSite,
        values: &'b [Vec<f32>],
        mask_rows: &'b [i64],
    ) -> Attention<'b> {
        Attention {
            config: &self.network.config,
            lengths: &self.batch.lengths,
            cls_only: step.rows == Rows::Texts,
            reach,
            queries: &values[step.inputs[0]],
            keys: &values[step.inputs[1]],
            values: &values[step.inputs[2]],
            pool: &self.network.masks[site.name],
            mask_rows,
        }
    }
}
