//! ONNX graphs: written for BERT, and adapted when a user brings one.

mod bert;
mod builder;
mod dense;
pub mod foreign;
mod proto;

pub use bert::{BertGraph, Dropout, Output, PASSES_PER_BLOCK, Pooling, Site, Sites};
pub use dense::{Precision, int8_range};

/// The least graph that needs a device's matrix library: `square` is the 2 × 2 matrix `x` times itself.
pub fn squaring_graph() -> Vec<u8> {
    let mut b = builder::Builder::default();
    let shape = [builder::Dim::Fixed(2); 2];
    let x = b.input("x", proto::FLOAT, &shape);
    let square = b.op("MatMul", &[&x, &x]);
    b.output("square", &square, &shape);
    b.finish()
}
