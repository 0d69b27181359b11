//! The scores that a prediction's probabilities give for nothing, and the choice of the best of them.

use serde::{Deserialize, Serialize};

use crate::maths::stats::{Labels, Scaling, auroc};
use crate::maths::task::{Measure, TaskType};

/// It is part of a bundle, so its fields belong to that format. The default is the `softmax` score.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FreeScore {
    pub measure: Measure,
    /// If the probabilities are scaled first.
    pub temperature: Option<Scaling>,
}

/// What the validation rows chose.
pub struct FreeChoice {
    pub best: FreeScore,
    /// On those rows. None if they could not choose.
    pub auroc: Option<f64>,
    /// Each measure as it is, and then scaled, with its name. Without a temperature, the two are the same.
    pub candidates: Vec<(String, FreeScore)>,
}

impl FreeScore {
    /// Takes the one that best finds the validation rows' losses; the first on a tie, or if they cannot choose. Where
    /// all rank alike, it is the entropy and there are no candidates.
    pub fn choose(task: TaskType, probs: &[Vec<f64>], labels: &[Labels], classes: usize) -> FreeChoice {
        let measures = task.measures(classes);
        if measures.is_empty() {
            return FreeChoice { best: Self::default(), auroc: None, candidates: Vec::new() };
        }
        let mut candidates = Vec::new();
        for (prefix, temperature) in [("", None), ("scaled_", task.fit_scaling(probs, labels).ok())] {
            for &measure in measures {
                let candidate = Self { measure, temperature: temperature.clone() };
                candidates.push((format!("{prefix}{}", measure.name()), candidate));
            }
        }
        let loss = |(probs, labels): (&Vec<f64>, &Labels)| task.loss(labels, &task.answer(probs));
        let losses = Vec::from_iter(probs.iter().zip(labels).map(loss));
        let mut choice = FreeChoice { best: candidates[0].1.clone(), auroc: None, candidates };
        for (_, candidate) in &choice.candidates {
            let scores: Vec<f64> = probs.iter().map(|probs| candidate.of(task, probs)).collect();
            let found = auroc(&scores, &losses).ok();
            if found > choice.auroc {
                choice.best = candidate.clone();
                choice.auroc = found;
            }
        }
        choice
    }

    pub fn of(&self, task: TaskType, probs: &[f64]) -> f64 {
        let scaled = self.temperature.as_ref().map(|scaling| scaling.apply(probs));
        task.doubt(self.measure, probs, scaled.as_deref().unwrap_or(probs))
    }

    /// The score as a share of the greatest that it can be.
    pub fn share_of(&self, task: TaskType, probs: &[f64]) -> f64 {
        let most_bits = || task.questions(probs).iter().map(|options| (options.len() as f64).log2()).sum();
        self.of(task, probs) / if self.measure == Measure::Entropy { most_bits() } else { 1.0 }
    }

    /// For a sentence, such as "the top-two margin after temperature scaling".
    pub fn describe(&self) -> String {
        let measure = self.measure.description();
        format!("{measure}{}", if self.temperature.is_some() { " after temperature scaling" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::maths::stats::one_each;
    use crate::maths::stats::testing::{assert_close, reference};

    #[test]
    fn matches_scipy_and_takes_the_best_by_scikit_learn() {
        #[derive(serde::Deserialize)]
        struct Case {
            probs: Vec<Vec<f64>>,
            labels: Vec<usize>,
            first: BTreeMap<String, f64>,
            best: String,
            auroc: f64,
        }
        let case: Case = reference("free");
        let choice =
            FreeScore::choose(TaskType::OneClass, &case.probs, &one_each(&case.labels), case.probs[0].len());
        assert_eq!(choice.candidates.len(), case.first.len());
        for (name, candidate) in &choice.candidates {
            assert_close(name, candidate.of(TaskType::OneClass, &case.probs[0]), case.first[name], 1e-6);
            assert_eq!(*candidate == choice.best, *name == case.best, "{name}");
        }
        assert_close("auroc", choice.auroc.unwrap(), case.auroc, 1e-12);
    }

    #[test]
    fn it_is_the_margin_if_nothing_can_choose_and_the_entropy_with_two_classes() {
        let margin = FreeScore { measure: Measure::Margin, temperature: None };
        assert_eq!(FreeScore::choose(TaskType::OneClass, &[], &[], 3).best, margin);
        assert_eq!(
            FreeScore::choose(TaskType::OneClass, &[vec![0.5, 0.3, 0.2]], &one_each(&[0]), 3).best,
            margin
        );
        assert_eq!(FreeScore::choose(TaskType::OneClass, &[], &[], 2).best, FreeScore::default());
        assert!(
            margin.of(TaskType::OneClass, &[1.0, 1e-30, 0.0])
                < margin.of(TaskType::OneClass, &[1.0, 1e-20, 0.0])
        );
    }
}
