//! How common each word is, from a frequency list or counted in a user's texts.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::{Result, ensure};
use flate2::read::GzDecoder;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::input::table::{Format, MOST_FILE_BYTES, Table};
use crate::input::text::clean;
use crate::support::error::{bad_input, require};
use crate::support::files;

/// Each lower-case word's Zipf frequency: log₁₀ of its occurrences in a thousand million words.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Frequencies {
    zipf: BTreeMap<String, f64>,
    /// That of any other word: half as common as the rarest known one.
    unknown: f64,
}

impl Frequencies {
    /// A `.txt` file has a word and its count on each line. A table has the columns `word` and `count`,
    /// unless `texts` names columns whose words are to be counted.
    pub fn read(path: &Path, format: &Format, texts: &[String]) -> Result<Self> {
        if path.to_string_lossy().ends_with(".msgpack.gz") {
            return Self::read_wordfreq(path)
                .map_err(|cause| bad_input!("{}: it is no list of wordfreq's ({cause})", path.display()));
        }
        let mut counts: BTreeMap<String, f64> = BTreeMap::new();
        let mut add = |word: &str, count: &str, line: usize| {
            let count = count.trim().trim_end_matches(".0").parse::<u64>().map_err(|_| {
                bad_input!(
                    "{}: line {line} is not a word and its count, a whole number. Correct or delete it",
                    path.display()
                )
            })?;
            *counts.entry(clean(word).to_lowercase()).or_default() += count as f64;
            anyhow::Ok(())
        };
        if files::has_extension(path, "txt") {
            for row in Table::lines(path, format, "line")?.rows {
                let (word, count) = row.cells[0].trim().rsplit_once([' ', '\t']).unwrap_or_default();
                add(word, count, row.number)?;
            }
        } else {
            let wanted = if texts.is_empty() {
                vec!["word", "count"]
            } else {
                texts.iter().map(String::as_str).collect()
            };
            let table = Table::read(path, format, &wanted)?;
            let columns: Vec<usize> = wanted.iter().filter_map(|name| table.column(name)).collect();
            for row in &table.rows {
                if texts.is_empty() {
                    add(&row.cells[columns[0]], &row.cells[columns[1]], row.number)?;
                }
                for text in columns.iter().take(texts.len()).map(|&column| clean(&row.cells[column])) {
                    text.split(|c: char| !c.is_alphabetic())
                        .try_for_each(|word| add(word, "1", row.number))?;
                }
            }
        }
        counts.retain(|word, count| !word.is_empty() && *count > 0.0);
        require!(!counts.is_empty(), "{}: there is no word in it", path.display());
        Ok(Self::of_counts(counts))
    }

    /// A header, and then a list of words for each hundredth of a power of ten, from the commonest down.
    fn read_wordfreq(path: &Path) -> Result<Self> {
        let file = GzDecoder::new(File::open(path)?).take(MOST_FILE_BYTES);
        let lists: Vec<Value> = rmp_serde::from_read(BufReader::new(file))?;
        let mut counts = Vec::new();
        for (list, hundredths) in lists.into_iter().skip(1).zip(0..) {
            let share = 10_f64.powf(-f64::from(hundredths) / 100.0);
            counts.extend(serde_json::from_value::<Vec<String>>(list)?.into_iter().map(|word| (word, share)));
        }
        ensure!(!counts.is_empty(), "it has no word");
        Ok(Self::of_counts(counts))
    }

    /// Each word comes once, with a count above 0.
    pub fn of_counts(counts: impl IntoIterator<Item = (impl Into<String>, f64)>) -> Self {
        let mut counts: BTreeMap<String, f64> =
            counts.into_iter().map(|(word, count)| (word.into(), count)).collect();
        let total: f64 = counts.values().sum();
        counts.values_mut().for_each(|count| *count = (*count / total * 1e9).log10());
        let unknown = counts.values().copied().fold(f64::INFINITY, f64::min) - 2_f64.log10();
        Self { zipf: counts, unknown }
    }

    pub fn is_empty(&self) -> bool {
        self.zipf.is_empty()
    }

    pub fn has(&self, word: &str) -> bool {
        self.zipf.contains_key(word)
    }

    /// Of equally common words, the last.
    pub fn commonest(&self, words: impl Iterator<Item = String>) -> String {
        words.max_by(|a, b| self.zipf(a).total_cmp(&self.zipf(b))).unwrap_or_default()
    }

    /// A phrase is as rare as its rarest word.
    pub fn zipf(&self, phrase: &str) -> f64 {
        phrase
            .split(' ')
            .map(|word| self.zipf.get(word).copied().unwrap_or(self.unknown))
            .fold(f64::INFINITY, f64::min)
    }

    pub fn words(&self) -> impl Iterator<Item = &String> {
        self.zipf.keys()
    }
}
