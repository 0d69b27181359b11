//! Dense layers.

use anyhow::Result;

use super::Pass;
use super::matrix::Matrix;
use super::product::{Base, Int8Kernel, Int8Rows, Int8Weights, Panels, Product, Right};
use super::values::Values;
use crate::model::encoder::{Activation, Module, Operation, Step, Value};
use crate::model::weights::Stored;

/// A dense layer's weights, laid out once for many products.
pub enum Prepared {
    F32(Panels),
    Int8(Int8Weights),
}

impl Prepared {
    pub fn new(weight: &Stored, is_int8: bool) -> Result<Self> {
        let weight = Matrix::new(weight.values, weight.shape[1]);
        Ok(match is_int8 {
            true => Self::Int8(Int8Weights::new(weight, Int8Kernel::fastest())),
            false => Self::F32(Panels::new(weight.transposed())?),
        })
    }
}

/// `rows · weightᵀ + bias`, to the bit as a pass gives it.
pub fn linear(rows: &[f32], weight: &[f32], bias: &[f32]) -> Vec<f32> {
    if rows.is_empty() {
        return Vec::new();
    }
    let width = weight.len() / bias.len();
    let product = Matrix::new(rows, width).times(Matrix::new(weight, width).transposed());
    Product { base: Base::Bias(bias), ..product }.values(bias.len(), rayon::current_num_threads())
}

impl Pass<'_> {
    /// The next step's value: `x · weightᵀ + bias`. In inference, it is through any GELU that it absorbs.
    pub fn dense(
        self,
        step: &Step,
        module: &Module,
        values: &mut Values,
        is_training: bool,
    ) -> Result<Vec<f32>> {
        let input = step.inputs[0];
        let width = self.encoder.steps[input].width;
        let bias = module.bias.as_deref().map(|name| self.source.parameter(name)).transpose()?;
        let gelu = self.absorbed_gelu(values.all.len()).filter(|_| !is_training);
        let has_gelu = gelu.is_some();
        let x = || Matrix::new(&values.all[input], width);
        let right = match self.source.prepared(module) {
            Some(Prepared::Int8(weights)) => {
                let rounded = values.rounded.entry(input).or_insert_with(|| Int8Rows::new(x()));
                let Some(gelu) = gelu.filter(|&gelu| self.is_read_only_in_int8(gelu)) else {
                    return Ok(weights.apply(rounded, bias, has_gelu));
                };
                let output = weights.apply_rounded_gelu(rounded, bias);
                values.rounded.insert(gelu, output);
                return Ok(Vec::new());
            }
            Some(Prepared::F32(panels)) => Right::Packed(panels, 0),
            None => Right::Plain(Matrix::new(self.source.parameter(&module.weight)?, width).transposed()),
        };
        let base = bias.map_or(Base::Zero, Base::Bias);
        Ok(Product { left: x(), right, base, has_gelu, is_bf16: self.is_bf16 }
            .values(step.width, self.threads))
    }

    /// The GELU that alone reads a dense layer's value, and that the product can therefore apply itself.
    pub fn absorbed_gelu(self, value: Value) -> Option<Value> {
        let steps = &self.encoder.steps;
        let reader = self.encoder.only_reader(value)?;
        let is_dense = matches!(steps[value].operation, Operation::Dense { .. });
        (is_dense && matches!(steps[reader].operation, Operation::Activate(Activation::Gelu)))
            .then_some(reader)
    }

    fn is_read_only_in_int8(self, value: Value) -> bool {
        match self.encoder.only_reader(value).map(|reader| &self.encoder.steps[reader].operation) {
            Some(Operation::Dense { module, .. }) => {
                matches!(self.source.prepared(module), Some(Prepared::Int8(_)))
            }
            _ => false,
        }
    }
}
