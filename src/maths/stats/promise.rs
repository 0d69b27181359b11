//! A threshold whose error rate is within a target with a stated confidence: Learn-then-Test
//! (Angelopoulos et al., 2021), with thresholds tested in a fixed order.

use std::collections::HashMap;

use statrs::distribution::{ContinuousCDF, Normal};

use super::binomial_at_most;

/// The thresholds are 1/STEPS, 2/STEPS … 1.
const STEPS: usize = 100;
/// The chance that the texts which [`Promise::texts_needed`] asks for do give a threshold.
const POWER: f64 = 0.8;

/// A text that the model never trained on.
#[derive(Clone, Copy)]
pub struct HeldOut {
    /// From 0 to 1, or infinite if the text is never decided.
    pub score: f64,
    pub wrong: bool,
    pub group: usize,
}

#[derive(Clone, Copy)]
pub struct Promise {
    /// The error rate to allow among the decided texts.
    pub target: f64,
    pub confidence: f64,
}

/// The texts that one threshold decides.
struct Decided {
    threshold: f64,
    texts: f64,
    errors: f64,
    /// Kish's effective size: what they are worth as independent texts, if a group is always wrong together.
    independent: f64,
}

impl Decided {
    /// For each threshold, from strict to lax.
    fn at_each_step(rows: &[HeldOut]) -> Vec<Self> {
        let mut rows = rows.to_vec();
        rows.sort_by(|a, b| a.score.total_cmp(&b.score));
        let mut rows = rows.into_iter().peekable();
        let mut sizes: HashMap<usize, f64> = HashMap::new();
        let mut squared_sizes = 0.0_f64;
        let mut texts = 0.0;
        let mut errors = 0.0;
        let at = |step: usize| {
            let threshold = step as f64 / STEPS as f64;
            while let Some(row) = rows.next_if(|row| row.score <= threshold) {
                let size = sizes.entry(row.group).or_default();
                squared_sizes += 2.0 * *size + 1.0;
                *size += 1.0;
                texts += 1.0;
                errors += f64::from(row.wrong);
            }
            Self { threshold, texts, errors, independent: texts * texts / squared_sizes.max(1.0) }
        };
        (1..=STEPS).map(at).collect()
    }

    fn error_rate(&self) -> f64 {
        self.errors / self.texts.max(1.0)
    }

    /// The chance of so few errors if the true rate were the target. Both counts are rounded against it.
    fn p_value(&self, target: f64) -> f64 {
        // The margin keeps a whole number from being rounded past itself.
        const MARGIN: f64 = 1e-9;
        let texts = (self.independent + MARGIN).floor();
        let errors = (self.error_rate() * texts - MARGIN).ceil();
        binomial_at_most(errors as u64, texts as u64, target)
    }
}

impl Promise {
    /// The fewest independent texts that can pass the test, which they do if none is wrong.
    pub fn fewest_texts(self) -> usize {
        (((1.0 - self.confidence).ln() / (1.0 - self.target).ln()).ceil() as usize).max(1)
    }

    /// The laxest threshold before the first that the calibration rows fail. Their errors have no say
    /// in where the tests start.
    pub fn threshold(self, validation: &[HeldOut], calibration: &[HeldOut]) -> Option<f64> {
        let steps = Decided::at_each_step(calibration);
        let start = self.start(validation, &steps)?;
        let passes =
            |step: &&Decided| self.target >= 1.0 || step.p_value(self.target) <= 1.0 - self.confidence;
        steps[start..].iter().take_while(passes).last().map(|step| step.threshold)
    }

    /// The strictest threshold that could pass would fail by one unlucky error, and end the search. So the
    /// start is where the validation rows say that a pass is likeliest.
    fn start(self, validation: &[HeldOut], steps: &[Decided]) -> Option<usize> {
        let fewest = self.fewest_texts() as f64;
        let possible = (0..STEPS).filter(|&step| steps[step].independent >= fewest);
        if validation.is_empty() {
            // Three times the fewest pass if they are wrong about half as often as the target allows.
            let wanted = (3.0 * fewest).min(steps[possible.clone().next_back()?].independent);
            return possible.into_iter().find(|&step| steps[step].independent >= wanted);
        }
        let known = Decided::at_each_step(validation);
        let promise = |step: usize| {
            let expected = (known[step].errors + 1.0) / (known[step].texts + 1.0);
            (self.target - expected) * steps[step].independent.sqrt()
        };
        possible.reduce(|best, step| if promise(step) > promise(best) { step } else { best })
    }

    /// About how many calibration texts a threshold would take. None if the held-out texts do not suggest that
    /// even the surest are within the target.
    pub fn texts_needed(self, validation: &[HeldOut], calibration: &[HeldOut]) -> Option<usize> {
        let all = [validation, calibration].concat();
        let [sure, lucky] = [self.confidence, POWER].map(|chance| Normal::standard().inverse_cdf(chance));
        let spread = |rate: f64| (rate * (1.0 - rate)).sqrt();
        let needed = |step: Decided| {
            // Half an error keeps a few flawless texts from passing for a rate of 0.
            let rate = (step.errors + 0.5) / (step.texts + 1.0);
            let gap = self.target - rate;
            let independent = ((sure * spread(self.target) + lucky * spread(rate)) / gap).powi(2);
            let independent = independent.max(self.fewest_texts() as f64);
            (gap > 0.0 && step.texts > 0.0).then(|| independent * all.len() as f64 / step.independent)
        };
        let least = Decided::at_each_step(&all).into_iter().filter_map(needed).reduce(f64::min)?;
        Some(least.ceil() as usize)
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::maths::stats::testing::simulated_share;
    use crate::maths::stats::threshold_for_error;
    use crate::support::random::Rng;

    const PROMISE: Promise = Promise { target: 0.12, confidence: 0.9 };

    fn flawless(texts: usize, group_size: usize) -> Vec<HeldOut> {
        (0..texts).map(|row| HeldOut { score: 0.5, wrong: false, group: row / group_size }).collect()
    }

    /// SciPy: `binom.cdf(0, n, 0.12)` is 0.1002 for 18 and 0.0881 for 19. With 3 errors it is 0.1065 for 53
    /// and 0.0983 for 54.
    #[test]
    fn it_passes_where_the_exact_binomial_test_does_and_counts_a_group_once() {
        assert_eq!(PROMISE.fewest_texts(), 19);
        let passes = |texts, group_size, errors| {
            let mut rows = flawless(texts, group_size);
            rows[..errors].iter_mut().for_each(|row| row.wrong = true);
            PROMISE.threshold(&[], &rows).is_some()
        };
        assert_eq!([passes(18, 1, 0), passes(19, 1, 0)], [false, true]);
        assert_eq!([passes(53, 1, 3), passes(54, 1, 3)], [false, true]);
        assert_eq!([passes(180, 10, 0), passes(190, 10, 0)], [false, true]);
        let needed = |group_size| PROMISE.texts_needed(&[], &flawless(5000, group_size));
        assert_eq!([needed(1), needed(10)], [Some(19), Some(190)]);
        assert_eq!(PROMISE.texts_needed(&[], &flawless(3, 1)), None);
        assert_eq!(Promise { target: 1.0, ..PROMISE }.threshold(&[], &flawless(1, 1)), Some(1.0));
    }

    /// Scores are uniform. A text is wrong with a chance of `floor + slope × score`, so the true error up
    /// to a threshold t is `floor + slope × t / 2`.
    #[derive(Clone, Copy, Debug)]
    struct World {
        floor: f64,
        slope: f64,
        groups: usize,
        /// A group has from one to this many copies of its text.
        largest_group: usize,
    }

    impl World {
        fn draw(self, rng: &mut Rng) -> Vec<HeldOut> {
            let group = |group| {
                let score: f64 = rng.random();
                let wrong = rng.random_bool(self.floor + self.slope * score);
                vec![HeldOut { score, wrong, group }; rng.random_range(1..=self.largest_group)]
            };
            (0..self.groups).flat_map(group).collect()
        }

        /// A true error that equals the target is no miss, however it is rounded.
        fn misses(self, threshold: Option<f64>) -> bool {
            threshold.is_some_and(|most| self.floor + self.slope * most / 2.0 > PROMISE.target + 1e-9)
        }
    }

    #[test]
    fn simulated_promises_are_broken_no_more_often_than_allowed() {
        for (floor, slope) in [(0.02, 0.4), (0.10, 0.1), (0.125, 0.0)] {
            for (groups, largest_group) in [(60, 1), (500, 1), (500, 6), (3000, 1)] {
                let world = World { floor, slope, groups, largest_group };
                let broken = simulated_share(&format!("promise broken: {world:?}"), 400, |rng| {
                    world.misses(PROMISE.threshold(&world.draw(rng), &world.draw(rng)))
                });
                assert!(broken <= 0.1, "{world:?}: {broken}");
            }
        }
    }

    #[test]
    fn simulated_promises_still_decide_and_the_plain_threshold_promises_nothing() {
        let world = World { floor: 0.02, slope: 0.4, groups: 2000, largest_group: 1 };
        for has_validation in [true, false] {
            let name =
                format!("promise decides half of what it could: 2000 rows, validation {has_validation}");
            let useful = simulated_share(&name, 200, |rng| {
                let validation = if has_validation { world.draw(rng) } else { Vec::new() };
                PROMISE.threshold(&validation, &world.draw(rng)) >= Some(0.25)
            });
            assert!(useful > if has_validation { 0.95 } else { 0.7 }, "{useful}");
        }
        let missed = simulated_share("target missed with no promise", 200, |rng| {
            let (scores, wrong): (Vec<f64>, Vec<bool>) =
                world.draw(rng).iter().map(|row| (row.score, row.wrong)).unzip();
            world.misses(threshold_for_error(&scores, &wrong, PROMISE.target))
        });
        assert!(missed > 0.3, "{missed}");
    }
}
