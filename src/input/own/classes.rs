//! Which class each position of `probs` stands for.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::input::text::loose;
use crate::support::error::require;

pub struct Classes {
    pub names: Vec<String>,
    /// Whether nothing but the alphabet gave their order.
    pub assumed: bool,
}

impl Classes {
    /// `given` is the setting, `suffixes` are the ends of the columns' names, and `count` is the length of `probs`.
    pub fn find<'a>(
        given: Option<&[String]>,
        suffixes: &[String],
        labels: impl Iterator<Item = &'a String>,
        count: usize,
    ) -> Result<Self> {
        let known = |names: Vec<String>| Ok(Self { names, assumed: false });
        let are_names = suffixes.iter().any(|suffix| suffix.parse::<usize>().is_err());
        if let Some(given) = given {
            require!(!are_names, "the `probs_…` columns already name the classes. Leave `classes` out");
            let listed = given.len();
            require!(
                listed == count,
                "`classes` lists {listed}, but `probs` has {count} numbers. List one for each"
            );
            return known(given.into());
        }
        let mut distinct = BTreeMap::new();
        for label in labels {
            distinct.entry((label.parse::<i64>().ok(), loose(label))).or_insert(label);
        }
        if are_names || distinct.values().all(|label| suffixes.contains(label)) && !suffixes.is_empty() {
            return known(suffixes.into());
        }
        if distinct.values().all(|label| label.parse().is_ok_and(|index: usize| index < count)) {
            return known((0..count).map(|index| index.to_string()).collect());
        }
        require!(
            distinct.len() == count,
            "`probs` has {count} numbers, but `label` has {} different values (`{}`). Correct the labels, or list the classes in their order with `classes`",
            distinct.len(),
            distinct.values().take(10).map(|label| label.as_str()).collect::<Vec<_>>().join("`, `")
        );
        Ok(Self { names: distinct.into_values().cloned().collect(), assumed: true })
    }

    /// Numbers among which there is no 0 may count from 1. They are refused if the predictions fit that better.
    /// `answers` has each text's label, and the position of its greatest probability.
    pub fn check_counted_from_zero<'a>(
        &self,
        answers: impl Iterator<Item = (&'a String, usize)>,
    ) -> Result<()> {
        if self.names.iter().enumerate().any(|(index, name)| name.parse() != Ok(index)) {
            return Ok(());
        }
        let answers: Vec<(usize, usize)> =
            answers.filter_map(|(label, top)| Some((label.parse().ok()?, top))).collect();
        let right = |first: usize| answers.iter().filter(|&&(label, top)| label == top + first).count();
        require!(
            answers.iter().any(|&(label, _)| label == 0) || right(1) <= right(0),
            "no `label` is 0, and the predictions fit labels that count from 1. List the classes in the order \
             of `probs` with `classes`, such as [1, 2, 3]"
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
