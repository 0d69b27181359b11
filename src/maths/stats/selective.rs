//! What a score decides in hindsight, and whether a new batch scores higher than a reference.

use statrs::distribution::{ContinuousCDF, Normal};

use super::rank::SortOrder;
use super::separation::{Loss, auroc};

/// The highest score up to which (errors + 1) / (rows + 1) stays within the target. The added error
/// stands for the next text, so a handful of lucky rows cannot set a threshold.
fn threshold_for_error(scores: &[f64], losses: &[impl Loss], target: f64) -> Option<f64> {
    let mut rows = 1;
    let mut errors = 1.0;
    let mut threshold = None;
    for tied in SortOrder::of(scores).ties() {
        rows += tied.len();
        errors += tied.iter().map(|&row| losses[row].into()).sum::<f64>();
        if errors <= target * rows as f64 {
            threshold = Some(scores[tied[0]]);
        }
    }
    threshold
}

/// The share of the rows that the best threshold in hindsight decides.
pub fn decided_share(scores: &[f64], losses: &[impl Loss], target: f64) -> f64 {
    let decided = |most: f64| scores.iter().filter(|&&score| score <= most).count();
    threshold_for_error(scores, losses, target).map_or(0.0, |most| decided(most) as f64 / scores.len() as f64)
}

/// Wilson's 95% interval for a share.
pub fn wilson(hits: usize, rows: usize) -> (f64, f64) {
    wilson_of_share(hits as f64 / rows as f64, rows as f64)
}

/// The same, where the rows need not be a whole number.
pub fn wilson_of_share(share: f64, rows: f64) -> (f64, f64) {
    const Z: f64 = 1.959_963_984_540_054;
    let hits = share * rows;
    let reach = Z * (hits * (rows - hits) / rows + Z * Z / 4.0).sqrt();
    [-reach, reach].map(|reach| ((hits + Z * Z / 2.0 + reach) / (rows + Z * Z)).clamp(0.0, 1.0)).into()
}

/// The chance that a new value exceeds a reference one, and the one-sided Mann-Whitney p-value that they
/// tend to, by the normal approximation with corrections for ties and continuity.
pub fn mann_whitney(new: &[f64], reference: &[f64]) -> Result<(f64, f64), &'static str> {
    let all = [new, reference].concat();
    let is_new: Vec<bool> = (0..all.len()).map(|row| row < new.len()).collect();
    let chance = auroc(&all, &is_new).map_err(|_| "the batch or the reference is empty")?;
    let pairs = (new.len() * reference.len()) as f64;
    let rows = all.len() as f64;
    let ties: f64 =
        SortOrder::of(&all).ties().map(|tied| (tied.len() as f64).powi(3) - tied.len() as f64).sum();
    let spread = (pairs / 12.0 * (rows + 1.0 - ties / (rows * (rows - 1.0)))).sqrt();
    Ok((
        chance,
        if spread > 0.0 { Normal::standard().sf(((chance - 0.5) * pairs - 0.5) / spread) } else { 1.0 },
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::maths::stats::testing::assert_close;

    #[test]
    fn the_threshold_is_the_last_one_within_the_target_and_splits_no_tie() {
        let scores = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 8.0];
        let wrong = [false, false, false, true, false, false, false, false, true];
        let found = [0.1, 0.25, 0.29, 0.3].map(|target| threshold_for_error(&scores, &wrong, target));
        assert_eq!(found, [None, Some(7.0), Some(7.0), Some(8.0)]);
        assert_eq!([0.1, 0.25].map(|target| decided_share(&scores, &wrong, target)), [0.0, 7.0 / 9.0]);
    }

    /// SciPy: `mannwhitneyu(…, alternative="greater", method="asymptotic")`, and `binomtest(7, 50).proportion_ci(method="wilson")`.
    #[test]
    fn the_test_and_the_interval_are_scipys() {
        let (chance, p) = mann_whitney(&[3.0, 5.0, 5.0, 8.0, 9.0], &[1.0, 2.0, 3.0, 5.0, 4.0, 6.0]).unwrap();
        assert_close("the chance", chance, 23.5 / 30.0, 1e-12);
        assert_close("p", p, 0.0697735719, 1e-9);
        assert_close("the low end", wilson(7, 50).0, 0.0695083343, 1e-9);
        assert_close("the high end", wilson(7, 50).1, 0.2618619371, 1e-9);
    }
}
