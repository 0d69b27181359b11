//! The gradients of the encoder's operations. `d` is the gradient of the loss at a value.

use anyhow::{Result, bail};

use super::Pass;
use super::embeddings::Embeddings;
use super::forward::{Kept, Tape};
use super::kernels::{add_all, multiply_all};
use super::modules::{Dense, Norm};
use crate::model::encoder::{Operation, Step};

impl Pass<'_> {
    /// Writes over every parameter's gradient, each of which one step reads.
    pub fn backward(self, tape: Tape, d_logits: Vec<f32>, gradients: &mut [f32]) -> Result<()> {
        let Tape { mut values, kept } = tape;
        let encoder = &self.network.encoder;
        let learns = learning_values(&encoder.steps);
        let mut slopes: Vec<Option<Vec<f32>>> = vec![None; encoder.steps.len()];
        slopes[encoder.outputs[0]] = Some(d_logits);
        for (value, (step, kept)) in encoder.steps.iter().zip(kept).enumerate().rev() {
            values.truncate(value);
            let Some(d) = slopes[value].take().filter(|_| learns[value]) else { continue };
            if let Operation::Dense { module, .. } = &step.operation {
                let x = step.inputs[0];
                let dense = Dense::new(self.layout, module, step.width)?;
                dense.backward(gradients, &values[x], &d);
                // The product is added where it is made, which saves a pass over memory.
                match &mut slopes[x] {
                    _ if !learns[x] => {}
                    Some(d_x) => dense.add_input_gradient(self.parameters, &d, d_x),
                    none => *none = Some(dense.input_gradient(self.parameters, &d)),
                }
                continue;
            }
            for (&input, d) in step.inputs.iter().zip(self.inputs_slopes(step, kept, &values, d, gradients)?)
            {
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
        self,
        step: &Step,
        kept: Kept,
        values: &[Vec<f32>],
        mut d: Vec<f32>,
        gradients: &mut [f32],
    ) -> Result<Vec<Vec<f32>>> {
        Ok(match (&step.operation, kept) {
            (Operation::Embed(tables), _) => {
                Embeddings::new(self, tables)?.backward(gradients, &d);
                Vec::new()
            }
            (Operation::Norm(module), Kept::Standardised(kept)) => {
                let norm = Norm::new(self.layout, module, self.network.config.epsilon)?;
                norm.backward(self.parameters, gradients, &kept, &mut d);
                vec![d]
            }
            (Operation::Attention { reach, dropout }, Kept::Attention { mask_rows, weights }) => {
                self.attention(step, *reach, dropout, values, &mask_rows).backward(&weights, &d).into()
            }
            (Operation::Rotate { frequencies }, _) => vec![self.rotate(d, step.rows, frequencies, -1.0)],
            (Operation::Activate(_), Kept::Slopes(slopes)) => {
                multiply_all(&mut d, &slopes);
                vec![d]
            }
            (Operation::Dropout(site), Kept::MaskRows(rows)) => vec![self.drop_out(d, site, &rows)],
            (Operation::Add, _) => vec![d.clone(), d],
            (Operation::Multiply, _) => {
                let mut d_left = d.clone();
                multiply_all(&mut d_left, &values[step.inputs[1]]);
                multiply_all(&mut d, &values[step.inputs[0]]);
                vec![d_left, d]
            }
            (Operation::First, _) => vec![self.first_rows_slope(&d, step.width)],
            (Operation::Mean, _) => vec![self.mean_rows_slope(&d, step.width)],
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
