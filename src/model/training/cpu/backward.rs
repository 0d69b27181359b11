//! The gradients of the encoder's operations. `d` is the gradient of the loss at a value.

use anyhow::{Result, bail};

use super::gradients::Gradients;

use crate::model::cpu::forward::{Kept, Tape};
use crate::model::cpu::kernels::{add_all, multiply_all};
use crate::model::cpu::matrix::Matrix;
use crate::model::cpu::norm::unit_length_slope;
use crate::model::encoder::{Operation, Step};

impl Gradients<'_> {
    /// Writes over every parameter's gradient, each of which one step reads.
    pub fn backward(&mut self, tape: Tape, d_logits: Vec<f32>) -> Result<()> {
        let Tape { mut values, kept } = tape;
        let encoder = self.pass.encoder;
        let learns = learning_values(&encoder.steps);

        let mut slopes: Vec<Option<Vec<f32>>> = vec![None; encoder.steps.len()];
        slopes[encoder.outputs[0]] = Some(d_logits);
        for (value, (step, kept)) in encoder.steps.iter().zip(kept).enumerate().rev() {
            values.truncate(value);
            let Some(d) = slopes[value].take().filter(|_| learns[value]) else { continue };
            if let Operation::Dense { module, .. } = &step.operation {
                let x = step.inputs[0];
                let d_x = learns[x].then(|| &mut slopes[x]);
                self.dense(module, &values[x], Matrix::new(&d, step.width), d_x)?;
                continue;
            }
            for (&input, d) in step.inputs.iter().zip(self.inputs_slopes(step, kept, &values, d)?) {
                match &mut slopes[input] {
                    Some(sum) => add_all(sum, &d),
                    none => *none = Some(d),
                }
            }
        }
        Ok(())
    }

    /// The gradient at each input of a step.
    fn inputs_slopes(
        &mut self,
        step: &Step,
        kept: Kept,
        values: &[Vec<f32>],
        mut d: Vec<f32>,
    ) -> Result<Vec<Vec<f32>>> {
        let pass = self.pass;
        Ok(match (&step.operation, kept) {
            (Operation::Embed(tables), _) => {
                self.embeddings(tables, &d)?;
                Vec::new()
            }
            (Operation::Norm(module), Kept::Standardised(kept)) => {
                self.norm(module, &kept, &mut d)?;
                vec![d]
            }
            (Operation::Attention { reach, dropout, .. }, Kept::Attention { mask_rows, weights }) => {
                let projected = [0, 1, 2].map(|place| &values[step.inputs[place]][..]);
                pass.attention(step, *reach, dropout, projected, &mask_rows).backward(&weights, &mut d).into()
            }
            (
                Operation::Attention { dropout, folded: Some([key_layer, value_layer]), .. },
                Kept::Folded { folded, mixed, weights },
            ) => {
                self.folded_layer(value_layer, &d, &mixed)?;
                let mut d_mixed = pass.spread(value_layer, &d)?;
                let [d_queries, mut d_tokens, d_values] =
                    folded.attention(&pass, step, dropout).backward(&weights, &mut d_mixed);
                self.folded_layer(key_layer, &values[step.inputs[0]], &d_queries)?;
                add_all(&mut d_tokens, &d_values);
                let d_rows: Vec<&[f32]> =
                    d_tokens.chunks(step.width + 1).map(|row| &row[..step.width]).collect();
                vec![pass.gather(key_layer, &d_queries)?, d_rows.concat()]
            }
            (Operation::Rotate { frequencies }, _) => vec![pass.rotate(d, step.rows, frequencies, -1.0)],
            (Operation::Activate(_), Kept::Slopes(slopes)) => {
                multiply_all(&mut d, &slopes);
                vec![d]
            }
            (Operation::Dropout(site), Kept::MaskRows(rows)) => {
                pass.drop_out(&mut d, site, &rows);
                vec![d]
            }
            (Operation::Add, _) => vec![d.clone(), d],
            (Operation::Multiply, _) => {
                let mut d_left = d.clone();
                multiply_all(&mut d_left, &values[step.inputs[1]]);
                multiply_all(&mut d, &values[step.inputs[0]]);
                vec![d_left, d]
            }
            (Operation::Unit, Kept::Unit { rows, scales }) => {
                unit_length_slope(&mut d, &rows, &scales);
                vec![d]
            }
            (Operation::First, _) => vec![pass.first_rows_slope(&d, step.width)],
            (Operation::Mean, _) => vec![pass.mean_rows_slope(&d, step.width)],
            _ => bail!("a step has no gradient"),
        })
    }
}

/// For each value, whether it depends on a parameter, and so needs a gradient.
fn learning_values(steps: &[Step]) -> Vec<bool> {
    let mut learns: Vec<bool> = Vec::new();
    for step in steps {
        learns
            .push(step.inputs.iter().any(|&input| learns[input]) || !step.operation.parameters().is_empty());
    }
    learns
}
