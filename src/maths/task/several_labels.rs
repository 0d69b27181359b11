//! Each text has any number of labels: a sigmoid and a threshold for each, and an answer that can be partly wrong.
//!
//! A label is given where its probability is at least a half. A threshold other than that is a weight on the label's
//! odds, so that it travels in the model's biases as class weights do.

use anyhow::Result;

use super::definition::{About, Definition, Measure};
use crate::maths::choice::sigmoid;
use crate::maths::labels::{Suspicion, suspect_label_sets};
use crate::maths::probability::entropy;
use crate::maths::stats::{Labels, Metric, Platt, Scaling};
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
            let (logit, truth) = (f64::from(logit), f64::from(labels.has(label)));
            let loss = logit.max(0.0) - logit * truth + (-logit.abs()).exp().ln_1p();
            (loss / count, (sigmoid(logit) - truth) / count)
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
    // The probability of each number of missed labels.
    let mut missed = [0.0; MOST_MISSED + 1];
    missed[0] = 1.0;
    for (_, &chance) in chances.iter().enumerate().filter(|&(label, _)| !answer.has(label)) {
        for count in (0..MOST_MISSED).rev() {
            missed[count + 1] += missed[count] * chance;
            missed[count] *= 1.0 - chance;
        }
    }
    let given = answer.iter().len();
    if given == 0 {
        return missed[1..].iter().sum();
    }
    let hits: f64 = answer.iter().map(|label| chances[label]).sum();
    let jaccard: f64 = missed.iter().zip(given..).map(|(chance, union)| chance * hits / union as f64).sum();
    (1.0 - jaccard).max(0.0)
}
