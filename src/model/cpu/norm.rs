//! Dense layers and layer norms, forwards and backwards. Each `backward` overwrites its own gradients.

use std::borrow::Cow;
use std::ops::Range;

use anyhow::Result;

use super::kernels::{add, sum, vectorised};
use super::matrix::{Matrix, Write};
use super::optimizer::Layout;
use crate::model::encoder::Module;

/// Where a module's weight and bias lie.
struct Pair {
    weight: Range<usize>,
    bias: Option<Range<usize>>,
}

impl Pair {
    fn new(layout: &Layout, module: &Module) -> Result<Self> {
        let bias = module.bias.as_deref().map(|name| layout.span(name)).transpose()?;
        Ok(Self { weight: layout.span(&module.weight)?, bias })
    }

    /// Zeros, for a module without one.
    fn bias<'a>(&self, values: &'a [f32], width: usize) -> Cow<'a, [f32]> {
        self.bias.clone().map_or_else(|| vec![0.0; width].into(), |span| values[span].into())
    }

    fn bias_gradient(&self, gradients: &mut [f32], d_out: &[f32]) {
        let Some(span) = self.bias.clone() else { return };
        let d_bias = &mut gradients[span];
        d_bias.fill(0.0);
        vectorised(
            #[inline(always)]
            || d_out.chunks(d_bias.len()).for_each(|row| add(d_bias, row)),
        );
    }
}

pub struct Dense {
    pair: Pair,
    inputs: usize,
    outputs: usize,
}

impl Dense {
    pub fn new(layout: &Layout, module: &Module, outputs: usize) -> Result<Self> {
        let pair = Pair::new(layout, module)?;
        Ok(Self { inputs: pair.weight.len() / outputs, outputs, pair })
    }

    fn weight<'a>(&self, values: &'a [f32]) -> Matrix<'a> {
        Matrix::new(&values[self.pair.weight.clone()], self.inputs)
    }

    pub fn forward(&self, values: &[f32], x: &[f32]) -> Vec<f32> {
        let mut out = self.pair.bias(values, self.outputs).repeat(x.len() / self.inputs);
        Matrix::new(x, self.inputs).times_into(
            self.weight(values).transposed(),
            1.0,
            Write::Add,
            &mut out,
            self.outputs,
        );
        out
    }

    pub fn backward(&self, gradients: &mut [f32], x: &[f32], d_out: &[f32]) {
        let x = Matrix::new(x, self.inputs);
        let d_weight = &mut gradients[self.pair.weight.clone()];
        Matrix::new(d_out, self.outputs).transposed().times_into(x, 1.0, Write::Over, d_weight, self.inputs);
        self.pair.bias_gradient(gradients, d_out);
    }

    pub fn input_gradient(&self, values: &[f32], d_out: &[f32]) -> Vec<f32> {
        Matrix::new(d_out, self.outputs).times(self.weight(values))
    }

    pub fn add_input_gradient(&self, values: &[f32], d_out: &[f32], d_x: &mut [f32]) {
        Matrix::new(d_out, self.outputs).times_into(self.weight(values), 1.0, Write::Add, d_x, self.inputs);
    }
}

pub struct Norm {
    pair: Pair,
    epsilon: f32,
}

/// The rows at zero mean and unit variance, and what each was multiplied by.
pub struct Standardised {
    rows: Vec<f32>,
    scales: Vec<f32>,
}

impl Norm {
    pub fn new(layout: &Layout, module: &Module, epsilon: f64) -> Result<Self> {
        Ok(Self { pair: Pair::new(layout, module)?, epsilon: epsilon as f32 })
    }

    pub fn forward(&self, values: &[f32], mut x: Vec<f32>) -> (Vec<f32>, Standardised) {
        let gain = &values[self.pair.weight.clone()];
        let width = gain.len();
        let bias = &*self.pair.bias(values, width);
        let mut out = vec![0.0; x.len()];
        let mut scales = Vec::new();
        vectorised(
            #[inline(always)]
            || {
                for (row, out) in x.chunks_mut(width).zip(out.chunks_mut(width)) {
                    let mean = sum(row, row, |value, _| value) / width as f32;
                    let variance = sum(row, row, |value, _| (value - mean) * (value - mean)) / width as f32;
                    let scale = (variance + self.epsilon).sqrt().recip();
                    for (((value, out), gain), bias) in row.iter_mut().zip(out).zip(gain).zip(bias) {
                        *value = (*value - mean) * scale;
                        *out = *value * gain + bias;
                    }
                    scales.push(scale);
                }
            },
        );
        (out, Standardised { rows: x, scales })
    }

    /// Turns the output's gradient into the input's: scale · (g − mean(g) − x̂ · mean(g · x̂)), g = d · gain.
    pub fn backward(&self, values: &[f32], gradients: &mut [f32], kept: &Standardised, d: &mut [f32]) {
        self.pair.bias_gradient(gradients, d);
        let gain = &values[self.pair.weight.clone()];
        let d_gain = &mut gradients[self.pair.weight.clone()];
        let width = gain.len();
        d_gain.fill(0.0);
        vectorised(
            #[inline(always)]
            || {
                for ((d, row), &scale) in d.chunks_mut(width).zip(kept.rows.chunks(width)).zip(&kept.scales) {
                    for (((d, value), d_gain), gain) in d.iter_mut().zip(row).zip(d_gain.iter_mut()).zip(gain)
                    {
                        *d_gain += *d * value;
                        *d *= gain;
                    }
                    let mean = sum(d, d, |d, _| d) / width as f32;
                    let slope = sum(d, row, |d, value| d * value) / width as f32;
                    d.iter_mut().zip(row).for_each(|(d, value)| *d = scale * (*d - mean - value * slope));
                }
            },
        );
    }
}
