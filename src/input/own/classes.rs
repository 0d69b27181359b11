//! Which class each position of `probs` stands for.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;

use crate::input::text::loose;
use crate::maths::stats::{Labels, Swap, argmax, likeliest_swap};
use crate::support::error::require;

/// In standard errors: what overrules labels that are positions, and what confirms a sorted order.
const PLAIN_EVIDENCE: f64 = 4.0;
const ENOUGH_EVIDENCE: f64 = 2.0;

/// What gave the classes their order.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    /// The setting, or the columns' names.
    Named,
    /// Labels that count from 0.
    Positions,
    /// Nothing but the alphabet.
    Sorted,
}

pub struct Classes {
    pub names: Vec<String>,
    pub order: Order,
}

impl Classes {
    /// `given` is the setting, `suffixes` are the ends of the columns' names, and `count` is the length of `probs`.
    pub fn find<'a>(
        given: Option<&[String]>,
        suffixes: &[String],
        labels: impl Iterator<Item = &'a String>,
        count: usize,
    ) -> Result<Self> {
        let are_names = suffixes.iter().any(|suffix| suffix.parse::<usize>().is_err());
        if let Some(given) = given {
            require!(!are_names, "the `probs_…` columns already name the classes. Leave `classes` out");
            let listed = given.len();
            require!(
                listed == count,
                "`classes` lists {listed}, but `probs` has {count} numbers. List one for each"
            );
            return Ok(Self { names: given.into(), order: Order::Named });
        }
        let mut distinct = BTreeMap::new();
        for label in labels {
            distinct.entry((label.parse::<i64>().ok(), loose(label))).or_insert(label);
        }
        if are_names || distinct.values().all(|label| suffixes.contains(label)) && !suffixes.is_empty() {
            let order = if are_names { Order::Named } else { Order::Positions };
            return Ok(Self { names: suffixes.into(), order });
        }
        if distinct.values().all(|label| label.parse().is_ok_and(|index: usize| index < count)) {
            return Ok(Self {
                names: (0..count).map(|index| index.to_string()).collect(),
                order: Order::Positions,
            });
        }
        require!(
            distinct.len() == count,
            "`probs` has {count} numbers, but `label` has {} different values (`{}`). Correct the labels, or list the classes in their order with `classes`",
            distinct.len(),
            distinct.values().take(10).map(|label| label.as_str()).collect::<Vec<_>>().join("`, `")
        );
        Ok(Self { names: distinct.into_values().cloned().collect(), order: Order::Sorted })
    }

    /// Refuses an order that no name states, if the predictions speak against it. `answers` has each text's
    /// label and `probs`. Sorted order is only a convention, so the predictions must rule out every other.
    pub fn check_order<'a>(&self, answers: impl Iterator<Item = (&'a String, &'a [f64])>) -> Result<()> {
        if self.order == Order::Named {
            return Ok(());
        }
        let positions: HashMap<String, usize> = self.names.iter().map(|name| loose(name)).zip(0..).collect();
        let answers = Vec::from_iter(
            answers.filter_map(|(label, probs)| Some((*positions.get(&loose(label))?, probs))),
        );
        let right =
            |first: usize| answers.iter().filter(|(class, probs)| *class == argmax(probs) + first).count();
        require!(
            self.order == Order::Sorted
                || self.names[0] != "0"
                || answers.iter().any(|&(class, _)| class == 0)
                || right(1) <= right(0),
            "no `label` is 0, and the predictions fit labels that count from 1. List the classes in the order \
             of `probs` with `classes`, such as [1, 2, 3]"
        );
        let Some(Swap { classes, evidence }) = likeliest_swap(&answers, self.names.len()) else {
            return Ok(());
        };
        let [a, b] = classes.map(|class| &self.names[class]);
        let remedy =
            "List the classes in the order of `probs` with `classes`, as scikit-learn's `classes_` has them";
        require!(
            evidence < PLAIN_EVIDENCE,
            "another order of `probs` fits the labels far better, as when `{a}` and `{b}` change places. {remedy}"
        );
        require!(
            self.order == Order::Positions || evidence <= -ENOUGH_EVIDENCE,
            "nothing says in which order `probs` has the classes, and the predictions would also fit with `{a}` and \
             `{b}` in each other's place. {remedy}"
        );
        Ok(())
    }

    /// Where a text may have several labels, the predictions are not searched for their order, so something must state it.
    pub fn check_named(&self) -> Result<()> {
        require!(
            self.order != Order::Sorted,
            "nothing says in which order `probs` has the labels. List them in that order with `classes`, as a \
             `MultiLabelBinarizer`'s `classes_` has them"
        );
        require!(
            self.names.iter().all(|name| !name.contains(Labels::JOINER)),
            "a label's name has `|`, which duda writes between a text's labels. Rename it"
        );
        Ok(())
    }

    /// A label is a class's name, or else its position.
    pub fn position(&self, label: &str) -> Option<usize> {
        let key = loose(label);
        let named = self.names.iter().position(|name| loose(name) == key);
        named.or_else(|| label.parse().ok().filter(|&index| index < self.names.len()))
    }
}
