//! Counts of a classifier's hits and misses, and the figures that follow from them.

use super::{Labels, MetricValue};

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

/// What a text's answer takes for what, as a label and a predicted class. A hit is paired with itself, and each missed
/// label with each class that was wrongly given. None stands in where a miss or a wrong class has no such partner.
pub fn confusions(labels: &Labels, answer: &Labels) -> Vec<(Option<usize>, Option<usize>)> {
    let or_none = |classes: Vec<Option<usize>>| if classes.is_empty() { vec![None] } else { classes };
    let missed = or_none(labels.without(answer).map(Some).collect());
    let extra = or_none(answer.without(labels).map(Some).collect());
    let mistakes = missed.iter().flat_map(|&label| extra.iter().map(move |&predicted| (label, predicted)));
    let hits = labels.iter().filter(|&label| answer.has(label)).map(|label| (Some(label), Some(label)));
    hits.chain(mistakes.filter(|&pair| pair != (None, None))).collect()
}

/// Which classes a precision, recall or F1 is of.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Class(usize),
    /// The second of two classes, standing for the whole classifier.
    Positive,
    /// The mean over the classes that occur in a label or an answer. As in scikit-learn, an undefined term counts as
    /// 0: leaving it out would reward a model for never predicting a hard class.
    Macro,
    /// All classes' counts together.
    Micro,
}

/// How often one class is the label, the prediction, and both.
#[derive(Clone, Copy, Default)]
pub struct ClassCounts {
    pub actual: usize,
    pub predicted: usize,
    pub hits: usize,
}

impl ClassCounts {
    /// For each class, from each text's labels and answer.
    pub fn of<'a>(classes: usize, texts: impl Iterator<Item = (&'a Labels, &'a Labels)>) -> Vec<Self> {
        let mut counts = vec![Self::default(); classes];
        for (labels, answer) in texts {
            Self::add(&mut counts, labels, answer, 1);
        }
        counts
    }

    /// The mean recall over the classes that have texts.
    pub fn balanced_accuracy(counts: &[Self]) -> f64 {
        let recalls = Vec::from_iter(counts.iter().filter_map(|class| class.figures()[1].ok()));
        recalls.iter().sum::<f64>() / recalls.len() as f64
    }

    /// Counts one text some number of times.
    pub(super) fn add(counts: &mut [Self], labels: &Labels, answer: &Labels, times: usize) {
        for label in labels.iter() {
            counts[label].actual += times;
            counts[label].hits += times * usize::from(answer.has(label));
        }
        answer.iter().for_each(|class| counts[class].predicted += times);
    }

    /// Precision, recall and F1.
    pub fn over(counts: &[Self], scope: Scope) -> [MetricValue; 3] {
        match scope {
            Scope::Class(class) => counts[class].figures(),
            Scope::Positive => counts[1].figures(),
            Scope::Macro => {
                let all = counts.iter().map(|class| class.figures());
                let occurring = Vec::from_iter(all.filter(|[_, _, f1]| f1.is_ok()));
                std::array::from_fn(|figure| {
                    let sum: f64 = occurring.iter().map(|class| class[figure].unwrap_or(0.0)).sum();
                    let mean = (!occurring.is_empty()).then(|| sum / occurring.len() as f64);
                    mean.ok_or("no text has a label, or is given one")
                })
            }
            Scope::Micro => {
                let sum = |count: fn(&Self) -> usize| counts.iter().map(count).sum();
                let (actual, predicted) = (sum(|class| class.actual), sum(|class| class.predicted));
                Self { actual, predicted, hits: sum(|class| class.hits) }.figures()
            }
        }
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

/// −ln of the label's probability, clipped as in scikit-learn so that one sure mistake stays finite.
pub fn log_loss(probability: f64) -> f64 {
    -probability.clamp(f64::EPSILON, 1.0 - f64::EPSILON).ln()
}
