//! What the trainer needs of a backend beyond burn's own operations.

use anyhow::{Result, anyhow};
use burn_tensor::backend::Backend;
use burn_tensor::{Tensor, TensorData};

use crate::model::Precision;

pub type Matrix<B> = Tensor<B, 2>;

pub fn matrix<B: Backend>(values: Vec<f32>, columns: usize) -> Matrix<B> {
    let shape = [values.len() / columns, columns];
    Tensor::from_data(TensorData::new(values, shape), &Default::default())
}

pub fn values<B: Backend, const D: usize>(tensor: Tensor<B, D>) -> Result<Vec<f32>> {
    tensor.try_into_data()?.into_vec().map_err(|error| anyhow!("{error:?}"))
}

/// The values, and AdamW's two moments.
pub struct FlatState<B: Backend> {
    pub values: Tensor<B, 1>,
    pub first: Tensor<B, 1>,
    pub second: Tensor<B, 1>,
}

/// The numbers of one step of AdamW.
#[derive(Clone, Copy)]
pub struct Update {
    /// What the gradient is multiplied by.
    pub clip: f32,
    /// The learning rate, over the first moment's bias.
    pub stride: f32,
    /// What corrects the bias of the second moment's root.
    pub unbias: f32,
    /// What decay leaves of the first `decayed` values.
    pub keep: f32,
    pub decayed: usize,
}

/// Each method is one launch on a GPU, and adds in a fixed order. A `_slope` method gives the
/// gradient of an input from that of the output.
pub trait Kernels: Backend {
    /// A matrix product in f32, of operands that are bf16 if the arithmetic is.
    fn product<const D: usize>(
        left: Tensor<Self, D>,
        right: Tensor<Self, D>,
        precision: Precision,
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
