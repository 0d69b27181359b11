//! Element-wise loops, written so that the compiler vectorises them for the processor at hand.
//!
//! Short loops count with an index. In this build, `zip` and `copy_from_slice` are calls that hide a length.

use rayon::prelude::*;

use crate::model::encoder::Activation;
use crate::model::masks::MaskPool;

/// The f32 values in a cache line. Sums are kept in as many lanes, whatever the vector width, so their rounding
/// is fixed.
pub const LINE: usize = 16;
/// Adding 1.5 · 2²³ rounds to a whole number and leaves it in the low bits.
pub const ROUNDER: f32 = 12_582_912.0;
/// Elements that one thread takes at a time.
pub const CHUNK: usize = 16_384;

/// Runs `work` compiled for the widest vectors that the processor has. Only what is inlined into
/// it benefits, hence the `inline(always)` on its closures and on what they call.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(work)
}

/// Asks for the cache line at an address, which is not read and need not be valid.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Σ term(a, b) over two slices of one length.
#[inline(always)]
pub fn sum(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let (a_lines, a_rest) = a.as_chunks::<LINE>();
    let (b_lines, b_rest) = b[..a.len()].as_chunks::<LINE>();
    let mut sums = [0.0; LINE];
    for line in 0..a_lines.len() {
        for lane in 0..LINE {
            sums[lane] += term(a_lines[line][lane], b_lines[line][lane]);
        }
    }
    let mut total = add_lanes(sums);
    for lane in 0..a_rest.len() {
        total += term(a_rest[lane], b_rest[lane]);
    }
    total
}

/// Adds the lanes by halves, as vector instructions do.
#[inline(always)]
fn add_lanes(lanes: [f32; LINE]) -> f32 {
    // Without this, the compiler computes one by one the lanes that are then read one by one.
    let [a, b, c, d]: [[f32; 4]; 4] = bytemuck::cast(std::hint::black_box(lanes));
    let mut quad = [0.0; 4];
    for lane in 0..4 {
        quad[lane] = (a[lane] + c[lane]) + (b[lane] + d[lane]);
    }
    (quad[0] + quad[2]) + (quad[1] + quad[3])
}

/// Here and in the next two, the second slice may be the longer.
#[inline(always)]
pub fn add(to: &mut [f32], from: &[f32]) {
    let from = &from[..to.len()];
    for cell in 0..to.len() {
        to[cell] += from[cell];
    }
}

#[inline(always)]
pub fn multiply(to: &mut [f32], by: &[f32]) {
    let by = &by[..to.len()];
    for cell in 0..to.len() {
        to[cell] *= by[cell];
    }
}

#[inline(always)]
pub fn copy(to: &mut [f32], from: &[f32]) {
    let (lines, rest) = to.as_chunks_mut::<LINE>();
    let from_lines = &from.as_chunks::<LINE>().0[..lines.len()];
    for (index, line) in lines.iter_mut().enumerate() {
        *line = from_lines[index];
    }
    if !rest.is_empty() {
        rest.copy_from_slice(&from[lines.len() * LINE..][..rest.len()]);
    }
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

/// By Horner's rule, from the highest power down.
#[inline(always)]
fn polynomial<const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    let mut value = coefficients[0];
    for &coefficient in &coefficients[1..] {
        value = value.mul_add(x, coefficient);
    }
    value
}

/// eˣ for x ≤ 0, to about one part in 10⁷: x = n·ln 2 + r, and a Taylor series in r.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    // Stopping at e⁻⁶⁰ keeps later products clear of subnormal numbers, which are slow.
    let x = if x < -60.0 { -60.0 } else { x };
    let shifted = x.mul_add(std::f32::consts::LOG2_E, ROUNDER);
    let n = shifted - ROUNDER;
    let r = n.mul_add(2.121_944_4e-4, n.mul_add(-0.693_359_4, x));
    let series =
        polynomial(r, [1.0 / 5040.0, 1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0]);
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

/// GELU(x) = x·Φ(x), and its slope, Φ(x) + x·φ(x).
#[inline(always)]
pub fn gelu(x: f32) -> (f32, f32) {
    // Abramowitz and Stegun 26.2.17, whose error is below 7.5e-8.
    let density = 0.398_942_3 * exp(-0.5 * x * x);
    let t = x.abs().mul_add(0.231_641_9, 1.0).recip();
    let series = polynomial(t, [1.330_274_5, -1.821_256, 1.781_477_9, -0.356_563_78, 0.319_381_53]);
    let tail = density * t * series;
    let below = if x < 0.0 { tail } else { 1.0 - tail };
    (x * below, below + x * density)
}

/// GELU to within 0.0002, for values that are then rounded to int8. It takes less than half the instructions.
#[inline(always)]
pub fn rough_gelu(x: f32) -> f32 {
    // A minimax fit of Φ(x) − ½ from −4 to 4, in odd powers, which is held to ±½ at the ends.
    const FIT: [f32; 7] = [
        2.258_858_5e-8,
        -1.588_849_2e-6,
        4.776_439_5e-5,
        -8.121_932_6e-4,
        8.763_725e-3,
        -6.455_450_5e-2,
        0.397_870_36,
    ];
    let near = x.clamp(-4.0, 4.0);
    x * near.mul_add(polynomial(near * near, FIT), 0.5)
}

/// Applies an activation in place, and returns its slopes.
pub fn activate(activation: Activation, values: &mut [f32]) -> Vec<f32> {
    match activation {
        Activation::Gelu => {
            let mut slopes = vec![0.0; values.len()];
            values.par_chunks_mut(CHUNK).zip(slopes.par_chunks_mut(CHUNK)).for_each(|(values, slopes)| {
                vectorised(
                    #[inline(always)]
                    || {
                        for (value, slope) in values.iter_mut().zip(slopes) {
                            (*value, *slope) = gelu(*value);
                        }
                    },
                );
            });
            slopes
        }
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

/// Multiplies each row by its drawn mask. No drawn rows means no dropout.
pub fn drop_out(values: &mut [f32], width: usize, pool: &MaskPool, rows: &[i64]) {
    vectorised(
        #[inline(always)]
        || {
            for (index, (values, &row)) in values.chunks_mut(width).zip(rows).enumerate() {
                if let Some(&later) = rows.get(index + 4) {
                    prefetch(pool.row(later as usize).as_ptr());
                }
                let (octets, rest) = values.as_chunks_mut::<8>();
                let (bytes, last) = pool.row(row as usize).split_at(octets.len());
                for (index, octet) in octets.iter_mut().enumerate() {
                    let factors = *pool.factors_of(bytes[index]);
                    keep_rounds_apart();
                    multiply(octet, &factors);
                }
                if !rest.is_empty() {
                    multiply(rest, pool.factors_of(last[0]));
                }
            }
        },
    );
}

/// Keeps the compiler from vectorising a loop across its rounds, which it does with slow gathers.
#[inline(always)]
pub fn keep_rounds_apart() {
    std::hint::black_box(());
}

#[cfg(test)]
mod tests {
    use statrs::distribution::{Continuous, ContinuousCDF, Normal};

    #[test]
    fn exp_and_gelu_match_their_definitions() {
        for x in (-1200..=1200).map(|step| step as f32 / 100.0) {
            let below = -x.abs() * 4.0;
            assert!(
                (f64::from(super::exp(below)) / f64::from(below).exp() - 1.0).abs() < 3e-7,
                "exp({below})"
            );
            let (value, slope) = super::gelu(x);
            let rough = f64::from(super::rough_gelu(x));
            let x = f64::from(x);
            let normal = Normal::standard();
            assert!((rough - x * normal.cdf(x)).abs() < 2e-4, "rough_gelu({x})");
            assert!((f64::from(value) - x * normal.cdf(x)).abs() < 1e-6, "gelu({x})");
            assert!((f64::from(slope) - normal.cdf(x) - x * normal.pdf(x)).abs() < 1e-6, "slope({x})");
        }
    }
}
