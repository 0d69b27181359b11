//! What the trainer needs of a backend beyond burn's own operations.

use burn_tensor::Tensor;
use burn_tensor::backend::Backend;

use super::Matrix;
use super::flat::{FlatState, Update};
use crate::model::training::Arithmetic;

/// Each method is one launch on a GPU, and adds in a fixed order. A `_slope` method gives the
/// gradient of an input from that of the output.
pub trait Kernels: Backend {
    /// A matrix product in f32, of operands that are bf16 if the arithmetic is.
    fn product<const D: usize>(
        left: Tensor<Self, D>,
        right: Tensor<Self, D>,
        arithmetic: Arithmetic,
    ) -> Tensor<Self, D>;

    /// The exact GELU. CubeCL's own takes the gradient of the tanh approximation.
    fn gelu(x: Matrix<Self>) -> Matrix<Self>;
    fn gelu_slope(x: Matrix<Self>, gradient: Matrix<Self>) -> Matrix<Self>;

    fn softmax(x: Matrix<Self>) -> Matrix<Self>;
    fn softmax_slope(output: Matrix<Self>, gradient: Matrix<Self>) -> Matrix<Self>;

    /// Gives each row a mean of 0 and a variance of 1.
    fn standardise(x: Matrix<Self>, epsilon: f32) -> Matrix<Self>;
    fn standardise_slope(x: Matrix<Self>, gradient: Matrix<Self>, epsilon: f32) -> Matrix<Self>;

    /// Partial sums that add up to the sum of the squares.
    fn squares(x: Tensor<Self, 1>) -> Tensor<Self, 1>;
    fn adamw(state: &mut FlatState<Self>, gradient: Tensor<Self, 1>, update: Update);
}
