//! Whether a batch is still like a bundle's held-out texts, and how accurate the bundle then is on it.

use super::thresholds::{Reference, Thresholds};
use crate::maths::stats::{ChanceOfRight, MetricValue, fisher_greater, mann_whitney, wilson_of_share};
use crate::report::percent;

const TESTS: f64 = 3.0;

/// When a difference counts as drift.
pub struct Limits {
    /// The chance of a false alarm, over all the tests.
    pub alpha: f64,
    pub least_auroc: f64,
    pub least_excess: f64,
}

/// One way in which a batch may differ.
pub struct Signal {
    pub name: &'static str,
    pub figures: [(&'static str, MetricValue); 2],
    /// What it found, if it is drift.
    pub sign: Option<String>,
}

impl Limits {
    /// For a warning that nobody asked for, which takes more texts out of domain than the `drift` stage does.
    const PLAIN: Self = Self { alpha: 0.01, least_auroc: 0.6, least_excess: 0.05 };

    pub fn test(&self, batch: &Reference, thresholds: &Thresholds) -> [Signal; 3] {
        let known = &thresholds.reference;
        [
            self.shift("uncertainty", "is less certain", &batch.uncertainty, &known.uncertainty),
            self.shift("distance", "is further from the training texts", &batch.distance, &known.distance),
            self.minority(&batch.distance, &known.distance, thresholds.distance),
        ]
    }

    /// Whether the batch as a whole has moved.
    fn shift(&self, name: &'static str, meaning: &str, new: &[f64], known: &[f64]) -> Signal {
        let tested = mann_whitney(new, known);
        let tripped = tested.ok().filter(|&(auroc, p)| p < self.alpha / TESTS && auroc >= self.least_auroc);
        Signal {
            name,
            figures: [("auroc", tested.map(|(auroc, _)| auroc)), ("p_value", tested.map(|(_, p)| p))],
            sign: tripped.map(|(auroc, _)| format!("{meaning} (AUROC {auroc:.2})")),
        }
    }

    /// Whether too many texts are out of domain. A few far texts hardly move the ranks of the whole batch.
    fn minority(&self, new: &[f64], known: &[f64], threshold: Option<f64>) -> Signal {
        let tested = threshold.ok_or("the bundle flags no text as out of domain").map(|most| {
            let [new, known] =
                [new, known].map(|all| (all.iter().filter(|&&one| one > most).count(), all.len()));
            ([new, known].map(|(flagged, texts)| flagged as f64 / texts as f64), fisher_greater(new, known))
        });
        let tripped = tested
            .ok()
            .filter(|&([new, known], p)| p < self.alpha / TESTS && new - known >= self.least_excess);
        Signal {
            name: "out_of_domain",
            figures: [
                ("excess", tested.map(|([new, known], _)| new - known)),
                ("p_value", tested.map(|(_, p)| p)),
            ],
            sign: tripped.map(|(shares, _)| {
                let [new, known] = shares.map(Some).map(percent);
                format!("has more texts out of domain ({new} against {known})")
            }),
        }
    }
}

/// How a batch is plainly unlike the held-out texts, if it is. It completes "the batch …".
pub fn plain_difference(batch: &Reference, thresholds: &Thresholds) -> Option<String> {
    let signs = Limits::PLAIN.test(batch, thresholds).into_iter().filter_map(|signal| signal.sign);
    signs.reduce(|all, sign| format!("{all} and {sign}"))
}

/// The mean chance of being right over a batch that is like the held-out texts, and a 95% interval for the
/// batch's true accuracy.
pub fn estimate_accuracy(uncertainty: &[f64], known: &Reference) -> Result<[f64; 3], &'static str> {
    let chance = ChanceOfRight::fit(&known.uncertainty, &known.correct)
        .ok_or("the bundle does not record which of its held-out texts were right; run its pipeline again")?;
    let texts = uncertainty.len() as f64;
    let estimate = uncertainty.iter().map(|&score| chance.at(score)).sum::<f64>() / texts;
    // The held-out texts and the batch each add the variance of a share.
    let (low, high) = wilson_of_share(estimate, 1.0 / (1.0 / texts + 1.0 / known.correct.len() as f64));
    Ok([estimate, low, high])
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rand_distr::StandardNormal;

    use super::*;
    use crate::maths::stats::testing::simulated_share;
    use crate::support::random::Rng;

    /// Uncertainty is uniform, and a text is wrong with a chance of 0.4 times it.
    fn texts(count: usize, rng: &mut Rng) -> Reference {
        let uncertainty: Vec<f64> = (0..count).map(|_| rng.random()).collect();
        let correct = uncertainty.iter().map(|score| !rng.random_bool(0.4 * score)).collect();
        Reference { uncertainty, correct, distance: (0..count).map(|_| rng.sample(StandardNormal)).collect() }
    }

    #[test]
    fn a_simulated_minority_trips_the_alarm_and_a_like_batch_seldom_does() {
        let limits = Limits { alpha: 0.01, least_auroc: 0.6, least_excess: 0.02 };
        let trips = |strangers: usize, rng: &mut Rng| {
            let mut known = texts(500, rng).distance;
            known.sort_by(f64::total_cmp);
            let mut batch = texts(300, rng).distance;
            batch[..strangers].iter_mut().for_each(|distance| *distance += 4.0);
            limits.minority(&batch, &known, Some(known[494])).sign.is_some()
        };
        assert!(simulated_share("drift found: 40 strangers in 300", 100, |rng| trips(40, rng)) > 0.99);
        assert!(simulated_share("drift found: no stranger in 300", 500, |rng| trips(0, rng)) <= 0.01);
    }

    #[test]
    fn a_simulated_batchs_accuracy_lies_in_its_interval() {
        let covered = simulated_share("accuracy of a batch of 500 within its interval", 300, |rng| {
            let batch = texts(500, rng);
            let accuracy = batch.correct.iter().filter(|&&right| right).count() as f64 / 500.0;
            let [_, low, high] = estimate_accuracy(&batch.uncertainty, &texts(1000, rng)).unwrap();
            (low..=high).contains(&accuracy) && high - low < 0.1
        });
        assert!(covered > 0.93, "{covered}");
        let unrecorded = Reference { uncertainty: vec![0.5], ..Reference::default() };
        assert!(estimate_accuracy(&[0.5], &unrecorded).is_err());
    }
}
