//! How good a classifier's answers are, and how honest its probabilities.

use super::TaskType;
use crate::maths::stats::{ClassCounts, Labels, Metric, MetricValue, Scope, calibration_error};

/// Those that a classifier of any task has.
pub const METRICS: [Metric; 7] = [
    Metric::Accuracy,
    Metric::Precision,
    Metric::Recall,
    Metric::F1,
    Metric::Ece,
    Metric::Nll,
    Metric::Brier,
];

/// [`METRICS`] in order, and then the task's own. An answer counts toward the accuracy only if it is wholly right.
pub fn judge_classifier(
    task: TaskType,
    probs: &[Vec<f64>],
    labels: &[Labels],
    classes: usize,
    ece_bins: usize,
) -> Vec<(Metric, MetricValue)> {
    judge_answers(task, |text| task.answer(&probs[text]), probs, labels, classes, ece_bins)
}

/// The same where a text's answer need not be the one that its probabilities give.
pub fn judge_answers(
    task: TaskType,
    answer: impl Fn(usize) -> Labels,
    probs: &[Vec<f64>],
    labels: &[Labels],
    classes: usize,
    ece_bins: usize,
) -> Vec<(Metric, MetricValue)> {
    let metrics = METRICS.iter().chain(task.about().further_metrics).copied();
    if let Err(reason) = check(probs, labels, classes) {
        return metrics.map(|metric| (metric, Err(reason))).collect();
    }
    let answers = Vec::from_iter((0..labels.len()).map(answer));
    let counts = ClassCounts::of(classes, labels.iter().zip(&answers));
    let figures = |scope: Scope| ClassCounts::over(&counts, scope);
    let [precision, recall, f1] = figures(task.overall_scope(classes));
    let mean = |of: &dyn Fn(usize) -> f64| Ok((0..labels.len()).map(of).sum::<f64>() / labels.len() as f64);
    let value = |metric: Metric| match metric {
        Metric::Accuracy => mean(&|text| f64::from(labels[text] == answers[text])),
        Metric::Precision => precision,
        Metric::Recall => recall,
        Metric::F1 => f1,
        Metric::MicroF1 => figures(Scope::Micro)[2],
        Metric::MacroF1 => figures(Scope::Macro)[2],
        Metric::MeanLoss => mean(&|text| task.loss(&labels[text], &answers[text])),
        Metric::Ece => {
            let forecasts =
                probs.iter().zip(labels).flat_map(|(probs, labels)| task.forecasts(probs, labels));
            calibration_error(forecasts, ece_bins)
        }
        Metric::Nll => mean(&|text| task.log_loss(&probs[text], &labels[text])),
        Metric::Brier => mean(&|text| brier(task, &probs[text], &labels[text])),
        _ => Err("it is no metric of a classifier"),
    };
    metrics.map(|metric| (metric, value(metric))).collect()
}

fn check(probs: &[Vec<f64>], labels: &[Labels], classes: usize) -> Result<(), &'static str> {
    if probs.len() != labels.len() {
        Err("the predictions and the labels differ in number")
    } else if probs.is_empty() {
        Err("there are no predictions")
    } else if labels.iter().flat_map(Labels::iter).any(|label| label >= classes) {
        Err("a label is not one of the classes")
    } else if probs.iter().any(|row| row.len() != classes || row.iter().any(|p| !p.is_finite())) {
        Err("a prediction lacks a finite probability for each class")
    } else {
        Ok(())
    }
}

/// Σ (p − truth)² over a question's options, averaged over the questions. Two options count each miss twice, so their
/// sum is halved.
fn brier(task: TaskType, probs: &[f64], labels: &Labels) -> f64 {
    let questions = task.questions(probs);
    let of_question = |(options, chosen): (&Vec<f64>, usize)| {
        let squares = options.iter().enumerate().map(|(option, p)| (p - f64::from(option == chosen)).powi(2));
        squares.sum::<f64>() * if options.len() == 2 { 0.5 } else { 1.0 }
    };
    questions.iter().zip(task.options(labels, probs.len())).map(of_question).sum::<f64>()
        / questions.len() as f64
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::maths::stats::testing::{assert_close, reference};
    use crate::maths::stats::{argmax, confusions, one_each};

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
            let labels = one_each(&case.labels);
            let mut confusion = vec![vec![0; classes]; classes];
            for (probs, labels) in case.probs.iter().zip(&labels) {
                for (label, predicted) in confusions(labels, &TaskType::OneClass.answer(probs)) {
                    confusion[label.unwrap()][predicted.unwrap()] += 1;
                }
            }
            assert_eq!(confusion, case.confusion);
            let figures = judge_classifier(TaskType::OneClass, &case.probs, &labels, classes, 15);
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
            let figures = judge_classifier(TaskType::OneClass, probs, &one_each(labels), 2, bins);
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
}
