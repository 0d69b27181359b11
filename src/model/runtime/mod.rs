//! ONNX Runtime: finding the library, and running a graph on plain vectors.

mod library;
mod session;

pub use library::version;
pub use session::{Engine, Feed, Session, is_out_of_memory};
