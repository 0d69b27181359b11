//! Class probabilities: from logits, their mean, and their entropy.

/// Logits as probabilities. An infinite logit is taken as the limit, and NaN as −∞.
pub fn softmax(logits: &[f32]) -> Vec<f64> {
    let logits =
        logits.iter().map(|&logit| if logit.is_nan() { f64::NEG_INFINITY } else { f64::from(logit) });
    let top = logits.clone().fold(f64::NEG_INFINITY, f64::max);
    // Subtracting the greatest logit prevents overflow; the comparison prevents ∞ − ∞.
    let weights: Vec<f64> =
        logits.map(|logit| if logit == top { 1.0 } else { (logit - top).exp() }).collect();
    let total: f64 = weights.iter().sum();
    weights.into_iter().map(|weight| weight / total).collect()
}

/// Each class's mean probability over the passes or members.
pub fn mean_probs(samples: &[Vec<f64>]) -> Vec<f64> {
    let mut sums = vec![0.0; samples.first().map_or(0, Vec::len)];
    for sample in samples {
        for (sum, p) in sums.iter_mut().zip(sample) {
            *sum += p;
        }
    }
    sums.into_iter().map(|sum| sum / samples.len() as f64).collect()
}

/// −Σ p log₂ p, in bits.
pub fn entropy(probs: &[f64]) -> f64 {
    // Subtracting from 0 gives a sure prediction 0, where negating the sum would give −0.
    probs.iter().filter(|&&p| p > 0.0).fold(0.0, |bits, p| bits - p * p.log2())
}

/// The probability that none, one, two … of some independent events happen. The last is of `most` or more.
pub fn chances_of_counts(chances: impl Iterator<Item = f64>, most: usize) -> Vec<f64> {
    let mut counts = vec![0.0; most + 1];
    counts[0] = 1.0;
    for chance in chances {
        for count in (0..most).rev() {
            counts[count + 1] += counts[count] * chance;
            counts[count] *= 1.0 - chance;
        }
    }
    counts
}

/// The logistic function.
pub fn sigmoid(log_odds: f64) -> f64 {
    1.0 / (1.0 + (-log_odds).exp())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::maths::stats::testing::assert_close;
    use crate::maths::uncertainty::testing::{Passes, reference};

    #[test]
    fn matches_scipy() {
        for case in reference::<Vec<Passes>>("reductions") {
            let samples: Vec<Vec<f64>> = case.logits.iter().map(|logits| softmax(logits)).collect();
            let mean = mean_probs(&samples);
            assert_eq!(mean.len(), case.mean.len());
            for (&found, &expected) in mean.iter().zip(&case.mean) {
                assert_close("a mean probability", found, expected, 1e-12);
            }
            assert_close("entropy", entropy(&mean), case.scores["entropy"], 1e-12);
        }
    }

    #[test]
    fn extreme_logits_still_give_probabilities() {
        assert_eq!(softmax(&[1e30, -1e30]), [1.0, 0.0]);
        assert_eq!(softmax(&[0.0, f32::INFINITY]), [0.0, 1.0]);
        assert_eq!(softmax(&[f32::NAN, f32::NAN]), [0.5, 0.5]);
        assert!(softmax(&[]).is_empty());
    }

    #[test]
    fn a_coin_is_one_bit_and_certainty_is_a_plain_zero() {
        assert_eq!(entropy(&[0.5, 0.5]), 1.0);
        assert_eq!(entropy(&[1.0, 0.0]).to_string(), "0");
    }
}
