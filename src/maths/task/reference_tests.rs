//! Several labels a text, against what `tests/reference/several_labels_reference.py` has from scikit-learn.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{TaskType, judge_classifier};
use crate::maths::probe::{Convergence, Probe, Problem};
use crate::maths::stats::Labels;
use crate::maths::stats::testing::{assert_close, section};

const REFERENCE: &str = include_str!("../../../tests/reference/several_labels_reference.json");
const TASK: TaskType = TaskType::SeveralLabels;

#[test]
fn the_metrics_are_those_of_scikit_learn() {
    #[derive(Deserialize)]
    struct Case {
        probs: Vec<Vec<f64>>,
        labels: Vec<Labels>,
        figures: BTreeMap<String, f64>,
    }
    for Case { probs, labels, figures } in section::<Vec<Case>>(REFERENCE, "classifiers") {
        let found = judge_classifier(TASK, &probs, &labels, probs[0].len(), 15);
        let found = BTreeMap::from_iter(found.into_iter().map(|(metric, value)| (metric.name(), value)));
        for (name, expected) in figures {
            assert_close(&name, found[name.as_str()].unwrap(), expected, 1e-12);
        }
    }
}

#[test]
fn a_probe_is_scikit_learns_one_against_the_rest_also_with_labels_missing() {
    #[derive(Deserialize)]
    struct Case {
        c: f64,
        rows: Vec<f32>,
        labels: Vec<Labels>,
        probs: Vec<Vec<f64>>,
    }
    for Case { c, rows, labels, probs } in section::<Vec<Case>>(REFERENCE, "probes") {
        let width = rows.len() / labels.len();
        let Probe { weights, biases, .. } =
            Problem::new(TASK, &rows, &labels, 4).fit(c, None, Convergence::Full);
        for (row, expected) in rows.chunks(width).zip(probs) {
            let logit = |(weights, bias): (&[f32], &f32)| {
                bias + weights.iter().zip(row).map(|(a, b)| a * b).sum::<f32>()
            };
            let found = TASK.probabilities(&Vec::from_iter(weights.chunks(width).zip(&biases).map(logit)));
            for (found, expected) in found.into_iter().zip(expected) {
                assert_close("a probability", found, expected, 1e-3);
            }
        }
    }
}
