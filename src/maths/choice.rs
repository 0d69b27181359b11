//! A linear model of which option is chosen (McFadden's conditional logit). Logistic regression is its case of
//! two options, one of which has no features.

use faer::linalg::solvers::Solve;
use faer::{Col, Mat};

const MOST_STEPS: usize = 100;
/// A smaller gain in the loss, or a smaller variance, counts as none.
const TOLERANCE: f64 = 1e-9;

/// The options that were open once.
pub struct Choice {
    /// Each option's features.
    pub options: Vec<Vec<f64>>,
    /// The share of the votes that each got.
    pub shares: Vec<f64>,
}

impl Choice {
    /// A row of a logistic regression. For an intercept, give it a feature that is always 1.
    pub fn yes_or_no(features: Vec<f64>, is_yes: bool) -> Self {
        let none = vec![0.0; features.len()];
        Self { options: vec![features, none], shares: vec![is_yes.into(), (!is_yes).into()] }
    }
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub fn log_sum_exp(values: &[f64]) -> f64 {
    let top = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    top + values.iter().map(|value| (value - top).exp()).sum::<f64>().ln()
}

/// The weights that maximise the votes' log-likelihood, less `ridge` / 2 times the sum of each weight's square
/// times its feature's variance. By Newton's method, with a step halved until it gains.
pub fn fit_choices(choices: &[Choice], ridge: f64) -> Vec<f64> {
    let rows = || choices.iter().flat_map(|choice| &choice.options);
    let width = rows().next().map_or(0, Vec::len);
    let count = rows().count() as f64;
    let penalty = |feature: usize| {
        let mean = rows().map(|row| row[feature]).sum::<f64>() / count;
        let variance = rows().map(|row| (row[feature] - mean).powi(2)).sum::<f64>() / count;
        // A feature that never varies gets a weight of 0.
        if variance > TOLERANCE { ridge * variance } else { 1.0 }
    };
    let penalties: Vec<f64> = (0..width).map(penalty).collect();
    let loss = |weights: &[f64]| {
        let misfit = |choice: &Choice| -dot(&choice.shares, &log_shares(choice, weights));
        let size: f64 =
            weights.iter().zip(&penalties).map(|(weight, penalty)| penalty * weight * weight).sum();
        choices.iter().map(misfit).sum::<f64>() + size / 2.0
    };

    let mut weights = vec![0.0; width];
    for _ in 0..MOST_STEPS {
        let step = newton_step(choices, &weights, &penalties);
        let before = loss(&weights);
        let moved =
            |halvings: i32| (0..width).map(|n| weights[n] + step[n] * 0.5_f64.powi(halvings)).collect();
        let Some(better) = (0..30).map(moved).find(|moved: &Vec<f64>| loss(moved) < before - TOLERANCE)
        else {
            break;
        };
        weights = better;
    }
    weights
}

fn log_shares(choice: &Choice, weights: &[f64]) -> Vec<f64> {
    let scores: Vec<f64> = choice.options.iter().map(|option| dot(option, weights)).collect();
    let total = log_sum_exp(&scores);
    scores.into_iter().map(|score| score - total).collect()
}

fn newton_step(choices: &[Choice], weights: &[f64], penalties: &[f64]) -> Col<f64> {
    let width = weights.len();
    let mut gradient = Col::from_fn(width, |n| -penalties[n] * weights[n]);
    let mut hessian =
        Mat::from_fn(width, width, |row, column| if row == column { penalties[row] } else { 0.0 });
    for choice in choices {
        let predicted: Vec<f64> = log_shares(choice, weights).into_iter().map(f64::exp).collect();
        let mean =
            |n: usize| choice.options.iter().zip(&predicted).map(|(option, share)| share * option[n]).sum();
        let means: Vec<f64> = (0..width).map(mean).collect();
        for ((option, predicted), share) in choice.options.iter().zip(&predicted).zip(&choice.shares) {
            for row in 0..width {
                let deviation = option[row] - means[row];
                gradient[row] += share * deviation;
                for column in 0..width {
                    hessian[(row, column)] += predicted * deviation * (option[column] - means[column]);
                }
            }
        }
    }
    hessian.partial_piv_lu().solve(&gradient)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::maths::stats::testing::assert_close;
    use crate::support::random::Seed;

    #[test]
    fn logistic_regression_matches_scikit_learn() {
        let row =
            |n: u32| Choice::yes_or_no(vec![1.0, f64::from(n % 7), f64::from(n % 5)], n * n % 11 + n % 7 > 7);
        let weights = fit_choices(&(0..60).map(row).collect::<Vec<_>>(), 1e-9);
        // `LogisticRegression(C=inf, tol=1e-12)` of scikit-learn 1.9.1.
        for (found, expected) in weights.into_iter().zip([-2.054368, 0.533126, 0.000816]) {
            assert_close("a weight", found, expected, 1e-4);
        }
    }

    #[test]
    fn known_weights_are_recovered_and_a_constant_feature_gets_none() {
        let truth = [2.0, -1.0, 0.0];
        let mut rng = Seed::new(1).rng();
        let choice = |_| {
            let options: Vec<Vec<f64>> =
                (0..6).map(|_| vec![rng.random(), 3.0 * rng.random::<f64>(), 1.0]).collect();
            // The best option after Gumbel noise is a draw from the softmax.
            let noisy: Vec<f64> =
                options.iter().map(|option| dot(option, &truth) - (-rng.random::<f64>().ln()).ln()).collect();
            let chosen = crate::maths::stats::argmax(&noisy);
            Choice { options, shares: (0..6).map(|n| f64::from(n == chosen)).collect() }
        };
        let weights = fit_choices(&(0..5000).map(choice).collect::<Vec<_>>(), 1.0);
        for (found, expected) in weights.into_iter().zip(truth) {
            assert_close("a weight", found, expected, 0.15);
        }
    }
}
