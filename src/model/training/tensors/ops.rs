//! The backend's kernels as operations that burn can differentiate.

use burn_autodiff::Autodiff;
use burn_autodiff::checkpoint::base::Checkpointer;
use burn_autodiff::checkpoint::strategy::NoCheckpointing;
use burn_autodiff::grads::Gradients;
use burn_autodiff::ops::{Backward, Ops, OpsKind, unary};
use burn_tensor::ops::FloatTensor;
use burn_tensor::{DType, Tensor, TensorPrimitive};

use super::backend::{Kernels, Matrix};
use crate::model::Precision;

pub fn primitive<B: burn_tensor::backend::Backend, const D: usize>(tensor: Tensor<B, D>) -> FloatTensor<B> {
    tensor.into_primitive().tensor()
}

pub fn tensor<B: burn_tensor::backend::Backend, const D: usize>(primitive: FloatTensor<B>) -> Tensor<B, D> {
    Tensor::from_primitive(TensorPrimitive::Float(primitive))
}

/// A function of one matrix.
#[derive(Clone, Copy, Debug)]
pub enum Function {
    Gelu,
    Softmax,
    Standardise { epsilon: f32 },
}

impl Function {
    pub fn of<B: Kernels>(self, x: Matrix<Autodiff<B>>) -> Matrix<Autodiff<B>> {
        let tracked = primitive(x);
        let x: Matrix<B> = tensor(tracked.primitive);
        let output = match self {
            Self::Gelu => <B as Kernels>::gelu(x.clone()),
            Self::Softmax => <B as Kernels>::softmax(x.clone()),
            Self::Standardise { epsilon } => B::standardise(x.clone(), epsilon),
        };
        let saved = if matches!(self, Self::Softmax) { output.clone() } else { x };
        let step = Backward::<B, 1>::prepare::<NoCheckpointing>(self, [tracked.node]);
        tensor(match step.compute_bound().stateful() {
            OpsKind::Tracked(step) => step.finish(saved, primitive(output)),
            OpsKind::UnTracked(step) => step.finish(primitive(output)),
        })
    }
}

impl<B: Kernels> Backward<B, 1> for Function {
    type State = Matrix<B>;

    fn backward(self, ops: Ops<Self::State, 1>, gradients: &mut Gradients, _: &mut Checkpointer) {
        unary::<B, _>(ops.parents, ops.node, gradients, |gradient| {
            primitive(match self {
                Self::Gelu => B::gelu_slope(ops.state, tensor(gradient)),
                Self::Softmax => B::softmax_slope(ops.state, tensor(gradient)),
                Self::Standardise { epsilon } => B::standardise_slope(ops.state, tensor(gradient), epsilon),
            })
        });
    }
}

/// `left × rightᵀ`, which is how a dense layer's weight is stored. The result and both gradients are f32.
#[derive(Clone, Copy, Debug)]
pub struct Product<const D: usize>(pub Precision);

impl<const D: usize> Product<D> {
    pub fn of<B: Kernels>(
        self,
        left: Tensor<Autodiff<B>, D>,
        right: Tensor<Autodiff<B>, D>,
    ) -> Tensor<Autodiff<B>, D> {
        let left = primitive(left);
        let right = primitive(right);
        let operands = [left.primitive, right.primitive].map(|operand| self.round::<B>(operand));
        let output = primitive(B::product(operands[0].clone(), operands[1].clone().transpose(), self.0));
        let step = Backward::<B, 2>::prepare::<NoCheckpointing>(self, [left.node, right.node]);
        tensor(match step.compute_bound().stateful() {
            OpsKind::Tracked(step) => step.finish(operands, output),
            OpsKind::UnTracked(step) => step.finish(output),
        })
    }

    fn round<B: Kernels>(self, operand: FloatTensor<B>) -> Tensor<B, D> {
        let operand: Tensor<B, D> = tensor(operand);
        if self.0 == Precision::Bf16 { operand.cast(DType::BF16) } else { operand }
    }
}

impl<B: Kernels, const D: usize> Backward<B, 2> for Product<D> {
    type State = [Tensor<B, D>; 2];

    fn backward(self, ops: Ops<Self::State, 2>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let [left, right] = ops.state;
        let [left_node, right_node] = ops.parents;
        let gradient = self.round::<B>(gradients.consume::<B>(&ops.node));
        if let Some(node) = left_node {
            gradients.register::<B>(node.id, primitive(B::product(gradient.clone(), right, self.0)));
        }
        if let Some(node) = right_node {
            gradients.register::<B>(node.id, primitive(B::product(gradient.transpose(), left, self.0)));
        }
    }
}
