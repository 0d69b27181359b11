//! ONNX graphs: written for an encoder, and adapted when a user brings one.

mod builder;
mod dense;
mod encoder;
pub mod foreign;
mod proto;
mod tensors;
mod writer;

pub use encoder::{Dropout, EncoderGraph, Output, PASSES_PER_BLOCK, Site, Sites};

/// The least graph that needs a device's matrix library: `square` is the 2 × 2 matrix `x` times itself.
pub fn squaring_graph() -> Vec<u8> {
    let mut b = builder::Builder::default();
    let shape = [builder::Dim::Fixed(2); 2];
    let x = b.input("x", proto::FLOAT, &shape);
    let square = b.op("MatMul", &[&x, &x]);
    b.output("square", &square, &shape);
    b.finish()
}
