//! What a task must define. The rest of duda reaches a task only through this.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::maths::labels::Suspicion;
use crate::maths::stats::{Labels, Metric, Scaling};

/// Everywhere, `probs` has one probability for each class.
pub trait Definition: Sync {
    fn about(&self) -> &'static About;

    fn probabilities(&self, logits: &[f32]) -> Vec<f64>;

    /// Checks probabilities that were computed elsewhere, and mends their rounding.
    fn checked_probabilities(&self, values: &[f64]) -> Result<Vec<f64>>;

    fn answer(&self, probs: &[f64]) -> Labels;

    /// How wrong an answer is, from 0 to 1. It is 0 only if the answer is the labels.
    fn loss(&self, labels: &Labels, answer: &Labels) -> f64;

    /// A prediction as the independent questions that it answers, each with its options' probabilities. Entropies
    /// and log losses are sums over them.
    fn questions(&self, probs: &[f64]) -> Vec<Vec<f64>>;

    /// For each question, the option that these labels choose.
    fn options(&self, labels: &Labels, classes: usize) -> Vec<usize>;

    /// The loss that training lowers, as Transformers has it, and its slope at each logit.
    fn cross_entropy(&self, logits: &[f32], labels: &Labels) -> (f64, Vec<f64>);

    /// The cross-entropy summed over the questions, in f32 for a probe's many steps. Each logit becomes its slope.
    fn quick_cross_entropy(&self, logits: &mut [f32], labels: &Labels) -> f64;

    /// Probabilities whose odds are multiplied by each class's weight, with the weights divided out again.
    fn without_weights(&self, probs: &[f64], weights: &[f64]) -> Vec<f64>;

    /// Each class's weight that makes the best answers on held-out rows, if the task has thresholds to choose.
    fn threshold_weights(&self, _probs: &[Vec<f64>], _labels: &[Labels]) -> Option<Vec<f64>> {
        None
    }

    /// What makes the probabilities of held-out rows honest, or why nothing can be fitted.
    fn fit_scaling(&self, probs: &[Vec<f64>], labels: &[Labels]) -> Result<Scaling, &'static str>;

    /// What a reliability curve counts of a text: each stated probability, and whether that came true.
    fn forecasts(&self, probs: &[f64], labels: &Labels) -> Vec<(f64, bool)>;

    /// The free scores that can rank texts differently. The first serves if no rows can choose.
    fn measures(&self, classes: usize) -> &'static [Measure];

    /// A free score of the answer that `probs` give. `calibrated` are the chances to believe.
    fn doubt(&self, measure: Measure, probs: &[f64], calibrated: &[f64]) -> f64;

    /// How likely each text's labels are to be wrong, by a model that never trained on it.
    fn suspicions(&self, probs: &[Vec<f64>], labels: &[Labels]) -> Vec<Suspicion>;
}

/// A task's fixed facts and words.
pub struct About {
    /// In tables and files.
    pub name: &'static str,
    /// In a sentence, such as "one class a text".
    pub title: &'static str,
    /// As `config.json` has it in Transformers.
    pub problem_type: &'static str,
    /// Whether exactly one class holds for each text. Only then is a loss 0 or 1, and only then can classes be
    /// contrasted, weighed against each other, or promised a target each.
    pub is_exclusive: bool,
    /// What ranks classifiers: against baselines, in a sweep, and on the first screen.
    pub headline: Metric,
    /// What is watched from run to run beside the accuracy, since accuracy can hold while a rare class is lost.
    pub over_classes: Metric,
    /// What the task measures besides the metrics that every classifier has.
    pub further_metrics: &'static [Metric],
    /// A class with fewer test texts is named as too rare to judge.
    pub fewest_to_judge: usize,
    /// Completes "It is … on 80% of the texts".
    pub right: &'static str,
    /// Before "the texts that it decides", to say what a mean loss is a share of. Empty if it is of the texts.
    pub errors_among: &'static str,
    /// Completes "It keeps an answer if", for a rule on the expected loss.
    pub plain_rule: &'static str,
    /// What turns logits into probabilities.
    pub link: &'static str,
}

/// A way to read uncertainty off a prediction's probabilities.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// One minus the gap between the two largest probabilities.
    Margin,
    /// One minus the largest probability, which is the expected loss where a text has one class.
    MaxProbability,
    /// In bits.
    #[default]
    Entropy,
    /// The answer's mean loss, if the labels were drawn from the probabilities.
    ExpectedLoss,
}

impl Measure {
    /// For a sentence.
    pub fn description(self) -> &'static str {
        match self {
            Self::Margin => "the top-two margin",
            Self::MaxProbability => "the largest probability",
            Self::Entropy => "the entropy",
            Self::ExpectedLoss => "the expected share of wrong labels",
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Margin => "margin",
            Self::MaxProbability => "max_probability",
            Self::Entropy => "entropy",
            Self::ExpectedLoss => "expected_loss",
        }
    }
}
