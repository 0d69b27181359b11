//! Baselines that read no word: the accuracy that a classifier has to beat.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::examples::Corpus;
use super::split::test_folds;
use crate::maths::stats::Labels;
use crate::support::random::Seed;
use crate::support::text_or_pair::TextOrPair;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cue {
    /// In characters.
    Length,
    SentenceCount,
}

impl Cue {
    pub const ALL: [Cue; 2] = [Cue::Length, Cue::SentenceCount];

    pub fn name(self) -> &'static str {
        match self {
            Cue::Length => "length",
            Cue::SentenceCount => "sentence_count",
        }
    }

    /// That of a pair is the sum over its sides.
    pub fn measure(self, text: TextOrPair) -> usize {
        text.sides().map(|side| self.measure_side(side)).sum()
    }

    fn measure_side(self, text: &str) -> usize {
        match self {
            Cue::Length => text.chars().count(),
            Cue::SentenceCount => {
                let breaks = text.split(' ').zip(text.split(' ').skip(1));
                1 + breaks.filter(|(word, next)| ends_sentence(word) && starts_sentence(next)).count()
            }
        }
    }
}

fn ends_sentence(word: &str) -> bool {
    word.trim_end_matches(['"', '\'', '”', '’', '»', ')', ']']).ends_with(['.', '!', '?', '…'])
}

fn starts_sentence(word: &str) -> bool {
    word.chars().find(|c| c.is_alphanumeric()).is_some_and(|c| c.is_alphabetic() && !c.is_lowercase())
}

/// How many test rows a cue alone gets right. A row is the cue's measure and the labels.
pub fn cue_hits(others: &[(usize, &Labels)], tested: &[(usize, &Labels)]) -> usize {
    let rule = threshold_rule(others);
    tested.iter().filter(|&&(value, labels)| *labels == rule(value)).count()
}

/// The single threshold, with the commonest answer on each side, that does best on these rows.
pub fn threshold_rule(others: &[(usize, &Labels)]) -> impl Fn(usize) -> Labels + use<> {
    let answers = Vec::from_iter(BTreeSet::from_iter(others.iter().map(|&(_, labels)| labels)));
    let classes = answers.len();
    let mut below = vec![0; classes];
    let mut above = vec![0; classes];
    let mut labels_at: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for &(value, labels) in others {
        let label = answers.partition_point(|&other| other < labels);
        labels_at.entry(value).or_default().push(label);
        above[label] += 1;
    }

    // With no threshold, everything gets the majority class. A threshold has to do strictly better.
    let (mut best, commonest) = majority(&above);
    let mut threshold = 0;
    let mut low = commonest;
    let mut high = commonest;
    for ((value, labels), next) in labels_at.iter().zip(labels_at.keys().skip(1)) {
        for &label in labels {
            below[label] += 1;
            above[label] -= 1;
        }
        let left = majority(&below);
        let right = majority(&above);
        if left.0 + right.0 > best {
            best = left.0 + right.0;
            threshold = value.midpoint(*next);
            low = left.1;
            high = right.1;
        }
    }
    let [low, high] = [low, high].map(|answer| answers.get(answer).copied().cloned().unwrap_or_default());
    move |value| if value <= threshold { low.clone() } else { high.clone() }
}

/// The cue's accuracy over up to ten grouped folds; none for a corpus of one group.
pub fn cross_validated(cue: Cue, corpus: &Corpus, seed: Seed) -> Option<f64> {
    let (labels, groups): (Vec<_>, Vec<_>) =
        corpus.examples.iter().map(|example| (example.labels.clone(), example.group)).unzip();
    let count = corpus.groups().min(10);
    let folds = test_folds(&labels, &groups, count, seed).ok()?;
    let rows: Vec<_> = corpus
        .examples
        .iter()
        .map(|example| (cue.measure(example.text_or_pair()), &example.labels))
        .collect();
    let right = |fold| {
        let side = |is_test| rows.iter().zip(&folds).filter(move |(_, test)| (**test == fold) == is_test);
        let [others, tested] =
            [false, true].map(|is_test| side(is_test).map(|(row, _)| *row).collect::<Vec<_>>());
        cue_hits(&others, &tested)
    };
    Some((0..count).map(right).sum::<usize>() as f64 / labels.len() as f64)
}

/// The largest count, and the first class that has it.
fn majority(counts: &[usize]) -> (usize, usize) {
    counts.iter().copied().zip(0..).min_by_key(|&(count, _)| Reverse(count)).unwrap_or_default()
}
