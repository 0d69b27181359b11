//! duda's own GPU kernels. In a kernel over rows, one warp takes each row.

use burn_cubecl::cubecl;
use cubecl::prelude::*;

use crate::model::training::{BETA_1, BETA_2, EPSILON};

pub const WARP: usize = 32;
const ROOT_HALF: f32 = std::f32::consts::FRAC_1_SQRT_2;
/// The standard normal density at 0.
const NORMAL_PEAK: f32 = 0.398_942_3;
const KEEP_FIRST: f32 = BETA_1 as f32;
const TAKE_FIRST: f32 = (1.0 - BETA_1) as f32;
const KEEP_SECOND: f32 = BETA_2 as f32;
const TAKE_SECOND: f32 = (1.0 - BETA_2) as f32;
const FLOOR: f32 = EPSILON as f32;

#[cube]
fn normal_below(x: f32) -> f32 {
    (Erf::erf(x * ROOT_HALF) + 1.0) * 0.5
}

#[cube(launch)]
pub fn gelu(x: &Array<f32>, output: &mut Array<f32>, size: usize) {
    if ABSOLUTE_POS < size {
        output[ABSOLUTE_POS] = x[ABSOLUTE_POS] * normal_below(x[ABSOLUTE_POS]);
    }
}

#[cube(launch)]
pub fn gelu_slope(x: &Array<f32>, gradient: &Array<f32>, output: &mut Array<f32>, size: usize) {
    if ABSOLUTE_POS < size {
        let value = x[ABSOLUTE_POS];
        let density = Exp::exp(value * value * -0.5) * NORMAL_PEAK;
        output[ABSOLUTE_POS] = gradient[ABSOLUTE_POS] * (normal_below(value) + value * density);
    }
}

/// The first cell of this warp's row.
#[cube]
fn row_start(width: usize) -> usize {
    ABSOLUTE_POS / WARP * width
}

#[cube(launch)]
pub fn softmax(x: &Array<f32>, output: &mut Array<f32>, size: usize, width: usize) {
    let start = row_start(width);
    let own = start + ABSOLUTE_POS % WARP;
    if start < size {
        let mut top = x[start];
        for cell in range_stepped(own, start + width, WARP) {
            top = max(top, x[cell]);
        }
        let top = plane_max(top);
        let mut total = 0.0f32;
        for cell in range_stepped(own, start + width, WARP) {
            total += Exp::exp(x[cell] - top);
        }
        let total = plane_sum(total);
        for cell in range_stepped(own, start + width, WARP) {
            output[cell] = Exp::exp(x[cell] - top) / total;
        }
    }
}

#[cube(launch)]
pub fn softmax_slope(
    y: &Array<f32>,
    gradient: &Array<f32>,
    output: &mut Array<f32>,
    size: usize,
    width: usize,
) {
    let start = row_start(width);
    let own = start + ABSOLUTE_POS % WARP;
    if start < size {
        let mut mean = 0.0f32;
        for cell in range_stepped(own, start + width, WARP) {
            mean += y[cell] * gradient[cell];
        }
        let mean = plane_sum(mean);
        for cell in range_stepped(own, start + width, WARP) {
            output[cell] = y[cell] * (gradient[cell] - mean);
        }
    }
}

#[cube]
fn row_mean(x: &Array<f32>, width: usize) -> f32 {
    let start = row_start(width);
    let mut total = 0.0f32;
    for cell in range_stepped(start + ABSOLUTE_POS % WARP, start + width, WARP) {
        total += x[cell];
    }
    plane_sum(total) / f32::cast_from(width)
}

#[cube]
fn row_deviation(x: &Array<f32>, width: usize, mean: f32, epsilon: f32) -> f32 {
    let start = row_start(width);
    let mut total = 0.0f32;
    for cell in range_stepped(start + ABSOLUTE_POS % WARP, start + width, WARP) {
        total += (x[cell] - mean) * (x[cell] - mean);
    }
    Sqrt::sqrt(plane_sum(total) / f32::cast_from(width) + epsilon)
}

#[cube(launch)]
pub fn standardise(x: &Array<f32>, output: &mut Array<f32>, size: usize, width: usize, epsilon: f32) {
    let start = row_start(width);
    if start < size {
        let mean = row_mean(x, width);
        let deviation = row_deviation(x, width, mean, epsilon);
        for cell in range_stepped(start + ABSOLUTE_POS % WARP, start + width, WARP) {
            output[cell] = (x[cell] - mean) / deviation;
        }
    }
}

#[cube(launch)]
pub fn standardise_slope(
    x: &Array<f32>,
    gradient: &Array<f32>,
    output: &mut Array<f32>,
    size: usize,
    width: usize,
    epsilon: f32,
) {
    let start = row_start(width);
    let own = start + ABSOLUTE_POS % WARP;
    if start < size {
        let mean = row_mean(x, width);
        let deviation = row_deviation(x, width, mean, epsilon);
        let mean_gradient = row_mean(gradient, width);
        let mut along = 0.0f32;
        for cell in range_stepped(own, start + width, WARP) {
            along += gradient[cell] * (x[cell] - mean) / deviation;
        }
        let along = plane_sum(along) / f32::cast_from(width);
        for cell in range_stepped(own, start + width, WARP) {
            output[cell] =
                (gradient[cell] - mean_gradient - along * (x[cell] - mean) / deviation) / deviation;
        }
    }
}

#[cube(launch)]
pub fn squares(x: &Array<f32>, output: &mut Array<f32>, size: usize, sums: usize) {
    if ABSOLUTE_POS < sums {
        let mut total = 0.0f32;
        for cell in range_stepped(ABSOLUTE_POS, size, sums) {
            total += x[cell] * x[cell];
        }
        output[ABSOLUTE_POS] = total;
    }
}

#[cube(launch)]
pub fn adamw(
    values: &mut Array<f32>,
    first: &mut Array<f32>,
    second: &mut Array<f32>,
    gradient: &Array<f32>,
    size: usize,
    decayed: usize,
    clip: f32,
    stride: f32,
    unbias: f32,
    keep: f32,
) {
    if ABSOLUTE_POS < size {
        let clipped = gradient[ABSOLUTE_POS] * clip;
        let mean = first[ABSOLUTE_POS] * KEEP_FIRST + clipped * TAKE_FIRST;
        let square = second[ABSOLUTE_POS] * KEEP_SECOND + clipped * clipped * TAKE_SECOND;
        let mut value = values[ABSOLUTE_POS];
        if ABSOLUTE_POS < decayed {
            value *= keep;
        }
        values[ABSOLUTE_POS] = value - stride * mean / (Sqrt::sqrt(square) * unbias + FLOOR);
        first[ABSOLUTE_POS] = mean;
        second[ABSOLUTE_POS] = square;
    }
}
