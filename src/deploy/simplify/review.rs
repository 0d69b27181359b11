//! The review page of `duda simplify`: every sentence with its decision, and substitutes to pick from.

use anyhow::Result;
use minijinja::{Value, context};

use crate::deploy::bundle::Decision;
use crate::deploy::simplify::Entry;

pub fn review_page(document: &str, entries: &[Entry]) -> Result<String> {
    let entry = |Entry { passage, judgement, words }: &Entry| {
        // The text around the hard words: one part more than there are words.
        let characters: Vec<char> = passage.text.chars().collect();
        let starts = [0].into_iter().chain(words.iter().map(|hard| hard.end));
        let ends = words.iter().map(|hard| hard.start).chain([characters.len()]);
        let parts: Vec<String> =
            starts.zip(ends).map(|(start, end)| characters[start..end].iter().collect()).collect();
        context! { line => passage.line, judgement, words, parts }
    };
    let [keep, simplify, review] = [Decision::Keep, Decision::Simplify, Decision::Review]
        .map(|decision| entries.iter().filter(|entry| entry.judgement.decision == decision).count());
    let entries: Vec<Value> = entries.iter().map(entry).collect();
    crate::report::page(
        include_str!("review.html"),
        context! { title => format!("Review of {document}"), entries, keep, simplify, review },
    )
}
