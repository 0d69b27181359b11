//! Element-wise loops, written so that the compiler vectorises them for the processor at hand.

use rayon::prelude::*;

use crate::model::encoder::Activation;

/// Sums are kept in this many lanes, whatever the vector width, so their rounding is fixed.
const LANES: usize = 16;
/// Elements that one thread takes at a time.
pub const CHUNK: usize = 16_384;

/// Runs `work` compiled for the widest vectors that the processor has. Only what is inlined into
/// it benefits, hence the `inline(always)` on its closures and on what they call.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(work)
}

/// Σ term(a, b) over two slices of one length.
#[inline(always)]
pub fn sum(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let (a_lanes, a_rest) = a.as_chunks::<LANES>();
    let (b_lanes, b_rest) = b.as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for (a, b) in a_lanes.iter().zip(b_lanes) {
        for lane in 0..LANES {
            sums[lane] += term(a[lane], b[lane]);
        }
    }
    for ((sum, &a), &b) in sums.iter_mut().zip(a_rest).zip(b_rest) {
        *sum += term(a, b);
    }
    sums.iter().sum()
}

#[inline(always)]
pub fn add(to: &mut [f32], from: &[f32]) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to += from);
}

#[inline(always)]
pub fn multiply(to: &mut [f32], by: &[f32]) {
    to.iter_mut().zip(by).for_each(|(to, by)| *to *= by);
}

/// [`add`] and [`multiply`] for whole values, outside any vectorised loop.
pub fn add_all(to: &mut [f32], from: &[f32]) {
    vectorised(
        #[inline(always)]
        || add(to, from),
    );
}

pub fn multiply_all(to: &mut [f32], by: &[f32]) {
    vectorised(
        #[inline(always)]
        || multiply(to, by),
    );
}

/// eˣ for x ≤ 0, to about one part in 10⁷: x = n·ln 2 + r, and a Taylor series in r.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    // Adding 1.5 · 2²³ rounds to a whole number and leaves it in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    // Stopping at e⁻⁶⁰ keeps later products clear of subnormal numbers, which are slow.
    let x = if x < -60.0 { -60.0 } else { x };
    let shifted = x * std::f32::consts::LOG2_E + ROUNDER;
    let n = shifted - ROUNDER;
    let r = x - n * 0.693_359_4 + n * 2.121_944_4e-4;
    let tail = 1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0 + r * (1.0 / 5040.0)));
    let series = 1.0 + r * (1.0 + r * (0.5 + r * (1.0 / 6.0 + r * tail)));
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

/// Applies an activation in place, and returns its slopes.
pub fn activate(activation: Activation, values: &mut [f32]) -> Vec<f32> {
    match activation {
        Activation::Gelu => gelu(values),
        Activation::Relu => {
            values.iter_mut().for_each(|value| *value = value.max(0.0));
            values.iter().map(|&value| f32::from(value > 0.0)).collect()
        }
        Activation::Tanh => {
            values.iter_mut().for_each(|value| *value = value.tanh());
            values.iter().map(|tanh| 1.0 - tanh * tanh).collect()
        }
    }
}

/// Replaces x by GELU(x) = x·Φ(x), and returns its slopes, Φ(x) + x·φ(x).
fn gelu(values: &mut [f32]) -> Vec<f32> {
    let mut slopes = vec![0.0; values.len()];
    values.par_chunks_mut(CHUNK).zip(slopes.par_chunks_mut(CHUNK)).for_each(|(values, slopes)| {
        vectorised(
            #[inline(always)]
            || {
                for (value, slope) in values.iter_mut().zip(slopes) {
                    let x = *value;
                    // Abramowitz and Stegun 26.2.17, whose error is below 7.5e-8.
                    let density = 0.398_942_3 * exp(-0.5 * x * x);
                    let t = 1.0 / (1.0 + 0.231_641_9 * x.abs());
                    let series = 0.319_381_53
                        + t * (-0.356_563_78 + t * (1.781_477_9 + t * (-1.821_256 + t * 1.330_274_5)));
                    let tail = density * t * series;
                    let below = if x < 0.0 { tail } else { 1.0 - tail };
                    *value = x * below;
                    *slope = below + x * density;
                }
            },
        );
    });
    slopes
}

#[inline(always)]
pub fn softmax(row: &mut [f32]) {
    let top = row.iter().fold(f32::MIN, |top, &value| if value > top { value } else { top });
    row.iter_mut().for_each(|value| *value = exp(*value - top));
    let scale = sum(row, row, |value, _| value).recip();
    row.iter_mut().for_each(|value| *value *= scale);
}

/// Multiplies each row by the start of its drawn row of a pool. No rows means no dropout.
pub fn drop_out(values: &mut [f32], width: usize, pool: &[f32], pool_width: usize, rows: &[i64]) {
    vectorised(
        #[inline(always)]
        || {
            for (values, &row) in values.chunks_mut(width).zip(rows) {
                multiply(values, &pool[row as usize * pool_width..]);
            }
        },
    );
}

#[cfg(test)]
mod tests {
    use statrs::distribution::{Continuous, ContinuousCDF, Normal};

    #[test]
    fn exp_and_gelu_match_their_definitions() {
        let points: Vec<f32> = (-1200..=1200).map(|step| step as f32 / 100.0).collect();
        for x in points.iter().map(|x| -x.abs() * 4.0) {
            assert!((f64::from(super::exp(x)) / f64::from(x).exp() - 1.0).abs() < 3e-7, "exp({x})");
        }
        let mut values = points.clone();
        let slopes = super::gelu(&mut values);
        for ((&x, value), slope) in points.iter().zip(values).zip(slopes) {
            let x = f64::from(x);
            let normal = Normal::standard();
            assert!((f64::from(value) - x * normal.cdf(x)).abs() < 1e-6, "gelu({x})");
            assert!((f64::from(slope) - normal.cdf(x) - x * normal.pdf(x)).abs() < 1e-6, "slope({x})");
        }
    }
}
