//! Dense layers in int8: the walk over a product's tiles.

use super::int8_kernels::Int8Kernel;
use super::rounding::{ActivationSpan, SPAN, WeightSpan, round_activations, round_weights};
use super::tile::{Base, COLUMNS, ROWS, Tile, parts, prefetch_row};
use crate::model::cpu::kernels::{multiply, vectorised};
use crate::model::cpu::matrix::{Matrix, Out};

/// The activations that stay in the second-level cache while the weights pass by.
const BLOCK_BYTES: usize = 400_000;

/// A dense layer's rounded weights.
pub struct Int8Weights {
    kernel: Int8Kernel,
    outputs: usize,
    /// All the spans of the first tile's columns, then those of the next.
    spans: Vec<WeightSpan>,
    /// One for each output.
    scales: Vec<f32>,
}

impl Int8Weights {
    /// `weights` has a row for each output.
    pub fn new(weights: Matrix, kernel: Int8Kernel) -> Self {
        let (mut spans, scales) = round_weights(weights);
        vectorised(
            #[inline(always)]
            || {
                for span in &mut spans {
                    span.starts = kernel.starts(&span.quads);
                }
            },
        );
        Self { kernel, outputs: weights.rows, spans, scales }
    }

    /// `bias + x · weightsᵀ`, through GELU if asked.
    pub fn apply(&self, x: Matrix, bias: Option<&[f32]>, has_gelu: bool) -> Vec<f32> {
        let base = bias.map_or(Base::Zero, Base::Bias);
        // SAFETY: the tiles cover the output, and none is added to it.
        unsafe { Out::filled(x.rows, self.outputs, |out| self.write(x, base, has_gelu, out)) }
    }

    fn write(&self, x: Matrix, base: Base, has_gelu: bool, mut out: Out) {
        let depth = x.columns.div_ceil(SPAN);
        assert!(!x.is_transposed && self.spans.len() == out.columns.div_ceil(COLUMNS) * depth);
        let most_rows = (BLOCK_BYTES / (depth * size_of::<ActivationSpan>())).max(1) * ROWS;
        let mut bands = Vec::new();
        let mut tile = Tile::ZERO;
        vectorised(
            #[inline(always)]
            || {
                for rows in parts(x.rows, most_rows, ROWS) {
                    round_activations(x.block(rows.clone(), 0..x.columns), &mut bands);
                    for (index, panel) in self.spans.chunks(depth).enumerate() {
                        let column = index * COLUMNS;
                        let scales = &self.scales[column..][..COLUMNS];
                        // The next panel is fetched from memory, a share with each tile.
                        let mut ahead = panel.as_ptr_range().end.cast::<u8>();
                        let share = size_of_val(panel).div_ceil(bands.len() / depth);
                        for (band, first) in bands.chunks(depth).zip(rows.clone().step_by(ROWS)) {
                            let rows = first..rows.end.min(first + ROWS);
                            for row in rows.clone() {
                                prefetch_row(out.address(row, column));
                            }
                            self.kernel.fill(band, panel, ahead, share.div_ceil(64 * depth), &mut tile);
                            ahead = ahead.wrapping_add(share);
                            for sums in &mut tile.0 {
                                multiply(sums, scales);
                            }
                            tile.write(base, has_gelu, &mut out, rows, column);
                        }
                    }
                }
            },
        );
    }
}
