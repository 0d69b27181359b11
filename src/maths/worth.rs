//! What an answer is worth: its chance of being right, learnt on labelled texts from the answer itself and from the
//! signals that came with it, such as a stated confidence.
//!
//! It is a logistic regression. A number enters only by its rank, so its scale means nothing and equal numbers are
//! worth the same. Each answer has terms of its own beside the shared ones, so a confidence may count for one answer
//! and against another.

use std::collections::BTreeMap;

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::lbfgs::minimise;
use super::probability::sigmoid;
use super::stats::{binary_cross_entropy, logit, rank_among};
use crate::support::random::{SEED, Seed};

/// Of the cross-validation.
const PARTS: usize = 5;
/// A rank's effect may bend at the ends of this many equal ranges.
const RANGES: usize = 4;
/// The prior variances that are tried for the bends, and for each answer's own terms on the signals.
const SPREADS: [f64; 3] = [0.01, 0.1, 1.0];

#[derive(Clone, Debug, PartialEq)]
pub enum Signal {
    Number(f64),
    /// A level with no known order, such as `high`. It is empty where the signal is missing.
    Word(String),
}

/// An answer that is a class, with the same signals in the same order for every text.
#[derive(Clone)]
pub struct Stated {
    pub class: usize,
    pub signals: Vec<Signal>,
}

/// An answer on a labelled text.
pub struct Checked {
    pub stated: Stated,
    pub is_right: bool,
    pub group: usize,
}

/// One coefficient. It is shared by all answers unless it names a class.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
struct Term {
    class: Option<usize>,
    shape: Shape,
}

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Shape {
    Intercept,
    Slope { signal: usize },
    Bend { signal: usize, knot: usize },
    Word { signal: usize, word: String },
}

/// A signal, and the class whose answers it came with or None for all.
type Scale = (usize, Option<usize>);

/// It is part of a bundle that holds a cascade, so its fields belong to that format.
#[derive(Serialize, Deserialize)]
pub struct Worth {
    /// The numbers that it learnt from, rising.
    scales: Vec<(Scale, Vec<f64>)>,
    /// In the terms' order.
    coefficients: Vec<(Term, f64)>,
}

fn look_up<'a, K: Ord, V>(sorted: &'a [(K, V)], key: &K) -> Option<&'a V> {
    sorted.binary_search_by(|(own, _)| own.cmp(key)).ok().map(|at| &sorted[at].1)
}

impl Term {
    fn prior_variance(&self, spread: f64) -> f64 {
        match (&self.shape, self.class) {
            (Shape::Intercept, None) => 9.0,
            (Shape::Intercept, Some(_)) => 0.7,
            (Shape::Slope { .. } | Shape::Word { .. }, None) => 1.0,
            _ => spread,
        }
    }
}

impl Worth {
    /// Also gives each row's chance by a fit that left its group out.
    pub fn fit(rows: &[Checked]) -> (Self, Vec<f64>) {
        let part_of = |row: &Checked| Seed::new(SEED).at("group", row.group).rng().random_range(0..PARTS);
        let parts = Vec::from_iter(rows.iter().map(part_of));
        let cross_validate = |spread: f64| {
            let without = |part: usize| {
                let others = rows.iter().zip(&parts).filter(|(_, own)| **own != part);
                Self::with_spread(&Vec::from_iter(others.map(|(row, _)| row)), spread)
            };
            let fits = Vec::from_iter((0..PARTS).map(without));
            let log_odds =
                Vec::from_iter(rows.iter().zip(&parts).map(|(row, &part)| fits[part].log_odds(&row.stated)));
            let losses =
                rows.iter().zip(&log_odds).map(|(row, &odds)| binary_cross_entropy(odds, row.is_right).0);
            (losses.sum::<f64>(), spread, log_odds)
        };
        let mut tried = SPREADS.map(cross_validate);
        tried.sort_by(|a, b| a.0.total_cmp(&b.0));
        let [(_, spread, log_odds), ..] = tried;
        (Self::with_spread(&Vec::from_iter(rows), spread), log_odds.into_iter().map(sigmoid).collect())
    }

    fn with_spread(rows: &[&Checked], spread: f64) -> Self {
        let mut scales: BTreeMap<_, Vec<f64>> = BTreeMap::new();
        for Checked { stated, .. } in rows {
            for (signal, value) in stated.signals.iter().enumerate() {
                let Signal::Number(number) = value else { continue };
                for class in [None, Some(stated.class)] {
                    scales.entry((signal, class)).or_default().push(*number);
                }
            }
        }
        scales.values_mut().for_each(|numbers| numbers.sort_by(f64::total_cmp));
        let unfitted = Self { scales: Vec::from_iter(scales), coefficients: Vec::new() };

        let mut terms = indexmap::IndexSet::new();
        let mut numbered = |(term, value): (Term, f64)| (terms.insert_full(term).0, value);
        let features = Vec::from_iter(
            rows.iter().map(|row| Vec::from_iter(unfitted.terms(&row.stated).into_iter().map(&mut numbered))),
        );
        let precisions = Vec::from_iter(terms.iter().map(|term| term.prior_variance(spread).recip()));
        let penalised_loss = |weights: &[f64]| {
            let mut gradient =
                Vec::from_iter(weights.iter().zip(&precisions).map(|(weight, precision)| weight * precision));
            let mut loss =
                weights.iter().zip(&gradient).map(|(weight, slope)| weight * slope / 2.0).sum::<f64>();
            for (row, features) in rows.iter().zip(&features) {
                let log_odds = features.iter().map(|&(term, value)| weights[term] * value).sum();
                let (own, slope) = binary_cross_entropy(log_odds, row.is_right);
                loss += own;
                features.iter().for_each(|&(term, value)| gradient[term] += slope * value);
            }
            (loss, gradient)
        };
        let mut curvatures = precisions.clone();
        features.iter().flatten().for_each(|&(term, value)| curvatures[term] += value * value / 4.0);
        let precondition =
            |slopes: &[f64]| slopes.iter().zip(&curvatures).map(|(slope, own)| slope / own).collect();
        let weights = minimise(vec![0.0; terms.len()], 1e-9, penalised_loss, precondition);
        let coefficients = BTreeMap::from_iter(terms.into_iter().zip(weights));
        Self { coefficients: Vec::from_iter(coefficients), ..unfitted }
    }

    /// The terms that an answer has, with their values.
    fn terms(&self, stated: &Stated) -> Vec<(Term, f64)> {
        let mut terms = Vec::new();
        for class in [None, Some(stated.class)] {
            let mut add = |shape: Shape, value: f64| terms.push((Term { class, shape }, value));
            add(Shape::Intercept, 1.0);
            for (signal, value) in stated.signals.iter().enumerate() {
                match value {
                    Signal::Word(word) => add(Shape::Word { signal, word: word.clone() }, 1.0),
                    Signal::Number(number) => {
                        let Some(scale) = look_up(&self.scales, &(signal, class)) else { continue };
                        let rank = rank_among(scale, *number);
                        add(Shape::Slope { signal }, logit(rank));
                        let place = rank * RANGES as f64;
                        add(Shape::Bend { signal, knot: place as usize }, 1.0 - place.fract());
                        add(Shape::Bend { signal, knot: place as usize + 1 }, place.fract());
                    }
                }
            }
        }
        terms
    }

    fn log_odds(&self, stated: &Stated) -> f64 {
        let effect = |(term, value): (Term, f64)| Some(look_up(&self.coefficients, &term)? * value);
        self.terms(stated).into_iter().filter_map(effect).sum()
    }

    /// Whether each of the answer's signals is a word that it has seen, or a number where it has seen numbers.
    pub fn knows(&self, stated: &Stated) -> bool {
        stated.signals.iter().enumerate().all(|(signal, value)| match value {
            Signal::Number(_) => look_up(&self.scales, &(signal, None)).is_some(),
            Signal::Word(word) => look_up(
                &self.coefficients,
                &Term { class: None, shape: Shape::Word { signal, word: word.clone() } },
            )
            .is_some(),
        })
    }

    /// The chance that the answer is right.
    pub fn chance(&self, stated: &Stated) -> f64 {
        sigmoid(self.log_odds(stated))
    }
}

/// For each answer, and last for those that are no class, how often each class was the label.
pub struct Mistakes(Vec<Vec<f64>>);

impl Mistakes {
    /// Each row is an answer and its label.
    pub fn of(classes: usize, rows: impl Iterator<Item = (Option<usize>, usize)>) -> Self {
        // One imagined text for each answer keeps every class possible.
        let mut counts = vec![vec![1.0 / classes as f64; classes]; classes + 1];
        rows.for_each(|(answer, label)| counts[answer.unwrap_or(classes)][label] += 1.0);
        Self(counts)
    }

    /// Each class's probability, given an answer and its chance. The other classes share the rest as its mistakes did.
    pub fn probs(&self, answer: Option<(usize, f64)>) -> Vec<f64> {
        let (class, chance) = answer.unwrap_or((self.0.len() - 1, 0.0));
        let counts = self.0[class].iter().enumerate();
        let others: f64 = counts.clone().filter(|&(label, _)| label != class).map(|(_, count)| count).sum();
        counts
            .map(|(label, count)| if label == class { chance } else { (1.0 - chance) * count / others })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::maths::stats::testing::assert_close;

    /// So many answers of each kind, right at its rate.
    fn drawn(kinds: &[(usize, Signal, f64)], each: usize) -> Vec<Checked> {
        let mut rng = Seed::new(1).rng();
        let row = |(group, (class, signal, rate)): (usize, &(usize, Signal, f64))| Checked {
            stated: Stated { class: *class, signals: vec![signal.clone()] },
            is_right: rng.random_bool(*rate),
            group,
        };
        kinds.iter().cycle().take(each * kinds.len()).enumerate().map(row).collect()
    }

    fn chances(kinds: &[(usize, Signal, f64)], each: usize) -> Vec<f64> {
        let rows = drawn(kinds, each);
        let (worth, _) = Worth::fit(&rows);
        rows[..kinds.len()].iter().map(|row| worth.chance(&row.stated)).collect()
    }

    #[test]
    fn a_confidence_may_count_for_one_answer_and_against_another() {
        let word = |word: &str| Signal::Word(word.into());
        let kinds = [
            (0, Signal::Number(0.1), 0.95),
            (0, Signal::Number(0.5), 0.8),
            (0, Signal::Number(0.9), 0.5),
            (1, Signal::Number(0.1), 0.1),
            (1, Signal::Number(0.5), 0.2),
            (1, Signal::Number(0.9), 0.85),
            (1, word("high"), 0.9),
            (1, word(""), 0.3),
        ];
        for ((.., rate), chance) in kinds.iter().zip(chances(&kinds, 1000)) {
            assert_close("the chance", chance, *rate, 0.04);
        }
    }

    #[test]
    fn the_scale_of_a_number_means_nothing() {
        let on_scale = |numbers: [f64; 3]| {
            chances(
                &Vec::from_iter(
                    numbers
                        .into_iter()
                        .zip([0.5, 0.7, 0.9])
                        .map(|(number, rate)| (0, Signal::Number(number), rate)),
                ),
                50,
            )
        };
        assert_eq!(on_scale([0.1, 0.5, 0.51]), on_scale([-30.0, 2.0, 1e9]));
    }

    #[test]
    fn signals_of_noise_gain_nothing_on_the_rows_that_were_left_out() {
        let kinds = Vec::from_iter((0..600).map(|level| (level % 30, Signal::Word(level.to_string()), 0.7)));
        let rows = drawn(&kinds, 1);
        let (_, left_out) = Worth::fit(&rows);
        let right = Vec::from_iter(rows.iter().map(|row| row.is_right));
        assert_close("the AUROC", crate::maths::stats::auroc(&left_out, &right).unwrap(), 0.5, 0.08);
    }

    #[test]
    fn with_no_rows_every_answer_is_as_likely_right_as_wrong() {
        assert_eq!(Worth::fit(&[]).0.chance(&Stated { class: 1, signals: vec![Signal::Number(3.0)] }), 0.5);
    }
}
