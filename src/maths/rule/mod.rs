//! A decision rule: for each predicted class, the greatest uncertainty that is decided without a person.
//!
//! `order` ranks texts by their chance of error, and `promise` tests how far down that ranking the error rate is
//! within a target. Validation rows help to rank, and calibration rows alone are tested. `cascade` makes one promise
//! for two models in turn.

mod cascade;
#[cfg(test)]
mod cascade_simulation;
mod order;
mod promise;
#[cfg(test)]
mod simulation;

use indexmap::IndexSet;

pub use self::cascade::{BothAnswers, Cascade, Routed, SecondOpinion};
use self::order::RiskOrder;
pub use self::promise::Shortfall;
use self::promise::{Promise, fewest_texts};

/// A text that the model never trained on.
#[derive(Clone, Copy)]
pub struct HeldOut {
    /// The likeliest class, whose threshold applies.
    pub predicted: usize,
    /// From 0 to 1, or infinite if the text is never decided.
    pub uncertainty: f64,
    /// From 0 to 1. An error rate is the mean of it.
    pub loss: f64,
    pub group: usize,
}

/// What a rule is to promise. All its promises hold at once with the confidence.
pub struct Aim {
    /// The error rate to allow among the decided texts.
    pub target: f64,
    pub confidence: f64,
    /// For each class, its own target if it has one. The other classes share `target`.
    pub class_targets: Vec<Option<f64>>,
    /// Whether every loss is 0 or 1, which allows a sharper test.
    pub is_loss_binary: bool,
}

pub struct Rule {
    /// By predicted class. None sends all its texts to review.
    pub thresholds: Vec<Option<f64>>,
    /// The promises that could not be made: a class's own, or with None that of the other classes together.
    pub shortfalls: Vec<(Option<usize>, Shortfall)>,
}

impl HeldOut {
    pub fn is_decided(&self, thresholds: &[Option<f64>]) -> bool {
        thresholds[self.predicted].is_some_and(|most| self.uncertainty <= most)
    }
}

impl Aim {
    fn promise(&self, target: f64, level: f64) -> Promise {
        Promise { target, level, is_loss_binary: self.is_loss_binary }
    }

    /// The calibration texts that a promise for all classes together takes: at the very least, and going by some
    /// answers if their surest seem to be within the target.
    pub fn texts_needed(&self, rows: &[HeldOut]) -> (usize, Option<usize>) {
        let promise = self.promise(self.target, 1.0 - self.confidence);
        (
            fewest_texts(promise.target, promise.level),
            promise.texts_needed(rows, &RiskOrder::fit(self.class_targets.len(), &[], rows)),
        )
    }

    pub fn fit(&self, validation: &[HeldOut], calibration: &[HeldOut]) -> Rule {
        let classes = self.class_targets.len();
        let order = RiskOrder::fit(classes, validation, calibration);

        // Each promise is named by its class, or by None for the classes that have none of their own.
        let promise_of = |class: usize| self.class_targets[class].map(|_| class);
        let names: IndexSet<Option<usize>> = (0..classes).map(promise_of).collect();
        let mut rows = vec![Vec::new(); names.len()];
        for row in calibration {
            rows[names.get_index_of(&promise_of(row.predicted)).unwrap_or_default()].push(*row);
        }
        let target =
            |name: Option<usize>| name.and_then(|class| self.class_targets[class]).unwrap_or(self.target);
        let sizes = Vec::from_iter(names.iter().zip(&rows).map(|(&name, own)| (target(name), own.len())));
        let level = shared_level(1.0 - self.confidence, &sizes);

        let mut rule = Rule { thresholds: vec![None; classes], shortfalls: Vec::new() };
        for (&name, own) in names.iter().zip(&rows) {
            match self.promise(target(name), level).greatest_risk(own, &order) {
                Ok(risk) => {
                    for class in (0..classes).filter(|&class| promise_of(class) == name) {
                        rule.thresholds[class] = order.threshold(class, risk);
                    }
                }
                Err(shortfall) => rule.shortfalls.push((name, shortfall)),
            }
        }
        rule
    }
}

/// Bonferroni's share of the level, among only the promises that have enough texts to pass at all (Tarone, 1990).
/// Each promise is given as its target and its number of texts.
fn shared_level(level: f64, promises: &[(f64, usize)]) -> f64 {
    let could_pass =
        |level: f64| promises.iter().filter(|&&(target, texts)| texts >= fewest_texts(target, level)).count();
    let shares = (1..promises.len()).find(|&shares| could_pass(level / shares as f64) <= shares);
    level / shares.unwrap_or(promises.len()) as f64
}

/// For another model's answers on the same held-out texts, the thresholds that decide as many as each class, where it has
/// that many. The same share would not do: a model that gives a class far more often would decide its extra errors too.
pub fn deciding_as_many(thresholds: &[Option<f64>], own: &[HeldOut], other: &[HeldOut]) -> Vec<Option<f64>> {
    let sorted = |rows: &[HeldOut], class: usize| {
        let open = rows.iter().filter(|row| row.predicted == class && row.uncertainty.is_finite());
        let mut uncertainties = Vec::from_iter(open.map(|row| row.uncertainty));
        uncertainties.sort_by(f64::total_cmp);
        uncertainties
    };
    let matched = |(class, threshold): (usize, &Option<f64>)| {
        let most = (*threshold)?;
        let [own, other] = [own, other].map(|rows| sorted(rows, class));
        let decided = own.partition_point(|&uncertainty| uncertainty <= most);
        match other.len() {
            0 => Some(most),
            given if given <= decided => Some(1.0),
            _ => Some(other[decided.checked_sub(1)?]),
        }
    };
    thresholds.iter().enumerate().map(matched).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Uncertainties rise from 0 to below 1, and every text is its own group.
    fn rows(predicted: usize, count: usize, is_wrong: impl Fn(usize) -> bool) -> Vec<HeldOut> {
        let row = |index| HeldOut {
            predicted,
            uncertainty: index as f64 / count as f64,
            loss: is_wrong(index).into(),
            group: predicted * count + index,
        };
        (0..count).map(row).collect()
    }

    #[test]
    fn a_class_that_cannot_keep_its_promise_goes_to_review_and_the_others_are_decided() {
        let held_out = [rows(0, 300, |_| false), rows(1, 300, |index| index % 4 == 0)].concat();
        let aim =
            Aim { target: 0.1, confidence: 0.9, class_targets: vec![Some(0.1); 3], is_loss_binary: true };
        let rule = aim.fit(&held_out, &held_out);
        assert_eq!(rule.thresholds, [Some(1.0), None, None]);
        assert!(matches!(
            rule.shortfalls[..],
            [
                (Some(1), Shortfall { texts: 300, reachable: Some(_), .. }),
                (Some(2), Shortfall { texts: 0, .. })
            ]
        ));
    }

    /// With a target of 12%, a level of 0.1 takes 19 texts, 0.05 takes 24, and 0.033 takes 27.
    #[test]
    fn a_promise_with_too_few_texts_to_pass_takes_no_share_of_the_level() {
        let level = |sizes: [usize; 3]| shared_level(0.1, &sizes.map(|texts| (0.12, texts)));
        assert_eq!([[500, 18, 0], [500, 500, 23], [500, 500, 24]].map(level), [0.1, 0.05, 0.1 / 3.0]);
    }

    #[test]
    fn another_model_gets_the_thresholds_that_decide_as_many() {
        let own = [rows(0, 10, |_| false), rows(1, 10, |_| false)].concat();
        let other =
            Vec::from_iter(own.iter().map(|row| HeldOut { uncertainty: row.uncertainty / 2.0, ..*row }));
        assert_eq!(deciding_as_many(&[Some(0.45), None], &own, &other), [Some(0.2), None]);

        // One model gives the second class to 4 of 20 texts, and the other to 10.
        let seldom = [rows(0, 16, |_| false), rows(1, 4, |_| false)].concat();
        assert_eq!(deciding_as_many(&[Some(0.8), Some(1.0)], &seldom, &own), [Some(1.0), Some(0.3)]);
    }
}
