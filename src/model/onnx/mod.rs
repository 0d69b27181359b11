//! ONNX graphs: written for BERT, and adapted when a user brings one.

mod bert;
mod builder;
pub mod foreign;
mod proto;

pub use bert::{BertGraph, Dropout, Output, PASSES_PER_BLOCK, Pooling, Site, Sites};
