//! ONNX Runtime: finding the library, and running a graph on plain vectors.

mod library;
mod session;

pub use library::{path, version};
pub use session::{Engine, Feed, Session, providers};
