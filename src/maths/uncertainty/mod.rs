//! Uncertainty scores, from sampled probabilities or from where a latent lies among the training
//! latents. In all of them, higher means less sure.

mod cells;
mod covariance;
mod definition;
mod density;
mod free;
mod histogram_density;
mod hybrid;
mod kernel_density;
pub mod mahalanobis;
pub mod margin;
mod methods;
pub mod mixture;
mod moments;
pub mod neighbours;

mod reduction;
mod rows;
#[cfg(test)]
pub(crate) mod testing;

pub use definition::{Definition, check_list};
pub use free::{FreeChoice, FreeScore};
pub use histogram_density::{FdeHist, HistogramDensity, Lookup};
pub use hybrid::{Hybrid, Ranking};
pub use kernel_density::{Bandwidth, FdeKde, KernelDensity};
pub(crate) use methods::latent_scores;
pub use methods::{Fitted, Method};
pub use mixture::Projection;
pub use moments::{BLOCK_ROWS, Fit, Labelled, LatentScore, Moments};

pub use reduction::Reduction;

/// The entropy of the single prediction. With two classes it is the baseline that the others must beat.
pub const SOFTMAX: &str = "softmax";
/// With more classes, the baseline is the best [`FreeScore`], under this name.
pub const FREE: &str = "free";

/// For a model that states answers, the baseline is their learnt chance of error.
pub const LEARNT: &str = "learnt";
/// A run's baseline is the first of these that it has.
pub const BASELINES: [&str; 3] = [LEARNT, FREE, SOFTMAX];

/// The baseline among the methods of a run.
pub fn baseline<'a>(methods: impl Iterator<Item = &'a str>) -> &'static str {
    let methods = Vec::from_iter(methods);
    BASELINES.into_iter().find(|name| methods.contains(name)).unwrap_or(SOFTMAX)
}
