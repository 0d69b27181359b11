//! ONNX Runtime: finding the library, and running a graph on plain vectors.

mod graph;
mod library;
mod session;
mod trial;

pub use graph::LoadedGraph;
pub use library::{install, is_pinned, is_whole, path, version};
pub use session::{Feed, RuntimeOptions, Session, providers};
pub use trial::try_gpu;
