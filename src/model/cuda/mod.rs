//! What stands between duda and an NVIDIA GPU: the user's driver, and the libraries that duda brings.

pub mod driver;
pub mod libraries;
mod pins;
pub mod release;
