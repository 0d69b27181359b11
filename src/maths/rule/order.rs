//! Ranks texts by their chance of error, given the predicted class and the uncertainty. A class whose answers are
//! surer is then decided further than one whose answers are not.

use std::collections::{HashMap, HashSet};

use super::HeldOut;
use crate::maths::probability::sigmoid;
use crate::maths::stats::{logit, rank_among};

const SWEEPS: usize = 40;
/// The mean and the variance of the prior on the intercept, and of that on the slope.
const INTERCEPT_PRIOR: (f64, f64) = (-2.0, 9.0);
const SLOPE_PRIOR: (f64, f64) = (0.8, 0.1);
/// How much classes differ in their log-odds of error, before any is seen: a variance, and its weight in classes.
const SPREAD_PRIOR: (f64, f64) = (0.5, 2.0);
/// With fewer calibration rows a class, on average, only the validation rows set the classes' offsets. Leaving a text out
/// of its own offset would otherwise add so much noise to the test that the promise fails too often.
const ROWS_A_CLASS: usize = 50;
/// Within a class, a text that is less sure never ranks as safer.
const LEAST_SLOPE: f64 = 0.05;

/// A logistic regression of error on the logit of the uncertainty's rank, with a random intercept for each class.
/// A text's risk is its log-odds of being wrong.
pub struct RiskOrder {
    /// Every held-out uncertainty, rising. No label has a say in them.
    uncertainties: Vec<f64>,
    intercept: f64,
    slope: f64,
    class_offsets: Vec<f64>,
    /// The inverse of each offset's variance.
    class_precisions: Vec<f64>,
    /// Whether the calibration rows had a say in the offsets.
    pub learnt_from_calibration: bool,
}

impl RiskOrder {
    /// The slope says where the tests should start, so only the validation rows have a say in it. Otherwise a lucky run
    /// of right answers would draw the start to itself.
    pub fn fit(classes: usize, validation: &[HeldOut], calibration: &[HeldOut]) -> Self {
        let open = || validation.iter().chain(calibration).filter(|row| row.uncertainty.is_finite());
        let mut uncertainties = Vec::from_iter(open().map(|row| row.uncertainty));
        uncertainties.sort_by(f64::total_cmp);
        let predicted: HashSet<usize> = calibration.iter().map(|row| row.predicted).collect();
        let mut order = Self {
            uncertainties,
            intercept: INTERCEPT_PRIOR.0,
            slope: SLOPE_PRIOR.0,
            class_offsets: vec![0.0; classes],
            class_precisions: vec![0.0; classes],
            learnt_from_calibration: calibration.len() >= ROWS_A_CLASS * predicted.len(),
        };
        let rows = Vec::from_iter(open().map(|row| (row, order.logit_of_rank(row.uncertainty))));
        let of_validation = &rows[..validation.iter().filter(|row| row.uncertainty.is_finite()).count()];
        let for_offsets = if order.learnt_from_calibration { &rows } else { of_validation };
        let mut spread = SPREAD_PRIOR.0;
        for _ in 0..SWEEPS {
            order.intercept =
                order.newton(&rows, 1, |_, _| (0, 1.0))[0].step(order.intercept, INTERCEPT_PRIOR);
            let of_slope = order.newton(of_validation, 1, |_, rank| (0, rank))[0];
            order.slope = of_slope.step(order.slope, SLOPE_PRIOR).max(LEAST_SLOPE);
            // The classes' variance is learnt with their offsets, by expectation-maximisation.
            let of_classes = order.newton(for_offsets, classes, |row, _| (row.predicted, 1.0));
            let mut squares = SPREAD_PRIOR.0 * SPREAD_PRIOR.1;
            for (class, own) in of_classes.into_iter().enumerate() {
                order.class_offsets[class] = own.step(order.class_offsets[class], (0.0, spread));
                order.class_precisions[class] = own.information + 1.0 / spread;
                squares += order.class_offsets[class].powi(2) + 1.0 / order.class_precisions[class];
            }
            spread = squares / (classes as f64 + SPREAD_PRIOR.1);
        }
        order
    }

    /// The log-likelihood's derivatives in some coefficients. `term` gives a row's coefficient, and its factor.
    fn newton(
        &self,
        rows: &[(&HeldOut, f64)],
        coefficients: usize,
        term: impl Fn(&HeldOut, f64) -> (usize, f64),
    ) -> Vec<Derivatives> {
        let mut found = vec![Derivatives::default(); coefficients];
        for &(row, rank) in rows {
            let (coefficient, factor) = term(row, rank);
            found[coefficient].add(row, self.risk_at(row.predicted, rank), factor);
        }
        found
    }

    fn logit_of_rank(&self, uncertainty: f64) -> f64 {
        logit(rank_among(&self.uncertainties, uncertainty))
    }

    fn risk_at(&self, class: usize, logit_of_rank: f64) -> f64 {
        self.intercept + self.class_offsets[class] + self.slope * logit_of_rank
    }

    pub fn risk(&self, row: &HeldOut) -> f64 {
        self.risk_at(row.predicted, self.logit_of_rank(row.uncertainty))
    }

    /// The risks that some of the fitted rows would have, had their own group's labels been left out of their class's
    /// offset. Otherwise a wrong text would push its class down the ranking, and so hide from the test.
    pub fn left_out_risks(&self, rows: &[&HeldOut]) -> Vec<f64> {
        let mut of_groups: HashMap<(usize, usize), Derivatives> = HashMap::new();
        for row in rows {
            of_groups.entry((row.group, row.predicted)).or_default().add(row, self.risk(row), 1.0);
        }
        let risk = |row: &&HeldOut| {
            let own = of_groups[&(row.group, row.predicted)];
            let precision = (self.class_precisions[row.predicted] - own.information).max(f64::EPSILON);
            self.risk(row) - own.gradient / precision
        };
        rows.iter().map(risk).collect()
    }

    /// The greatest uncertainty at which a text of the class has at most this risk.
    pub fn threshold(&self, class: usize, risk: f64) -> Option<f64> {
        let is_within = |&uncertainty: &f64| self.risk_at(class, self.logit_of_rank(uncertainty)) <= risk;
        match self.uncertainties.partition_point(is_within) {
            all if all == self.uncertainties.len() => Some(1.0),
            within => self.uncertainties[..within].last().copied(),
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Derivatives {
    gradient: f64,
    information: f64,
}

impl Derivatives {
    fn add(&mut self, row: &HeldOut, risk: f64, factor: f64) {
        let chance = sigmoid(risk);
        self.gradient += (row.loss - chance) * factor;
        self.information += chance * (1.0 - chance) * factor * factor;
    }

    /// One step of Newton's method under a normal prior. Its length is capped, so that it cannot diverge.
    fn step(self, from: f64, (mean, variance): (f64, f64)) -> f64 {
        let step = (self.gradient - (from - mean) / variance) / (self.information + 1.0 / variance);
        from + step.clamp(-1.0, 1.0)
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::maths::stats::testing::assert_close;
    use crate::support::random::Seed;

    #[test]
    fn it_recovers_the_chances_that_made_the_errors_and_its_thresholds_cut_at_the_risk() {
        let truth = |class: usize, rank: f64| [-3.0, -1.5][class] + 0.7 * (rank / (1.0 - rank)).ln();
        let mut rng = Seed::new(1).rng();
        let mut row = |group: usize| {
            let rank: f64 = rng.random();
            let wrong = rng.random_bool(sigmoid(truth(group % 2, rank)));
            HeldOut { predicted: group % 2, uncertainty: rank.powi(3), loss: wrong.into(), group }
        };
        let rows = Vec::from_iter((0..20_000).map(&mut row));
        let order = RiskOrder::fit(2, &rows, &[]);
        let thresholds = [0, 1].map(|class| order.threshold(class, -2.0));
        for row in &rows {
            assert_eq!(row.is_decided(&thresholds), order.risk(row) <= -2.0);
            let expected = sigmoid(truth(row.predicted, row.uncertainty.cbrt()));
            if row.uncertainty < 0.9 {
                assert_close("the chance of error", sigmoid(order.risk(row)), expected, 0.04);
            }
        }
    }
}
