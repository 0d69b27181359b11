//! Evens out a dense layer's inputs before they are rounded to int8.
//!
//! A few channels of a transformer hold values far larger than the rest, which would take most of the 8 bits. So each
//! channel is centred and scaled, and the weights take the inverse, as in SmoothQuant (Xiao et al., 2023):
//! x · wᵀ = ((x − mean) · factor) · (w / factor)ᵀ + mean · wᵀ. That holds for any means and factors.

use serde::{Deserialize, Serialize};

use super::tile::{COLUMNS, Tile};
use crate::model::cpu::kernels::{sum, vectorised};
use crate::model::cpu::matrix::Matrix;

/// Each has a value for each input channel.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Smoothing {
    pub(super) means: Vec<f32>,
    pub(super) factors: Vec<f32>,
}

impl Smoothing {
    /// From a sample of the input, and the weights of each layer that reads it. The factor √(size of the channel's
    /// weights / its spread) leaves the two sides equally uneven.
    pub fn measure(x: Matrix, readers: &[Matrix]) -> Self {
        let mut means = vec![0.0; x.columns];
        let mut variances = vec![0.0; x.columns];
        let mut weight_squares = vec![0.0; x.columns];
        vectorised(
            #[inline(always)]
            || {
                // A row is rounded on its own scale, so a long one must not outweigh the others.
                let mut shares = Vec::new();
                for row in x.lines() {
                    shares.push((sum(row, row, |a, b| a * b) + 1e-12).recip());
                }
                let total: f32 = shares.iter().sum();
                for (row, share) in x.lines().zip(&shares) {
                    add_each(&mut means, row, |_, value| value * (share / total));
                }
                let means = &means[..x.columns];
                for (row, share) in x.lines().zip(&shares) {
                    add_each(&mut variances, row, |at, value| (value - means[at]).powi(2) * (share / total));
                }
                for weights in readers {
                    for row in weights.lines() {
                        add_each(&mut weight_squares, row, |_, weight| weight * weight);
                    }
                }
            },
        );
        let sizes = with_floor(weight_squares).into_iter().zip(with_floor(variances));
        Self { means, factors: sizes.map(|(weights, variance)| (weights / variance).sqrt().sqrt()).collect() }
    }

    pub fn suits(&self, channels: usize) -> bool {
        self.means.len() == channels
            && self.factors.len() == channels
            && self.factors.iter().all(|factor| factor.is_normal())
    }

    /// Smooths a tile of the channels from `first` on. Its columns past the last channel are left alone.
    #[inline(always)]
    pub(super) fn apply(&self, tile: &mut Tile, first: usize) {
        let (means, factors) = (&self.means[first..], &self.factors[first..]);
        // A whole tile has a constant width, which keeps it in registers.
        match means.len() {
            COLUMNS.. => smooth(tile, &means[..COLUMNS], &factors[..COLUMNS]),
            count => smooth(tile, means, &factors[..count]),
        }
    }
}

#[inline(always)]
fn smooth(tile: &mut Tile, means: &[f32], factors: &[f32]) {
    for row in &mut tile.0 {
        for at in 0..means.len() {
            row[at] = (row[at] - means[at]) * factors[at];
        }
    }
}

/// Raises the small ones among some variances, which a sample says little of and which are unsafe to divide by.
pub fn with_floor(variances: Vec<f32>) -> Vec<f32> {
    let mut sorted = variances.clone();
    sorted.sort_by(f32::total_cmp);
    let floor = (0.3 * sorted[sorted.len() / 2]).max(1e-8 * sorted[sorted.len() - 1]).max(1e-12);
    variances.into_iter().map(|variance| variance.max(floor)).collect()
}

#[inline(always)]
fn add_each(sums: &mut [f32], row: &[f32], term: impl Fn(usize, f32) -> f32) {
    let row = &row[..sums.len()];
    for at in 0..sums.len() {
        sums[at] += term(at, row[at]);
    }
}
