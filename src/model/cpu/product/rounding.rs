//! How weights and activations are rounded to int8.
//!
//! The terms of a sum are taken in spans of 64. Each span of activations has its own scale, so a large value
//! costs only its neighbours any precision. A span has two halves, the first and the second pair of every four
//! terms. The scales hold the length of a half, as a vector, to [`ACTIVATION_LENGTH`] and [`WEIGHT_LENGTH`].
//! By the Cauchy-Schwarz inequality, a half's sum then fits in 16 bits, which saves a processor without VNNI a
//! third of its instructions. Nothing saturates, so every kernel gives the same bits.

use pulp::{Simd, WithSimd};

use super::rounding_columns::round_activation_columns;
use super::smoothing::Smoothing;
use super::tile::{COLUMNS, ROWS, Tile, prefetch_row};
use crate::model::cpu::kernels::{LINE, ROUNDER, copy, multiply, sum};
use crate::model::cpu::matrix::Matrix;

/// As many as a tile has columns, so that a tile of one product is a span of the next.
pub const SPAN: usize = COLUMNS;
/// A kernel takes four terms at a time.
pub const QUADS: usize = SPAN / 4;
/// Activations are stored with this added, since the instructions take one factor unsigned.
pub const OFFSET: i32 = 128;
/// Rounding lengthens a half by at most √32 / 2, and (127 + 2.83) · (249 + 2.83) is below 2¹⁵.
pub const ACTIVATION_LENGTH: f32 = 127.0;
const WEIGHT_LENGTH: f32 = 249.0;
/// The most that the magnitudes of a pair of weights add up to before rounding. 255 · 128 is below 2¹⁵ too.
const WEIGHT_PAIR: f32 = 126.9;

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
    /// What each column's sum starts from, to cancel the [`OFFSET`]. Its form depends on the kernel.
    pub starts: [i32; COLUMNS],
    /// Each word holds four signed bytes.
    pub quads: [[i32; COLUMNS]; QUADS],
}

/// A dense layer's input, rounded.
pub struct Int8Rows {
    pub(super) rows: usize,
    pub(super) columns: usize,
    /// All the spans of the first tile's rows, then those of the next.
    pub(super) spans: Vec<ActivationSpan>,
}

impl Int8Rows {
    pub fn new(x: Matrix, smoothing: Option<&Smoothing>) -> Self {
        assert!(!x.is_transposed || smoothing.is_none());
        let spans = match x.is_transposed {
            true => round_activation_columns(x.transposed()),
            false => pulp::Arch::new().dispatch(Activations(x, smoothing)),
        };
        Self { rows: x.rows, columns: x.columns, spans }
    }
}

impl WeightSpan {
    pub const ZERO: Self = Self { starts: [0; COLUMNS], quads: [[0; COLUMNS]; QUADS] };
}

impl ActivationSpan {
    pub const ZERO: Self = Self { quads: [[[0; 4]; QUADS]; ROWS], scales: [0.0; ROWS] };

    #[inline(always)]
    pub fn new<S: Simd>(simd: S, Tile(rows): &Tile) -> Self {
        let mut span = Self::ZERO;
        // Each loop is short enough for the processor to overlap its rounds.
        for (row, scale) in span.scales.iter_mut().enumerate() {
            *scale = length_of(longer_half(simd, &rows[row])) * ACTIVATION_LENGTH.recip();
        }
        for (row, quads) in span.quads.iter_mut().enumerate() {
            *quads = bytemuck::cast(round(&rows[row], span.scales[row], OFFSET as f32));
        }
        span
    }
}

/// The spans, tile after tile and with no starts yet. For each row of `weights`, also its scale, and what the
/// smoothing takes from its sums.
pub fn round_weights(
    weights: Matrix,
    smoothing: Option<&Smoothing>,
) -> (Vec<WeightSpan>, Vec<f32>, Vec<f32>) {
    pulp::Arch::new().dispatch(Weights(weights, smoothing))
}

struct Activations<'a>(Matrix<'a>, Option<&'a Smoothing>);

impl WithSimd for Activations<'_> {
    type Output = Vec<ActivationSpan>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self(x, smoothing) = self;
        let mut spans = Vec::with_capacity(x.rows.div_ceil(ROWS) * x.columns.div_ceil(SPAN));
        let mut tile = Tile::ZERO;
        for first_row in (0..x.rows).step_by(ROWS) {
            // Past the last row, the tile repeats it. Those sums are dropped.
            let lines: [&[f32]; ROWS] = std::array::from_fn(|row| x.line((first_row + row).min(x.rows - 1)));
            for first in (0..x.columns).step_by(SPAN) {
                for (row, values) in tile.0.iter_mut().enumerate() {
                    let rest = &lines[row][first..];
                    if let Some(whole) = rest.first_chunk() {
                        *values = *whole;
                    } else {
                        *values = [0.0; SPAN];
                        values[..rest.len()].copy_from_slice(rest);
                    }
                }
                if let Some(smoothing) = smoothing {
                    smoothing.apply(&mut tile, first);
                }
                spans.push(ActivationSpan::new(simd, &tile));
            }
        }
        spans
    }
}

struct Weights<'a>(Matrix<'a>, Option<&'a Smoothing>);

impl WithSimd for Weights<'_> {
    type Output = (Vec<WeightSpan>, Vec<f32>, Vec<f32>);

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self(weights, smoothing) = self;
        let depth = weights.columns.div_ceil(SPAN);
        let mut spans = vec![WeightSpan::ZERO; weights.rows.div_ceil(COLUMNS) * depth];
        let mut scales = vec![0.0; weights.rows.next_multiple_of(COLUMNS)];
        let mut shifts = scales.clone();
        let inverses = Vec::from_iter(smoothing.iter().flat_map(|own| &own.factors).map(|own| own.recip()));
        let mut row = vec![[0.0; SPAN]; depth];
        for (output, line) in weights.lines().enumerate() {
            let own = &mut row.as_flattened_mut()[..line.len()];
            copy(own, line);
            if let Some(smoothing) = smoothing {
                shifts[output] = sum(own, &smoothing.means, |weight, mean| weight * mean);
                multiply(own, &inverses);
            }
            scales[output] = row_scale(simd, &row);
            let mut ahead = line.as_ptr().wrapping_add(2 * weights.steps()[0]);
            for (span, values) in spans[output / COLUMNS * depth..].iter_mut().zip(&row) {
                prefetch_row(ahead);
                ahead = ahead.wrapping_add(SPAN);
                let quads: [i32; QUADS] = bytemuck::cast(round(values, scales[output], 0.0));
                for (quad, columns) in span.quads.iter_mut().enumerate() {
                    columns[output % COLUMNS] = quads[quad];
                }
            }
        }
        (spans, scales, shifts)
    }
}

#[inline(always)]
fn row_scale<S: Simd>(simd: S, row: &[[f32; SPAN]]) -> f32 {
    let mut squares = 0.0;
    for span in row {
        squares = larger(squares, longer_half(simd, span));
    }
    let mut pair = 0.0;
    for [first, second] in row.as_flattened().as_chunks::<2>().0 {
        pair = larger(pair, first.abs() + second.abs());
    }
    weight_scale(length_of(squares), pair)
}

/// The least scale under which an output's weights keep to their limits, given their longest half and largest pair.
#[inline(always)]
pub fn weight_scale(length: f32, pair: f32) -> f32 {
    larger(length / WEIGHT_LENGTH, pair / WEIGHT_PAIR)
}

/// From a sum of squares. It is never 0.
#[inline(always)]
pub fn length_of(squares: f32) -> f32 {
    (squares + 1e-30).sqrt()
}

/// The squared length of a span's longer half.
#[inline(always)]
fn longer_half<S: Simd>(simd: S, values: &[f32; SPAN]) -> f32 {
    let vectors = S::as_simd_f32s(values).0;
    let mut squares = [0.0; LINE];
    for (index, sum) in S::as_mut_simd_f32s(&mut squares).0.iter_mut().enumerate() {
        for line in 0..SPAN / LINE {
            let vector = vectors[line * LINE / S::F32_LANES + index];
            *sum = simd.mul_add_f32s(vector, vector, *sum);
        }
    }
    let [a, b, c, d]: [[f32; 4]; 4] = bytemuck::cast(squares);
    let mut quad = [0.0; 4];
    for term in 0..4 {
        quad[term] = (a[term] + c[term]) + (b[term] + d[term]);
    }
    larger(quad[0] + quad[1], quad[2] + quad[3])
}

/// Of two magnitudes, which order as their bits do. Unlike `max`, it hands on a NaN.
#[inline(always)]
pub fn larger(a: f32, b: f32) -> f32 {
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
