//! Confident learning (Northcutt et al., 2021).

use crate::maths::stats::argmax;

/// cleanlab's allowance for rounding.
const TOLERANCE: f64 = 1e-6;

/// Whether each text falls off the diagonal of the confident joint. A class's threshold is its mean
/// probability among the texts that are labelled with it.
pub fn confident_learning(probs: &[Vec<f64>], labels: &[usize]) -> Vec<bool> {
    let classes = probs.first().map_or(0, Vec::len);
    let mut sums = vec![(0.0, 0.0); classes];
    for (probs, &label) in probs.iter().zip(labels) {
        sums[label].0 += probs[label];
        sums[label].1 += 1.0;
    }
    let threshold = |&(sum, texts): &(f64, f64)| {
        if texts > 0.0 { (sum / texts).max(2.0 * TOLERANCE) - TOLERANCE } else { f64::INFINITY }
    };
    let thresholds: Vec<f64> = sums.iter().map(threshold).collect();
    let is_flagged = |(probs, &label): (&Vec<f64>, &usize)| {
        let likeliest = argmax(probs);
        let mut confident = (0..classes).filter(|&class| probs[class] >= thresholds[class]);
        let guess = confident.next().map(|first| if confident.next().is_some() { likeliest } else { first });
        guess.is_some_and(|guess| guess != label) && probs[likeliest] > probs[label] + TOLERANCE
    };
    probs.iter().zip(labels).map(is_flagged).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::maths::stats::testing::section;

    #[test]
    fn the_flags_are_cleanlabs() {
        let json = include_str!("../../../tests/reference/labels_reference.json");
        for (probs, labels, flags) in section::<Vec<(Vec<Vec<f64>>, Vec<usize>, Vec<bool>)>>(json, "flags") {
            assert!(flags.contains(&true));
            assert_eq!(confident_learning(&probs, &labels), flags);
        }
    }
}
