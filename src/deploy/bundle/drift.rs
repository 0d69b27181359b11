//! Whether a batch is still like a bundle's held-out texts, and how accurate the bundle then is on it.

use super::thresholds::{Reference, Thresholds};
use crate::maths::stats::{
    ChanceOfRight, Metric, MetricValue, effective_count, fisher_greater, mann_whitney, wilson_of_share,
};
use crate::report::percent;
use crate::support::error::some_of;

const TESTS: f64 = 4.0;
/// A text floods a batch if it has this many copies, and this share of the rows.
const FLOOD_COPIES: usize = 10;
const FLOOD_SHARE: f64 = 0.05;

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
    pub figures: [(Metric, MetricValue); 2],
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

    /// Whether some classes are the answer more often. Each class is tested, and the shift is the sum of what those
    /// that pass have gained. One document's classes are seldom mixed as a corpus's are, so [`Self::test`] leaves
    /// this out.
    pub fn class_shift(&self, new: &[usize], thresholds: &Thresholds, least_shift: f64) -> Signal {
        let known = &thresholds.reference.answers;
        let classes = thresholds.uncertainty.len() as f64;
        let totals = [new, known].map(|counts| counts.iter().sum::<usize>());
        let mut least_p: f64 = 1.0;
        let mut gains = Vec::new();
        for (class, name) in thresholds.uncertainty.keys().enumerate() {
            let [new, known] =
                [0, 1].map(|side| ([new, known][side].get(class).copied().unwrap_or(0), totals[side]));
            let p = classes * fisher_greater(new, known);
            let [new, known] = [new, known].map(|(hits, texts)| hits as f64 / texts as f64);
            least_p = least_p.min(p);
            gains.extend((p < self.alpha / TESTS).then_some((name, new, known)));
        }
        let shift: f64 = gains.iter().fold(0.0, |sum, (_, new, known)| sum + new - known);
        let greatest = gains.into_iter().max_by(|a, b| (a.1 - a.2).total_cmp(&(b.1 - b.2)));
        let recorded = |figure: f64| match known.is_empty() {
            true => Err("the bundle does not record its held-out texts' answers; run its pipeline again"),
            false => Ok(figure),
        };
        Signal {
            name: "classes",
            figures: [(Metric::Shift, recorded(shift)), (Metric::PValue, recorded(least_p))],
            sign: greatest.filter(|_| shift >= least_shift).map(|(name, new, known)| {
                let [new, known] = [new, known].map(Some).map(percent);
                format!(
                    "has other shares of the classes ({new} are answered {}, against {known})",
                    some_of(&[name])
                )
            }),
        }
    }

    /// Whether the batch as a whole has moved.
    fn shift(&self, name: &'static str, meaning: &str, new: &[f64], known: &[f64]) -> Signal {
        let tested = mann_whitney(new, known);
        let tripped = tested.ok().filter(|&(auroc, p)| p < self.alpha / TESTS && auroc >= self.least_auroc);
        Signal {
            name,
            figures: [
                (Metric::Auroc, tested.map(|(auroc, _)| auroc)),
                (Metric::PValue, tested.map(|(_, p)| p)),
            ],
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
                (Metric::Excess, tested.map(|([new, known], _)| new - known)),
                (Metric::PValue, tested.map(|(_, p)| p)),
            ],
            sign: tripped.map(|(shares, _)| {
                let [new, known] = shares.map(Some).map(percent);
                format!("has more texts out of domain ({new} against {known})")
            }),
        }
    }
}

/// Whether a broken source has filled the batch with empty rows, or with one text such as an error message. `copies`
/// has the rows of each distinct text. Repeats that are spread over many texts are ordinary traffic.
pub fn flood(copies: &[usize], empty: usize, most_flooded: f64) -> Signal {
    let rows = (copies.iter().sum::<usize>() + empty) as f64;
    let floods = |count: &&usize| **count >= FLOOD_COPIES && **count as f64 > FLOOD_SHARE * rows;
    let [flooded, empty] = [copies.iter().filter(floods).sum(), empty].map(|count| count as f64 / rows);
    Signal {
        name: "rows",
        figures: [(Metric::Flooded, Ok(flooded)), (Metric::Empty, Ok(empty))],
        sign: (flooded + empty > most_flooded).then(|| {
            let causes = [(flooded, "are copies of a few texts"), (empty, "are empty")];
            let causes = causes.iter().filter(|(share, _)| *share > 0.0);
            let causes =
                causes.map(|(share, cause)| format!("{} of its rows {cause}", percent(Some(*share))));
            format!("is flooded ({})", Vec::from_iter(causes).join(", and "))
        }),
    }
}

/// How a batch is plainly unlike the held-out texts, if it is. It completes "the batch …".
pub fn plain_difference(batch: &Reference, thresholds: &Thresholds) -> Option<String> {
    let signs = Limits::PLAIN.test(batch, thresholds).into_iter().filter_map(|signal| signal.sign);
    signs.reduce(|all, sign| format!("{all} and {sign}"))
}

/// The mean chance of being right over a batch that is like the held-out texts, and a 95% interval for the
/// batch's true accuracy. Each distinct text comes with its uncertainty and its copies.
pub fn estimate_accuracy(
    uncertainty: &[f64],
    copies: &[usize],
    known: &Reference,
) -> Result<[f64; 3], &'static str> {
    let chance = ChanceOfRight::fit(&known.uncertainty, &known.correct)
        .ok_or("the bundle does not record which of its held-out texts were right; run its pipeline again")?;
    let copies = || copies.iter().map(|&count| count as f64);
    let right = uncertainty.iter().zip(copies()).map(|(&score, count)| count * chance.at(score));
    let estimate = right.sum::<f64>() / copies().sum::<f64>();
    // Copies are right or wrong together.
    let texts = effective_count(copies());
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
        let distance = (0..count).map(|_| rng.sample(StandardNormal)).collect();
        Reference { uncertainty, correct, distance, answers: Vec::new() }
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
    fn a_simulated_shift_in_the_classes_trips_the_alarm_and_a_like_batch_seldom_does() {
        let limits = Limits { alpha: 0.01, least_auroc: 0.6, least_excess: 0.02 };
        let trips = |classes: usize, shift: f64, rng: &mut Rng| {
            let mut answers = |shift: f64| {
                let mut counts = vec![0; classes];
                (0..300).for_each(|_| {
                    counts[if rng.random_bool(shift) { 0 } else { rng.random_range(0..classes) }] += 1
                });
                counts
            };
            let names = Vec::from_iter((0..classes).map(|class| class.to_string()));
            let known = Thresholds::undecided(
                &names,
                Reference { answers: answers(0.0), ..Reference::default() },
                1.0,
            );
            limits.class_shift(&answers(shift), &known, 0.1).sign.is_some()
        };
        for (classes, shift) in [(2, 0.5), (77, 0.2)] {
            let share = |shift: f64| {
                let name = format!("drift found: {classes} classes, with {shift} of 300 texts moved to one");
                simulated_share(&name, 200, |rng| trips(classes, shift, rng))
            };
            assert!(share(shift) > 0.98 && share(0.0) <= 0.01, "{classes} classes");
        }
    }

    #[test]
    fn only_a_few_texts_or_empty_rows_make_a_flood() {
        let trips = |copies: &[usize], empty| flood(copies, empty, 0.2).sign.is_some();
        assert!(trips(&[&[450], &[1; 50][..]].concat(), 0) && trips(&[&[90; 5], &[1; 50][..]].concat(), 0));
        assert!(trips(&[1; 50], 450));
        assert!(!trips(&[30; 100], 0) && !trips(&[&[15], &[1; 85][..]].concat(), 0) && !trips(&[1; 90], 10));
    }

    #[test]
    fn a_simulated_batchs_accuracy_lies_in_its_interval() {
        let covered = simulated_share("accuracy of a batch of 500 within its interval", 300, |rng| {
            let batch = texts(500, rng);
            let accuracy = batch.correct.iter().filter(|&&right| right).count() as f64 / 500.0;
            let [_, low, high] = estimate_accuracy(&batch.uncertainty, &[1; 500], &texts(1000, rng)).unwrap();
            (low..=high).contains(&accuracy) && high - low < 0.1
        });
        assert!(covered > 0.93, "{covered}");
        let unrecorded = Reference { uncertainty: vec![0.5], ..Reference::default() };
        assert!(estimate_accuracy(&[0.5], &[1], &unrecorded).is_err());
    }
}
