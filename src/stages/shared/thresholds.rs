//! Puts class weights, or each label's threshold, into a trained head, so that every later stage reads plain logits.

use crate::artifacts::Fold;
use crate::engine::Task;
use crate::model::Parameters;
use crate::model::encoder::CLASSIFIER_BIAS;

/// The weights that stand for the labels' thresholds, from the logits of the validation rows `ids`.
pub fn on_validation(task: &Task, fold: &Fold, ids: &[usize], logits: &[f32]) -> Option<Vec<f64>> {
    let probs = Vec::from_iter(logits.chunks(fold.classes.len()).map(|row| fold.task.probabilities(row)));
    let weights =
        fold.task.threshold_weights(&probs, &Vec::from_iter(ids.iter().map(|&id| fold.labels[id].clone())));
    if weights.is_none() {
        task.note("No validation rows could choose the labels' thresholds, so each is 0.5, which misses rare labels.");
    }
    weights
}

/// Adding each weight's logarithm to its logit has the effect of training with it (Menon et al., 2021).
pub fn add_to_biases(trained: &mut Parameters, weights: Option<&[f64]>) {
    for (bias, weight) in trained[CLASSIFIER_BIAS].values.iter_mut().zip(weights.unwrap_or_default()) {
        *bias += weight.ln() as f32;
    }
}
