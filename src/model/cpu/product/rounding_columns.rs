//! Rounds a factor whose terms run down its columns, as those of a gradient's products do. The rules are those of
//! `rounding`, and a vector here holds one term of many columns.

use super::rounding::{
    ACTIVATION_LENGTH, ActivationSpan, OFFSET, QUADS, SPAN, WeightSpan, larger, length_of, weight_scale,
};
use super::tile::{COLUMNS, ROWS, prefetch_row};
use crate::model::cpu::kernels::{ROUNDER, copy, keep_rounds_apart, vectorised};
use crate::model::cpu::matrix::Matrix;

/// One span of a tile's columns.
#[repr(align(64))]
struct Block([[f32; COLUMNS]; SPAN]);

/// The spans of the left factor `xᵀ`.
pub fn round_activation_columns(x: Matrix) -> Vec<ActivationSpan> {
    let depth = x.rows.div_ceil(SPAN);
    let mut spans = vec![ActivationSpan::ZERO; x.columns.div_ceil(ROWS) * depth];
    let mut block = Block::ZERO;
    let mut quads = [[0; COLUMNS]; QUADS];
    vectorised(
        #[inline(always)]
        || {
            for span in 0..depth {
                for first in (0..x.columns).step_by(COLUMNS) {
                    block.load(x, span, first);
                    let mut scales = block.sizes().0;
                    for scale in &mut scales {
                        *scale = length_of(*scale) * ACTIVATION_LENGTH.recip();
                    }
                    block.round(&scales, OFFSET as f32, &mut quads);
                    for column in 0..COLUMNS.min(x.columns - first) {
                        let row = (first + column) % ROWS;
                        let own = &mut spans[(first + column) / ROWS * depth + span];
                        own.scales[row] = scales[column];
                        for (quad, words) in quads.iter().enumerate() {
                            own.quads[row][quad] = words[column].to_le_bytes();
                        }
                    }
                }
            }
        },
    );
    spans
}

/// The spans of the right factor `weights`, with no starts yet, and a scale for each column.
pub fn round_weight_columns(weights: Matrix) -> (Vec<WeightSpan>, Vec<f32>) {
    let (depth, tiles) = (weights.rows.div_ceil(SPAN), weights.columns.div_ceil(COLUMNS));
    let mut spans = vec![WeightSpan::ZERO; tiles * depth];
    let mut scales = vec![[0.0; COLUMNS]; tiles];
    let mut block = Block::ZERO;
    vectorised(
        #[inline(always)]
        || {
            for span in 0..depth {
                for (tile, scales) in scales.iter_mut().enumerate() {
                    block.load(weights, span, tile * COLUMNS);
                    let (squares, pairs) = block.sizes();
                    for column in 0..COLUMNS {
                        let own = weight_scale(length_of(squares[column]), pairs[column]);
                        scales[column] = larger(scales[column], own);
                    }
                }
            }
            // Backwards, since the last rows are still in the cache.
            for span in (0..depth).rev() {
                for (tile, scales) in scales.iter().enumerate() {
                    block.load(weights, span, tile * COLUMNS);
                    block.round(scales, 0.0, &mut spans[tile * depth + span].quads);
                }
            }
        },
    );
    (spans, scales.into_flattened())
}

impl Block {
    const ZERO: Self = Self([[0.0; COLUMNS]; SPAN]);

    /// With zeros past the matrix's ends.
    #[inline(always)]
    fn load(&mut self, matrix: Matrix, span: usize, first: usize) {
        let terms = SPAN.min(matrix.rows - span * SPAN);
        let columns = COLUMNS.min(matrix.columns - first);
        if terms < SPAN || columns < COLUMNS {
            *self = Self::ZERO;
        }
        for term in 0..terms {
            let line = &matrix.line(span * SPAN + term)[first..];
            prefetch_row(line.as_ptr().wrapping_add(COLUMNS));
            match line.first_chunk() {
                Some(whole) => self.0[term] = *whole,
                None => copy(&mut self.0[term][..columns], line),
            }
        }
    }

    /// For each column, the squared length of its longer half, and the most that a pair's magnitudes add up to.
    #[inline(always)]
    fn sizes(&self) -> ([f32; COLUMNS], [f32; COLUMNS]) {
        let mut halves = [[0.0f32; COLUMNS]; 2];
        let mut pairs = [0.0; COLUMNS];
        for [a, b, c, d] in self.0.as_chunks::<4>().0 {
            for column in 0..COLUMNS {
                let (a, b, c, d) = (a[column], b[column], c[column], d[column]);
                halves[0][column] += a.mul_add(a, b * b);
                halves[1][column] += c.mul_add(c, d * d);
                pairs[column] = larger(pairs[column], larger(a.abs() + b.abs(), c.abs() + d.abs()));
            }
            keep_rounds_apart();
        }
        let [mut longer, second] = halves;
        for column in 0..COLUMNS {
            longer[column] = larger(longer[column], second[column]);
        }
        (longer, pairs)
    }

    #[inline(always)]
    fn round(&self, scales: &[f32; COLUMNS], offset: f32, quads: &mut [[i32; COLUMNS]; QUADS]) {
        let mut factors = *scales;
        for factor in &mut factors {
            *factor = factor.recip();
        }
        for (quad, words) in quads.iter_mut().enumerate() {
            let [a, b, c, d] = &self.0.as_chunks::<4>().0[quad];
            for column in 0..COLUMNS {
                let byte = |value: f32| value.mul_add(factors[column], ROUNDER + offset).to_bits() & 0xff;
                let word =
                    byte(a[column]) | byte(b[column]) << 8 | byte(c[column]) << 16 | byte(d[column]) << 24;
                words[column] = word as i32;
            }
            keep_rounds_apart();
        }
    }
}
