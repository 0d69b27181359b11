//! Layer normalisation, and scaling to a length of 1.

use anyhow::Result;

use super::Pass;
use super::kernels::{add, multiply, sum, vectorised};
use crate::model::encoder::{Module, TINY};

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

/// Scales each row in place, and gives what it was multiplied by.
pub fn to_unit_length(x: &mut [f32], width: usize) -> Vec<f32> {
    let scale = |row: &mut [f32]| {
        let scale = (sum(row, row, |a, b| a * b) + TINY).sqrt().recip();
        row.iter_mut().for_each(|value| *value *= scale);
        scale
    };
    x.chunks_mut(width).map(scale).collect()
}

/// Turns the gradient at the scaled rows into that at the rows as they were: scale · (d − u · (u · d)).
pub fn unit_length_slope(d: &mut [f32], units: &[f32], scales: &[f32]) {
    let width = d.len() / scales.len();
    for ((d, unit), scale) in d.chunks_mut(width).zip(units.chunks(width)).zip(scales) {
        let along = sum(d, unit, |d, unit| d * unit);
        d.iter_mut().zip(unit).for_each(|(d, unit)| *d = scale * (*d - unit * along));
    }
}
