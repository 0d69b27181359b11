//! One run beside another.

mod gates;

pub use gates::tripped_gates;
