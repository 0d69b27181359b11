//! Finds a document's hard words, and joins them to the substitutes that a lexical pipeline proposes.

mod hard_words;
mod review;

use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::{Value, json};

pub use hard_words::{Finder, Glossary};

pub use self::review::review_page;
use crate::deploy::bundle::{Decision, Judgement};
use crate::deploy::predict::{Passage, record};

/// One sentence or row, and what is proposed for it.
pub struct Entry {
    pub passage: Passage,
    pub judgement: Judgement,
    pub words: Vec<HardWord>,
}

#[derive(Serialize)]
pub struct HardWord {
    pub word: String,
    /// Its characters in the entry's text.
    pub start: usize,
    pub end: usize,
    /// Best first.
    pub substitutes: Vec<String>,
}

impl Entry {
    pub fn new(passage: Passage, judgement: Judgement, finder: &Finder) -> Result<Self> {
        let words =
            if judgement.decision == Decision::Simplify { finder.find(&passage.text)? } else { Vec::new() };
        Ok(Self { passage, judgement, words })
    }

    /// `duda predict`'s row, with `words`.
    pub fn json(&self, columns: &[String]) -> Value {
        let mut record = record(&self.passage, &self.judgement, columns);
        record.insert("words".into(), json!(self.words));
        record.into()
    }
}

/// Writes every hard word as an item for the `items` stage, and gives their number.
pub fn write_items(entries: &[Entry], path: &Path) -> Result<usize> {
    let items = entries.iter().flat_map(|entry| {
        entry.words.iter().map(|hard| json!({"sentence": entry.passage.text, "word": hard.word}))
    });
    let lines: Vec<String> = items.map(|item| format!("{item}\n")).collect();
    crate::support::files::write(path, lines.concat()).map(|()| lines.len())
}

/// `lists` are in the order of the items. A substitute takes its word's capital.
pub fn add_substitutes(entries: &mut [Entry], lists: Vec<Vec<String>>, most: usize) -> Result<()> {
    let mut lists = lists.into_iter();
    for hard in entries.iter_mut().flat_map(|entry| &mut entry.words) {
        let cased =
            |word: String| match word.chars().next().filter(|_| hard.word.starts_with(char::is_uppercase)) {
                Some(first) => first.to_uppercase().chain(word.chars().skip(1)).collect(),
                None => word,
            };
        let list =
            lists.next().context("the pipeline left items out; remove `limit` from its `items` stage")?;
        hard.substitutes = list.into_iter().take(most).map(cased).collect();
    }
    Ok(())
}
