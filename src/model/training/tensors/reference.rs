//! The kernels in burn's own operations, so that the trainer can be tested on a CPU.

use std::f64::consts::{SQRT_2, TAU};

use burn_flex::Flex;
use burn_tensor::{DType, Tensor, activation};

use super::backend::{FlatState, Kernels, Matrix, Update};
use crate::model::Precision;
use crate::model::training::{BETA_1, BETA_2, EPSILON};

/// The centred rows, and their standard deviations.
fn centre(x: Matrix<Flex>, epsilon: f32) -> (Matrix<Flex>, Matrix<Flex>) {
    let centred = x.clone() - x.mean_dim(1);
    (centred.clone(), (centred.square().mean_dim(1) + epsilon).sqrt())
}

impl Kernels for Flex {
    fn product<const D: usize>(
        left: Tensor<Self, D>,
        right: Tensor<Self, D>,
        _: Precision,
    ) -> Tensor<Self, D> {
        left.cast(DType::F32).matmul(right.cast(DType::F32))
    }

    fn gelu(x: Matrix<Self>) -> Matrix<Self> {
        activation::gelu(x)
    }

    fn gelu_slope(x: Matrix<Self>, gradient: Matrix<Self>) -> Matrix<Self> {
        let below = ((x.clone() / SQRT_2).erf() + 1.0) / 2.0;
        let density = (x.clone().square() / -2.0).exp() / TAU.sqrt();
        gradient * (below + x * density)
    }

    fn softmax(x: Matrix<Self>) -> Matrix<Self> {
        activation::softmax(x, 1)
    }

    fn softmax_slope(output: Matrix<Self>, gradient: Matrix<Self>) -> Matrix<Self> {
        output.clone() * (gradient.clone() - (gradient * output).sum_dim(1))
    }

    fn standardise(x: Matrix<Self>, epsilon: f32) -> Matrix<Self> {
        let (centred, deviation) = centre(x, epsilon);
        centred / deviation
    }

    fn standardise_slope(x: Matrix<Self>, gradient: Matrix<Self>, epsilon: f32) -> Matrix<Self> {
        let (centred, deviation) = centre(x, epsilon);
        let output = centred / deviation.clone();
        let along = (gradient.clone() * output.clone()).mean_dim(1);
        (gradient.clone() - gradient.mean_dim(1) - output * along) / deviation
    }

    fn squares(x: Tensor<Self, 1>) -> Tensor<Self, 1> {
        x.square()
    }

    fn adamw(state: &mut FlatState<Self>, gradient: Tensor<Self, 1>, update: Update) {
        let gradient = gradient * update.clip;
        let keep = gradient.ones_like().slice_fill(0..update.decayed, update.keep);
        state.first = state.first.clone() * BETA_1 + gradient.clone() * (1.0 - BETA_1);
        state.second = state.second.clone() * BETA_2 + gradient.square() * (1.0 - BETA_2);
        let spread = state.second.clone().sqrt() * update.unbias + EPSILON;
        state.values = state.values.clone() * keep - state.first.clone() / spread * update.stride;
    }
}
