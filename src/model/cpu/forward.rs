//! The encoder's operations on a CPU. A value holds the rows of all texts, end to end.

use anyhow::{Result, bail};

use super::Pass;
use super::attention::Attention;
use super::folded::Folded;
use super::kernels::{activate, add_all, drop_out, multiply_all};
use super::norm::{Standardised, to_unit_length};
use super::values::Values;
use crate::model::batches::Input;
use crate::model::encoder::{DropoutSite, Operation, Rows, Step};
use crate::model::masks::{Draws, POOL_ROWS};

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
    Unit { rows: Vec<f32>, scales: Vec<f32> },
    Attention { mask_rows: Vec<i64>, weights: Vec<Vec<f32>> },
    Folded { folded: Folded, mixed: Vec<f32>, weights: Vec<Vec<f32>> },
}

/// Whether an operation's gradients depend on its inputs.
fn keeps_inputs(operation: &Operation) -> bool {
    matches!(operation, Operation::Dense { .. } | Operation::Attention { .. } | Operation::Multiply)
}

impl Pass<'_> {
    /// The encoder's outputs. Without draws there is no dropout.
    pub fn infer(self, draws: Option<Draws>) -> Result<Vec<Vec<f32>>> {
        Ok(self.run(draws, false)?.0)
    }

    /// The logits, and what their gradients need.
    pub fn record(self, draws: Draws) -> Result<(Vec<f32>, Tape)> {
        let (mut outputs, tape) = self.run(Some(draws), true)?;
        Ok((outputs.swap_remove(0), tape))
    }

    fn run(self, mut draws: Option<Draws>, is_training: bool) -> Result<(Vec<Vec<f32>>, Tape)> {
        let Self { encoder, .. } = self;
        let mut values = Values::new(encoder);
        let mut all_kept = Vec::new();
        for step in &encoder.steps {
            let (value, kept) = self.step(step, &mut values, &mut draws, is_training)?;
            values.all.push(value);
            all_kept.extend(is_training.then_some(kept));
            if !(is_training && keeps_inputs(&step.operation)) {
                step.inputs.iter().for_each(|&input| values.release(input));
            }
        }
        let outputs = encoder.outputs.iter().map(|&output| values.take(output)).collect();
        Ok((outputs, Tape { values: values.all, kept: all_kept }))
    }

    fn step(
        self,
        step: &Step,
        values: &mut Values,
        draws: &mut Option<Draws>,
        is_training: bool,
    ) -> Result<(Vec<f32>, Kept)> {
        let Step { operation, inputs, width, .. } = step;
        let mut draw = |site: &DropoutSite, heads: usize| {
            let count =
                |text: usize| heads * if step.rows == Rows::Texts { 1 } else { self.batch.lengths[text] };
            let draws = draws.as_mut().filter(|_| self.masks.contains_key(site.name));
            draws.map(|draws| draws.next(POOL_ROWS, count)).unwrap_or_default()
        };
        let mut kept = Kept::Nothing;
        let value = match operation {
            Operation::Embed(tables) => self.embed(tables)?,
            Operation::Frozen => match &self.batch.input {
                Input::Activations(values) => values.clone(),
                Input::Tokens { .. } => bail!("the embeddings are frozen"),
            },
            Operation::Dense { module, .. } => self.dense(step, module, values, is_training)?,
            Operation::Norm(module) => {
                let mut x = values.take(inputs[0]);
                kept = Kept::Standardised(self.norm(module, &mut x, is_training)?);
                x
            }
            Operation::Attention { dropout, folded: Some([key_layer, value_layer]), .. } => {
                let mask_rows = draw(dropout, self.config.heads);
                let queries = self.spread(key_layer, &values.all[inputs[0]])?;
                let folded = Folded::new(queries, &values.all[inputs[1]], *width, mask_rows);
                let (mixed, weights) = folded.attention(&self, step, dropout).forward(is_training);
                let context = self.gather(value_layer, &mixed)?;
                kept = Kept::Folded { folded, mixed, weights };
                context
            }
            Operation::Attention { reach, offset_bias, dropout, folded: None } => {
                let mask_rows = draw(dropout, self.config.heads);
                let projected = [0, 1, 2].map(|place| &values.all[inputs[place]][..]);
                let offset_bias = offset_bias.map(|name| self.source.parameter(name)).transpose()?;
                let attention =
                    Attention { offset_bias, ..self.attention(step, *reach, dropout, projected, &mask_rows) };
                let (context, weights) = attention.forward(is_training);
                kept = Kept::Attention { mask_rows, weights };
                context
            }
            Operation::Rotate { frequencies } => {
                self.rotate(values.take(inputs[0]), step.rows, frequencies, 1.0)
            }
            Operation::Activate(_) if !is_training && self.absorbed_gelu(inputs[0]).is_some() => {
                values.take(inputs[0])
            }
            Operation::Activate(activation) => {
                let mut x = values.take(inputs[0]);
                kept = Kept::Slopes(activate(*activation, &mut x));
                x
            }
            Operation::Dropout(site) => {
                let mut x = values.take(inputs[0]);
                if site.name == DropoutSite::CLASSIFIER && self.head_passes > 1 {
                    x = x.chunks(*width).flat_map(|row| row.repeat(self.head_passes)).collect();
                }
                let mask_rows = draw(site, 1);
                self.drop_out(&mut x, site, &mask_rows);
                kept = Kept::MaskRows(mask_rows);
                x
            }
            Operation::Add => {
                let mut x = values.take(inputs[0]);
                add_all(&mut x, &values.all[inputs[1]]);
                x
            }
            Operation::Multiply => {
                let mut x = if is_training { values.all[inputs[0]].clone() } else { values.take(inputs[0]) };
                multiply_all(&mut x, &values.all[inputs[1]]);
                x
            }
            Operation::Unit => {
                let mut x = values.take(inputs[0]);
                let scales = to_unit_length(&mut x, *width);
                kept = Kept::Unit { rows: x.clone(), scales };
                x
            }
            Operation::First => self.first_rows(&values.all[inputs[0]], *width),
            Operation::Mean => self.mean_rows(&values.all[inputs[0]], *width),
        };
        Ok((value, kept))
    }

    pub fn drop_out(self, x: &mut [f32], site: &DropoutSite, mask_rows: &[i64]) {
        if let Some(pool) = self.masks.get(site.name) {
            drop_out(x, pool.width, pool, mask_rows);
        }
    }

    /// `projected` are the queries, the keys and the values.
    pub fn attention<'b>(
        &'b self,
        step: &Step,
        reach: Option<usize>,
        site: &DropoutSite,
        projected: [&'b [f32]; 3],
        mask_rows: &'b [i64],
    ) -> Attention<'b> {
        let head_width = self.config.head_width();
        let [queries, keys, values] = projected;
        Attention {
            heads: self.config.heads,
            head_width,
            scale: (head_width as f32).sqrt().recip(),
            lengths: &self.batch.lengths,
            queries_a_text: (step.rows == Rows::Texts).then_some(1),
            reach,
            offset_bias: None,
            queries,
            keys,
            values,
            pool: self.masks.get(site.name).map(|pool| &**pool),
            mask_rows,
        }
    }
}
