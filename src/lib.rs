//! duda says how far a text classifier can be trusted.

mod error;
mod random;
