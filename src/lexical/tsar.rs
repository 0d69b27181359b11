//! The ten metrics of the TSAR-2022 shared task (Saggion et al., 2022), as its official script computes them.

use std::path::Path;

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};

use super::artifacts::{Lists, words_of};
use super::items::{by_key, locate, read_tsar};
use crate::artifacts::tables::LexicalItemRow;
use crate::input::table::Format;
use crate::maths::stats::Metric;
use crate::support::error::require;

pub const METRICS: [Metric; 10] = [
    Metric::AccAt1,
    Metric::AccAt1Top1,
    Metric::AccAt2Top1,
    Metric::AccAt3Top1,
    Metric::MapAt3,
    Metric::MapAt5,
    Metric::MapAt10,
    Metric::PotentialAt3,
    Metric::PotentialAt5,
    Metric::PotentialAt10,
];

/// How many annotators gave each substitute, most first. The target itself is no substitute.
pub fn votes<'a>(word: &str, gold: &'a [String]) -> IndexMap<&'a str, usize> {
    let mut votes: IndexMap<&str, usize> = IndexMap::new();
    gold.iter().filter(|answer| *answer != word).for_each(|answer| *votes.entry(answer).or_default() += 1);
    votes.sort_by(|_, a, _, b| b.cmp(a));
    votes
}

/// One item's part in each of [`METRICS`]. A metric is the mean of these over the items.
pub type Parts = [f64; 10];

pub fn judge(word: &str, gold: &[String], predicted: &[String]) -> Parts {
    let votes = votes(word, gold);
    let most = votes.values().next().copied();
    let predicted: IndexSet<&str> = predicted.iter().map(String::as_str).filter(|p| *p != word).collect();
    let found: Vec<Option<usize>> = predicted.iter().map(|p| votes.get(p).copied()).collect();
    let potential = |k: usize| f64::from(found.iter().take(k).any(Option::is_some));
    let top = |k: usize| f64::from(found.iter().take(k).any(|votes| votes.is_some() && *votes == most));
    let map = |k: usize| {
        let ranks = (1..=k).zip(&found).filter(|(_, votes)| votes.is_some()).map(|(rank, _)| rank);
        ranks.zip(1..).fold(0.0, |sum, (rank, hits)| sum + f64::from(hits) / rank as f64) / k as f64
    };
    [potential(1), top(1), top(2), top(3), map(3), map(5), map(10), potential(3), potential(5), potential(10)]
}

pub fn mean_parts(all: &[Parts]) -> Parts {
    std::array::from_fn(|metric| all.iter().map(|parts| parts[metric]).sum::<f64>() / all.len() as f64)
}

/// The parts of each item that is scored, as the mean over a system's samples.
pub fn judge_samples<'a>(
    items: &[LexicalItemRow],
    samples: impl IntoIterator<Item = &'a Lists> + Clone,
) -> Vec<Parts> {
    let mean = |item: &LexicalItemRow| {
        let each = samples
            .clone()
            .into_iter()
            .map(|lists| judge(&item.word, &item.gold, &words_of(&lists[item.item])));
        mean_parts(&Vec::from_iter(each))
    };
    items.iter().filter(|item| item.scored).map(mean).collect()
}

/// Published figures are cut, not rounded, to four decimals.
pub fn truncated(value: f64) -> f64 {
    (value * 10_000.0).floor() / 10_000.0
}

/// The truncated metrics of a file of predictions, and the gold's lines that it leaves out.
pub fn score_files(gold_path: &Path, path: &Path, format: &Format) -> Result<([f64; 10], Vec<usize>)> {
    let mut gold = read_tsar(gold_path, format)?;
    let predictions = read_tsar(path, format)?;
    let gold_place = gold_path.display();
    let place = path.display();
    require!(!gold.is_empty(), "{gold_place}: there is no item in it");
    for item in &mut gold {
        item.substitutes.retain(|answer| !answer.is_empty());
        require!(
            !item.substitutes.is_empty(),
            "{gold_place}: line {} has no substitutes. Give the gold file",
            item.line
        );
    }
    require!(
        gold.iter().any(|item| locate(&item.sentence, &item.word).is_some()),
        "{gold_place}: no word is in its sentence. Each line must start with the sentence and the word; remove any id or \
         language before them"
    );
    let known = by_key(&gold, gold_path)?;
    let predicted = by_key(&predictions, path)?;
    for item in &predictions {
        require!(
            known.contains_key(&item.key()),
            "{place}: line {} has a sentence and word that {gold_place} lacks. Check that the two are of one set",
            item.line
        );
    }
    let mut sums = [0.0; 10];
    let mut missing = Vec::new();
    for item in &gold {
        match predicted.get(&item.key()) {
            Some(found) => {
                let parts = judge(&item.word, &item.substitutes, &found.substitutes);
                sums.iter_mut().zip(parts).for_each(|(sum, part)| *sum += part);
            }
            None => missing.push(item.line),
        }
    }
    Ok((sums.map(|sum| truncated(sum / gold.len() as f64)), missing))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<String> {
        text.split(' ').map(String::from).collect()
    }

    #[test]
    fn the_target_and_repeats_go_before_the_cut_and_tied_answers_all_count() {
        let found = judge("t", &words("t t t a a b b c"), &words("t c c x b"));
        let precision = 1.0 + 2.0 / 3.0;
        assert_eq!(
            found,
            [1.0, 0.0, 0.0, 1.0, precision / 3.0, precision / 5.0, precision / 10.0, 1.0, 1.0, 1.0]
        );
        assert_eq!(judge("t", &words("t"), &words("t A")), [0.0; 10]);
    }
}
