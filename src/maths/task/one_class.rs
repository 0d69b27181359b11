//! Each text is of exactly one class: a softmax, cross-entropy, and an answer that is right or wrong.

use anyhow::Result;

use super::definition::{About, Definition, Measure};
use crate::maths::labels::{Suspicion, confident_learning, log_odds_of_wrong};
use crate::maths::probability::{entropy, softmax};
use crate::maths::stats::{Labels, Metric, Scaling, argmax, fit_temperature};
use crate::support::error::require;

/// A logit this far below the greatest has no weight worth computing.
const NEGLIGIBLE: f32 = -30.0;

pub struct OneClass;

fn class_of(labels: &Labels) -> usize {
    labels.iter().next().expect("a text of this task has one class")
}

impl Definition for OneClass {
    fn about(&self) -> &'static About {
        &About {
            name: "one_class",
            title: "one class a text",
            problem_type: "single_label_classification",
            is_exclusive: true,
            headline: Metric::Accuracy,
            over_classes: Metric::BalancedAccuracy,
            further_metrics: &[],
            fewest_to_judge: 1,
            right: "right",
            errors_among: "",
            plain_rule: "one minus the largest probability is at most that class's threshold",
            link: "softmax",
        }
    }

    fn probabilities(&self, logits: &[f32]) -> Vec<f64> {
        softmax(logits)
    }

    /// The tolerance allows for half precision and for two decimals. What is left over is divided out.
    fn checked_probabilities(&self, values: &[f64]) -> Result<Vec<f64>> {
        let sum: f64 = values.iter().sum();
        require!(
            values.iter().all(|&p| p >= 0.0),
            "`probs` has a negative number. If these are logits, apply softmax to them"
        );
        require!(
            (sum - 1.0).abs() < 0.0101,
            "`probs` sums to {sum:.4}, not to 1. If these are logits, apply softmax to them. If a text may have several \
             labels, give `label` as a list"
        );
        Ok(values.iter().map(|p| p / sum).collect())
    }

    fn answer(&self, probs: &[f64]) -> Labels {
        Labels::one(argmax(probs))
    }

    fn loss(&self, labels: &Labels, answer: &Labels) -> f64 {
        f64::from(labels != answer)
    }

    fn questions(&self, probs: &[f64]) -> Vec<Vec<f64>> {
        vec![probs.into()]
    }

    fn options(&self, labels: &Labels, _: usize) -> Vec<usize> {
        vec![class_of(labels)]
    }

    fn cross_entropy(&self, logits: &[f32], labels: &Labels) -> (f64, Vec<f64>) {
        let label = class_of(labels);
        let top = f64::from(logits.iter().copied().fold(f32::MIN, f32::max));
        let log_sum = top + logits.iter().map(|&logit| (f64::from(logit) - top).exp()).sum::<f64>().ln();
        let slope =
            |(class, &logit): (usize, &f32)| (f64::from(logit) - log_sum).exp() - f64::from(class == label);
        (log_sum - f64::from(logits[label]), logits.iter().enumerate().map(slope).collect())
    }

    fn quick_cross_entropy(&self, logits: &mut [f32], labels: &Labels) -> f64 {
        let label = class_of(labels);
        let top = logits.iter().copied().fold(f32::MIN, f32::max);
        let shortfall = f64::from(top - logits[label]);
        // The floor keeps subnormal numbers, which are slow, out of the product that follows.
        logits.iter_mut().for_each(|logit| *logit = (*logit - top).max(NEGLIGIBLE).exp());
        let total: f64 = logits.iter().copied().map(f64::from).sum();
        logits.iter_mut().for_each(|power| *power /= total as f32);
        logits[label] -= 1.0;
        shortfall + total.ln()
    }

    fn without_weights(&self, probs: &[f64], weights: &[f64]) -> Vec<f64> {
        let total: f64 = probs.iter().zip(weights).map(|(p, weight)| p / weight).sum();
        probs.iter().zip(weights).map(|(p, weight)| p / weight / total).collect()
    }

    fn fit_scaling(&self, probs: &[Vec<f64>], labels: &[Labels]) -> Result<Scaling, &'static str> {
        fit_temperature(probs, &Vec::from_iter(labels.iter().map(class_of))).map(Scaling::Temperature)
    }

    fn forecasts(&self, probs: &[f64], labels: &Labels) -> Vec<(f64, bool)> {
        let predicted = argmax(probs);
        vec![(probs[predicted], labels.has(predicted))]
    }

    fn measures(&self, classes: usize) -> &'static [Measure] {
        // With two classes, all rank alike.
        if classes <= 2 { &[] } else { &[Measure::Margin, Measure::MaxProbability, Measure::Entropy] }
    }

    /// A temperature leaves the answer as it is, so only the calibrated probabilities are read.
    fn doubt(&self, measure: Measure, _: &[f64], calibrated: &[f64]) -> f64 {
        let top = argmax(calibrated);
        // Summing the other classes keeps sure predictions apart, where 1 − p would round them all to 0.
        let others = calibrated.iter().enumerate().filter(|&(class, _)| class != top).map(|(_, &p)| p);
        match measure {
            Measure::Margin => others.clone().sum::<f64>() + others.fold(0.0, f64::max),
            Measure::MaxProbability | Measure::ExpectedLoss => others.sum(),
            Measure::Entropy => entropy(calibrated),
        }
    }

    fn suspicions(&self, probs: &[Vec<f64>], labels: &[Labels]) -> Vec<Suspicion> {
        let labels = Vec::from_iter(labels.iter().map(class_of));
        let found = log_odds_of_wrong(probs, &labels).into_iter().zip(confident_learning(probs, &labels));
        let suspicion = |((log_odds, is_flagged), probs): ((f64, bool), &Vec<f64>)| Suspicion {
            log_odds,
            is_flagged,
            suggested: self.answer(probs),
        };
        found.zip(probs).map(suspicion).collect()
    }
}
