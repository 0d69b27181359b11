//! A cascade: a first model decides what it is sure of, a second is asked about the rest, and a person reviews what is
//! left. One promise covers all that the two decide, and the first step's share keeps that promise by itself.
//!
//! It is Learn-then-Test over pairs of thresholds. The validation rows fix the order of the pairs, from the likeliest
//! to pass to the cheapest, and the calibration rows test them until one fails.

use serde::{Deserialize, Serialize};

use super::order::RiskOrder;
use super::{Aim, HeldOut};

use crate::maths::worth::{Checked, Signal, Stated, Worth};

/// Each step's thresholds part the texts into this many even runs.
const FIRST_CUTS: usize = 20;
const SECOND_CUTS: usize = 50;

/// A held-out text with both steps' answers.
#[derive(Clone)]
pub struct BothAnswers {
    /// A text that the first step may never decide goes straight to review.
    pub first: HeldOut,
    /// That the first step gives to its own answer.
    pub first_probability: f64,
    /// None if the second step's answer is no class.
    pub second: Option<Stated>,
    pub second_loss: f64,
}

/// What the second step's answer is worth beside the first's. The texts that reach it are the hard ones, and whether
/// the two agree says much.
#[derive(Serialize, Deserialize)]
pub struct SecondOpinion(Worth);

fn beside_first(second: &Stated, first_class: usize, first_probability: f64) -> Stated {
    let mut signals = [Signal::Number(first_probability), Signal::Word(String::new())];
    if second.class != first_class {
        signals.reverse();
    }
    Stated { class: second.class, signals: [&second.signals[..], &signals].concat() }
}

impl SecondOpinion {
    pub fn fit(validation: &[BothAnswers]) -> Self {
        let checked = |row: &BothAnswers| {
            let stated = beside_first(row.second.as_ref()?, row.first.predicted, row.first_probability);
            Some(Checked { stated, is_right: row.second_loss == 0.0, group: row.first.group })
        };
        Self(Worth::fit(&Vec::from_iter(validation.iter().filter_map(checked))).0)
    }

    /// The chance that the second answer is wrong. None if its signals are of a kind that no validation row had.
    pub fn doubt(&self, second: &Stated, first_class: usize, first_probability: f64) -> Option<f64> {
        let stated = beside_first(second, first_class, first_probability);
        self.0.knows(&stated).then(|| 1.0 - self.0.chance(&stated))
    }

    /// The first step's answer and the second's.
    pub fn steps(&self, row: &BothAnswers) -> [HeldOut; 2] {
        let doubt = row
            .second
            .as_ref()
            .and_then(|second| self.doubt(second, row.first.predicted, row.first_probability));
        let predicted = row.second.as_ref().map_or(0, |second| second.class);
        [
            row.first,
            HeldOut {
                predicted,
                uncertainty: doubt.unwrap_or(f64::INFINITY),
                loss: row.second_loss,
                ..row.first
            },
        ]
    }
}

/// It is part of a bundle that holds a cascade, so its fields belong to that format.
#[derive(Clone, Serialize, Deserialize)]
pub struct Cascade {
    /// By class, as in a [`Rule`](super::Rule).
    pub first: Vec<Option<f64>>,
    /// The greatest doubt at which the second step decides.
    pub second: f64,
}

/// What becomes of a text.
#[derive(Clone, Copy)]
pub struct Routed<'a> {
    pub is_asked: bool,
    /// The answer that decides it, unless a person does.
    pub decided: Option<&'a HeldOut>,
}

impl Routed<'_> {
    /// In reviews, as `call_cost` is.
    pub fn cost(&self, call_cost: f64) -> f64 {
        f64::from(self.is_asked) * call_cost + f64::from(self.decided.is_none())
    }
}

impl Cascade {
    pub fn route<'a>(&self, [first, second]: &'a [HeldOut; 2]) -> Routed<'a> {
        let is_asked = first.uncertainty.is_finite() && !first.is_decided(&self.first);
        let decided = match is_asked {
            true => Some(second).filter(|second| second.uncertainty <= self.second),
            false => Some(first).filter(|first| first.uncertainty.is_finite()),
        };
        Routed { is_asked, decided }
    }
}

/// A pair of thresholds, with what it is expected to do on the calibration texts. Their labels have no say in that.
struct Candidate {
    cascade: Cascade,
    cost: f64,
    /// The smaller of the first step's and the whole's.
    room: f64,
}

/// The values that part some finite ones into even runs.
fn quantiles(values: impl Iterator<Item = f64>, runs: usize) -> Vec<f64> {
    let mut values = Vec::from_iter(values.filter(|value| value.is_finite()));
    values.sort_by(f64::total_cmp);
    let mut cuts = Vec::from_iter(
        (1..=runs).filter_map(|run| values.get((run * values.len()).div_ceil(runs).checked_sub(1)?).copied()),
    );
    cuts.dedup();
    cuts
}

/// The calibration texts that may be decided, with each answer's chance of error in place of its loss. The first step's
/// is learnt anew, since its ranking is too stiff to tell where the errors begin.
fn with_expected_losses(validation: &[HeldOut], calibration: &[[HeldOut; 2]]) -> Vec<[HeldOut; 2]> {
    let stated =
        |row: &HeldOut| Stated { class: row.predicted, signals: vec![Signal::Number(row.uncertainty)] };
    let checked =
        |row: &HeldOut| Checked { stated: stated(row), is_right: row.loss == 0.0, group: row.group };
    let (worth, _) =
        Worth::fit(&Vec::from_iter(validation.iter().filter(|row| row.uncertainty.is_finite()).map(checked)));
    let expected = |&[first, second]: &[HeldOut; 2]| {
        [
            HeldOut { loss: 1.0 - worth.chance(&stated(&first)), ..first },
            HeldOut { loss: second.uncertainty, ..second },
        ]
    };
    calibration.iter().filter(|[first, _]| first.uncertainty.is_finite()).map(expected).collect()
}

impl Aim {
    /// The cheapest cascade that keeps the promise for all classes together, if any does. A call costs `call_cost` reviews.
    pub fn fit_cascade(
        &self,
        validation: &[HeldOut],
        calibration: &[[HeldOut; 2]],
        call_cost: f64,
    ) -> Option<Cascade> {
        let promise = self.promise(self.target, 1.0 - self.confidence);
        let order = RiskOrder::fit(self.class_targets.len(), validation, &[]);
        let expected = with_expected_losses(validation, calibration);
        let mut candidates = self.candidates(&order, &expected, call_cost);
        candidates.sort_by(|a, b| b.room.total_cmp(&a.room).then(a.cost.total_cmp(&b.cost)));

        let mut least_cost = f64::INFINITY;
        candidates.retain(|candidate| {
            let is_cheaper = candidate.cost < least_cost;
            least_cost = least_cost.min(candidate.cost);
            is_cheaper
        });
        let passes = |cascade: &Cascade, rows: &[[HeldOut; 2]]| {
            let routed = || rows.iter().map(|steps| cascade.route(steps));
            let by_first = || routed().filter(|text| !text.is_asked).filter_map(|text| text.decided);
            let decides_nothing = cascade.first.iter().all(Option::is_none);
            (decides_nothing || promise.holds_on(by_first()))
                && promise.holds_on(routed().filter_map(|text| text.decided))
        };
        // Where no cascade passes, the first step's own rule is tried. A test that is expected to fail would only add a
        // second chance of passing by luck.
        candidates.first().filter(|safest| passes(&safest.cascade, &expected))?;
        candidates
            .into_iter()
            .map(|candidate| candidate.cascade)
            .take_while(|cascade| passes(cascade, calibration))
            .last()
    }

    fn candidates(&self, order: &RiskOrder, expected: &[[HeldOut; 2]], call_cost: f64) -> Vec<Candidate> {
        let classes = self.class_targets.len();
        let promise = self.promise(self.target, 1.0 - self.confidence);
        let risks = quantiles(expected.iter().map(|[first, _]| order.risk(first)), FIRST_CUTS);
        let firsts = risks
            .into_iter()
            .map(|risk| Vec::from_iter((0..classes).map(|class| order.threshold(class, risk))));
        let mut candidates = Vec::new();
        for first in [vec![None; classes]].into_iter().chain(firsts) {
            let (decided, asked): (Vec<&[HeldOut; 2]>, Vec<_>) =
                expected.iter().partition(|[own, _]| own.is_decided(&first));
            let of_first = match first.iter().all(Option::is_none) {
                true => Some(f64::INFINITY),
                false => promise.room_in(decided.iter().map(|[own, _]| own)),
            };
            let Some(of_first) = of_first else { continue };
            for second in quantiles(asked.iter().map(|[_, second]| second.uncertainty), SECOND_CUTS) {
                let cascade = Cascade { first: first.clone(), second };
                let routed = || expected.iter().map(|steps| cascade.route(steps));
                let cost = routed().map(|text| text.cost(call_cost)).sum();
                let room = promise.room_in(routed().filter_map(|text| text.decided));
                candidates.extend(room.map(|room| Candidate { cascade, cost, room: room.min(of_first) }));
            }
        }
        candidates
    }
}
