//! Dense layers in int8: how weights and activations are rounded, and the walk over a product's tiles.
//!
//! The terms of a sum are taken in spans of 64. Each span of activations has its own scale, so a large value
//! costs only its neighbours any precision. A span has two halves, the first and the second pair of every four
//! terms. The scales hold the length of a half, as a vector, to [`ACTIVATION_LENGTH`] and [`WEIGHT_LENGTH`].
//! By the Cauchy-Schwarz inequality, a half's sum then fits in 16 bits, in which a processor without VNNI adds
//! half as fast again. Nothing saturates, so every kernel gives the same bits.

use super::int8_kernels::Int8Kernel;
use super::tile::{Base, COLUMNS, ROWS, Tile, parts, prefetch_row};
use crate::model::cpu::kernels::{LINE, ROUNDER, as_vector, multiply, vectorised};
use crate::model::cpu::matrix::{Matrix, Out};

pub const SPAN: usize = 64;
/// A kernel takes four terms at a time.
pub const QUADS: usize = SPAN / 4;
/// Activations are stored with this added, since the instructions take one factor unsigned.
pub const OFFSET: i32 = 128;
/// Rounding lengthens a half by at most √32 / 2, and (127 + 2.83) · (249 + 2.83) is below 2¹⁵.
const ACTIVATION_LENGTH: f32 = 127.0;
const WEIGHT_LENGTH: f32 = 249.0;
/// The most that the magnitudes of a pair of weights add up to before rounding. 255 · 128 is below 2¹⁵ too.
const WEIGHT_PAIR: f32 = 126.9;
/// The activations that stay in the second-level cache while the weights pass by.
const BLOCK_BYTES: usize = 400_000;

/// One span of a tile's rows.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct ActivationSpan {
    pub quads: [[[u8; 4]; QUADS]; ROWS],
    pub scales: [f32; ROWS],
}

/// One span of a tile's columns.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct WeightSpan {
    /// What each column's sum starts from, to cancel the [`OFFSET`].
    pub starts: [i32; COLUMNS],
    /// Each word holds four signed bytes.
    pub quads: [[i32; COLUMNS]; QUADS],
}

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
        let depth = weights.columns.div_ceil(SPAN);
        let blank = WeightSpan { starts: [0; COLUMNS], quads: [[0; COLUMNS]; QUADS] };
        let mut spans = vec![blank; weights.rows.div_ceil(COLUMNS) * depth];
        let mut scales = vec![0.0; weights.rows.next_multiple_of(COLUMNS)];
        let mut row = vec![[0.0; SPAN]; depth];
        vectorised(
            #[inline(always)]
            || {
                for (output, line) in weights.lines().enumerate() {
                    row.as_flattened_mut()[..line.len()].copy_from_slice(line);
                    scales[output] = weight_scale(&row);
                    let column = output % COLUMNS;
                    for (span, values) in spans[output / COLUMNS * depth..].iter_mut().zip(&row) {
                        let quads: [i32; QUADS] = bytemuck::cast(round(values, scales[output], 0.0));
                        for (quad, columns) in span.quads.iter_mut().enumerate() {
                            columns[column] = quads[quad];
                        }
                    }
                }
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
        let blank = ActivationSpan { quads: [[[0; 4]; QUADS]; ROWS], scales: [0.0; ROWS] };
        let mut bands = Vec::new();
        vectorised(
            #[inline(always)]
            || {
                for rows in parts(x.rows, most_rows, ROWS) {
                    bands.resize(rows.len().div_ceil(ROWS) * depth, blank);
                    round_rows(x.block(rows.clone(), 0..x.columns), &mut bands);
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
                            let mut tile = Tile::ZERO;
                            self.kernel.add(band, panel, ahead, share.div_ceil(64 * depth), &mut tile);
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

#[inline(always)]
fn round_rows(x: Matrix, bands: &mut [ActivationSpan]) {
    let depth = x.columns.div_ceil(SPAN);
    for (row, line) in x.lines().enumerate() {
        let (whole, rest) = line.as_chunks::<SPAN>();
        let mut last = [0.0; SPAN];
        last[..rest.len()].copy_from_slice(rest);
        for (index, span) in bands[row / ROWS * depth..][..depth].iter_mut().enumerate() {
            let values = whole.get(index).unwrap_or(&last);
            let scale = longer_half(values) * ACTIVATION_LENGTH.recip();
            span.quads[row % ROWS] = bytemuck::cast(round(values, scale, OFFSET as f32));
            span.scales[row % ROWS] = scale;
        }
    }
}

/// The least scale under which a row of weights keeps to its limits.
#[inline(always)]
fn weight_scale(row: &[[f32; SPAN]]) -> f32 {
    let mut length = 0.0;
    for span in row {
        length = larger(length, longer_half(span));
    }
    let mut pair = 0.0;
    for [first, second] in row.as_flattened().as_chunks::<2>().0 {
        pair = larger(pair, first.abs() + second.abs());
    }
    larger(length / WEIGHT_LENGTH, pair / WEIGHT_PAIR)
}

/// The length of a span's longer half, which is never 0.
#[inline(always)]
fn longer_half(values: &[f32; SPAN]) -> f32 {
    let [a, b, c, d]: &[[f32; LINE]; 4] = bytemuck::cast_ref(values);
    let mut sums = [0.0; LINE];
    for lane in 0..LINE {
        let [a, b, c, d] = [a[lane], b[lane], c[lane], d[lane]];
        sums[lane] = a.mul_add(a, b * b) + c.mul_add(c, d * d);
    }
    let [a, b, c, d]: [[f32; 4]; 4] = bytemuck::cast(as_vector(sums));
    let mut quad = [0.0; 4];
    for term in 0..4 {
        quad[term] = (a[term] + b[term]) + (c[term] + d[term]);
    }
    (larger(quad[0] + quad[1], quad[2] + quad[3]) + 1e-30).sqrt()
}

/// Of two magnitudes, which order as their bits do. Unlike `max`, it hands on a NaN.
#[inline(always)]
fn larger(a: f32, b: f32) -> f32 {
    f32::from_bits(a.to_bits().max(b.to_bits()))
}

#[inline(always)]
fn round(values: &[f32; SPAN], scale: f32, offset: f32) -> [u8; SPAN] {
    let factor = scale.recip();
    let mut bytes = [0; SPAN];
    for term in 0..SPAN {
        bytes[term] = values[term].mul_add(factor, ROUNDER + offset).to_bits() as u8;
    }
    bytes
}
