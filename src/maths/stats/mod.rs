//! Statistics that judge a classifier, judge an uncertainty score, and compare two scores.
//! Pure functions over slices, in `f64`. What the data leave undefined is a reason, never NaN.

mod bootstrap;
mod calibration;
mod class_order;
mod classifier;
mod contenders;
mod counts;
mod gain;
mod histogram;
mod isotonic;
mod jensen_shannon;
mod label_set;
mod metric;
mod paired;
mod paired_means;
mod platt;
mod rank;
mod selective;
mod separation;
mod shares;
mod significance;
mod summary;
#[cfg(test)]
pub(crate) mod testing;

pub use bootstrap::{PairedFold, bootstrap, bootstrap_auroc_difference};
pub use calibration::{
    Scaling, calibration_error, conformal_rank, conformal_threshold, fit_temperature, reliability,
};
pub use class_order::{Swap, likeliest_swap};
pub use classifier::{ClassCounts, Scope, argmax, confusions, log_loss};
pub use contenders::Contenders;
pub use counts::{effective_count, fisher_greater, mcnemar};
pub use gain::{FEWEST_ERRORS, Gain};
pub(crate) use histogram::Bins;
pub use histogram::histogram;
pub use isotonic::ChanceOfRight;
pub use label_set::Labels;
#[cfg(test)]
pub use label_set::one_each;
pub use metric::{Direction, Metric, Notation};
pub use paired::{Answer, Change, Figure, PairedText, Pairs, paired_change};
pub use paired_means::paired_means;
pub use platt::{Platt, binary_cross_entropy, logit};
pub use rank::{rank_among, ranks, unit_ranks};
pub use selective::{decided_share, mann_whitney, wilson, wilson_of_share};
pub use separation::{Loss, Separation, auroc, fpr_at_95_tpr, judge_score, risks, undefined_score};
pub use shares::{FEWEST_IN_SLICE, Outcome, Share, judge_slices};
pub use significance::{LEVEL, holm, wilcoxon};
pub(crate) use summary::extent;
pub use summary::mean_sd;

/// A value, or the reason that it is undefined, in plain words.
pub type MetricValue = Result<f64, &'static str>;

/// Pairs figures with their metrics. A reason that holds for all of them is given to each.
fn named<const N: usize>(
    metrics: [Metric; N],
    figures: Result<[MetricValue; N], &'static str>,
) -> Vec<(Metric, MetricValue)> {
    metrics.into_iter().zip(figures.unwrap_or_else(|reason| [Err(reason); N])).collect()
}
