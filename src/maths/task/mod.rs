//! What a classifier is asked: its labels, its loss, its probabilities, and what makes an answer wrong.
//!
//! Each task implements [`Definition`] in a file of its own. `judge` measures a classifier of any task.

mod definition;
mod judge;
mod one_class;
#[cfg(test)]
mod reference_tests;
mod several_labels;

use std::ops::Deref;

use serde::{Deserialize, Serialize};

pub use self::definition::{Definition, Measure};
pub use self::judge::{METRICS as CLASSIFIER_METRICS, judge_answers, judge_classifier};
use super::probability::entropy;
use super::stats::{Labels, Scope, log_loss};

/// Files of earlier releases name none, and are of one class a text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskType {
    #[default]
    OneClass,
    SeveralLabels,
}

impl Deref for TaskType {
    type Target = dyn Definition;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::OneClass => &one_class::OneClass,
            Self::SeveralLabels => &several_labels::SeveralLabels,
        }
    }
}

impl TaskType {
    pub const ALL: [Self; 2] = [Self::OneClass, Self::SeveralLabels];

    /// Whether each label has a threshold to choose. Exclusive classes need none, since the likeliest is the answer.
    pub fn has_thresholds(self) -> bool {
        !self.about().is_exclusive
    }

    /// Multiplies each class's odds by its weight.
    pub fn with_weights(self, probs: &[f64], weights: &[f64]) -> Vec<f64> {
        self.without_weights(probs, &Vec::from_iter(weights.iter().map(|weight| weight.recip())))
    }

    /// The answer once any weights have moved the probabilities.
    pub fn answer_with(self, probs: &[f64], weights: Option<&[f64]>) -> Labels {
        match weights {
            Some(weights) => self.answer(&self.with_weights(probs, weights)),
            None => self.answer(probs),
        }
    }

    /// In bits.
    pub fn entropy(self, probs: &[f64]) -> f64 {
        self.questions(probs).iter().map(|options| entropy(options)).sum()
    }

    /// For each question, the probability of the option that these labels choose.
    fn chances(self, probs: &[f64], labels: &Labels) -> impl Iterator<Item = f64> {
        let chosen = self.options(labels, probs.len());
        self.questions(probs).into_iter().zip(chosen).map(|(options, chosen)| options[chosen])
    }

    /// The probability that a text has exactly these labels.
    pub fn chance_of(self, probs: &[f64], labels: &Labels) -> f64 {
        self.chances(probs, labels).product()
    }

    pub fn log_loss(self, probs: &[f64], labels: &Labels) -> f64 {
        self.chances(probs, labels).map(log_loss).sum()
    }

    /// Whose precision, recall and F1 stand for the classifier's: the second of two exclusive classes, or else the mean.
    pub fn overall_scope(self, classes: usize) -> Scope {
        if self.about().is_exclusive && classes == 2 { Scope::Positive } else { Scope::Macro }
    }
}
