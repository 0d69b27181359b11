//! Rules fitted in worlds where every text's chance of error is known.

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_distr::StandardNormal;
use rayon::prelude::*;

use super::{Aim, HeldOut};
use crate::maths::probability::sigmoid;
use crate::maths::stats::testing::full_runs;
use crate::support::random::{Rng, Seed};

const CONFIDENCE: f64 = 0.9;
/// A class's chance of error is constant on each of this many equal ranges of the uncertainty.
const CELLS: usize = 200;

/// Uncertainty is uniform within each predicted class.
struct World {
    name: &'static str,
    target: f64,
    /// Each class's share of the predictions.
    shares: Vec<f64>,
    /// By class and cell.
    chances: Vec<Vec<f64>>,
    /// A group has from one to this many texts, and their uncertainties lie close together.
    largest_group: usize,
    /// The share of groups whose texts are all right or wrong by one draw.
    together: f64,
    /// A text has or is given from one to this many labels, each wrong by its own draw. Its loss is the wrong share.
    most_labels: usize,
    /// For pairs that are grouped by their first text alone: how many pairs of the corpus have each second text.
    /// Those pairs err together as a group's do, but the rule is not told.
    pairs_of_second_text: Option<usize>,
}

impl World {
    /// A class is given as its weight, and its log-odds of error at the middle uncertainty. The chance rises ever
    /// faster, which is not the shape that the ranking fits, and never falls below `floor`.
    fn new(name: &'static str, target: f64, floor: f64, steepness: f64, classes: &[(f64, f64)]) -> Self {
        let total: f64 = classes.iter().map(|(weight, _)| weight).sum();
        let chances = |&(_, middle): &(f64, f64)| {
            let chance = |cell| {
                let uncertainty = (cell as f64 + 0.5) / CELLS as f64;
                floor + (0.95 - floor) * sigmoid(middle + steepness * (uncertainty - 0.5))
            };
            (0..CELLS).map(chance).collect()
        };
        Self {
            name,
            target,
            shares: classes.iter().map(|(weight, _)| weight / total).collect(),
            chances: classes.iter().map(chances).collect(),
            largest_group: 1,
            together: 0.0,
            most_labels: 1,
            pairs_of_second_text: None,
        }
    }

    fn two_classes() -> Self {
        Self::new("2 classes", 0.12, 0.01, 4.0, &[(1.0, -2.0), (1.0, -1.3)])
    }

    fn many_classes() -> Self {
        let mut rng = Seed::new(77).rng();
        let class = |_| (rng.random_range(0.3..1.7), -4.6 + 0.7 * rng.sample::<f64, _>(StandardNormal));
        Self::new("77 classes", 0.05, 0.005, 10.0, &Vec::from_iter((0..77).map(class)))
    }

    fn rare_class() -> Self {
        Self::new("a 20:1 class", 0.05, 0.005, 5.0, &[(20.0, -3.0), (1.0, -0.5)])
    }

    fn grouped(name: &'static str, largest_group: usize, together: f64) -> Self {
        Self { name, largest_group, together, ..Self::two_classes() }
    }

    fn draw(&self, texts: usize, rng: &mut Rng) -> Vec<HeldOut> {
        let luck = |rng: &mut Rng| rng.random_bool(self.together).then(|| rng.random::<f64>());
        // Held-out rows are a tenth of the corpus.
        let second_texts = self.pairs_of_second_text.map_or(0, |pairs| 10 * texts / pairs);
        let second_lucks = Vec::from_iter((0..second_texts).map(|_| luck(rng)));
        let mut rows = Vec::new();
        while rows.len() < texts {
            let group = rows.len();
            let place: f64 = rng.random();
            let group_luck = luck(rng);
            for _ in 0..rng.random_range(1..=self.largest_group) {
                let mut left: f64 = rng.random();
                let is_reached = |share: &f64| {
                    left -= share;
                    left < 0.0
                };
                let predicted = self.shares.iter().position(is_reached).unwrap_or(0);
                let uncertainty = (place + rng.random_range(0.0..0.3)).fract();
                let chance = self.chances[predicted][(uncertainty * CELLS as f64) as usize];
                let shared_luck = group_luck.or(second_lucks.choose(rng).copied().flatten());
                let labels = if self.most_labels > 1 { rng.random_range(1..=self.most_labels) } else { 1 };
                let wrong =
                    (0..labels).filter(|_| shared_luck.unwrap_or_else(|| rng.random()) < chance).count();
                rows.push(HeldOut { predicted, uncertainty, loss: wrong as f64 / labels as f64, group });
            }
        }
        rows
    }

    /// The shares of all texts that one class's threshold decides, and decides wrongly.
    fn truth(&self, class: usize, threshold: Option<f64>) -> [f64; 2] {
        let most = threshold.unwrap_or(0.0);
        let covered = |cell: usize| (most * CELLS as f64 - cell as f64).clamp(0.0, 1.0) / CELLS as f64;
        let errors: f64 = (0..CELLS).map(|cell| covered(cell) * self.chances[class][cell]).sum();
        [most, errors].map(|share| share * self.shares[class])
    }

    /// The most that thresholds set with full knowledge decide, among some classes together.
    fn best_share(&self, classes: &[usize]) -> f64 {
        let cells = |&class: &usize| self.chances[class].iter().map(move |&chance| (chance, class));
        let mut cells = Vec::from_iter(classes.iter().flat_map(cells));
        cells.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut room = 0.0;
        let sizes = cells.iter().map_while(|&(chance, class)| {
            let size = self.shares[class] / CELLS as f64;
            room += (self.target - chance) * size;
            (room >= 0.0).then_some(size)
        });
        sizes.fold(0.0, |sum, size| sum + size)
    }

    /// The share of rules that keep all their promises, the mean share that they decide, and the most that could be.
    /// A split has as many validation rows by default, and own tables have none.
    fn simulate(&self, calibration: usize, each_class: bool, has_validation: bool) -> [f64; 3] {
        let all = Vec::from_iter(0..self.shares.len());
        let promises = Vec::from_iter(all.chunks(if each_class { 1 } else { all.len() }));
        let class_targets = vec![each_class.then_some(self.target); all.len()];
        let aim = Aim {
            target: self.target,
            confidence: CONFIDENCE,
            class_targets,
            is_loss_binary: self.most_labels == 1,
        };
        let whose = if each_class { "each class's promise" } else { "the promise" };
        let more = if has_validation { " and as many validation rows" } else { "" };
        let name = format!("{whose} kept: {}, {calibration} calibration rows{more}", self.name);
        let run = |run: usize| {
            let mut rng = Seed::new(1).named(&name).at("run", run).rng();
            let validation = if has_validation { calibration } else { 0 };
            let rule = aim.fit(&self.draw(validation, &mut rng), &self.draw(calibration, &mut rng));
            let truths = Vec::from_iter(all.iter().map(|&class| self.truth(class, rule.thresholds[class])));
            let total = |classes: &[usize], figure: usize| -> f64 {
                classes.iter().map(|&class| truths[class][figure]).sum()
            };
            let is_kept = promises.iter().all(|own| total(own, 1) <= self.target * total(own, 0));
            (f64::from(is_kept), total(&all, 0))
        };
        let runs = full_runs().unwrap_or(if calibration > 1000 { 60 } else { 200 });
        let (kept, decided): (Vec<f64>, Vec<f64>) = (0..runs).into_par_iter().map(run).unzip();
        let [kept, decided] = [kept, decided].map(|all| all.iter().sum::<f64>() / runs as f64);
        let best: f64 = promises.iter().map(|own| self.best_share(own)).sum();
        let [in_runs, mean, most] = [kept, decided, best].map(|share| 100.0 * share);
        eprintln!("| {name}, deciding {mean:.1}% of a possible {most:.1}% | {runs} | {in_runs:.1}% |");
        [kept, decided, best]
    }
}

/// The confidence, less what the number of runs leaves to chance.
fn least_kept() -> f64 {
    if full_runs().is_some() { 0.88 } else { 0.8 }
}

fn usual_worlds() -> [World; 5] {
    [
        World::two_classes(),
        World::many_classes(),
        World::rare_class(),
        World::grouped("groups of up to 2", 2, 0.5),
        World::grouped("groups of up to 8", 8, 0.3),
    ]
}

#[test]
fn simulated_rules_keep_their_promise_and_decide_most_of_what_could_be() {
    for world in usual_worlds() {
        // Texts in large groups are worth less than half as many independent ones.
        let enough = if world.largest_group > 2 { 5000 } else { 1000 };
        for calibration in [300, 1000, 5000] {
            let [kept, decided, best] = world.simulate(calibration, false, false);
            assert!(best > 0.5 && kept >= least_kept(), "{}, {calibration}: {kept}", world.name);
            assert!(
                calibration < enough || decided >= 0.75 * best,
                "{}, {calibration}: {decided}",
                world.name
            );
        }
    }
}

#[test]
fn simulated_rules_keep_every_classs_promise_at_once() {
    for world in usual_worlds() {
        for calibration in [300, 1000, 5000] {
            let [kept, decided, best] = world.simulate(calibration, true, false);
            assert!(kept >= least_kept(), "{}, {calibration}: {kept}", world.name);
            assert!(calibration < 5000 || world.shares.len() > 2 || decided > 0.6 * best, "{}", world.name);
        }
    }
}

#[test]
fn simulated_rules_keep_their_promise_where_it_is_hardest_to() {
    let flat = || World::new("a useless score just over the target", 0.12, 0.1201, 0.0, &[(1.0, -30.0); 2]);
    let worlds = [
        flat(),
        World::new("a weak score that is over the target from the start", 0.12, 0.0, 0.5, &[(1.0, -1.68); 2]),
        World::new("77 classes that are all just over the target", 0.12, 0.1201, 0.0, &[(1.0, -30.0); 77]),
        World { name: "the same in groups of up to 40", largest_group: 40, together: 0.2, ..flat() },
        World::grouped("groups of up to 40 that always err together", 40, 1.0),
    ];
    for world in worlds {
        for calibration in [300, 1000, 5000] {
            let [kept, ..] = world.simulate(calibration, false, false);
            assert!(kept >= least_kept(), "{}, {calibration}: {kept}", world.name);
        }
    }
}

#[test]
fn simulated_rules_keep_their_promise_beside_validation_rows() {
    for world in usual_worlds() {
        let [kept, ..] = world.simulate(500, false, true);
        assert!(kept >= least_kept(), "{}: {kept}", world.name);
    }
}

#[test]
fn simulated_rules_keep_their_promise_on_the_share_of_wrong_labels() {
    let labelled =
        |name: &'static str, most_labels: usize, world: World| World { name, most_labels, ..world };
    let flat = World::new("", 0.12, 0.1201, 0.0, &[(1.0, -30.0); 28]);
    let worlds = [
        labelled("up to 2 of 77 labels a text", 2, World::many_classes()),
        labelled("up to 5 labels a text", 5, World::two_classes()),
        labelled("up to 3 labels a text, in groups of up to 8", 3, World::grouped("", 8, 0.3)),
        labelled("up to 3 labels a text, and a useless score just over the target", 3, flat),
    ];
    for world in worlds {
        for calibration in [300, 1000, 5000] {
            let [kept, decided, best] = world.simulate(calibration, false, true);
            assert!(kept >= least_kept(), "{}, {calibration}: {kept}", world.name);
            assert!(
                calibration < 1000 || world.largest_group > 1 || decided >= 0.6 * best,
                "{}: {decided}",
                world.name
            );
        }
    }
}

#[test]
fn simulated_rules_keep_their_promise_on_pairs_that_share_a_text() {
    let pairs = |name| World::grouped(name, 5, 0.3);
    let worlds = [
        pairs("pairs in groups of up to 5"),
        World {
            pairs_of_second_text: Some(8),
            ..pairs("the same, with second texts in 8 pairs of any group")
        },
    ];
    for world in worlds {
        for calibration in [300, 1000, 5000] {
            let [kept, decided, best] = world.simulate(calibration, false, true);
            assert!(kept >= least_kept(), "{}, {calibration}: {kept}", world.name);
            assert!(calibration < 1000 || decided >= 0.6 * best, "{}: {decided}", world.name);
        }
    }
}
