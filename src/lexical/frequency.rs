//! How common each word is, from a frequency list or counted in a user's texts.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::input::table::{Format, Table};
use crate::input::text::clean;
use crate::support::error::{bad_input, require};
use crate::support::files;

/// Each lower-case word's Zipf frequency: log₁₀ of its occurrences in a thousand million words.
#[derive(Default, Serialize, Deserialize)]
pub struct Frequencies {
    zipf: BTreeMap<String, f64>,
    /// That of any other word: half as common as the rarest known one.
    unknown: f64,
}

impl Frequencies {
    /// A `.txt` file has a word and its count on each line. A table has the columns `word` and `count`,
    /// unless `texts` names columns whose words are to be counted.
    pub fn read(path: &Path, format: &Format, texts: &[String]) -> Result<Self> {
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
        let total: f64 = counts.values().sum();
        counts.values_mut().for_each(|count| *count = (*count / total * 1e9).log10());
        let unknown = counts.values().copied().fold(f64::INFINITY, f64::min) - 2_f64.log10();
        Ok(Self { zipf: counts, unknown })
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
