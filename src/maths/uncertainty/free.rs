//! The scores that a prediction's probabilities give for nothing, and the choice of the best of them.

use serde::{Deserialize, Serialize};

use crate::maths::probability::entropy;
use crate::maths::stats::{argmax, at_temperature, auroc, fit_temperature};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// One minus the gap between the two largest probabilities.
    Margin,
    /// One minus the largest probability.
    MaxProbability,
    /// In bits.
    #[default]
    Entropy,
}

impl Measure {
    pub fn name(self) -> &'static str {
        match self {
            Self::Margin => "margin",
            Self::MaxProbability => "max_probability",
            Self::Entropy => "entropy",
        }
    }
}

/// It is part of a bundle, so its fields belong to that format. The default is the `softmax` score.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FreeScore {
    pub measure: Measure,
    /// If the probabilities are scaled first.
    pub temperature: Option<f64>,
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
    /// Takes the one that best finds the validation rows' errors; the first on a tie, and the margin if they
    /// cannot choose. With two classes all rank alike, so it is the entropy and there are no candidates.
    pub fn choose(probs: &[Vec<f64>], labels: &[usize], classes: usize) -> FreeChoice {
        if classes <= 2 {
            return FreeChoice { best: Self::default(), auroc: None, candidates: Vec::new() };
        }
        let mut candidates = Vec::new();
        for (prefix, temperature) in [("", None), ("scaled_", fit_temperature(probs, labels).ok())] {
            for measure in [Measure::Margin, Measure::MaxProbability, Measure::Entropy] {
                candidates.push((format!("{prefix}{}", measure.name()), Self { measure, temperature }));
            }
        }
        let wrong: Vec<bool> =
            probs.iter().zip(labels).map(|(probs, &label)| argmax(probs) != label).collect();
        let mut choice = FreeChoice { best: candidates[0].1, auroc: None, candidates };
        for &(_, candidate) in &choice.candidates {
            let scores: Vec<f64> = probs.iter().map(|probs| candidate.of(probs)).collect();
            let found = auroc(&scores, &wrong).ok();
            if found > choice.auroc {
                choice.best = candidate;
                choice.auroc = found;
            }
        }
        choice
    }

    pub fn of(self, probs: &[f64]) -> f64 {
        let scaled = self.temperature.map(|temperature| at_temperature(probs, temperature));
        let probs = scaled.as_deref().unwrap_or(probs);
        let top = argmax(probs);
        // Summing the other classes keeps sure predictions apart, where 1 − p would round them all to 0.
        let others = probs.iter().enumerate().filter(|&(class, _)| class != top).map(|(_, &p)| p);
        match self.measure {
            Measure::Margin => others.clone().sum::<f64>() + others.fold(0.0, f64::max),
            Measure::MaxProbability => others.sum(),
            Measure::Entropy => entropy(probs),
        }
    }

    /// The score as a share of the greatest that it can be.
    pub fn share_of(self, probs: &[f64]) -> f64 {
        let greatest = if self.measure == Measure::Entropy { (probs.len() as f64).log2() } else { 1.0 };
        self.of(probs) / greatest
    }

    /// For a sentence, such as "the top-two margin after temperature scaling".
    pub fn describe(self) -> String {
        let measure = match self.measure {
            Measure::Margin => "the top-two margin",
            Measure::MaxProbability => "the largest probability",
            Measure::Entropy => "the entropy",
        };
        format!("{measure}{}", if self.temperature.is_some() { " after temperature scaling" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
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
        let choice = FreeScore::choose(&case.probs, &case.labels, case.probs[0].len());
        assert_eq!(choice.candidates.len(), case.first.len());
        for (name, candidate) in &choice.candidates {
            assert_close(name, candidate.of(&case.probs[0]), case.first[name], 1e-6);
            assert_eq!(*candidate == choice.best, *name == case.best, "{name}");
        }
        assert_close("auroc", choice.auroc.unwrap(), case.auroc, 1e-12);
    }

    #[test]
    fn it_is_the_margin_if_nothing_can_choose_and_the_entropy_with_two_classes() {
        let margin = FreeScore { measure: Measure::Margin, temperature: None };
        assert_eq!(FreeScore::choose(&[], &[], 3).best, margin);
        assert_eq!(FreeScore::choose(&[vec![0.5, 0.3, 0.2]], &[0], 3).best, margin);
        assert_eq!(FreeScore::choose(&[], &[], 2).best, FreeScore::default());
        assert!(margin.of(&[1.0, 1e-30, 0.0]) < margin.of(&[1.0, 1e-20, 0.0]));
    }
}
