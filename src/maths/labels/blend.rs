//! A second opinion from the latents. A class's mean hardly moves when a few of its labels are wrong, while a
//! network learns them.

use crate::maths::probability::softmax;
use crate::maths::stats::{Labels, argmax};

/// The latents count only if they agree with the labels this nearly as often as the probabilities do.
const LEAST_AGREEMENT: f64 = 0.95;
const MOST_ROWS_FOR_SCALE: usize = 1000;

/// Averages the probabilities with the softmax of each text's `logits`, scaled to be as sure on average.
/// Returns whether the logits were good enough to be used.
pub fn blend(probs: &mut [Vec<f64>], logits: &[Vec<f32>], labels: &[Labels]) -> bool {
    let at_scale =
        |logits: &[f32], scale: f32| softmax(&Vec::from_iter(logits.iter().map(|logit| logit * scale)));
    let own_hits = probs.iter().zip(labels).filter(|(probs, labels)| labels.has(argmax(probs))).count();
    let is_hit = |(logits, labels): &(&Vec<f32>, &Labels)| {
        labels.iter().all(|label| logits.iter().all(|other| *other <= logits[label]))
    };
    if (logits.iter().zip(labels).filter(is_hit).count() as f64) < LEAST_AGREEMENT * own_hits as f64 {
        return false;
    }
    let top = |probs: &[f64]| probs[argmax(probs)];
    let step = probs.len().div_ceil(MOST_ROWS_FOR_SCALE).max(1);
    let sureness: f64 = probs.iter().step_by(step).map(|probs| top(probs)).sum();
    let mut low = 1e-6_f32;
    let mut high = 1e3_f32;
    for _ in 0..20 {
        let middle = (low * high).sqrt();
        let scaled: f64 = logits.iter().step_by(step).map(|logits| top(&at_scale(logits, middle))).sum();
        *(if scaled < sureness { &mut low } else { &mut high }) = middle;
    }
    for (probs, logits) in probs.iter_mut().zip(logits) {
        probs.iter_mut().zip(at_scale(logits, low)).for_each(|(own, other)| *own = own.midpoint(other));
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::maths::stats::one_each;
    use crate::maths::stats::testing::assert_close;

    #[test]
    fn good_logits_are_made_as_sure_and_averaged_in_and_poor_ones_are_left_out() {
        let given = [vec![0.9, 0.1], vec![0.7, 0.3]];
        let mut probs = given.clone();
        assert!(
            !blend(&mut probs, &[vec![0.0, 50.0], vec![0.0, 50.0]], &one_each(&[0, 0])) && probs == given
        );
        assert!(blend(&mut probs, &[vec![50.0, 0.0], vec![50.0, 0.0]], &one_each(&[0, 0])));
        assert_close("the first", probs[0][0], 0.85, 1e-4);
        assert_close("the second", probs[1][0], 0.75, 1e-4);
    }
}
