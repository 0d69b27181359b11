//! Dense layers.

use anyhow::Result;

use super::Pass;
use super::matrix::Matrix;
use super::product::{Base, Factors, Int8Kernel, Int8Rows, Int8Weights, Panels, Product, Right, Smoothing};
use super::values::Values;
use crate::model::encoder::{Activation, Module, Operation, Step, Value};
use crate::model::weights::Stored;

/// A dense layer's weights, laid out once for many products.
pub enum Prepared {
    Float(Panels),
    Int8(Int8Weights),
}

impl Prepared {
    pub fn new(weight: &Stored, factors: Factors) -> Result<Self> {
        let weight = Matrix::new(weight.values, weight.shape[1]);
        Ok(match factors {
            Factors::Int8(smoothing) => {
                Self::Int8(Int8Weights::new(weight, smoothing, Int8Kernel::fastest()))
            }
            _ => Self::Float(Panels::new(weight.transposed(), matches!(factors, Factors::Bf16))?),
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

impl<'a> Pass<'a> {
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
                let (place, smoothing) = self.smoothing(module);
                let rounded =
                    values.rounded.entry((input, place)).or_insert_with(|| Int8Rows::new(x(), smoothing));
                let Some((gelu, next)) = gelu.and_then(|gelu| Some((gelu, self.only_int8_reader(gelu)?)))
                else {
                    return Ok(weights.apply(rounded, bias, has_gelu));
                };
                let (place, smoothing) = self.smoothing(next);
                let output = weights.apply_rounded_gelu(rounded, bias, smoothing);
                values.rounded.insert((gelu, place), output);
                return Ok(Vec::new());
            }
            Some(Prepared::Float(panels)) => Right::Packed(panels, 0),
            None => {
                self.source.observe(module, x())?;
                Right::Plain(Matrix::new(self.source.parameter(&module.weight)?, width).transposed())
            }
        };
        let base = bias.map_or(Base::Zero, Base::Bias);
        let factors = self.rounding.factors(module);
        Ok(Product { left: x(), right, base, has_gelu, factors }.values(step.width, self.threads))
    }

    /// An int8 layer's place in the rounding, and its smoothing.
    fn smoothing(self, module: &Module) -> (usize, Option<&'a Smoothing>) {
        self.rounding
            .find(module)
            .map(|(place, layers)| (place, layers.smoothing.as_ref()))
            .unwrap_or_default()
    }

    /// The GELU that alone reads a dense layer's value, and that the product can therefore apply itself.
    pub fn absorbed_gelu(self, value: Value) -> Option<Value> {
        let steps = &self.encoder.steps;
        let reader = self.encoder.only_reader(value)?;
        let is_dense = matches!(steps[value].operation, Operation::Dense { .. });
        (is_dense && matches!(steps[reader].operation, Operation::Activate(Activation::Gelu)))
            .then_some(reader)
    }

    fn only_int8_reader(self, value: Value) -> Option<&'a Module> {
        let Operation::Dense { module, .. } = &self.encoder.steps[self.encoder.only_reader(value)?].operation
        else {
            return None;
        };
        matches!(self.source.prepared(module), Some(Prepared::Int8(_))).then_some(module)
    }
}
