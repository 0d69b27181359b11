//! Uncertainty scores, from sampled probabilities or from the density of a latent.
//! In all of them, higher means less sure.

mod density;
mod histogram_density;
mod kernel_density;
mod probability;
mod reduction;
#[cfg(test)]
mod testing;

pub use histogram_density::{HistogramDensity, Lookup};
pub use kernel_density::{Bandwidth, KernelDensity};
pub use probability::{entropy, mean_probs, softmax};
pub use reduction::Reduction;
