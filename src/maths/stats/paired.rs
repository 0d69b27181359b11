//! Whether one classifier is better than another, on the texts that both were tested on.

use indexmap::IndexSet;
use rand::RngExt;
use rayon::prelude::*;

use super::{ClassCounts, Labels, Metric, MetricValue, Scope, bootstrap, mcnemar};
use crate::support::random::Seed;

/// An interval from fewer groups is far too narrow.
pub(super) const FEWEST_GROUPS: usize = 10;

/// What one classifier said of a text.
#[derive(Clone)]
pub struct Answer {
    pub predicted: Labels,
    /// −ln of the probability that it gave to the labels.
    pub log_loss: f64,
}

#[derive(Clone)]
pub struct PairedText {
    pub group: usize,
    pub labels: Labels,
    pub answers: [Answer; 2],
}

impl PairedText {
    /// Whether this classifier got it right and the other wrong.
    pub fn is_right_only_in(&self, side: usize) -> bool {
        self.answers[side].predicted == self.labels && self.answers[1 - side].predicted != self.labels
    }
}

/// A metric that follows from a classifier's answers, and so can be paired.
#[derive(Clone, Copy, PartialEq)]
pub enum Figure {
    Accuracy,
    Precision(Scope),
    Recall(Scope),
    F1(Scope),
    BalancedAccuracy,
    Nll,
}

impl Figure {
    /// None if the metric cannot be paired. `scope` is that of a plain precision, recall or F1.
    pub fn of_metric(metric: Metric, scope: Scope) -> Option<Self> {
        Some(match metric {
            Metric::Accuracy => Self::Accuracy,
            Metric::Precision => Self::Precision(scope),
            Metric::Recall => Self::Recall(scope),
            Metric::F1 => Self::F1(scope),
            Metric::MicroF1 => Self::F1(Scope::Micro),
            Metric::MacroF1 => Self::F1(Scope::Macro),
            Metric::BalancedAccuracy => Self::BalancedAccuracy,
            Metric::Nll => Self::Nll,
            _ => return None,
        })
    }

    /// Its value over some texts' labels, each with its answer and the times that it counts.
    pub fn of<'a>(
        self,
        classes: usize,
        answers: impl Iterator<Item = (&'a Labels, &'a Answer, usize)>,
    ) -> MetricValue {
        let mut counts = vec![ClassCounts::default(); classes];
        let (mut texts, mut right, mut log_loss) = (0, 0, 0.0);
        for (labels, answer, times) in answers {
            ClassCounts::add(&mut counts, labels, &answer.predicted, times);
            texts += times;
            right += times * usize::from(*labels == answer.predicted);
            log_loss += times as f64 * answer.log_loss;
        }
        match self {
            _ if texts == 0 => Err("there are no texts"),
            Self::Accuracy => Ok(right as f64 / texts as f64),
            Self::Precision(scope) => ClassCounts::over(&counts, scope)[0],
            Self::Recall(scope) => ClassCounts::over(&counts, scope)[1],
            Self::F1(scope) => ClassCounts::over(&counts, scope)[2],
            Self::BalancedAccuracy => Ok(ClassCounts::balanced_accuracy(&counts)),
            Self::Nll => Ok(log_loss / texts as f64),
        }
    }
}

/// A figure under two classifiers. The interval and the p-value are of the second less the first.
pub struct Change {
    pub values: [f64; 2],
    /// At 95%.
    pub interval: Result<(f64, f64), &'static str>,
    /// Two-sided.
    pub p_value: MetricValue,
}

/// A figure of some texts, which are resampled by their groups.
pub struct Pairs<'a> {
    texts: &'a [PairedText],
    classes: usize,
    figure: Figure,
    /// Each text's, numbered from 0.
    group_of: Vec<usize>,
    groups: usize,
}

impl<'a> Pairs<'a> {
    pub fn new(texts: &'a [PairedText], classes: usize, figure: Figure) -> Self {
        let mut groups = IndexSet::new();
        let group_of = texts.iter().map(|text| groups.insert_full(text.group).0).collect();
        Self { texts, classes, figure, group_of, groups: groups.len() }
    }

    /// Under each classifier. A resample is how often each group counts, and whether its classifiers are swapped.
    fn values(
        &self,
        times: impl Fn(usize) -> usize,
        is_swapped: impl Fn(usize) -> bool,
    ) -> Result<[f64; 2], &'static str> {
        let value = |side: usize| {
            let answer = |(text, &group): (&'a PairedText, &usize)| {
                (&text.labels, &text.answers[side ^ usize::from(is_swapped(group))], times(group))
            };
            self.figure.of(self.classes, self.texts.iter().zip(&self.group_of).map(answer))
        };
        Ok([value(0)?, value(1)?])
    }

    /// Two-sided. It is McNemar's exact one for a share of right answers where every group is one text, and otherwise
    /// comes from swapping the classifiers within groups.
    pub fn p_value(&self, resamples: usize, seed: Seed) -> MetricValue {
        let [first, second] = self.values(|_| 1, |_| false)?;
        if matches!(self.figure, Figure::Accuracy | Figure::Recall(Scope::Class(_)))
            && self.groups == self.texts.len()
        {
            let is_hit = |text: &PairedText, side: usize| match self.figure {
                Figure::Recall(Scope::Class(class)) => {
                    text.labels.has(class) && text.answers[side].predicted.has(class)
                }
                _ => text.answers[side].predicted == text.labels,
            };
            let hits_only_in = |side: usize| {
                self.texts.iter().filter(|text| is_hit(text, side) && !is_hit(text, 1 - side)).count()
            };
            return Ok(mcnemar(hits_only_in(1), hits_only_in(0)));
        }
        let swapped = |resample| {
            let swaps: Vec<bool> = seed.at("swaps", resample).rng().random_iter().take(self.groups).collect();
            self.values(|_| 1, |group| swaps[group]).ok().map(|[first, second]| second - first)
        };
        let by_chance: Vec<f64> = (0..resamples).into_par_iter().filter_map(swapped).collect();
        // The margin keeps rounding from hiding a tie.
        let least = (second - first).abs() - 1e-12;
        let as_large = by_chance.iter().filter(|difference| difference.abs() >= least).count();
        Ok((as_large + 1) as f64 / (by_chance.len() + 1) as f64)
    }
}

/// The interval comes from drawing groups again.
pub fn paired_change(
    texts: &[PairedText],
    classes: usize,
    figure: Figure,
    resamples: usize,
    seed: Seed,
) -> Result<Change, &'static str> {
    let pairs = Pairs::new(texts, classes, figure);
    let values = pairs.values(|_| 1, |_| false)?;
    let redrawn = |drawn: &[usize]| {
        let mut times = vec![0; pairs.groups];
        drawn.iter().for_each(|&group| times[group] += 1);
        pairs.values(|group| times[group], |_| false).map(|[first, second]| second - first)
    };
    let interval = (pairs.groups >= FEWEST_GROUPS)
        .then(|| bootstrap(pairs.groups, resamples, seed.named("interval"), redrawn))
        .flatten()
        .map(|resampled| resampled.interval(0.05))
        .ok_or("the texts form too few groups for an interval");
    Ok(Change { values, interval, p_value: pairs.p_value(resamples, seed) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::maths::stats::testing::{assert_close, reference, simulated_share};
    use crate::support::random::Rng;

    fn text(group: usize, label: usize, predicted: [usize; 2]) -> PairedText {
        PairedText {
            group,
            labels: Labels::one(label),
            answers: predicted.map(|predicted| Answer { predicted: Labels::one(predicted), log_loss: 0.0 }),
        }
    }

    #[test]
    fn grouped_tests_match_scipys_permutation_test() {
        #[derive(serde::Deserialize)]
        struct Case {
            rows: Vec<(usize, usize, [usize; 2])>,
            accuracy: (f64, f64),
            f1: (f64, f64),
        }
        let case: Case = reference("paired");
        let texts: Vec<_> = case.rows.iter().map(|&(group, label, both)| text(group, label, both)).collect();
        for (figure, (difference, p)) in
            [(Figure::Accuracy, case.accuracy), (Figure::F1(Scope::Macro), case.f1)]
        {
            let change = paired_change(&texts, 3, figure, 20_000, Seed::new(1)).unwrap();
            assert_close("the difference", change.values[1] - change.values[0], difference, 1e-12);
            assert_close("p", change.p_value.unwrap(), p, 0.01);
        }
    }

    /// Two classifiers, each right on a text with its own chance. A group is copies of one text.
    fn drawn(rng: &mut Rng, chances: [f64; 2], groups: usize, copies: usize) -> Vec<PairedText> {
        let group = |group| {
            let label = rng.random_range(0..3);
            let mut answer = |chance| if rng.random_bool(chance) { label } else { (label + 1) % 3 };
            vec![text(group, label, chances.map(&mut answer)); copies]
        };
        (0..groups).flat_map(group).collect()
    }

    fn is_worse(texts: &[PairedText], figure: Figure) -> bool {
        let change = paired_change(texts, 3, figure, 199, Seed::new(1));
        change.is_ok_and(|change| change.values[1] < change.values[0] && change.p_value.unwrap() < 0.05)
    }

    #[test]
    fn simulated_equal_classifiers_are_seldom_called_worse_and_a_true_drop_is() {
        let figures = [
            ("accuracy", Figure::Accuracy),
            ("f1", Figure::F1(Scope::Macro)),
            ("recall of a class", Figure::Recall(Scope::Class(0))),
        ];
        for (name, figure) in figures {
            for (groups, copies) in [(20, 1), (300, 1), (60, 5)] {
                let name = format!("equal classifier called worse: {name}, {groups} groups of {copies}");
                let share = simulated_share(&name, 300, |rng| {
                    is_worse(&drawn(rng, [0.8; 2], groups, copies), figure)
                });
                assert!(share <= 0.05, "{name}: {share}");
            }
        }
        let found = simulated_share("drop from 85% to 70% found: 300 texts", 50, |rng| {
            is_worse(&drawn(rng, [0.85, 0.7], 300, 1), Figure::Accuracy)
        });
        assert!(found > 0.9, "{found}");
    }
}
