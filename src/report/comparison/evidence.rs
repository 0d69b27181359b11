//! Whether the test texts show one score to be better than another, at a known rate of false alarms.

use crate::artifacts::Conclusion;
use crate::artifacts::tables::SeriesRow;
use crate::maths::stats::{Contenders, FEWEST_ERRORS, Gain, LEVEL, PairedFold};

/// One configuration's scores, or those that were picked for a method: a row for each fold.
pub type Series<'a> = [&'a SeriesRow];

pub fn series_of<'a>(method: &str, picked: &'a [SeriesRow]) -> Vec<&'a SeriesRow> {
    picked.iter().filter(|series| series.method == method).collect()
}

/// The folds that both scores have.
pub fn paired(a: &Series, b: &Series) -> Vec<PairedFold> {
    let pair = |a: &&SeriesRow| {
        let b = b.iter().find(|b| b.fold == a.fold)?;
        Some(PairedFold {
            groups: a.groups.iter().map(|&group| group as usize).collect(),
            a: a.scores.clone(),
            a_wrong: a.wrong(),
            b: b.scores.clone(),
            b_wrong: b.wrong(),
        })
    };
    a.iter().filter_map(pair).collect()
}

/// The gain over a score that is the same for every text.
pub fn over_guessing(score: &Series) -> Result<Gain, &'static str> {
    let mut folds = paired(score, score);
    folds.iter_mut().for_each(|fold| fold.b.fill(0.0));
    Gain::of(&folds)
}

pub struct Evidence {
    pub conclusion: Conclusion,
    pub errors: usize,
    pub p_better: Option<f64>,
    /// None if the score leads.
    pub p_worse: Option<f64>,
    pub errors_needed: Option<usize>,
    /// What it lacks.
    pub reason: Option<String>,
}

/// A family of comparisons, which share one chance of a false alarm.
#[derive(Default)]
pub struct Family {
    contenders: Contenders,
    size: usize,
}

impl Family {
    /// Counts a comparison. Every one that could have been picked must be entered before any is weighed.
    pub fn enter(&mut self, a: &Series, b: &Series) {
        if let Some(gain) = Gain::without_copies(&paired(a, b)).ok().filter(Gain::has_enough_errors) {
            self.size += 1;
            self.contenders.enter(gain);
        }
    }

    /// To be better, `a` must beat `b`, guessing, and each of the `rivals`, which are named.
    pub fn weigh(
        &self,
        a: &Series,
        b: &Series,
        rivals: &[(&str, Vec<&SeriesRow>)],
    ) -> Result<Evidence, &'static str> {
        let gain = Gain::without_copies(&paired(a, b))?;
        let errors = gain.whole_errors();
        if !gain.has_enough_errors() {
            return Ok(Evidence {
                conclusion: Conclusion::TooFewErrors,
                errors,
                p_better: None,
                p_worse: None,
                errors_needed: Some(FEWEST_ERRORS),
                reason: Some(format!(
                    "it takes {FEWEST_ERRORS} independent errors, and as many right answers"
                )),
            });
        }
        let p_better = |gain: &Gain| self.contenders.corrected(gain.p_better());
        let mut least_gain = gain.clone();
        let mut unbeaten = None;
        if p_better(&gain) < LEVEL {
            let others = rivals.iter().map(|(name, rival)| (*name, Gain::without_copies(&paired(a, rival))));
            for (name, other) in others.chain([("guessing", over_guessing(a))]) {
                let other = other?;
                if other.p_better() > least_gain.p_better() {
                    unbeaten = (p_better(&other) >= LEVEL).then_some(name);
                    least_gain = other;
                }
            }
        }
        let p_worse = (gain.difference.max(gain.plain_difference) < 0.0)
            .then(|| (gain.p_two_sided() * self.size.max(1) as f64).min(1.0));
        let conclusion = match p_better(&least_gain) < LEVEL && gain.plain_difference > 0.0 {
            true => Conclusion::Better,
            false if p_worse.is_some_and(|p| p < LEVEL) => Conclusion::Worse,
            false => Conclusion::NotShown,
        };
        let errors_needed = self.contenders.errors_needed(&least_gain, LEVEL);
        Ok(Evidence {
            conclusion,
            errors,
            p_better: Some(p_better(&least_gain)),
            p_worse,
            errors_needed: errors_needed
                .filter(|_| conclusion == Conclusion::NotShown && gain.plain_difference > 0.0),
            reason: unbeaten.map(|rival| format!("it is not shown to beat {rival}")),
        })
    }
}
