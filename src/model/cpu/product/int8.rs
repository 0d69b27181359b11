//! Dense layers in int8: the walk over a product's tiles.

use std::ops::Range;

use pulp::{Simd, WithSimd};

use super::int8_kernels::Int8Kernel;
use super::rounding::{ActivationSpan, Int8Rows, WeightSpan, round_weights};
use super::rounding_columns::round_weight_columns;
use super::smoothing::Smoothing;
use super::tile::{Base, COLUMNS, ROWS, Tile, parts, prefetch_row};
use crate::model::cpu::kernels::{rough_gelu, vectorised};
use crate::model::cpu::matrix::{Matrix, Out};

/// The activations that stay in the cache while the weights pass by. Only a very long text has more.
const BLOCK_BYTES: usize = 900_000;

/// A dense layer's rounded weights.
pub struct Int8Weights {
    kernel: Int8Kernel,
    inputs: usize,
    outputs: usize,
    /// All the spans of the first tile's columns, then those of the next.
    spans: Vec<WeightSpan>,
    /// One for each output.
    scales: Vec<f32>,
    /// What smoothing takes from each output's sums, to be given back.
    shifts: Vec<f32>,
}

impl Int8Weights {
    /// `weights` has a row for each output. The inputs must be rounded with the same `smoothing`.
    pub fn new(weights: Matrix, smoothing: Option<&Smoothing>, kernel: Int8Kernel) -> Self {
        let (mut spans, scales, shifts) = if weights.is_transposed {
            assert!(smoothing.is_none());
            let (spans, scales) = round_weight_columns(weights.transposed());
            let shifts = vec![0.0; scales.len()];
            (spans, scales, shifts)
        } else {
            round_weights(weights, smoothing)
        };
        vectorised(
            #[inline(always)]
            || {
                for span in &mut spans {
                    span.starts = kernel.starts(&span.quads);
                }
            },
        );
        Self { kernel, inputs: weights.columns, outputs: weights.rows, spans, scales, shifts }
    }

    /// `bias + x · weightsᵀ`, through GELU if asked.
    pub fn apply(&self, x: &Int8Rows, bias: Option<&[f32]>, has_gelu: bool) -> Vec<f32> {
        let base = bias.map_or(Base::Zero, Base::Bias);
        // SAFETY: the tiles cover the output, and none is added to it.
        unsafe { Out::filled(x.rows, self.outputs, |out| self.write(x, base, has_gelu, out)) }
    }

    pub(super) fn write(&self, x: &Int8Rows, base: Base, has_gelu: bool, mut out: Out) {
        vectorised(
            #[inline(always)]
            || {
                self.each_tile(
                    x,
                    #[inline(always)]
                    |tile, rows, column| {
                        for row in rows.clone() {
                            prefetch_row(out.address(row + ROWS, column));
                        }
                        tile.write(base, has_gelu, &mut out, rows, column);
                    },
                );
            },
        );
    }

    /// `GELU(bias + x · weightsᵀ)`, rounded for the next dense layer, whose smoothing is `next`. In f32 it would not
    /// fit in the cache.
    pub fn apply_rounded_gelu(
        &self,
        x: &Int8Rows,
        bias: Option<&[f32]>,
        next: Option<&Smoothing>,
    ) -> Int8Rows {
        let mut bias = bias.unwrap_or_default().to_vec();
        bias.resize(self.scales.len(), 0.0);
        pulp::Arch::new().dispatch(RoundedGelu { weights: self, x, bias: bias.as_chunks().0, next })
    }

    /// Hands `take` each tile of `x · weightsᵀ`, with its rows and its first column.
    #[inline(always)]
    fn each_tile(&self, x: &Int8Rows, mut take: impl FnMut(&mut Tile, Range<usize>, usize)) {
        assert!(x.columns == self.inputs, "the shapes of a product do not agree");
        let depth = self.spans.len() / self.outputs.div_ceil(COLUMNS);
        assert_eq!(x.spans.len(), x.rows.div_ceil(ROWS) * depth);
        let most_rows = (BLOCK_BYTES / (depth * size_of::<ActivationSpan>())).max(1) * ROWS;
        let mut tile = Tile::ZERO;
        for rows in parts(x.rows, most_rows, ROWS) {
            for (index, panel) in self.spans.chunks(depth).enumerate() {
                let column = index * COLUMNS;
                let scales = &self.scales[column..][..COLUMNS];
                let shifts = &self.shifts[column..][..COLUMNS];
                // The next panel is fetched from memory, a share with each tile.
                let mut ahead = panel.as_ptr_range().end.cast::<u8>();
                let share = size_of_val(panel).div_ceil(rows.len().div_ceil(ROWS));
                let lines = share.div_ceil(64 * depth);
                for first in rows.clone().step_by(ROWS) {
                    let band = &x.spans[first / ROWS * depth..][..depth];
                    self.kernel.fill(band, panel, ahead, lines, &mut tile);
                    ahead = ahead.wrapping_add(share);
                    for sums in &mut tile.0 {
                        for at in 0..COLUMNS {
                            sums[at] = sums[at].mul_add(scales[at], shifts[at]);
                        }
                    }
                    take(&mut tile, first..rows.end.min(first + ROWS), column);
                }
            }
        }
    }
}

struct RoundedGelu<'a> {
    weights: &'a Int8Weights,
    x: &'a Int8Rows,
    /// For each tile's columns.
    bias: &'a [[f32; COLUMNS]],
    next: Option<&'a Smoothing>,
}

impl WithSimd for RoundedGelu<'_> {
    type Output = Int8Rows;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Int8Rows {
        let Self { weights, x, bias, next } = self;
        let mut spans = vec![ActivationSpan::ZERO; x.rows.div_ceil(ROWS) * bias.len()];
        weights.each_tile(
            x,
            #[inline(always)]
            |tile, rows, column| {
                let own_bias = &bias[column / COLUMNS];
                for row in &mut tile.0 {
                    for (index, value) in row.iter_mut().enumerate() {
                        *value = rough_gelu(*value + own_bias[index]);
                    }
                }
                if let Some(smoothing) = next {
                    smoothing.apply(tile, column);
                }
                let place = rows.start / ROWS * bias.len() + column / COLUMNS;
                spans[place] = ActivationSpan::new(simd, tile);
            },
        );
        Int8Rows { rows: x.rows, columns: weights.outputs, spans }
    }
}
