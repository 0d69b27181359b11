//! Dense layers.

use anyhow::Result;

use super::Pass;
use super::matrix::Matrix;
use super::product::{Base, Int8Kernel, Int8Weights, Panels, Product, Right};
use crate::model::encoder::Module;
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

impl Pass<'_> {
    /// `x · weightᵀ + bias`, through GELU if asked.
    pub fn dense(self, module: &Module, x: &[f32], outputs: usize, has_gelu: bool) -> Result<Vec<f32>> {
        let weight = self.source.parameter(&module.weight)?;
        let inputs = weight.len() / outputs;
        let bias = module.bias.as_deref().map(|name| self.source.parameter(name)).transpose()?;
        let left = Matrix::new(x, inputs);
        let right = match self.source.prepared(module) {
            Some(Prepared::Int8(weights)) => return Ok(weights.apply(left, bias, has_gelu)),
            Some(Prepared::F32(panels)) => Right::Packed(panels, 0),
            None => Right::Plain(Matrix::new(weight, inputs).transposed()),
        };
        let base = bias.map_or(Base::Zero, Base::Bias);
        Ok(Product { left, right, base, has_gelu, is_bf16: self.is_bf16 }.values(outputs, self.threads))
    }
}
