//! Layer normalisation.

use anyhow::Result;

use super::Pass;
use super::kernels::{add, multiply, sum, vectorised};
use crate::model::encoder::Module;

/// The rows at zero mean and unit variance, and what each was multiplied by.
#[derive(Default)]
pub struct Standardised {
    pub rows: Vec<f32>,
    pub scales: Vec<f32>,
}

impl Pass<'_> {
    /// In place. The result is empty unless it `keeps` what the gradient needs.
    pub fn norm(self, module: &Module, x: &mut [f32], keeps: bool) -> Result<Standardised> {
        let gain = self.source.parameter(&module.weight)?;
        let bias = module.bias.as_deref().map(|name| self.source.parameter(name)).transpose()?;
        let width = gain.len();
        let epsilon = self.config.epsilon as f32;
        let mut kept = Standardised::default();
        kept.rows.reserve(if keeps { x.len() } else { 0 });
        vectorised(
            #[inline(always)]
            || {
                for row in x.chunks_mut(width) {
                    let mean = sum(row, row, |value, _| value) / width as f32;
                    let variance = sum(row, row, |value, _| (value - mean) * (value - mean)) / width as f32;
                    let scale = (variance + epsilon).sqrt().recip();
                    for value in row.iter_mut() {
                        *value = (*value - mean) * scale;
                    }
                    if keeps {
                        kept.rows.extend_from_slice(row);
                        kept.scales.push(scale);
                    }
                    multiply(row, gain);
                    if let Some(bias) = bias {
                        add(row, bias);
                    }
                }
            },
        );
        Ok(kept)
    }
}
