//! How well an uncertainty score separates wrong predictions from correct ones.

use super::jensen_shannon::jensen_shannon;
use super::rank::SortOrder;
use super::{Metric, MetricValue, extent, named};
use crate::support::random::Seed;

/// How wrong a prediction is: a number from 0 to 1, or just whether it is wrong.
pub trait Loss: Copy + Into<f64> {}
impl Loss for bool {}
impl Loss for f64 {}

/// How Jensen-Shannon is estimated.
#[derive(Clone, Copy, Debug)]
pub struct Separation {
    /// Equal bins from the least score to the greatest.
    pub bins: usize,
    /// Subsamples of the larger set to average over.
    pub draws: usize,
}

impl Separation {
    pub const USUAL: Self = Self { bins: 20, draws: 100 };
}

const METRICS: [Metric; 8] = [
    Metric::JsDistance,
    Metric::JsDivergence,
    Metric::JsFloor,
    Metric::Auroc,
    Metric::Emd,
    Metric::Aupr,
    Metric::Aurc,
    Metric::Augrc,
];

/// `js_distance`, `js_divergence`, `js_floor`, `auroc`, `emd`, `aupr`, `aurc` and `augrc`, in that order.
///
/// Wrong predictions, those of any loss, are the positives. `aurc` and `augrc` weigh each by its loss.
/// With only one kind there is nothing to separate, and every
/// figure is undefined.
pub fn judge_score(
    scores: &[f64],
    losses: &[impl Loss],
    how: &Separation,
    seed: Seed,
) -> Vec<(Metric, MetricValue)> {
    named(METRICS, figures(scores, losses, how, seed))
}

/// The same figures for a score that could not be computed.
pub fn undefined_score(reason: &str) -> Vec<(Metric, Result<f64, &str>)> {
    METRICS.map(|metric| (metric, Err(reason))).into()
}

/// The chance that a positive outscores a negative. A loss between 0 and 1 is that much of a positive.
pub fn auroc(scores: &[f64], positive: &[impl Loss]) -> MetricValue {
    check(scores, positive)?;
    area_under_roc(levels(scores, positive).iter().map(|level| level.counts))
}

/// The share of negatives that is flagged by the highest threshold that flags 95% of the positives.
pub fn fpr_at_95_tpr(scores: &[f64], positive: &[bool]) -> MetricValue {
    check(scores, positive)?;
    let levels = levels(scores, positive);
    // It is undefined wherever AUROC is.
    area_under_roc(levels.iter().map(|level| level.counts))?;
    let flagged: Vec<Counts> = running_totals(levels.iter().rev()).collect();
    let total = flagged[flagged.len() - 1];
    let enough = flagged.iter().find(|flagged| flagged.wrong * 20.0 >= total.wrong * 19.0);
    Ok(enough.unwrap_or(&total).correct / total.correct)
}

/// The error rate among the surest prediction, the surest two, and so on. Tied predictions share
/// their errors evenly, which is the mean over every order that they could come in.
pub fn risks(scores: &[f64], losses: &[impl Loss]) -> Vec<f64> {
    risks_by_level(&levels(scores, losses))
}

fn risks_by_level(levels: &[Level]) -> Vec<f64> {
    let mut kept = Counts::default();
    let mut risks = Vec::new();
    for &Level { counts, .. } in levels {
        let rate = counts.wrong / counts.all();
        let taken = (1..=counts.all().round() as usize).map(|taken| taken as f64);
        risks.extend(taken.map(|taken| (kept.wrong + taken * rate) / (kept.all() + taken)));
        kept = kept.plus(counts);
    }
    risks
}

fn running_totals<'a>(levels: impl Iterator<Item = &'a Level>) -> impl Iterator<Item = Counts> {
    levels.scan(Counts::default(), |total, level| {
        *total = total.plus(level.counts);
        Some(*total)
    })
}

fn figures(
    scores: &[f64],
    losses: &[impl Loss],
    how: &Separation,
    seed: Seed,
) -> Result<[MetricValue; 8], &'static str> {
    check(scores, losses)?;
    let wrong = &Vec::from_iter(losses.iter().map(|&loss| loss.into() > 0.0));
    let by_loss = levels(scores, losses);
    let (low, high) = extent(scores).ok_or("there are no predictions")?;
    let levels = levels(scores, wrong);
    let total = levels.iter().fold(Counts::default(), |total, level| total.plus(level.counts));
    if total.wrong == 0.0 {
        return Err("no prediction is wrong");
    }
    if total.correct == 0.0 {
        return Err("every prediction is wrong");
    }
    let [distance, divergence, floor] = if how.bins == 0 || how.draws == 0 {
        [Err("it needs at least one bin and one draw"); 3]
    } else {
        let js = jensen_shannon(scores, wrong, (low, high), how, seed);
        [js.distance, js.divergence, js.floor].map(Ok)
    };
    Ok([
        distance,
        divergence,
        floor,
        area_under_roc(levels.iter().map(|level| level.counts)),
        Ok(earth_movers(&levels, total, high - low)),
        Ok(average_precision(&levels, total)),
        Ok(risks_by_level(&by_loss).iter().sum::<f64>() / total.all()),
        Ok(generalised_risk_area(&by_loss, total)),
    ])
}

/// Whether each prediction has one finite score.
pub(super) fn check(scores: &[f64], wrong: &[impl Loss]) -> Result<(), &'static str> {
    if scores.len() != wrong.len() {
        Err("the scores and the predictions differ in number")
    } else if scores.iter().any(|score| !score.is_finite()) {
        Err("a score is not a finite number")
    } else {
        Ok(())
    }
}

/// A number of predictions of each kind.
#[derive(Clone, Copy, Default)]
pub(super) struct Counts {
    pub wrong: f64,
    pub correct: f64,
}

impl Counts {
    pub fn one(loss: impl Loss) -> Self {
        Self { wrong: loss.into(), correct: 1.0 - loss.into() }
    }

    pub fn plus(self, other: Self) -> Self {
        Self { wrong: self.wrong + other.wrong, correct: self.correct + other.correct }
    }

    pub fn times(self, weight: f64) -> Self {
        Self { wrong: self.wrong * weight, correct: self.correct * weight }
    }

    fn all(self) -> f64 {
        self.wrong + self.correct
    }
}

/// The predictions that share one score.
struct Level {
    score: f64,
    counts: Counts,
}

/// The distinct scores, from the surest to the least sure.
fn levels(scores: &[f64], wrong: &[impl Loss]) -> Vec<Level> {
    let level = |tie: &[usize]| Level {
        score: scores[tie[0]],
        counts: tie.iter().map(|&row| Counts::one(wrong[row])).fold(Counts::default(), Counts::plus),
    };
    SortOrder::of(scores).ties().map(level).collect()
}

/// P(a wrong prediction outscores a correct one) + ½ P(they tie), from the counts at each rising score.
pub(super) fn area_under_roc(levels: impl Iterator<Item = Counts>) -> MetricValue {
    let mut below = Counts::default();
    let mut wins = 0.0;
    for level in levels {
        wins += level.wrong * (below.correct + level.correct / 2.0);
        below = below.plus(level);
    }
    let pairs = below.wrong * below.correct;
    if pairs > 0.0 { Ok(wins / pairs) } else { Err("it needs both wrong and correct predictions") }
}

/// ∫ |F_wrong − F_correct| over the scores scaled to [0, 1], F being a cumulative distribution.
fn earth_movers(levels: &[Level], total: Counts, range: f64) -> f64 {
    let mut below = Counts::default();
    let mut distance = 0.0;
    for pair in levels.windows(2) {
        below = below.plus(pair[0].counts);
        let gap = (below.wrong / total.wrong - below.correct / total.correct).abs();
        distance += gap * (pair[1].score - pair[0].score) / range;
    }
    distance
}

/// The area under the share of all texts that is kept and wrong, against the share kept (Traub et al., 2024).
fn generalised_risk_area(levels: &[Level], total: Counts) -> f64 {
    let mut kept_wrong = 0.0;
    let mut area = 0.0;
    for Level { counts, .. } in levels {
        area += counts.all() * (kept_wrong + counts.wrong / 2.0);
        kept_wrong += counts.wrong;
    }
    area / total.all().powi(2)
}

/// Σ Δrecall · precision over falling thresholds, with no interpolation, as in scikit-learn.
fn average_precision(levels: &[Level], total: Counts) -> f64 {
    let mut flagged = Counts::default();
    let mut sum = 0.0;
    for level in levels.iter().rev() {
        flagged = flagged.plus(level.counts);
        sum += level.counts.wrong * flagged.wrong / flagged.all();
    }
    sum / total.wrong
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::f64::consts::LN_2;

    use proptest::prelude::*;

    use super::*;
    use crate::maths::stats::testing::{assert_close, reference, repeatable};

    const HOW: Separation = Separation { bins: 20, draws: 10 };

    #[derive(serde::Deserialize)]
    struct Case {
        scores: Vec<f64>,
        wrong: Vec<bool>,
        figures: BTreeMap<String, f64>,
    }

    fn judge(scores: &[f64], wrong: &[bool]) -> BTreeMap<&'static str, MetricValue> {
        judge_score(scores, wrong, &HOW, Seed::new(1))
            .into_iter()
            .map(|(metric, figure)| (metric.name(), figure))
            .collect()
    }

    #[test]
    fn out_of_domain_figures_match_scikit_learn() {
        #[derive(serde::Deserialize)]
        struct Detection {
            scores: Vec<f64>,
            outside: Vec<bool>,
            auroc: f64,
            fpr95: f64,
        }
        for case in reference::<Vec<Detection>>("detection") {
            assert_close("auroc", auroc(&case.scores, &case.outside).unwrap(), case.auroc, 1e-12);
            assert_close("fpr95", fpr_at_95_tpr(&case.scores, &case.outside).unwrap(), case.fpr95, 1e-12);
        }
        assert!(fpr_at_95_tpr(&[], &[]).is_err());
    }

    #[test]
    fn matches_scipy_and_scikit_learn() {
        let how = Separation { bins: 20, draws: 3000 };
        for case in reference::<Vec<Case>>("scores") {
            let balanced = 2 * case.wrong.iter().filter(|&&wrong| wrong).count() == case.wrong.len();
            let figures = judge_score(&case.scores, &case.wrong, &how, Seed::new(1));
            assert_eq!(figures.len(), case.figures.len());
            for (metric, figure) in figures {
                let name = metric.name();
                // NumPy draws other subsamples, so these agree only in expectation.
                let drawn = metric == Metric::JsFloor || (name.starts_with("js_") && !balanced);
                assert_close(name, figure.unwrap(), case.figures[name], if drawn { 0.005 } else { 1e-12 });
            }
        }
    }

    #[test]
    fn the_seed_decides_the_draws() {
        let case = &reference::<Vec<Case>>("scores")[1];
        let judged = |seed| judge_score(&case.scores, &case.wrong, &HOW, Seed::new(seed));
        assert_eq!(judged(1), judged(1));
        assert_ne!(judged(1), judged(2));
    }

    #[test]
    fn jensen_shannon_cannot_tell_a_perfect_score_from_its_opposite() {
        for (scores, auroc) in [([0.0, 0.1, 0.2, 1.0], 1.0), ([1.0, 0.9, 0.8, 0.0], 0.0)] {
            let figures = judge(&scores, &[false, false, false, true]);
            assert_close("js_divergence", figures["js_divergence"].unwrap(), LN_2, 1e-12);
            assert_eq!(figures["auroc"], Ok(auroc));
        }
    }

    #[test]
    fn a_constant_score_is_chance() {
        let figures = judge_score(&[3.0; 4], &[true, false, false, false], &HOW, Seed::new(1));
        let values: Vec<f64> = figures.iter().map(|(_, figure)| figure.unwrap()).collect();
        assert_eq!(values, [0.0, 0.0, 0.0, 0.5, 0.0, 0.25, 0.25, 0.125]);
    }

    #[test]
    fn undefined_figures_give_their_reason() {
        let cases: [(&[f64], &[bool], &str); 5] = [
            (&[], &[], "there are no predictions"),
            (&[0.1, 0.2], &[false, false], "no prediction is wrong"),
            (&[0.1, 0.2], &[true, true], "every prediction is wrong"),
            (&[0.1, f64::NAN], &[true, false], "a score is not a finite number"),
            (&[0.1], &[true, false], "the scores and the predictions differ in number"),
        ];
        for (scores, wrong, reason) in cases {
            assert_eq!(judge(scores, wrong).into_values().collect::<Vec<_>>(), [Err(reason); 8]);
        }
        for how in [Separation { bins: 0, ..HOW }, Separation { draws: 0, ..HOW }] {
            let figures = judge_score(&[0.1, 0.2], &[false, true], &how, Seed::new(1));
            assert!(
                figures.iter().all(|(metric, figure)| figure.is_err() == metric.name().starts_with("js_"))
            );
        }
    }

    proptest! {
        #![proptest_config(repeatable())]

        #[test]
        fn figures_are_bounded_and_negation_mirrors_auroc(
            mut rows in prop::collection::vec((-5..5, any::<bool>()), 0..40),
        ) {
            rows.extend([(0, true), (1, false)]);
            let (scores, wrong): (Vec<f64>, Vec<bool>) = rows.iter().map(|&(s, w)| (f64::from(s), w)).unzip();
            let negated: Vec<f64> = scores.iter().map(|score| -score).collect();
            let plain = judge(&scores, &wrong);
            let mirrored = judge(&negated, &wrong);
            prop_assert!(plain.values().all(|figure| (0.0..=1.0 + 1e-12).contains(&figure.unwrap())));
            assert_close("auroc", plain["auroc"].unwrap(), 1.0 - mirrored["auroc"].unwrap(), 1e-12);
            assert_close("emd", plain["emd"].unwrap(), mirrored["emd"].unwrap(), 1e-12);
        }
    }
}
