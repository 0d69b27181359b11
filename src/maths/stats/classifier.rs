//! How good a classifier's predictions are, and how honest its probabilities.

use super::calibration::{Level, reliability};
use super::{Metric, MetricValue, named};

const METRICS: [Metric; 7] = [
    Metric::Accuracy,
    Metric::Precision,
    Metric::Recall,
    Metric::F1,
    Metric::Ece,
    Metric::Nll,
    Metric::Brier,
];

/// The place of the greatest value, such as the most probable class; the first on a tie.
pub fn argmax<T: PartialOrd + Copy>(values: &[T]) -> usize {
    let Some(mut greatest) = values.first().copied() else { return 0 };
    let mut best = 0;
    for (place, &value) in values.iter().enumerate() {
        if value > greatest {
            greatest = value;
            best = place;
        }
    }
    best
}

/// Counts indexed `[true][predicted]`. A row that names a class beyond `classes` is not counted.
pub fn confusion(probs: &[Vec<f64>], labels: &[usize], classes: usize) -> Vec<Vec<usize>> {
    let mut counts = vec![vec![0; classes]; classes];
    for (probs, &label) in probs.iter().zip(labels) {
        if let Some(count) = counts.get_mut(label).and_then(|row| row.get_mut(argmax(probs))) {
            *count += 1;
        }
    }
    counts
}

/// `accuracy`, `precision`, `recall`, `f1`, `ece`, `nll` and `brier`, in that order.
///
/// Precision, recall and F1 are those of class 1 when there are two classes, else macro averages.
pub fn judge_classifier(
    probs: &[Vec<f64>],
    labels: &[usize],
    classes: usize,
    ece_bins: usize,
) -> Vec<(Metric, MetricValue)> {
    let figures = check(probs, labels, classes).map(|()| {
        let predicted = probs.iter().map(|probs| argmax(probs));
        let counts = ClassCounts::of(classes, labels.iter().copied().zip(predicted));
        let correct: usize = counts.iter().map(|class| class.hits).sum();
        let [precision, recall, f1] = overall_figures(&counts);
        let losses = probs.iter().zip(labels).map(|(probs, &label)| log_loss(probs[label]));
        [
            Ok(correct as f64 / labels.len() as f64),
            precision,
            recall,
            f1,
            calibration_error(probs, labels, ece_bins),
            Ok(losses.sum::<f64>() / labels.len() as f64),
            Ok(brier(probs, labels, classes)),
        ]
    });
    named(METRICS, figures)
}

fn check(probs: &[Vec<f64>], labels: &[usize], classes: usize) -> Result<(), &'static str> {
    if probs.len() != labels.len() {
        Err("the predictions and the labels differ in number")
    } else if probs.is_empty() {
        Err("there are no predictions")
    } else if labels.iter().any(|&label| label >= classes) {
        Err("a label is not one of the classes")
    } else if probs.iter().any(|row| row.len() != classes || row.iter().any(|p| !p.is_finite())) {
        Err("a prediction lacks a finite probability for each class")
    } else {
        Ok(())
    }
}

/// How often one class is the label, the prediction, and both.
#[derive(Clone, Copy, Default)]
pub struct ClassCounts {
    pub actual: usize,
    pub predicted: usize,
    pub hits: usize,
}

impl ClassCounts {
    /// For each class, from each text's label and predicted class.
    pub fn of(classes: usize, texts: impl Iterator<Item = (usize, usize)>) -> Vec<Self> {
        let mut counts = vec![Self::default(); classes];
        for (label, predicted) in texts {
            Self::add(&mut counts, label, predicted, 1);
        }
        counts
    }

    /// The mean recall over the classes that have texts.
    pub fn balanced_accuracy(counts: &[Self]) -> f64 {
        let recalls = Vec::from_iter(counts.iter().filter_map(|class| class.figures()[1].ok()));
        recalls.iter().sum::<f64>() / recalls.len() as f64
    }

    /// Counts one text some number of times.
    pub(super) fn add(counts: &mut [Self], label: usize, predicted: usize, times: usize) {
        counts[label].actual += times;
        counts[label].hits += times * usize::from(predicted == label);
        counts[predicted].predicted += times;
    }

    /// Precision, recall and F1 of this class against the rest.
    pub fn figures(self) -> [MetricValue; 3] {
        let Self { actual, predicted, hits } = self;
        let ratio =
            |part: usize, whole: usize, reason| (whole > 0).then(|| part as f64 / whole as f64).ok_or(reason);
        [
            ratio(hits, predicted, "the positive class is never predicted"),
            ratio(hits, actual, "no row has the positive class"),
            ratio(2 * hits, predicted + actual, "the positive class is in no label and no prediction"),
        ]
    }
}

/// The figures of the second of two classes, or else their means over the classes that occur in a label or
/// a prediction. As in scikit-learn, an undefined term then counts as 0: leaving it out would reward a model
/// for never predicting a hard class.
pub(super) fn overall_figures(counts: &[ClassCounts]) -> [MetricValue; 3] {
    if let [_, positive] = counts {
        return positive.figures();
    }
    let occurring: Vec<[MetricValue; 3]> =
        counts.iter().map(|class| class.figures()).filter(|[_, _, f1]| f1.is_ok()).collect();
    std::array::from_fn(|figure| {
        Ok(occurring.iter().map(|class| class[figure].unwrap_or(0.0)).sum::<f64>() / occurring.len() as f64)
    })
}

/// Σ (rows in the bin / rows) · |accuracy − mean confidence|, over equal bins of the top probability.
fn calibration_error(probs: &[Vec<f64>], labels: &[usize], count: usize) -> MetricValue {
    if count == 0 {
        return Err("it needs at least one bin");
    }
    let gap = |level: &Level| level.texts as f64 * (level.accuracy - level.confidence).abs();
    Ok(reliability(probs, labels, count).iter().map(gap).sum::<f64>() / labels.len() as f64)
}

/// −ln of the label's probability, clipped as in scikit-learn so that one sure mistake stays finite.
pub fn log_loss(probability: f64) -> f64 {
    -probability.clamp(f64::EPSILON, 1.0 - f64::EPSILON).ln()
}

/// The mean of Σ (p − one-hot label)². Two classes count each miss twice, so their sum is halved.
fn brier(probs: &[Vec<f64>], labels: &[usize], classes: usize) -> f64 {
    let loss = |(probs, &label): (&Vec<f64>, &usize)| -> f64 {
        probs.iter().enumerate().map(|(class, p)| (p - f64::from(class == label)).powi(2)).sum()
    };
    let scale = if classes == 2 { 0.5 } else { 1.0 };
    scale * probs.iter().zip(labels).map(loss).sum::<f64>() / labels.len() as f64
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::maths::stats::testing::{assert_close, reference};

    #[test]
    fn matches_scikit_learn() {
        #[derive(serde::Deserialize)]
        struct Case {
            probs: Vec<Vec<f64>>,
            labels: Vec<usize>,
            confusion: Vec<Vec<usize>>,
            figures: BTreeMap<String, f64>,
        }
        for case in reference::<Vec<Case>>("classifiers") {
            let classes = case.confusion.len();
            assert_eq!(confusion(&case.probs, &case.labels, classes), case.confusion);
            let figures = judge_classifier(&case.probs, &case.labels, classes, 15);
            assert_eq!(figures.len(), case.figures.len());
            for (metric, figure) in figures {
                let name = metric.name();
                assert_close(name, figure.unwrap(), case.figures[name], 1e-12);
            }
        }
    }

    #[test]
    fn the_first_class_wins_a_tie() {
        assert_eq!(argmax(&[0.2, 0.4, 0.4]), 1);
        assert_eq!(argmax::<f64>(&[]), 0);
    }

    #[test]
    fn only_what_the_data_cannot_support_is_undefined() {
        let undefined = |probs: &[Vec<f64>], labels: &[usize], bins| -> Vec<Metric> {
            let figures = judge_classifier(probs, labels, 2, bins);
            figures.into_iter().filter(|(_, figure)| figure.is_err()).map(|(metric, _)| metric).collect()
        };
        assert_eq!(undefined(&[vec![0.9, 0.1]], &[1], 15), [Metric::Precision]);
        assert_eq!(undefined(&[vec![0.1, 0.9]], &[0], 15), [Metric::Recall]);
        assert_eq!(undefined(&[vec![0.9, 0.1]], &[0], 15), [Metric::Precision, Metric::Recall, Metric::F1]);
        assert_eq!(undefined(&[vec![0.1, 0.9]], &[1], 0), [Metric::Ece]);
        assert_eq!(undefined(&[], &[], 15), METRICS);
        assert_eq!(undefined(&[vec![0.1, 0.9]], &[1, 1], 15), METRICS);
        assert_eq!(undefined(&[vec![0.1, 0.9]], &[2], 15), METRICS);
        assert_eq!(undefined(&[vec![1.0]], &[1], 15), METRICS);
        assert_eq!(undefined(&[vec![f64::NAN, 0.9]], &[1], 15), METRICS);
    }

    #[test]
    fn confusion_skips_an_unknown_class() {
        assert_eq!(confusion(&[vec![0.1, 0.9], vec![0.1, 0.9]], &[0, 2], 2), [[0, 1], [0, 0]]);
    }
}
