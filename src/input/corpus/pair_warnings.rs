//! What a user should hear of pairs before any training: that a file seems to hold them, or that they may leak.

use std::collections::HashMap;
use std::hash::Hash;

use super::{Corpus, Example, FILE_COLUMN};
use crate::support::error::some_of;

/// A cell with fewer words is a name or a code.
const FEWEST_WORDS: usize = 3;
/// From Thai on, many scripts put no space between words. Two of their letters count as a word.
const FIRST_UNSPACED: char = '\u{e00}';

impl Corpus {
    pub fn pair_warning(&self) -> Option<String> {
        self.unread_side_warning().or_else(|| self.loose_pairs_warning())
    }

    /// A single text under several labels is no conflict if the label also depends on another column of prose.
    fn unread_side_warning(&self) -> Option<String> {
        let [text] = self.text_columns.as_ref()?.names()[..] else { return None };
        let conflicts = self.conflicts(|example| &example.text);
        let explains = |&(index, name): &(usize, &String)| {
            let prose = self.examples.iter().filter(|example| is_prose(&example.extra[index])).count();
            name != FILE_COLUMN
                && 2 * prose > self.examples.len()
                && 2 * self.conflicts(|example| (&example.text, &example.extra[index])) < conflicts
        };
        let (_, other) = self.extra_columns.iter().enumerate().filter(|_| conflicts > 0).find(explains)?;
        Some(format!(
            "{conflicts} texts have conflicting labels, and the column {} holds prose that tells their rows apart. The \
             classifier does not read that column. If a label is of both texts, give --text {} --text {}, or list both \
             in `corpus.text`.",
            some_of(&[other]),
            as_argument(text),
            as_argument(other)
        ))
    }

    /// How many values of `key` stand under several labels.
    fn conflicts<'a, K: Eq + Hash>(&'a self, key: impl Fn(&'a Example) -> K) -> usize {
        let mut firsts = HashMap::new();
        for example in &self.examples {
            let (label, conflicts) = firsts.entry(key(example)).or_insert((&example.labels, false));
            *conflicts |= **label != example.labels;
        }
        firsts.values().filter(|(_, conflicts)| *conflicts).count()
    }

    fn loose_pairs_warning(&self) -> Option<String> {
        (self.loose_pairs > 0).then(|| {
            format!(
                "Keeping together all pairs that share a text would put too much of the corpus in one group, so {} of {} \
                 pairs share a text with a pair of another group. The report says how that changes the accuracy.",
                self.loose_pairs,
                self.examples.len()
            )
        })
    }
}

fn is_prose(cell: &str) -> bool {
    let words = cell.split_whitespace().filter(|word| word.contains(char::is_alphabetic)).count();
    let unspaced = cell.chars().filter(|&c| c >= FIRST_UNSPACED && c.is_alphabetic()).count();
    words.max(unspaced / 2) >= FEWEST_WORDS
}

/// A column's name as it is typed in a shell.
fn as_argument(name: &str) -> String {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
    if is_plain { name.into() } else { format!("'{}'", name.replace('\'', r"'\''")) }
}
