//! The words of a text.

use std::ops::Range;

use crate::input::text::clean;
use crate::support::patterns::patterns;

patterns! {
    // Digits and the marks of addresses stay in a word, so that it is not taken for one of letters.
    WORD = r"[\w@--_](?:(?:[-./:@_]+)?[\w@--_])*";
}

/// Each word's bytes.
pub fn words_in(text: &str) -> Vec<Range<usize>> {
    WORD.find_iter(text).map(|word| word.range()).collect()
}

pub fn lower_case(text: &str, words: &[Range<usize>]) -> Vec<String> {
    words.iter().map(|word| text[word.clone()].to_lowercase()).collect()
}

/// Where some whole words of a cleaned sentence stand in its source, which may have marks and line breaks.
pub fn in_source(text: &str, bytes: &Range<usize>, source: &str) -> Option<Range<usize>> {
    let words = words_in(text);
    let originals = words_in(source);
    let original = |word: &Range<usize>| {
        let spelling = &text[word.clone()];
        let earlier = words
            .iter()
            .filter(|other| other.start < word.start && text[(*other).clone()] == *spelling)
            .count();
        originals.iter().filter(|original| clean(&source[(*original).clone()]) == spelling).nth(earlier)
    };
    let first = original(words.iter().find(|word| word.start == bytes.start)?)?;
    let last = original(words.iter().find(|word| word.end == bytes.end)?)?;
    (first.start < last.end).then_some(first.start..last.end)
}
