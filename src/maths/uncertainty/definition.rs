//! What a score on latents must define, and the checks that its settings share.

use anyhow::Result;

use super::{Fit, Fitted, Labelled};
use crate::support::error::require;

/// Takes a configuration's label, such as `k=10`, and its fit.
pub type TakeFit<'a> = dyn FnMut(String, Fit<Fitted>) -> Result<()> + 'a;

/// A score's settings, as they stand in a `score` stage: a list of values for each, to try in turn.
///
/// The type also has a function `single`, which makes one configuration from the fields of its
/// [`Method`](super::Method).
pub trait Definition {
    fn check(&self) -> Result<()>;

    /// Fits each configuration, and hands it over before fitting the next.
    fn fit_each(&self, training: &dyn Labelled, take: &mut TakeFit) -> Result<()>;
}

/// A list of values to try must have something in it, and nothing twice.
pub fn check_list<T: PartialEq>(key: &str, values: &[T]) -> Result<()> {
    let distinct = values.iter().enumerate().all(|(index, value)| !values[..index].contains(value));
    require!(!values.is_empty() && distinct, "`{key}` must list at least one value, and none twice");
    Ok(())
}

pub fn check_positive(key: &str, counts: &[usize]) -> Result<()> {
    require!(!counts.contains(&0), "`{key}` must be at least 1");
    check_list(key, counts)
}

pub fn check_bins(counts: &[usize]) -> Result<()> {
    for bins in counts {
        require!((2..=10_000).contains(bins), "`bins` is {bins}; it must be from 2 to 10000");
    }
    check_list("bins", counts)
}
