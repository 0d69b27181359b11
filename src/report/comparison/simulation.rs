//! How often the verdict recommends a score, in worlds where the truth is known.

use rand::RngExt;
use rand_distr::StandardNormal;
use statrs::distribution::{ContinuousCDF, Normal};

use super::evidence::Family;
use crate::artifacts::tables::SeriesRow;
use crate::artifacts::{Conclusion, FoldId};
use crate::maths::stats::one_each;
use crate::maths::stats::testing::{full_runs, simulated_share};
use crate::maths::task::TaskType;
use crate::maths::uncertainty::FreeScore;
use crate::support::random::Rng;

/// A text has a hidden doubt, which is normal, and higher for an error. The margin of its probabilities
/// follows that doubt exactly, so no free score can do better. Each other score sees a doubt of its own.
#[derive(Clone, Copy)]
struct World {
    /// Distinct wrong test texts, over all folds. Four times as many are right.
    errors: usize,
    classes: usize,
    folds: usize,
    /// A text stands from once to this many times.
    repeats: usize,
    /// The true AUROC of the margin.
    auroc: f64,
    /// The true gain of the first other score. The rest have none.
    gain: f64,
    scores: usize,
    /// Between the noise of each other score and that of the margin.
    correlation: f64,
    /// The standard deviation, between folds, of each other score's true AUROC.
    retraining: f64,
}

const PLAIN: World = World {
    errors: 200,
    classes: 2,
    folds: 1,
    repeats: 1,
    auroc: 0.8,
    gain: 0.0,
    scores: 5,
    correlation: 0.7,
    retraining: 0.0,
};

fn normal(rng: &mut Rng) -> f64 {
    rng.sample(StandardNormal)
}

/// How far above the right answers' doubt the errors' must lie, for an AUROC.
fn shift(auroc: f64) -> f64 {
    2_f64.sqrt() * Normal::standard().inverse_cdf(auroc.clamp(0.01, 0.999))
}

struct Text {
    wrong: bool,
    noise: f64,
    /// The first class is the likeliest, and the label of an error is the second.
    probs: Vec<f64>,
}

impl World {
    fn text(self, wrong: bool, margin_shift: f64, rng: &mut Rng) -> Text {
        let noise = normal(rng);
        let doubt = noise + if wrong { margin_shift } else { 0.0 };
        let margin = 1.0 / (1.0 + doubt.exp());
        // The other classes share a mass that says nothing, which is what makes the entropy weak.
        let others = self.classes - 2;
        let tail = if others == 0 { 0.0 } else { (1.0 - margin) * rng.random_range(0.0..0.9) };
        let second = (1.0 - margin - tail) / 2.0;
        let mut probs = vec![second + margin, second];
        probs.resize(self.classes, tail / others.max(1) as f64);
        Text { wrong, noise, probs }
    }

    /// The chosen free score, then every free score, then the other scores.
    fn fold(self, fold: usize, errors: usize, rng: &mut Rng) -> [Vec<SeriesRow>; 3] {
        let size = 5 * self.errors.div_ceil(self.folds);
        let margin_shift = shift(self.auroc);
        let mut draw = |size| Vec::from_iter((0..size).map(|row| self.text(row < errors, margin_shift, rng)));
        let texts = draw(size);
        // Few validation rows often choose badly, which must not make a winner of another score.
        let validation: Vec<Text> = draw(size).into_iter().step_by(size.div_ceil(25)).collect();
        let probs: Vec<Vec<f64>> = validation.iter().map(|text| text.probs.clone()).collect();
        let labels: Vec<usize> = validation.iter().map(|text| usize::from(text.wrong)).collect();
        let choice = FreeScore::choose(TaskType::OneClass, &probs, &one_each(&labels), self.classes);

        let rows: Vec<usize> =
            (0..size).flat_map(|row| vec![row; rng.random_range(1..=self.repeats)]).collect();
        let series = |scores: Vec<f64>| SeriesRow {
            method: String::new(),
            config: String::new(),
            fold: FoldId(fold),
            groups: rows.iter().map(|row| (fold * size + row) as u32).collect(),
            scores: rows.iter().map(|&row| scores[row]).collect(),
            losses: rows.iter().map(|&row| texts[row].wrong.into()).collect(),
        };
        let free = |score: &FreeScore| {
            series(texts.iter().map(|text| score.of(TaskType::OneClass, &text.probs)).collect())
        };
        let other = |index: usize| {
            let gain = if index == 0 { self.gain } else { 0.0 };
            let own_shift = shift(self.auroc + gain + self.retraining * normal(rng));
            let doubt = |text: &Text| {
                let own_noise = (1.0 - self.correlation.powi(2)).sqrt() * normal(rng);
                self.correlation * text.noise + own_noise + if text.wrong { own_shift } else { 0.0 }
            };
            series(texts.iter().map(doubt).collect())
        };
        [
            vec![free(&choice.best)],
            choice.candidates.iter().map(|(_, candidate)| free(candidate)).collect(),
            (0..self.scores).map(other).collect(),
        ]
    }

    /// For each other score, whether the verdict calls it better.
    fn verdict(self, rng: &mut Rng) -> Vec<bool> {
        let mut errors = vec![0; self.folds];
        (0..self.errors).for_each(|_| errors[rng.random_range(0..self.folds)] += 1);
        let folds: Vec<_> =
            errors.into_iter().enumerate().map(|(fold, own)| self.fold(fold, own, rng)).collect();
        let [baseline, free, others] = [0, 1, 2].map(|kind| {
            let over_folds = |index| Vec::from_iter(folds.iter().map(|fold| &fold[kind][index]));
            Vec::from_iter((0..folds[0][kind].len()).map(over_folds))
        });
        let rivals: Vec<_> = free.into_iter().map(|series| ("", series)).collect();
        let mut family = Family::default();
        others.iter().for_each(|other| family.enter(other, &baseline[0]));
        let weighed = others.iter().map(|other| family.weigh(other, &baseline[0], &rivals));
        weighed.map(|evidence| evidence.is_ok_and(|found| found.conclusion == Conclusion::Better)).collect()
    }

    fn name(self) -> String {
        let Self { errors, classes, folds, repeats, scores, auroc, correlation, retraining, .. } = self;
        format!(
            "{errors} errors, {classes} classes, {folds} folds, up to {repeats} repeats, {scores} scores, AUROC \
             {auroc}, correlation {correlation}, retraining {retraining}"
        )
    }

    /// Every combination of classes and folds.
    fn shapes(self) -> [Self; 4] {
        [(2, 1), (2, 10), (40, 1), (40, 10)].map(|(classes, folds)| Self { classes, folds, ..self })
    }
}

#[test]
fn simulated_scores_with_no_gain_are_seldom_recommended() {
    const SMALL_RUNS: usize = 20;
    let mut worlds = Vec::new();
    for errors in [2, 10, 30, 50, 100, 200, 500] {
        worlds.extend([1, 6].into_iter().flat_map(|repeats| World { errors, repeats, ..PLAIN }.shapes()));
    }
    for errors in [30, 200] {
        worlds.extend([
            World { errors, scores: 1, ..PLAIN },
            World { errors, scores: 11, correlation: 0.0, ..PLAIN },
            World { errors, scores: 30, correlation: 0.98, ..PLAIN },
            World { errors, auroc: 0.5, correlation: 0.0, ..PLAIN },
            World { errors, auroc: 0.97, ..PLAIN },
        ]);
    }
    let alarms = |world: &World| {
        let name = format!("no gain, yet recommended: {}", world.name());
        simulated_share(&name, SMALL_RUNS, |rng| world.verdict(rng).contains(&true))
    };
    let shares: Vec<f64> = worlds.iter().map(alarms).collect();
    // So few runs can judge only the settings together.
    let worst = match full_runs() {
        Some(_) => shares.iter().copied().fold(0.0, f64::max),
        None => shares.iter().sum::<f64>() / shares.len() as f64,
    };
    assert!(worst <= 0.05, "{worst}");
}

/// A score is truly better in some folds' models and worse in others'. The test on texts promises nothing here.
#[test]
fn simulated_folds_that_disagree_widely_are_no_recommendation() {
    let shares = [0.03, 0.05, 0.15].map(|retraining| {
        let world = World { folds: 10, retraining, ..PLAIN };
        let name = format!("no gain over retrainings, yet recommended: {}", world.name());
        simulated_share(&name, 100, |rng| world.verdict(rng).contains(&true))
    });
    assert!(shares[2] <= 0.15, "{shares:?}");
}

#[test]
fn a_simulated_gain_of_five_points_is_found_with_200_errors() {
    let found = |world: World| {
        simulated_share(&format!("gain of 0.05 found: {}", world.name()), 100, |rng| world.verdict(rng)[0])
    };
    for world in (World { gain: 0.05, ..PLAIN }).shapes() {
        assert!(found(world) >= 0.8, "{}", world.name());
    }
    // A score that shares less with the baseline takes more errors. These show how many fewer are found.
    for (scores, correlation) in [(1, 0.5), (5, 0.5), (1, 0.0), (11, 0.7)] {
        assert!(found(World { gain: 0.05, scores, correlation, ..PLAIN }) > 0.4);
    }
}
