//! The kernels in burn's own operations, so that the learner can be tested on a CPU.

use burn_autodiff::Autodiff;
use burn_flex::Flex;
use burn_tensor::{DType, Tensor, activation};

use super::Matrix;
use super::backend::Kernels;
use super::flat::{State, Update};
use crate::model::training::{Arithmetic, BETA_1, BETA_2, EPSILON};

type Tracked = Matrix<Autodiff<Flex>>;

/// By automatic differentiation, which shares no formula with the CPU's learner.
fn slope(x: Matrix<Flex>, gradient: Matrix<Flex>, function: impl Fn(Tracked) -> Tracked) -> Matrix<Flex> {
    let x = Tracked::from_inner(x).require_grad();
    x.grad(&(function(x.clone()) * Tracked::from_inner(gradient)).backward()).unwrap()
}

fn standardised<B: burn_tensor::backend::Backend>(x: Matrix<B>, epsilon: f32) -> Matrix<B> {
    let centred = x.clone() - x.mean_dim(1);
    centred.clone() / ((centred.clone() * centred).mean_dim(1) + epsilon).sqrt()
}

impl Kernels for Flex {
    fn product<const D: usize>(
        left: Tensor<Self, D>,
        right: Tensor<Self, D>,
        _: Arithmetic,
    ) -> Tensor<Self, D> {
        left.cast(DType::F32).matmul(right.cast(DType::F32))
    }

    fn gelu(x: Matrix<Self>) -> Matrix<Self> {
        activation::gelu(x)
    }

    fn gelu_slope(x: Matrix<Self>, gradient: Matrix<Self>) -> Matrix<Self> {
        slope(x, gradient, activation::gelu)
    }

    fn softmax(x: Matrix<Self>) -> Matrix<Self> {
        activation::softmax(x, 1)
    }

    fn softmax_slope(output: Matrix<Self>, gradient: Matrix<Self>) -> Matrix<Self> {
        output.clone() * (gradient.clone() - (gradient * output).sum_dim(1))
    }

    fn standardise(x: Matrix<Self>, epsilon: f32) -> Matrix<Self> {
        standardised(x, epsilon)
    }

    fn standardise_slope(x: Matrix<Self>, gradient: Matrix<Self>, epsilon: f32) -> Matrix<Self> {
        slope(x, gradient, |x| standardised(x, epsilon))
    }

    fn squares(x: Tensor<Self, 1>) -> Tensor<Self, 1> {
        x.square()
    }

    fn adamw(state: &mut State<Self>, gradient: Tensor<Self, 1>, update: Update) {
        let gradient = gradient * update.clip;
        let keep = gradient.ones_like().slice_fill(0..update.decayed, update.keep);
        state.first = state.first.clone() * BETA_1 + gradient.clone() * (1.0 - BETA_1);
        state.second = state.second.clone() * BETA_2 + gradient.square() * (1.0 - BETA_2);
        let spread = state.second.clone().sqrt() * update.unbias + EPSILON;
        state.values = state.values.clone() * keep - state.first.clone() / spread * update.stride;
    }
}
