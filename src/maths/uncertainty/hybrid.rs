//! A mix of the ranks of a confidence score and a density score (`hybrid`; after Vazhentsev et al., 2023).

use serde::{Deserialize, Serialize};

use super::moments::Fit;
use crate::maths::stats::{Loss, auroc, unit_ranks};

/// The weights tried are 0, 1/STEPS, … 1.
const STEPS: usize = 20;

/// Ranks a score among the validation rows' scores, so that a text's rank depends on no other test text.
#[derive(Serialize, Deserialize)]
pub struct Ranking {
    /// Each distinct score with its rank from 0 to 1, rising.
    steps: Vec<(f64, f64)>,
}

impl Ranking {
    pub fn among(scores: &[f64]) -> Self {
        let mut steps: Vec<(f64, f64)> = scores.iter().copied().zip(unit_ranks(scores)).collect();
        steps.sort_by(|a, b| a.0.total_cmp(&b.0));
        steps.dedup();
        Self { steps }
    }

    /// Interpolates, to keep the order of scores that fall between the same two.
    pub fn rank(&self, score: f64) -> f64 {
        let next = self.steps.partition_point(|step| step.0 <= score);
        match (self.steps[..next].last(), self.steps.get(next)) {
            (Some(low), Some(high)) => low.1 + (high.1 - low.1) * (score - low.0) / (high.0 - low.0),
            (Some(end), None) | (None, Some(end)) => end.1,
            (None, None) => 0.5,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Hybrid {
    confidence: Ranking,
    density: Ranking,
    /// The density's share of the mix.
    pub weight: f64,
    /// On the rows that it was fitted to.
    pub auroc: f64,
}

impl Hybrid {
    /// Takes the weight that best finds the validation rows' errors; the least on a tie.
    pub fn fit(confidence: &[f64], density: &[f64], losses: &[impl Loss]) -> Fit<Self> {
        let ranks = [confidence, density].map(unit_ranks);
        let mut best = (0.0, f64::NEG_INFINITY);
        for weight in (0..=STEPS).map(|step| step as f64 / STEPS as f64) {
            let mixed: Vec<f64> = ranks[0].iter().zip(&ranks[1]).map(|(&c, &d)| mix(c, d, weight)).collect();
            let auroc = auroc(&mixed, losses)?;
            if auroc > best.1 {
                best = (weight, auroc);
            }
        }
        let [confidence, density] = [confidence, density].map(Ranking::among);
        Ok(Self { confidence, density, weight: best.0, auroc: best.1 })
    }

    pub fn score(&self, confidence: f64, density: f64) -> f64 {
        mix(self.confidence.rank(confidence), self.density.rank(density), self.weight)
    }
}

fn mix(confidence: f64, density: f64, weight: f64) -> f64 {
    (1.0 - weight) * confidence + weight * density
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::maths::stats::testing::assert_close;
    use crate::maths::uncertainty::testing::class_reference;

    #[test]
    fn matches_scipy_and_scikit_learn() {
        #[derive(serde::Deserialize)]
        struct Case {
            confidence: Vec<f64>,
            density: Vec<f64>,
            wrong: Vec<bool>,
            weight: f64,
            auroc: f64,
            queries: Vec<[f64; 2]>,
            scores: Vec<f64>,
        }
        let case: Case = class_reference("hybrid");
        let hybrid = Hybrid::fit(&case.confidence, &case.density, &case.wrong).unwrap();
        assert_close("weight", hybrid.weight, case.weight, 1e-12);
        assert_close("auroc", hybrid.auroc, case.auroc, 1e-12);
        for ([confidence, density], expected) in case.queries.into_iter().zip(case.scores) {
            assert_close("score", hybrid.score(confidence, density), expected, 1e-12);
        }
    }

    #[test]
    fn an_inverted_density_gets_no_weight() {
        let hybrid = Hybrid::fit(&[1.0, 2.0, 3.0], &[3.0, 2.0, 1.0], &[false, false, true]).unwrap();
        assert_eq!(hybrid.weight, 0.0);
        assert!(Hybrid::fit(&[1.0], &[1.0], &[false]).is_err());
    }
}
