//! How weights and activations are rounded to int8.
//!
//! The terms of a sum are taken in spans of 64. Each span of activations has its own scale, so a large value
//! costs only its neighbours any precision. A span has two halves, the first and the second pair of every four
//! terms. The scales hold the length of a half, as a vector, to [`ACTIVATION_LENGTH`] and [`WEIGHT_LENGTH`].
//! By the Cauchy-Schwarz inequality, a half's sum then fits in 16 bits, which saves a processor without VNNI a
//! third of its instructions. Nothing saturates, so every kernel gives the same bits.

use pulp::{Simd, WithSimd};

use super::tile::{COLUMNS, ROWS};
use crate::model::cpu::kernels::{LINE, ROUNDER};
use crate::model::cpu::matrix::Matrix;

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

/// Fills `bands` with all the spans of the first tile's rows, then those of the next.
pub fn round_activations(x: Matrix, bands: &mut Vec<ActivationSpan>) {
    let blank = ActivationSpan { quads: [[[0; 4]; QUADS]; ROWS], scales: [0.0; ROWS] };
    bands.resize(x.rows.div_ceil(ROWS) * x.columns.div_ceil(SPAN), blank);
    pulp::Arch::new().dispatch(Activations(x, bands));
}

/// The spans, in the same order and with no starts yet, and a scale for each row of `weights`.
pub fn round_weights(weights: Matrix) -> (Vec<WeightSpan>, Vec<f32>) {
    pulp::Arch::new().dispatch(Weights(weights))
}

struct Activations<'a>(Matrix<'a>, &'a mut [ActivationSpan]);

impl WithSimd for Activations<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(x, bands) = self;
        let depth = x.columns.div_ceil(SPAN);
        let mut last = [0.0; SPAN];
        let mut lengths = vec![0.0; depth];
        for row in 0..x.rows {
            let (whole, rest) = x.line(row).as_chunks::<SPAN>();
            last[..rest.len()].copy_from_slice(rest);
            // Each loop is short enough for the processor to overlap its rounds.
            for (index, length) in lengths.iter_mut().enumerate() {
                *length = longer_half(simd, whole.get(index).unwrap_or(&last));
            }
            for (index, span) in bands[row / ROWS * depth..][..depth].iter_mut().enumerate() {
                let scale = lengths[index] * ACTIVATION_LENGTH.recip();
                let values = whole.get(index).unwrap_or(&last);
                span.quads[row % ROWS] = bytemuck::cast(round(values, scale, OFFSET as f32));
                span.scales[row % ROWS] = scale;
            }
        }
    }
}

struct Weights<'a>(Matrix<'a>);

impl WithSimd for Weights<'_> {
    type Output = (Vec<WeightSpan>, Vec<f32>);

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self(weights) = self;
        let depth = weights.columns.div_ceil(SPAN);
        let blank = WeightSpan { starts: [0; COLUMNS], quads: [[0; COLUMNS]; QUADS] };
        let mut spans = vec![blank; weights.rows.div_ceil(COLUMNS) * depth];
        let mut scales = vec![0.0; weights.rows.next_multiple_of(COLUMNS)];
        let mut row = vec![[0.0; SPAN]; depth];
        for (output, line) in weights.lines().enumerate() {
            row.as_flattened_mut()[..line.len()].copy_from_slice(line);
            scales[output] = weight_scale(simd, &row);
            for (span, values) in spans[output / COLUMNS * depth..].iter_mut().zip(&row) {
                let quads: [i32; QUADS] = bytemuck::cast(round(values, scales[output], 0.0));
                for (quad, columns) in span.quads.iter_mut().enumerate() {
                    columns[output % COLUMNS] = quads[quad];
                }
            }
        }
        (spans, scales)
    }
}

/// The least scale under which a row of weights keeps to its limits.
#[inline(always)]
fn weight_scale<S: Simd>(simd: S, row: &[[f32; SPAN]]) -> f32 {
    let mut length = 0.0;
    for span in row {
        length = larger(length, longer_half(simd, span));
    }
    let mut pair = 0.0;
    for [first, second] in row.as_flattened().as_chunks::<2>().0 {
        pair = larger(pair, first.abs() + second.abs());
    }
    larger(length / WEIGHT_LENGTH, pair / WEIGHT_PAIR)
}

/// The length of a span's longer half, which is never 0.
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
