//! Exact tests on counts, and what unequal groups are worth as independent rows.

use statrs::distribution::{Binomial, DiscreteCDF, Hypergeometric};

/// Kish's effective sample size, (Σw)² / Σw². It is the number of weights if they are equal.
pub fn effective_count(weights: impl IntoIterator<Item = f64>) -> f64 {
    let mut sum = 0.0;
    let mut squares = 0.0;
    for weight in weights {
        sum += weight;
        squares += weight * weight;
    }
    if squares > 0.0 { sum * sum / squares } else { 0.0 }
}

fn binomial_at_most(hits: u64, trials: u64, chance: f64) -> f64 {
    Binomial::new(chance, trials).map_or(1.0, |binomial| binomial.cdf(hits))
}

/// McNemar's exact test, two-sided, from the rows on which two classifiers differ.
pub fn mcnemar(fixed: usize, broken: usize) -> f64 {
    (2.0 * binomial_at_most(fixed.min(broken) as u64, (fixed + broken) as u64, 0.5)).min(1.0)
}

/// Fisher's exact test that the first share is the greater. Each is given as its hits and its rows.
pub fn fisher_greater(first: (usize, usize), second: (usize, usize)) -> f64 {
    let [hits, rows, other_hits, other_rows] = [first.0, first.1, second.0, second.1].map(|n| n as u64);
    match (Hypergeometric::new(rows + other_rows, hits + other_hits, rows), hits.checked_sub(1)) {
        (Ok(by_chance), Some(fewer)) => by_chance.sf(fewer).min(1.0),
        _ => 1.0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::maths::stats::testing::{assert_close, reference};

    #[test]
    fn the_exact_tests_are_scipys() {
        for (fixed, broken, p) in reference::<Vec<(usize, usize, f64)>>("mcnemar") {
            assert_close("McNemar's p", mcnemar(fixed, broken), p, 1e-9 * p);
        }
        for (first, second, p) in reference::<Vec<((usize, usize), (usize, usize), f64)>>("fisher") {
            assert_close("Fisher's p", fisher_greater(first, second), p, 1e-8 * p);
        }
        assert_eq!(mcnemar(0, 0), 1.0);
    }

    #[test]
    fn one_heavy_group_is_worth_little_more_than_one_row() {
        assert_eq!([vec![], vec![3.0; 4], vec![0.0, 2.0]].map(effective_count), [0.0, 4.0, 1.0]);
        assert!(effective_count([1000.0, 1.0, 1.0, 1.0]) < 1.01);
    }
}
