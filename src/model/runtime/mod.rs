//! ONNX Runtime: finding the library, and running a graph on plain vectors.

mod graph;
mod library;
mod session;
mod trial;

pub use graph::LoadedGraph;
pub use library::{Runtime, is_pinned};
pub use session::{Feed, RuntimeOptions, Session};
pub use trial::try_gpu;
