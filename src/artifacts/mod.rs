//! What stages hand each other.

mod audit;
mod role;
pub mod tables;

pub use audit::{Audit, Intake, Leak};
pub use role::Role;
