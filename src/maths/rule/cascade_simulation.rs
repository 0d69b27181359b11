//! Cascades fitted in worlds of a few hundred kinds of text, where each kind's chance of error is known for both steps.

use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use rayon::prelude::*;

use super::{Aim, BothAnswers, HeldOut, SecondOpinion};
use crate::maths::probability::sigmoid;
use crate::maths::stats::testing::full_runs;
use crate::maths::worth::{Signal, Stated};
use crate::support::random::{Rng, Seed};

const TARGET: f64 = 0.1;
const CALL_COST: f64 = 0.05;
const UNCERTAINTIES: usize = 50;
/// The second step states one of so many confidences, so ties are the rule.
const LEVELS: usize = 4;

/// Its losses are the chances that each answer is wrong.
struct Kind {
    share: f64,
    answers: BothAnswers,
}

struct World {
    name: &'static str,
    kinds: Vec<Kind>,
    /// A group is from one to this many texts of one kind, which are all right or wrong by one draw.
    largest_group: usize,
}

impl World {
    /// `of_kind` takes the first step's uncertainty, the second's level from 0 to 1, and whether the two agree. It gives
    /// how common that is, and each step's chance of error.
    fn new(name: &'static str, of_kind: impl Fn(f64, f64, bool) -> [f64; 3]) -> Self {
        let mut kinds = Vec::new();
        for cell in 0..UNCERTAINTIES * LEVELS * 4 {
            let (predicted, agree, level) = (cell % 2, cell / 2 % 2 == 0, cell / 4 % LEVELS);
            let uncertainty = ((cell / 4 / LEVELS) as f64 + 0.5) / UNCERTAINTIES as f64;
            let [share, loss, second_loss] = of_kind(uncertainty, level as f64 / (LEVELS - 1) as f64, agree);
            let second = Stated {
                class: predicted ^ usize::from(!agree),
                signals: vec![Signal::Number(level as f64)],
            };
            let first = HeldOut { predicted, uncertainty, loss, group: 0 };
            kinds.push(Kind {
                share,
                answers: BothAnswers {
                    first,
                    first_probability: 1.0 - uncertainty / 2.0,
                    second: Some(second),
                    second_loss,
                },
            });
        }
        let total: f64 = kinds.iter().map(|kind| kind.share).sum();
        kinds.iter_mut().for_each(|kind| kind.share /= total);
        Self { name, kinds, largest_group: 1 }
    }

    /// Of two classes. The second step's log-odds of error are `middle` on a usual text, and rise where the first is unsure.
    fn with_second(name: &'static str, middle: f64, steepness: f64) -> Self {
        Self::new(name, |uncertainty, level, agree| {
            let first = 0.01 + 0.49 * uncertainty.powf(1.3);
            let second = sigmoid(middle + steepness * (uncertainty - 2.0 * level + 0.5));
            // The chances that the first is wrong, and that it is right, together with this agreement.
            let [wrong, right] = match agree {
                true => [first * second, (1.0 - first) * (1.0 - second)],
                false => [first * (1.0 - second), (1.0 - first) * second],
            };
            let loss = wrong / (wrong + right);
            [wrong + right, loss, if agree { loss } else { 1.0 - loss }]
        })
    }

    fn draw(&self, texts: usize, rng: &mut Rng) -> Vec<BothAnswers> {
        let shares = WeightedIndex::new(self.kinds.iter().map(|kind| kind.share)).unwrap();
        let mut rows = Vec::new();
        while rows.len() < texts {
            let mut row = self.kinds[rng.sample(&shares)].answers.clone();
            let luck: f64 = rng.random();
            let agree = row.second.as_ref().unwrap().class == row.first.predicted;
            row.first = HeldOut { loss: f64::from(luck < row.first.loss), group: rows.len(), ..row.first };
            row.second_loss = f64::from(if agree { luck } else { 1.0 - luck } < row.second_loss);
            rows.extend(vec![row; rng.random_range(1..=self.largest_group)]);
        }
        rows
    }

    /// The share of all texts that is decided, and whether the promise is kept. `loss` is None for a kind under review.
    fn truth(&self, loss: impl Fn(usize) -> Option<f64>) -> (f64, bool) {
        let decided =
            self.kinds.iter().enumerate().filter_map(|(index, kind)| Some((kind.share, loss(index)?)));
        let (share, errors) =
            decided.fold((0.0, 0.0), |(all, errors), (share, loss)| (all + share, errors + share * loss));
        (share, errors <= TARGET * share)
    }

    /// The share of runs that keep the promise, both as a whole and in the first step, and the mean shares that the
    /// cascade decides and that the first step decides under its own rule. With no cascade, that rule stands for it.
    fn simulate(&self, rows: usize) -> [f64; 3] {
        let aim = Aim { target: TARGET, confidence: 0.9, class_targets: vec![None; 2], is_loss_binary: true };
        let run = |run: usize| {
            let mut rng = Seed::new(2).named(self.name).at("rows", rows).at("run", run).rng();
            let [validation, calibration] = [(); 2].map(|()| self.draw(rows, &mut rng));
            let firsts = |rows: &[BothAnswers]| Vec::from_iter(rows.iter().map(|row| row.first));
            let rule = aim.fit(&firsts(&validation), &firsts(&calibration));
            let by_first = |thresholds: &[Option<f64>]| {
                self.truth(|kind| {
                    Some(self.kinds[kind].answers.first)
                        .filter(|first| first.is_decided(thresholds))
                        .map(|first| first.loss)
                })
            };
            let alone = by_first(&rule.thresholds);
            let opinion = SecondOpinion::fit(&validation);
            let steps = Vec::from_iter(calibration.iter().map(|row| opinion.steps(row)));
            let (decided, is_kept) =
                aim.fit_cascade(&firsts(&validation), &steps, CALL_COST).map_or(alone, |cascade| {
                    let whole = self.truth(|kind| {
                        Some(cascade.route(&opinion.steps(&self.kinds[kind].answers)).decided?.loss)
                    });
                    (whole.0, whole.1 && by_first(&cascade.first).1)
                });
            [f64::from(is_kept), decided, alone.0]
        };
        let runs = full_runs().unwrap_or(60);
        let outcomes: Vec<[f64; 3]> = (0..runs).into_par_iter().map(run).collect();
        let means =
            [0, 1, 2].map(|figure| outcomes.iter().map(|outcome| outcome[figure]).sum::<f64>() / runs as f64);
        let [kept, decided, alone] = means.map(|share| 100.0 * share);
        eprintln!(
            "| a cascade's promise kept: {}, {rows} calibration rows, deciding {decided:.1}% and its first step {alone:.1}% | {runs} | {kept:.1}% |",
            self.name
        );
        assert!(kept >= if full_runs().is_some() { 88.0 } else { 78.0 }, "{}, {rows}: {kept}", self.name);
        means
    }
}

#[test]
fn simulated_cascades_keep_their_promise_and_decide_more_where_the_second_step_is_better() {
    let better = |name| World::with_second(name, -2.2, 1.0);
    for world in [
        better("a better second step"),
        World { largest_group: 4, ..better("the same, in groups of up to 4") },
    ] {
        for rows in [300, 1000] {
            let [_, decided, alone] = world.simulate(rows);
            assert!(decided > alone + 0.15, "{}, {rows}: {decided} against {alone}", world.name);
        }
    }
}

#[test]
fn simulated_cascades_keep_their_promise_where_the_second_step_adds_little_or_nothing() {
    let over = TARGET + 1e-4;
    let worlds = [
        World::with_second("a worse second step", -0.8, 0.5),
        World::with_second("a second step that guesses", 0.0, 0.0),
        World::new("two steps that agree, just over the target", |_, _, agree| {
            [f64::from(agree), over, over]
        }),
        // The first step is sure of half the texts, and the second overrules it on the rest.
        World::new("two steps that share the texts, each just over the target", |uncertainty, _, agree| {
            [f64::from(agree == (uncertainty < 0.5)), if agree { over } else { 0.7 }, over]
        }),
    ];
    for world in worlds {
        for rows in [300, 1000] {
            world.simulate(rows);
        }
    }
}
