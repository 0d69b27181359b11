//! Wrong labels where a text has several. A slip drops a label, adds one, or puts one in another's place.

use super::Suspicion;
use crate::maths::stats::{Labels, logit};

/// The odds of each kind of slip, before a text's probabilities are seen.
const SLIP_ODDS: f64 = 0.03;

/// Ranks each text by the odds of one slip against none, and suggests its labels without the likeliest slip.
pub fn suspect_label_sets(probs: &[Vec<f64>], labels: &[Labels]) -> Vec<Suspicion> {
    probs.iter().zip(labels).map(|(probs, labels)| suspect(probs, labels)).collect()
}

fn suspect(probs: &[f64], labels: &Labels) -> Suspicion {
    let absent = Labels::from_iter((0..probs.len()).filter(|&label| !labels.has(label)));
    let against =
        |label: usize| if labels.has(label) { -logit(probs[label]) } else { logit(probs[label]) }.exp();
    let [extra, missing] = [labels, &absent].map(|among| among.iter().map(against).sum::<f64>());
    let [given, lacking] = [labels, &absent].map(|among| among.iter().len() as f64);
    let odds =
        [extra / (lacking + 1.0), missing / (given + 1.0), extra * missing / (given * lacking).max(1.0)];
    let log_odds = (SLIP_ODDS * odds.iter().sum::<f64>()).ln();
    let suggested = (0..probs.len()).filter(|&label| probs[label] >= 0.5).collect();
    Suspicion { log_odds, is_flagged: log_odds > 0.0, suggested }
}
