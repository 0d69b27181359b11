//! What stages hand each other.

mod audit;
mod role;
pub mod tables;

pub use audit::{Audit, Leak, RowCounts};
pub use role::Role;
