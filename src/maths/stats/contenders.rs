//! Corrects a gain's p-value for all the other scores and configurations that might have won instead.

use std::f64::consts::TAU;

use statrs::distribution::{ContinuousCDF, Normal};

use super::Gain;

/// A score that is this many standard errors behind could not have won by chance.
const OUT_OF_REACH: f64 = -3.0;
/// Simulations reach the bound itself, so it is raised by this factor against the test's approximations.
const RESERVE: f64 = 1.4;
/// The chance that the errors which [`Contenders::errors_needed`] asks for do show the gain.
const POWER: f64 = 0.8;

#[derive(Default)]
pub struct Contenders {
    last: Option<Gain>,
    /// Between each contender and the one before it: the arc cosine of their correlation.
    angles: Vec<f64>,
}

impl Contenders {
    /// The correction is least if configurations that are alike follow one another.
    pub fn enter(&mut self, gain: Gain) {
        if gain.t() > OUT_OF_REACH {
            self.angles.extend(self.last.as_ref().map(|last| last.correlation(&gain).acos()));
            self.last = Some(gain);
        }
    }

    /// A bound on the chance that any contender with no true gain reaches this one-sided p.
    ///
    /// It is Bonferroni's, except that a contender which is like the one before it counts for less (the
    /// length heuristic of Efron, 1997). It is never below the two-sided p.
    pub fn corrected(&self, p: f64) -> f64 {
        if p >= 0.5 {
            return 1.0;
        }
        let z = Normal::standard().inverse_cdf(p);
        let per_radian = (-z * z / 2.0).exp() / TAU;
        let others: f64 = self.angles.iter().map(|angle| (angle * per_radian).min(p)).sum();
        (RESERVE * (p + others)).max(2.0 * p).min(1.0)
    }

    /// About how many independent errors would show this gain at the level, if it is true.
    pub fn errors_needed(&self, gain: &Gain, level: f64) -> Option<usize> {
        let normal = Normal::standard();
        let mut steps = (100..1000).map(|hundredths| f64::from(hundredths) / 100.0);
        let critical = steps.find(|&z| self.corrected(normal.sf(z)) < level)?;
        let growth = ((critical + normal.inverse_cdf(POWER)) / gain.t()).powi(2);
        (gain.t() > 0.0).then(|| (gain.errors * growth).ceil() as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::maths::stats::testing::assert_close;

    /// SciPy: `1 - multivariate_normal(cov=[[1, .95], [.95, 1]]).cdf([2.5, 2.5])` is 0.008373.
    #[test]
    fn a_close_neighbour_costs_what_the_joint_tail_says_and_a_stranger_what_bonferroni_does() {
        let p = Normal::standard().sf(2.5);
        let corrected = |correlation: f64, others: usize| {
            Contenders { last: None, angles: vec![correlation.acos(); others] }.corrected(p)
        };
        assert_close("two neighbours", corrected(0.95, 2) / RESERVE, p + 2.0 * (0.008373 - p), 2e-4);
        assert_close("two strangers", corrected(0.0, 2) / RESERVE, 3.0 * p, 1e-12);
        assert_eq!(corrected(1.0, 2), 2.0 * p);
        assert_eq!([0.0, 0.7].map(|p| Contenders::default().corrected(p)), [0.0, 1.0]);
    }
}
