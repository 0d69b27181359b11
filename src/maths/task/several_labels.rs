//! Each text has any number of labels: a sigmoid and a threshold for each, and an answer that can be partly wrong.
//!
//! A label is given where its probability is at least a half. A threshold other than that is a weight on the label's
//! odds, so that it travels in the model's biases as class weights do.

use anyhow::Result;

use super::definition::{About, Definition, Measure};
use crate::maths::labels::{Suspicion, suspect_label_sets};
use crate::maths::probability::sigmoid;
use crate::maths::probability::{chances_of_counts, entropy};
use crate::maths::stats::{Labels, Metric, Platt, Scaling, binary_cross_entropy};
use crate::support::error::require;

/// A label is never given on a smaller chance. Otherwise one that cannot be learnt would be given to every text, which
/// is what maximises its F1.
const LEAST_THRESHOLD: f64 = 0.1;
/// A logit of a greater size is as good as infinite.
const SURE: f32 = 30.0;
/// The expected loss counts up to this many missed labels.
const MOST_MISSED: usize = 16;

pub struct SeveralLabels;

impl Definition for SeveralLabels {
    fn about(&self) -> &'static About {
        &About {
            name: "several_labels",
            title: "several labels a text",
            problem_type: "multi_label_classification",
            is_exclusive: false,
            headline: Metric::MacroF1,
            over_classes: Metric::MacroF1,
            further_metrics: &[Metric::MicroF1, Metric::MacroF1, Metric::MeanLoss],
            fewest_to_judge: 20,
            right: "right in every label",
            errors_among: "the labels of ",
            plain_rule: "the share of wrong labels that they expect is at most its leading label's threshold",
            link: "sigmoid",
        }
    }

    /// NaN is taken as −∞, as in the softmax.
    fn probabilities(&self, logits: &[f32]) -> Vec<f64> {
        logits.iter().map(|&logit| if logit.is_nan() { 0.0 } else { sigmoid(logit.into()) }).collect()
    }

    fn checked_probabilities(&self, values: &[f64]) -> Result<Vec<f64>> {
        require!(
            values.iter().all(|p| (0.0..=1.0).contains(p)),
            "`probs` has a number outside 0 to 1. If these are logits, apply a sigmoid to each"
        );
        Ok(values.into())
    }

    fn answer(&self, probs: &[f64]) -> Labels {
        (0..probs.len()).filter(|&label| probs[label] >= 0.5).collect()
    }

    /// The share of wrong labels among those that the text has or is given: one minus the Jaccard index.
    fn loss(&self, labels: &Labels, answer: &Labels) -> f64 {
        let (missed, extra) = (labels.without(answer).count(), answer.without(labels).count());
        (missed + extra) as f64 / (labels.iter().len() + extra).max(1) as f64
    }

    /// One for each label: whether it is absent or present.
    fn questions(&self, probs: &[f64]) -> Vec<Vec<f64>> {
        probs.iter().map(|&p| vec![1.0 - p, p]).collect()
    }

    fn options(&self, labels: &Labels, classes: usize) -> Vec<usize> {
        (0..classes).map(|label| labels.has(label).into()).collect()
    }

    /// The mean over the labels, as PyTorch's `BCEWithLogitsLoss`.
    fn cross_entropy(&self, logits: &[f32], labels: &Labels) -> (f64, Vec<f64>) {
        let count = logits.len() as f64;
        let of_label = |(label, &logit): (usize, &f32)| {
            let (loss, slope) = binary_cross_entropy(logit.into(), labels.has(label));
            (loss / count, slope / count)
        };
        let (losses, slopes): (Vec<f64>, _) = logits.iter().enumerate().map(of_label).unzip();
        (losses.iter().sum(), slopes)
    }

    fn quick_cross_entropy(&self, logits: &mut [f32], labels: &Labels) -> f64 {
        let mut loss: f64 = labels.iter().map(|label| -f64::from(logits[label])).sum();
        // Factors of at most 2 are multiplied, so that one logarithm serves many labels.
        for logits in logits.chunks_mut(512) {
            let mut product = 1.0;
            for logit in logits {
                let power = (-logit.abs().min(SURE)).exp();
                loss += f64::from(logit.max(0.0));
                product *= 1.0 + f64::from(power);
                *logit = if *logit > 0.0 { 1.0 } else { power } / (1.0 + power);
            }
            loss += product.ln();
        }
        labels.iter().for_each(|label| logits[label] -= 1.0);
        loss
    }

    fn without_weights(&self, probs: &[f64], weights: &[f64]) -> Vec<f64> {
        probs.iter().zip(weights).map(|(p, weight)| p / (p + weight * (1.0 - p))).collect()
    }

    fn threshold_weights(&self, probs: &[Vec<f64>], labels: &[Labels]) -> Option<Vec<f64>> {
        let weight = |(label, platt): (usize, Platt)| {
            let threshold = best_threshold(probs.iter().map(|probs| platt.apply(probs[label])).collect());
            (-platt.logit_that_gives(threshold).clamp(-15.0, 15.0)).exp()
        };
        Some(Platt::fit_each(probs, labels).ok()?.into_iter().enumerate().map(weight).collect())
    }

    fn fit_scaling(&self, probs: &[Vec<f64>], labels: &[Labels]) -> Result<Scaling, &'static str> {
        Platt::fit_each(probs, labels).map(Scaling::EachLabel)
    }

    fn forecasts(&self, probs: &[f64], labels: &Labels) -> Vec<(f64, bool)> {
        probs.iter().enumerate().map(|(label, &p)| (p, labels.has(label))).collect()
    }

    fn measures(&self, _: usize) -> &'static [Measure] {
        &[Measure::ExpectedLoss, Measure::Entropy]
    }

    fn doubt(&self, measure: Measure, probs: &[f64], calibrated: &[f64]) -> f64 {
        match measure {
            Measure::Entropy => calibrated.iter().map(|&p| entropy(&[1.0 - p, p])).sum(),
            _ => expected_loss(&self.answer(probs), calibrated),
        }
    }

    fn suspicions(&self, probs: &[Vec<f64>], labels: &[Labels]) -> Vec<Suspicion> {
        suspect_label_sets(probs, labels)
    }
}

/// The threshold of the best F1 is half that F1, if the chances are calibrated (Lipton et al., 2014). The F1 is the one
/// that the chances expect, since a rare label's few texts would make the observed one jump.
fn best_threshold(mut chances: Vec<f64>) -> f64 {
    chances.sort_by(|a, b| b.total_cmp(a));
    let actual: f64 = chances.iter().sum();
    let mut hits = 0.0;
    let f1 = |(place, chance): (usize, &f64)| {
        hits += chance;
        2.0 * hits / (actual + (place + 1) as f64)
    };
    let best = chances.iter().enumerate().map(f1).fold(0.0, f64::max);
    // A text must also make the label likelier than it is on average.
    (best / 2.0).max(LEAST_THRESHOLD).max(actual / chances.len() as f64).min(0.5)
}

/// With independent labels, the hits do not depend on the misses, so the mean of hits / (given + missed) factors.
fn expected_loss(answer: &Labels, chances: &[f64]) -> f64 {
    let not_given = (0..chances.len()).filter(|&label| !answer.has(label));
    let missed = chances_of_counts(not_given.map(|label| chances[label]), MOST_MISSED);
    let given = answer.iter().len();
    if given == 0 {
        return missed[1..].iter().sum();
    }
    let hits: f64 = answer.iter().map(|label| chances[label]).sum();
    let jaccard: f64 = missed.iter().zip(given..).map(|(chance, union)| chance * hits / union as f64).sum();
    (1.0 - jaccard).max(0.0)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::maths::stats::testing::assert_close;
    use crate::maths::stats::{ClassCounts, Scope};
    use crate::maths::task::TaskType;
    use crate::support::random::Seed;

    const TASK: TaskType = TaskType::SeveralLabels;

    #[test]
    fn the_expected_loss_is_the_mean_over_every_set_of_labels() {
        let chances = [0.9, 0.55, 0.3, 0.02, 0.6];
        let sets = Vec::from_iter(
            (0..32).map(|bits| Labels::from_iter((0..5).filter(|label| bits >> label & 1 == 1))),
        );
        for answer in &sets {
            let mean =
                sets.iter().map(|labels| TASK.chance_of(&chances, labels) * TASK.loss(labels, answer)).sum();
            assert_close("expected loss", expected_loss(answer, &chances), mean, 1e-12);
        }
    }

    /// A common label, a rare one and one that cannot be learnt. The model's logits are twice too large, and 1 too high.
    fn overconfident(texts: usize, seed: u64) -> (Vec<Vec<f64>>, Vec<Labels>) {
        let mut rng = Seed::new(seed).rng();
        let text = |_| {
            let logits =
                [rng.random_range(-4.0..3.0), rng.random_range(-7.0..-0.5), rng.random_range(-3.01..-3.0)];
            let labels = Labels::from_iter((0..3).filter(|&label| rng.random_bool(sigmoid(logits[label]))));
            (logits.map(|logit| sigmoid(2.0 * logit + 1.0)).to_vec(), labels)
        };
        (0..texts).map(text).unzip()
    }

    #[test]
    fn calibration_undoes_a_known_distortion() {
        let (probs, labels) = overconfident(20_000, 1);
        let lines = Platt::fit_each(&probs, &labels).unwrap();
        for line in &lines[..2] {
            assert!((line.slope - 0.5).abs() < 0.04 && (line.intercept + 0.5).abs() < 0.15, "{line:?}");
        }
        assert!((lines[2].apply(probs[0][2]) - sigmoid(-3.0)).abs() < 0.005);
    }

    #[test]
    fn thresholds_find_a_rare_label_and_never_give_one_that_cannot_be_learnt() {
        let (probs, labels) = overconfident(2000, 2);
        let weights = TASK.threshold_weights(&probs, &labels).unwrap();
        let (probs, labels) = overconfident(20_000, 3);
        let counts = |weights: &[f64]| {
            let answers =
                Vec::from_iter(probs.iter().map(|probs| TASK.answer(&TASK.with_weights(probs, weights))));
            ClassCounts::of(3, labels.iter().zip(&answers))
        };
        let f1 = |weights: &[f64], label: usize| {
            ClassCounts::over(&counts(weights), Scope::Class(label))[2].unwrap()
        };
        for label in 0..2 {
            let in_hindsight =
                (-4..12).map(|step| f1(&[(f64::from(step) / 2.0).exp(); 3], label)).fold(0.0, f64::max);
            assert!(f1(&weights, label) > in_hindsight - 0.01, "label {label}");
        }
        assert!(f1(&[1.0; 3], 1) < 0.05 && f1(&weights, 1) > 0.3);
        assert_eq!(counts(&weights)[2].predicted, 0);
    }
}
