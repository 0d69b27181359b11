//! A dense layer's nodes in each precision of a GPU. Everything between dense layers stays f32.

use super::builder::{Attr, Builder};
use super::proto::{FLOAT, FLOAT16};
use crate::model::weights::Stored;

pub struct Dense<'a> {
    /// `[outputs, inputs]`.
    pub weight: Stored<'a>,
    pub bias: Option<Stored<'a>>,
}

impl Dense<'_> {
    pub fn f32(&self, b: &mut Builder, x: &str) -> String {
        let weight = b.external(&self.weight);
        let bias = self.bias(b);
        b.op_with("Gemm", &[x, &weight, &bias], &[Attr::Int("transB", 1)])
    }

    pub fn f16(&self, b: &mut Builder, x: &str) -> String {
        let [x, weight, bias] =
            [x.to_owned(), b.external(&self.weight), self.bias(b)].map(|value| b.cast(&value, FLOAT16));
        let product = b.op_with("Gemm", &[&x, &weight, &bias], &[Attr::Int("transB", 1)]);
        b.cast(&product, FLOAT)
    }

    /// A layer without a bias adds zeros.
    fn bias(&self, b: &mut Builder) -> String {
        let outputs = self.weight.shape[0];
        match &self.bias {
            Some(bias) => b.external(bias),
            None => b.floats(&[outputs], &vec![0.0; outputs]),
        }
    }
}
