//! Platt scaling (1999) for each of several labels: a line through the label's logit.

use serde::{Deserialize, Serialize};

use super::label_set::Labels;
use crate::maths::lbfgs::minimise;
use crate::maths::probability::sigmoid;

/// The priors' deviations, of the slope's logarithm and of the intercept. The line of all labels together is held
/// loosely to the identity, and each label's own to that line, so that a rare label borrows from the others.
const AROUND_IDENTITY: [f64; 2] = [1.5, 3.0];
const AROUND_COMMON: [f64; 2] = [0.3, 1.0];
/// A probability nearer to 0 or 1 counts as this near, so that one sure mistake does not flatten the line.
const NEAREST: f64 = 1e-7;

/// It is part of a bundle, so its fields belong to that format.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Platt {
    pub slope: f64,
    pub intercept: f64,
}

pub fn logit(probability: f64) -> f64 {
    let p = probability.clamp(NEAREST, 1.0 - NEAREST);
    (p / (1.0 - p)).ln()
}

/// The loss of a logit against a truth, and its slope.
pub fn binary_cross_entropy(logit: f64, is_true: bool) -> (f64, f64) {
    let truth = f64::from(is_true);
    (logit.max(0.0) - logit * truth + (-logit.abs()).exp().ln_1p(), sigmoid(logit) - truth)
}

impl Platt {
    pub fn fit_each(probs: &[Vec<f64>], labels: &[Labels]) -> Result<Vec<Self>, &'static str> {
        if labels.iter().all(|labels| labels.iter().len() == 0) {
            return Err("no validation row has a label to calibrate by");
        }
        let of_label = |label: usize| {
            Vec::from_iter(
                probs.iter().zip(labels).map(|(probs, labels)| (logit(probs[label]), labels.has(label))),
            )
        };
        let rows = Vec::from_iter((0..probs[0].len()).map(of_label));
        let common = Self::fit(&rows.concat(), Self { slope: 1.0, intercept: 0.0 }, AROUND_IDENTITY);
        Ok(rows.iter().map(|rows| Self::fit(rows, common, AROUND_COMMON)).collect())
    }

    /// The likeliest line under a normal prior. A row is a logit, and whether the text has the label.
    fn fit(rows: &[(f64, bool)], prior: Self, deviations: [f64; 2]) -> Self {
        let centre = [prior.slope.ln(), prior.intercept];
        let objective = |point: &[f64]| {
            let slope = point[0].exp();
            let mut gradient =
                Vec::from_iter((0..2).map(|at| (point[at] - centre[at]) / deviations[at].powi(2)));
            let mut loss = (0..2).map(|at| gradient[at] * (point[at] - centre[at]) / 2.0).sum::<f64>();
            for &(logit, has) in rows {
                let (own, excess) = binary_cross_entropy(slope * logit + point[1], has);
                loss += own;
                gradient[0] += excess * slope * logit;
                gradient[1] += excess;
            }
            (loss, gradient)
        };
        let cautious =
            |gradient: &[f64]| gradient.iter().map(|slope| slope / (1 + rows.len()) as f64).collect();
        let best = minimise(centre.into(), 1e-12, objective, cautious);
        Self { slope: best[0].exp(), intercept: best[1] }
    }

    pub fn apply(self, probability: f64) -> f64 {
        sigmoid(self.slope * logit(probability) + self.intercept)
    }

    pub fn logit_that_gives(self, calibrated: f64) -> f64 {
        (logit(calibrated) - self.intercept) / self.slope
    }
}
