//! How much better one score finds errors than another, and how sure that is.
//!
//! The variance is DeLong's (1988), summed by group as in Obuchowski (1997).

use std::collections::HashSet;

use statrs::distribution::{ChiSquared, ContinuousCDF, StudentsT};

use super::separation::check;
use super::{PairedFold, effective_count, mean_sd, ranks};

/// The test below leans on the normal law, and the simulations hold it to its level from this many
/// independent errors on.
pub const FEWEST_ERRORS: usize = 30;
/// With fewer folds, their spread says too little to stand in for that of the texts.
const FEWEST_FOLDS: usize = 5;

/// The mean over folds of AUROC(a) − AUROC(b). Each fold weighs as its errors do, so one with a single
/// error cannot sway it.
#[derive(Clone, Debug)]
pub struct Gain {
    pub difference: f64,
    /// The same with all folds weighing alike, as the tables give it.
    pub plain_difference: f64,
    /// What the errors are worth as independent ones. If correct predictions are scarcer, it counts those.
    pub errors: f64,
    /// The part of the variance that comes from the choice of test texts.
    within: f64,
    /// The variance of the mean, by the spread of the folds' own gains.
    between: f64,
    folds: usize,
    /// What each group adds to the difference, by the group's number.
    influence: Vec<f64>,
}

/// One score in one fold.
struct Placements<'a> {
    auroc: f64,
    /// For each row, the share of the rows of the other kind that it is on the right side of.
    shares: Vec<f64>,
    wrong: &'a [bool],
    /// The correct rows, and the wrong ones.
    counts: [f64; 2],
}

impl<'a> Placements<'a> {
    fn of(scores: &[f64], wrong: &'a [bool]) -> Option<Self> {
        let overall = ranks(scores);
        let rows =
            [false, true].map(|kind| Vec::from_iter((0..wrong.len()).filter(|&row| wrong[row] == kind)));
        let counts = rows.each_ref().map(|rows| rows.len() as f64);
        if counts.contains(&0.0) {
            return None;
        }
        let mut shares = vec![0.0; scores.len()];
        for (kind, rows) in rows.iter().enumerate() {
            let among_its_kind = ranks(&Vec::from_iter(rows.iter().map(|&row| scores[row])));
            for (&row, own_rank) in rows.iter().zip(among_its_kind) {
                let others_below = (overall[row] - own_rank) / counts[1 - kind];
                shares[row] = if wrong[row] { others_below } else { 1.0 - others_below };
            }
        }
        let auroc = rows[1].iter().map(|&row| shares[row]).sum::<f64>() / counts[1];
        Some(Self { auroc, shares, wrong, counts })
    }
}

impl Gain {
    /// A fold in which either AUROC is undefined is left out. A group may stand in several folds.
    pub fn of(folds: &[PairedFold]) -> Result<Self, &'static str> {
        let mut usable = Vec::new();
        for fold in folds {
            check(&fold.a, &fold.a_wrong)?;
            check(&fold.b, &fold.b_wrong)?;
            if fold.a.len() != fold.groups.len() || fold.b.len() != fold.groups.len() {
                return Err("the two scores are not of the same texts");
            }
            let both = Placements::of(&fold.a, &fold.a_wrong).zip(Placements::of(&fold.b, &fold.b_wrong));
            usable.extend(both.map(|(a, b)| (&fold.groups, [a, b])));
        }
        let gains: Vec<f64> = usable.iter().map(|(_, [a, b])| a.auroc - b.auroc).collect();
        let plain_difference = mean_sd(&gains).0.ok_or("no fold has both wrong and correct predictions")?;
        let sizes = usable.iter().map(|(_, [_, b])| b.counts[0].min(b.counts[1]));
        let total: f64 = sizes.clone().sum();
        let fold_weights: Vec<f64> = sizes.map(|size| size / total).collect();
        let mean = |values: &[f64]| {
            values.iter().zip(&fold_weights).map(|(value, weight)| value * weight).sum::<f64>()
        };
        let difference = mean(&gains);
        let squares: Vec<f64> = gains.iter().map(|gain| (gain - difference).powi(2)).collect();

        let groups = folds.iter().flat_map(|fold| &fold.groups).max().map_or(0, |last| last + 1);
        let mut influence = vec![0.0; groups];
        let mut errors = f64::INFINITY;
        for (side, sign) in [1.0, -1.0].into_iter().enumerate() {
            // The centre is that of all folds, since a fold with one error has no spread of its own.
            let centre = mean(&Vec::from_iter(usable.iter().map(|(_, sides)| sides[side].auroc)));
            let mut weights = [vec![0.0; groups], vec![0.0; groups]];
            for ((groups, sides), fold_weight) in usable.iter().zip(&fold_weights) {
                let Placements { auroc, shares, wrong, counts } = &sides[side];
                for ((&group, share), &wrong) in groups.iter().zip(shares).zip(*wrong) {
                    let weight = fold_weight / counts[usize::from(wrong)];
                    influence[group] += sign * weight * (share - if wrong { centre } else { *auroc });
                    weights[usize::from(wrong)][group] += weight;
                }
            }
            errors = weights.into_iter().map(effective_count).fold(errors, f64::min);
        }
        Ok(Self {
            difference,
            plain_difference,
            errors,
            within: influence.iter().map(|value| value * value).sum(),
            between: mean(&squares) / (usable.len() - 1).max(1) as f64,
            folds: usable.len(),
            influence,
        })
    }

    /// As [`Self::of`], but errors that are alike in both scores count once. They are copies of one text,
    /// even where no group says so.
    pub fn without_copies(folds: &[PairedFold]) -> Result<Self, &'static str> {
        let gain = Self::of(folds)?;
        let mut groups = HashSet::new();
        let mut distinct = HashSet::new();
        for fold in folds {
            for row in (0..fold.groups.len()).filter(|&row| fold.b_wrong[row]) {
                if groups.insert(fold.groups[row]) {
                    distinct.insert([fold.a[row], fold.b[row]].map(f64::to_bits));
                }
            }
        }
        let copies = groups.len() as f64 / distinct.len() as f64;
        Ok(Self { errors: gain.errors / copies, within: gain.within * copies, ..gain })
    }

    /// The independent errors, as a whole number.
    pub fn whole_errors(&self) -> usize {
        self.errors.round() as usize
    }

    pub fn has_enough_errors(&self) -> bool {
        self.whole_errors() >= FEWEST_ERRORS
    }

    /// The standard error, and its degrees of freedom. They are the texts', unless the folds' gains differ
    /// by more than the texts explain. Then a few lucky models could carry the mean, so they are the folds'.
    fn spread(&self) -> (f64, f64) {
        let degrees = (self.errors - 1.0).max(1.0);
        // One further error, which a score ranks at chance, could move the gain by this much.
        let unseen = (0.5 / self.errors).powi(2);
        let of_texts = self.within * self.errors / degrees + unseen;
        let fold_degrees = self.folds as f64 - 1.0;
        let folds_differ =
            |by_chance: ChiSquared| by_chance.sf(fold_degrees * self.between / of_texts) < 0.01;
        match self.folds >= FEWEST_FOLDS && ChiSquared::new(fold_degrees).is_ok_and(folds_differ) {
            true => (self.between.sqrt(), fold_degrees),
            false => (of_texts.sqrt(), degrees),
        }
    }

    fn distribution(&self) -> StudentsT {
        let (error, degrees) = self.spread();
        StudentsT::new(0.0, error, degrees).expect("the error and the degrees are positive")
    }

    /// The difference in standard errors.
    pub fn t(&self) -> f64 {
        self.difference / self.spread().0
    }

    /// The one-sided p-value of a gain.
    pub fn p_better(&self) -> f64 {
        self.distribution().sf(self.difference)
    }

    pub fn p_two_sided(&self) -> f64 {
        2.0 * self.distribution().sf(self.difference.abs())
    }

    /// The 95% interval.
    pub fn interval(&self) -> (f64, f64) {
        let reach = self.distribution().inverse_cdf(0.975);
        (self.difference - reach, self.difference + reach)
    }

    /// The 95% interval of a score's mean AUROC, if this is its gain over guessing and there are enough errors.
    pub fn auroc_interval(&self) -> Option<(f64, f64)> {
        let (low, high) = self.has_enough_errors().then(|| self.interval())?;
        let reach = (high - low) / 2.0;
        Some([-reach, reach].map(|reach| (0.5 + self.plain_difference + reach).clamp(0.0, 1.0)).into())
    }

    /// The correlation of two gains that were measured on the same texts.
    pub(super) fn correlation(&self, other: &Self) -> f64 {
        let dot = |a: &Self, b: &Self| a.influence.iter().zip(&b.influence).map(|(a, b)| a * b).sum::<f64>();
        let lengths = (dot(self, self) * dot(other, other)).sqrt();
        if lengths > 0.0 { (dot(self, other) / lengths).clamp(-1.0, 1.0) } else { 0.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::maths::stats::testing::{assert_close, reference};

    #[derive(serde::Deserialize)]
    struct Case {
        fold: PairedFold,
        difference: f64,
        variance: f64,
    }

    fn repeated(fold: &PairedFold, times: usize) -> PairedFold {
        PairedFold {
            groups: fold.groups.repeat(times),
            a: fold.a.repeat(times),
            a_wrong: fold.a_wrong.repeat(times),
            b: fold.b.repeat(times),
            b_wrong: fold.b_wrong.repeat(times),
        }
    }

    #[test]
    fn matches_scikit_learn_and_the_variance_of_scipys_bootstrap() {
        let case: Case = reference("gain");
        let gain = Gain::of(&[case.fold]).unwrap();
        assert_close("the difference", gain.difference, case.difference, 1e-12);
        assert_close("the variance", gain.within, case.variance, 0.05 * case.variance);
        assert_eq!(gain.whole_errors(), 60);
    }

    #[test]
    fn a_repeated_text_is_no_further_evidence() {
        let once = reference::<Case>("gain").fold;
        let grouped = repeated(&once, 5);
        let ungrouped = PairedFold { groups: (0..grouped.groups.len()).collect(), ..grouped.clone() };
        let expected = Gain::without_copies(std::slice::from_ref(&once)).unwrap();
        for folds in [vec![grouped], vec![ungrouped], vec![once; 10]] {
            let gain = Gain::without_copies(&folds).unwrap();
            assert_eq!(gain.whole_errors(), expected.whole_errors());
            assert_close("p", gain.p_better(), expected.p_better(), 1e-9);
        }
    }

    #[test]
    fn a_fold_with_one_error_counts_as_one_error() {
        let large = reference::<Case>("gain").fold;
        let wrong = vec![true, false, false];
        let small = PairedFold {
            groups: vec![1000, 1001, 1002],
            a: vec![0.0, 1.0, 2.0],
            a_wrong: wrong.clone(),
            b: vec![2.0, 1.0, 0.0],
            b_wrong: wrong,
        };
        let alone = Gain::of(std::slice::from_ref(&large)).unwrap().difference;
        let gain = Gain::of(&[large, small]).unwrap();
        assert_eq!(gain.whole_errors(), 61);
        assert_close("weighed", gain.difference, (60.0 * alone - 1.0) / 61.0, 1e-12);
        assert_close("plain", gain.plain_difference, (alone - 1.0) / 2.0, 1e-12);
    }

    #[test]
    fn what_cannot_be_compared_gives_its_reason() {
        let fold = reference::<Case>("gain").fold;
        let flawless = PairedFold { b_wrong: vec![false; fold.b.len()], ..fold.clone() };
        assert_eq!(Gain::of(&[flawless]).unwrap_err(), "no fold has both wrong and correct predictions");
        let shorter = PairedFold { a: vec![0.0], a_wrong: vec![true], ..fold };
        assert_eq!(Gain::of(&[shorter]).unwrap_err(), "the two scores are not of the same texts");
    }
}
