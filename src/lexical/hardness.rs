//! How likely a reader is to find a Spanish word hard: a logistic regression on its spelling and frequency.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::spanish::{has_ending, syllables};
use super::weights::{read_weights, rounded};
use super::{Frequencies, Language};
use crate::input::table::{Format, Table};
use crate::input::text::clean;
use crate::maths::choice::{Choice, fit_choices};
use crate::maths::probability::sigmoid;
use crate::maths::stats::{ClassCounts, Labels};
use crate::support::error::{bad_input, require};

/// Below this Zipf frequency, a word is as often a name or a loan as a hard one.
const RARE: f64 = 3.0;
/// Rarer words add little to their families.
const RAREST_RELATIVE: f64 = 2.0;
/// The Zipf frequency that every word is given where there is no list.
const UNLISTED: f64 = 3.8;
const VERB_ENDINGS: &str = "ó aron ieron aba aban ían ando iendo rá rán";

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Feature {
    Constant,
    Letters,
    Syllables,
    Frequency,
    /// How far its frequency is below `RARE`.
    Rarity,
    /// The frequency of all the words with its stem.
    Family,
    VerbEnding,
}

/// What the model is told of words.
pub struct Measures<'a> {
    frequencies: &'a Frequencies,
    /// The occurrences of each stem, in a thousand million words.
    families: HashMap<String, f64>,
}

impl<'a> Measures<'a> {
    pub fn new(frequencies: &'a Frequencies) -> Self {
        let stemmer = Language::Es.stemmer();
        let mut families: HashMap<String, f64> = HashMap::new();
        for word in frequencies.words().filter(|word| frequencies.zipf(word) >= RAREST_RELATIVE) {
            *families.entry(stemmer.stem(word).into()).or_default() += 10_f64.powf(frequencies.zipf(word));
        }
        Self { frequencies, families }
    }

    fn of(&self, word: &str) -> [(Feature, f64); 7] {
        let zipf = if self.frequencies.is_empty() { UNLISTED } else { self.frequencies.zipf(word) };
        let family = self.families.get(&*Language::Es.stemmer().stem(word));
        [
            (Feature::Constant, 1.0),
            (Feature::Letters, word.chars().count() as f64),
            (Feature::Syllables, syllables(word) as f64),
            (Feature::Frequency, zipf),
            (Feature::Rarity, (RARE - zipf).max(0.0)),
            (Feature::Family, family.map_or(zipf, |count| count.log10().max(zipf))),
            (Feature::VerbEnding, has_ending(word, VERB_ENDINGS).into()),
        ]
    }
}

/// A word, and whether any reader marked it.
pub type Marked = (String, bool);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hardness {
    format: u32,
    weights: IndexMap<Feature, f64>,
    /// The least probability of a hard word.
    threshold: f64,
}

impl Hardness {
    const FORMAT: u32 = 1;

    pub fn read(path: &Path) -> Result<Self> {
        read_weights(path, Self::FORMAT, "hard-words.yaml")
    }

    /// The threshold is the hundredth that gives these words the best macro F1.
    pub fn fit(words: &[Marked], measures: &Measures) -> Self {
        let row = |(word, is_hard): &Marked| {
            Choice::yes_or_no(measures.of(word).map(|(_, value)| value).into(), *is_hard)
        };
        let fitted = fit_choices(&words.iter().map(row).collect::<Vec<_>>(), 0.01);
        let features = measures.of("").map(|(feature, _)| feature);
        let weights = features.into_iter().zip(fitted.into_iter().map(rounded)).collect();
        let model = Self { format: Self::FORMAT, weights, threshold: 0.5 };
        let scored = model.scored(words, measures);
        let thresholds = (1..100).map(|hundredths| f64::from(hundredths) / 100.0);
        let best = thresholds.max_by(|&a, &b| macro_f1(&scored, a).total_cmp(&macro_f1(&scored, b)));
        Self { threshold: best.unwrap_or(model.threshold), ..model }
    }

    fn probability(&self, word: &str, measures: &Measures) -> f64 {
        let term = |(feature, value)| self.weights.get(&feature).map_or(0.0, |weight| weight * value);
        sigmoid(measures.of(word).into_iter().map(term).sum())
    }

    /// The probability that a lower-case word is hard. None for an easy one.
    pub fn of(&self, word: &str, measures: &Measures) -> Option<f64> {
        Some(self.probability(word, measures)).filter(|&probability| probability >= self.threshold)
    }

    pub fn macro_f1(&self, words: &[Marked], measures: &Measures) -> f64 {
        macro_f1(&self.scored(words, measures), self.threshold)
    }

    fn scored(&self, words: &[Marked], measures: &Measures) -> Vec<(f64, bool)> {
        words.iter().map(|(word, is_hard)| (self.probability(word, measures), *is_hard)).collect()
    }
}

fn macro_f1(scored: &[(f64, bool)], threshold: f64) -> f64 {
    let classes = [0, 1].map(Labels::one);
    let words = scored.iter().map(|&(probability, is_hard)| {
        (&classes[usize::from(is_hard)], &classes[usize::from(probability >= threshold)])
    });
    let f1 = |class: ClassCounts| {
        let [_, _, f1] = class.figures();
        f1.unwrap_or(0.0)
    };
    ClassCounts::of(2, words).into_iter().map(f1).sum::<f64>() / 2.0
}

/// The single lower-case words of a file in CWI 2018's layout. `duda simplify` judges no others.
pub fn read_marked(path: &Path, format: &Format) -> Result<Vec<Marked>> {
    // A spreadsheet may quote every cell, and write 1 as 1.0.
    fn plain(cell: &str) -> &str {
        cell.trim().trim_matches('"').trim_end_matches(".0")
    }
    let mut words = Vec::new();
    for row in Table::lines(path, format, "line")?.rows {
        let cells: Vec<&str> = row.cells[0].split('\t').map(plain).collect();
        let (Some(word), Some(label @ (&"0" | &"1"))) = (cells.get(4), cells.get(9)) else {
            return Err(bad_input!(
                "{}: line {} is not in CWI 2018's layout: no header, tabs between cells, the word in cell 5, and 0 or 1 in \
                 cell 10. Correct or delete it",
                path.display(),
                row.number
            ));
        };
        words.push((clean(word), *label == "1"));
    }
    words.retain(|(word, _)| !word.is_empty() && Language::Es.spells(word));
    require!(
        [false, true].iter().all(|class| words.iter().any(|(_, is_hard)| is_hard == class)),
        "{}: it needs single lower-case words that are hard, and others that are not",
        path.display()
    );
    Ok(words)
}
