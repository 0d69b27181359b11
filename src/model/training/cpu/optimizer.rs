//! The parameters in one flat vector, and AdamW over it.

use std::ops::Range;

use anyhow::{Context, Result};
use indexmap::IndexMap;
use rayon::prelude::*;

use crate::model::cpu::Pages;
use crate::model::cpu::kernels::{CHUNK, sum, vectorised};
use crate::model::training::{BETA_1, BETA_2, EPSILON, clipping, is_decayed};
use crate::model::{Array, Parameters};

/// Where each parameter lies in the vectors of values, gradients and moments.
pub struct Layout(IndexMap<String, (Vec<usize>, Range<usize>)>);

impl Layout {
    pub fn of(parameters: &Parameters) -> Self {
        let mut end = 0;
        let place = |(name, array): (&String, &Array)| {
            end += array.values.len();
            (name.clone(), (array.shape.clone(), end - array.values.len()..end))
        };
        Self(parameters.iter().map(place).collect())
    }

    pub fn zeros(&self) -> Result<Pages> {
        Pages::zeros(self.0.values().map(|(_, span)| span.len()).sum())
    }

    /// `parameters` have the order and the shapes of those that it was made of.
    pub fn flatten(&self, parameters: Parameters, values: &mut [f32]) {
        for ((_, span), array) in self.0.values().zip(parameters.into_values()) {
            values[span.clone()].copy_from_slice(&array.values);
        }
    }

    pub fn unflatten(&self, values: &[f32]) -> Parameters {
        let array = |(shape, span): &(Vec<usize>, Range<usize>)| Array {
            shape: shape.clone(),
            values: values[span.clone()].to_vec(),
        };
        self.0.iter().map(|(name, place)| (name.clone(), array(place))).collect()
    }

    pub fn span(&self, name: &str) -> Result<Range<usize>> {
        Ok(self.0.get(name).with_context(|| format!("there is no parameter `{name}`"))?.1.clone())
    }
}

pub struct AdamW {
    pub first: Pages,
    pub second: Pages,
    pub steps: i32,
    weight_decay: f64,
    max_norm: f64,
}

impl AdamW {
    pub fn new(layout: &Layout, weight_decay: f64, max_norm: f64) -> Result<Self> {
        Ok(Self { first: layout.zeros()?, second: layout.zeros()?, steps: 0, weight_decay, max_norm })
    }

    pub fn step(&mut self, layout: &Layout, values: &mut [f32], gradients: &[f32], rate: f64) {
        let squares = |chunk: &[f32]| {
            vectorised(
                #[inline(always)]
                || f64::from(sum(chunk, chunk, |a, b| a * b)),
            )
        };
        // Collected first, so that the order of the sum does not depend on the threads.
        let squares: Vec<f64> = gradients.par_chunks(CHUNK).map(squares).collect();
        let clip = clipping(squares.iter().sum::<f64>().sqrt(), self.max_norm) as f32;
        self.steps += 1;
        let stride = (rate / (1.0 - BETA_1.powi(self.steps))) as f32;
        let unbias = (1.0 - BETA_2.powi(self.steps)).sqrt().recip() as f32;

        for (shape, span) in layout.0.values() {
            let keep = if is_decayed(shape) { (1.0 - rate * self.weight_decay) as f32 } else { 1.0 };
            let chunks = (
                values[span.clone()].par_chunks_mut(CHUNK),
                gradients[span.clone()].par_chunks(CHUNK),
                self.first[span.clone()].par_chunks_mut(CHUNK),
                self.second[span.clone()].par_chunks_mut(CHUNK),
            );
            chunks.into_par_iter().for_each(|(values, gradients, first, second)| {
                vectorised(
                    #[inline(always)]
                    move || {
                        for (((value, gradient), first), second) in
                            values.iter_mut().zip(gradients).zip(first).zip(second)
                        {
                            let gradient = gradient * clip;
                            *first = flush(BETA_1 as f32 * *first + (1.0 - BETA_1) as f32 * gradient);
                            *second =
                                flush(BETA_2 as f32 * *second + (1.0 - BETA_2) as f32 * gradient * gradient);
                            *value =
                                *value * keep - stride * *first / (second.sqrt() * unbias + EPSILON as f32);
                        }
                    },
                );
            });
        }
    }
}

/// A rare word's moments fade into subnormal numbers, which some processors handle very slowly.
#[inline(always)]
fn flush(moment: f32) -> f32 {
    if moment.abs() < 1e-30 { 0.0 } else { moment }
}
