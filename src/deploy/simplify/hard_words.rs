//! Picks the words of a sentence that are most worth replacing.

use std::collections::HashSet;
use std::ops::Range;

use super::glossary::Glossary;
use super::left_alone::{fixed_phrases, is_in_preposition, is_number};
use super::words::{lower_case, words_in};
use super::{HardWord, Offer};
use crate::lexical::hardness::{Hardness, Measures};
use crate::lexical::lexicon::Lexicon;
use crate::lexical::spanish::{Context, has_ending};
use crate::lexical::{Frequencies, Language, Thesaurus};

const LETTERS: std::ops::RangeInclusive<usize> = 4..=40;
/// A first word with more bytes and one of these endings is no name.
const LONGEST_NAME: usize = 9;
const COMMON_ENDINGS: &str = "mente iendo rá rán aron ieron";

pub struct Finder<'a> {
    model: Hardness,
    measures: Measures<'a>,
    glossary: Glossary,
    lexicon: Lexicon,
}

impl<'a> Finder<'a> {
    pub fn new(
        model: Hardness,
        frequencies: &'a Frequencies,
        plain: Thesaurus,
        mut glossary: Glossary,
    ) -> Self {
        let measures = Measures::new(frequencies);
        let mut lexicon = Lexicon::new(plain, frequencies.clone());
        glossary.leave_alone(fixed_phrases());
        glossary.inflect(&mut lexicon);
        Self { model, measures, glossary, lexicon }
    }

    /// Every term with a house substitute and up to `most` hard words, in the order that they stand. If there are
    /// more, those with a plain substitute come first, since an editor can act on them, and then the hardest.
    pub fn find(&self, text: &str, most: usize) -> Vec<HardWord> {
        let spans = words_in(text);
        let words = lower_case(text, &spans);
        let mut found = Vec::new();
        let mut hard: Vec<(f64, &Range<usize>)> = Vec::new();
        let mut seen = HashSet::new();
        let mut position = 0;
        while let Some(word) = words.get(position) {
            let span = &spans[position];
            if let Some(term) = self.glossary.at(&words[position..], &self.lexicon) {
                position += term.words;
                let house = |word| {
                    HardWord::new(
                        text,
                        span.start..spans[position - 1].end,
                        vec![Offer { word, confidence: None }],
                    )
                };
                found.extend(term.substitute.map(|word| HardWord { is_term: true, ..house(word) }));
                continue;
            }
            // A capital may mark a name, even at the start of a sentence.
            let is_common = text[span.clone()] == **word
                || (position == 0 && word.len() > LONGEST_NAME && has_ending(word, COMMON_ENDINGS));
            if most > 0
                && is_common
                && Language::Es.spells(word)
                && LETTERS.contains(&word.chars().count())
                && !is_number(word)
                && !is_in_preposition(&words, position)
                && seen.insert(word)
            {
                hard.extend(self.model.of(word, &self.measures).map(|probability| (probability, span)));
            }
            position += 1;
        }
        hard.sort_by(|a, b| b.0.total_cmp(&a.0));
        hard.sort_by_cached_key(|&(_, span)| !self.has_plain_substitute(text, &text[span.clone()]));
        found.extend(
            hard.into_iter().take(most).map(|(_, span)| HardWord::new(text, span.clone(), Vec::new())),
        );
        found.sort_by_key(|hard| hard.bytes.start);
        found
    }

    fn has_plain_substitute(&self, sentence: &str, word: &str) -> bool {
        let synonyms = self.lexicon.synonyms(&word.to_lowercase(), &Context::of(sentence, word));
        synonyms.values().flatten().any(|listing| listing.agrees)
    }
}
