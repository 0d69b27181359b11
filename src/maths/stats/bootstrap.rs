//! Bootstrap intervals: for any figure of independent rows, and for the difference between two scores' AUROC.

use rand::RngExt;

use super::MetricValue;
use super::rank::SortOrder;
use super::separation::{Counts, area_under_roc, check};
use crate::support::random::{Rng, Seed};

/// One fold's test rows: two scores, each with its own errors, and each row's group.
#[derive(Clone, Debug)]
#[cfg_attr(test, derive(serde::Deserialize))]
#[derive(Default)]
pub struct PairedFold {
    pub groups: Vec<usize>,
    pub a: Vec<f64>,
    pub a_wrong: Vec<bool>,
    pub b: Vec<f64>,
    pub b_wrong: Vec<bool>,
}

/// A figure's value in every resample, in rising order.
#[derive(Debug, PartialEq)]
pub struct Resampled(Vec<f64>);

impl Resampled {
    /// The percentile interval that leaves out this share of the resamples: 0.05 for 95%.
    pub fn interval(&self, left_out: f64) -> (f64, f64) {
        (quantile(&self.0, left_out / 2.0), quantile(&self.0, 1.0 - left_out / 2.0))
    }
}

/// Resamples of a figure, which is given the numbers of the rows drawn. Those where it is undefined are left out.
pub fn bootstrap(
    rows: usize,
    resamples: usize,
    seed: Seed,
    figure: impl Fn(&[usize]) -> MetricValue,
) -> Option<Resampled> {
    let mut rng = seed.rng();
    let resample = |_| figure(&(0..rows).map(|_| rng.random_range(0..rows)).collect::<Vec<_>>()).ok();
    let mut values: Vec<f64> = (0..resamples).filter_map(resample).collect();
    values.sort_by(f64::total_cmp);
    (!values.is_empty()).then_some(Resampled(values))
}

/// Resamples of the mean over folds of AUROC(a) − AUROC(b), drawing groups within each fold, since the
/// rows of one group are not independent. A fold in which either AUROC is undefined is left out.
pub fn bootstrap_auroc_difference(
    folds: &[PairedFold],
    resamples: usize,
    seed: Seed,
) -> Result<Resampled, &'static str> {
    if resamples == 0 {
        return Err("it needs at least one resample");
    }
    let mut usable = Vec::new();
    for (index, fold) in folds.iter().enumerate() {
        let fold = SortedFold::new(fold)?;
        if fold.difference(&vec![1; fold.groups]).is_ok() {
            usable.push((fold, seed.at("fold", index).rng()));
        }
    }
    if usable.is_empty() {
        return Err("no fold has both wrong and correct predictions");
    }
    if usable.iter().all(|(fold, _)| fold.groups == 1) {
        return Err("no fold has more than one group to resample");
    }

    let mut sums = vec![0.0; resamples];
    for (fold, rng) in &mut usable {
        for sum in &mut sums {
            *sum += fold.resampled_difference(rng);
        }
    }
    sums.sort_by(f64::total_cmp);
    Ok(Resampled(sums.into_iter().map(|sum| sum / usable.len() as f64).collect()))
}

/// A fold sorted once by each score. A resample is then only a weight for each group.
struct SortedFold {
    groups: usize,
    a: Vec<Row>,
    b: Vec<Row>,
}

struct Row {
    /// Numbered from 0 within the fold.
    group: usize,
    counts: Counts,
    /// Shared by the rows that tie.
    level: usize,
}

impl SortedFold {
    fn new(fold: &PairedFold) -> Result<Self, &'static str> {
        let mut groups = fold.groups.clone();
        groups.sort_unstable();
        groups.dedup();
        let sorted = |scores: &[f64], wrong: &[bool]| {
            check(scores, wrong)?;
            if scores.len() != fold.groups.len() {
                return Err("the scores and their groups differ in number");
            }
            let mut rows = Vec::with_capacity(scores.len());
            for (level, tie) in SortOrder::of(scores).ties().enumerate() {
                rows.extend(tie.iter().map(|&row| Row {
                    group: groups.partition_point(|&group| group < fold.groups[row]),
                    counts: Counts::one(wrong[row]),
                    level,
                }));
            }
            Ok(rows)
        };
        Ok(Self {
            groups: groups.len(),
            a: sorted(&fold.a, &fold.a_wrong)?,
            b: sorted(&fold.b, &fold.b_wrong)?,
        })
    }

    fn difference(&self, weights: &[u32]) -> MetricValue {
        let weigh = |tie: &[Row]| {
            let weighted = tie.iter().map(|row| row.counts.times(f64::from(weights[row.group])));
            weighted.fold(Counts::default(), Counts::plus)
        };
        let area =
            |rows: &[Row]| area_under_roc(rows.chunk_by(|one, next| one.level == next.level).map(weigh));
        Ok(area(&self.a)? - area(&self.b)?)
    }

    /// Draws again when a resample leaves an AUROC undefined. That ends soon if the fold's own are
    /// defined: they need at most four particular groups, and over 9% of resamples hold those.
    fn resampled_difference(&self, rng: &mut Rng) -> f64 {
        loop {
            let mut weights = vec![0; self.groups];
            for _ in 0..self.groups {
                weights[rng.random_range(0..self.groups)] += 1;
            }
            if let Ok(difference) = self.difference(&weights) {
                return difference;
            }
        }
    }
}

/// Interpolates linearly between sorted values, as `numpy.quantile` does.
fn quantile(sorted: &[f64], share: f64) -> f64 {
    let position = share * (sorted.len() - 1) as f64;
    let below = sorted[position.floor() as usize];
    let above = sorted[position.ceil() as usize];
    below + position.fract() * (above - below)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::maths::stats::testing::{assert_close, reference};

    #[derive(serde::Deserialize)]
    struct Case {
        folds: Vec<PairedFold>,
        interval: (f64, f64),
    }

    fn interval(folds: &[PairedFold]) -> Result<(f64, f64), &'static str> {
        Ok(bootstrap_auroc_difference(folds, 100, Seed::new(1))?.interval(0.05))
    }

    /// One error, which `a` ranks last and `b` first: the difference is 1 whenever it is defined.
    fn opposites() -> PairedFold {
        PairedFold {
            groups: vec![5, 9, 2],
            a: vec![0.1, 0.2, 0.9],
            a_wrong: vec![false, false, true],
            b: vec![0.9, 0.8, 0.1],
            b_wrong: vec![false, false, true],
        }
    }

    #[test]
    fn matches_a_bootstrap_that_copies_rows() {
        let case: Case = reference("bootstrap");
        let (low, high) = bootstrap_auroc_difference(&case.folds, 5000, Seed::new(1)).unwrap().interval(0.05);
        // NumPy draws other resamples, so the bounds agree only to their Monte Carlo error.
        assert_close("the lower bound", low, case.interval.0, 0.01);
        assert_close("the upper bound", high, case.interval.1, 0.01);
    }

    #[test]
    fn both_scores_face_the_same_resample() {
        let fold = reference::<Case>("bootstrap").folds.remove(0);
        let twins = PairedFold { b: fold.a.clone(), b_wrong: fold.a_wrong.clone(), ..fold };
        assert_eq!(interval(&[twins]), Ok((0.0, 0.0)));
    }

    #[test]
    fn the_seed_decides_the_resamples() {
        let folds = reference::<Case>("bootstrap").folds;
        assert_eq!(interval(&folds), interval(&folds));
        assert_ne!(
            interval(&folds),
            Ok(bootstrap_auroc_difference(&folds, 100, Seed::new(2)).unwrap().interval(0.05))
        );
    }

    #[test]
    fn folds_and_resamples_without_errors_are_left_out() {
        let flawless = PairedFold { b_wrong: vec![false; 3], ..opposites() };
        assert_eq!(interval(&[flawless.clone(), opposites()]), Ok((1.0, 1.0)));
        assert_eq!(interval(&[flawless]), Err("no fold has both wrong and correct predictions"));
    }

    #[test]
    fn degenerate_input_has_no_interval() {
        assert!(interval(&[]).is_err());
        assert!(interval(&[PairedFold { groups: vec![4; 3], ..opposites() }]).is_err());
        assert!(interval(&[PairedFold { groups: vec![1, 2], ..opposites() }]).is_err());
        assert!(interval(&[PairedFold { a: vec![0.1, f64::NAN, 0.9], ..opposites() }]).is_err());
        assert!(bootstrap_auroc_difference(&[opposites()], 0, Seed::new(1)).is_err());
    }

    /// `scipy.stats.binom.ppf([0.025, 0.975], 400, 0.3)` is 102 and 138.
    #[test]
    fn the_interval_of_a_share_is_the_binomial_one() {
        let share = |rows: &[usize]| Ok(rows.iter().filter(|&&row| row < 120).count() as f64 / 400.0);
        let (low, high) = bootstrap(400, 4000, Seed::new(1), share).unwrap().interval(0.05);
        assert_close("the low end", low, 102.0 / 400.0, 0.004);
        assert_close("the high end", high, 138.0 / 400.0, 0.004);
    }

    #[test]
    fn quantiles_interpolate() {
        assert_eq!([0.0, 0.625, 1.0].map(|share| quantile(&[1.0, 2.0, 6.0], share)), [1.0, 3.0, 6.0]);
    }
}
