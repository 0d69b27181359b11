//! Uncertainty scores, from sampled probabilities or from where a latent lies among the training
//! latents. In all of them, higher means less sure.

mod covariance;
mod density;
mod histogram_density;
mod hybrid;
mod kernel_density;
mod mahalanobis;
mod margin;
mod mixture;
mod moments;
mod neighbours;
mod probability;
mod recipe;
mod reduction;
mod rows;
#[cfg(test)]
mod testing;

pub use histogram_density::{HistogramDensity, Lookup};
pub use hybrid::{Hybrid, Ranking};
pub use kernel_density::{Bandwidth, KernelDensity};
pub use mahalanobis::Mahalanobis;
pub use margin::ClassHistograms;
pub use mixture::{Mixture, Projection};
pub use moments::{BLOCK_ROWS, Fit, Labelled, LatentScore, Moments};
pub use neighbours::Neighbours;
pub use probability::{entropy, mean_probs, softmax};
pub use recipe::{Fitted, Method};
pub use reduction::Reduction;

/// The free score, against which the others are judged.
pub const BASELINE: &str = "softmax";
