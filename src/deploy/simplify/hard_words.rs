//! Picks the words of a sentence that are most worth replacing.

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;

use anyhow::Result;

use super::HardWord;
use crate::input::table::{Format, Table};
use crate::input::text::clean;
use crate::lexical::{Frequencies, Language};
use crate::model::checkpoint::TextTokenizer;
use crate::support::patterns::patterns;

const FEWEST_LETTERS: usize = 5;
const MOST_LETTERS: usize = 40;
/// With a frequency list, a hard word is rarer than this: ten in a million.
const RAREST_EASY_ZIPF: f64 = 4.0;
/// Without one, it has several pieces and this many letters; or one piece, and twice as many.
const FEWEST_UNLISTED_LETTERS: usize = 6;

patterns! {
    // Digits and the marks of addresses stay in a word, so that it is not taken for one of letters.
    WORD = r"[\w@]+(?:[-./:@]+\w+)*";
    NUMBER = r"^(?:(?:dieci|veinti|veintiún|décimo|decimo)\w*|\w+cient[oa]s|quinient[oa]s|\w+illon(?:es)?|\w+illón|\w+ésim[oa]s?|cuatro|cinco|siete|nueve|trece|catorce|quince|veinte|treinta|(?:cuar|cincu|ses|set|och|nov)enta|ciento|(?:primer|segund|tercer|cuart|quint|sext|séptim|octav|noven)[oa]s?)$";
}

/// Terms to leave alone, each as its lower-case words.
#[derive(Default)]
pub struct Glossary(Vec<Vec<String>>);

impl Glossary {
    /// A `.txt` file has a term on each line. A table has them in the column `term`.
    pub fn read(path: &Path, format: &Format) -> Result<Self> {
        let is_lines = path.extension().is_none_or(|found| found.eq_ignore_ascii_case("txt"));
        let table = if is_lines {
            Table::lines(path, format, "term")?
        } else {
            Table::read(path, format, &["term"])?
        };
        let terms =
            table.rows.iter().filter_map(|row| Some(clean(&row.cells[table.column("term")?]).to_lowercase()));
        Ok(Self(terms.map(|term| WORD.find_iter(&term).map(|word| word.as_str().into()).collect()).collect()))
    }

    /// Whether a term, or its plural, covers the word at this position.
    fn covers(&self, words: &[String], position: usize) -> bool {
        let is_form = |(word, own): (&String, &String)| {
            let plain = own.replace('ó', "o").replace('é', "e");
            [own.clone(), format!("{own}s"), format!("{own}es"), format!("{plain}es")].contains(word)
        };
        let starts_at = |term: &Vec<String>, start: usize| {
            words.len() - start >= term.len() && words[start..].iter().zip(term).all(is_form)
        };
        self.0
            .iter()
            .any(|term| (0..term.len().min(position + 1)).any(|back| starts_at(term, position - back)))
    }
}

pub struct Finder {
    pub tokenizer: TextTokenizer,
    pub frequencies: Option<Frequencies>,
    pub glossary: Glossary,
    pub most: usize,
}

impl Finder {
    /// The hardest words, in the order that they stand. A capital may mark a name, even at the start of
    /// a sentence, so such a word is taken only if it starts one and ends like an adverb or a gerund.
    pub fn find(&self, text: &str) -> Result<Vec<HardWord>> {
        let spans: Vec<Range<usize>> = WORD.find_iter(text).map(|word| word.range()).collect();
        let words: Vec<String> = spans.iter().map(|span| text[span.clone()].to_lowercase()).collect();
        let mut found = Vec::new();
        let mut seen = HashSet::new();
        for (position, (span, word)) in spans.iter().zip(&words).enumerate() {
            let is_common = text[span.clone()] == **word
                || (position == 0
                    && word.len() > 9
                    && ["mente", "iendo"].iter().any(|ending| word.ends_with(ending)));
            if is_common
                && Language::Es.spells(word)
                && !NUMBER.is_match(word)
                && let Some(hardness) = self.hardness(word)?
                && !self.glossary.covers(&words, position)
                && seen.insert(word)
            {
                found.push((hardness, span));
            }
        }
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        found.truncate(self.most);
        found.sort_by_key(|(_, span)| span.start);
        let offset = |byte: usize| text[..byte].chars().count();
        let hard = |(_, span): (f64, &Range<usize>)| HardWord {
            word: text[span.clone()].into(),
            start: offset(span.start),
            end: offset(span.end),
            substitutes: Vec::new(),
        };
        Ok(found.into_iter().map(hard).collect())
    }

    /// None for an easy word. Length breaks ties.
    fn hardness(&self, word: &str) -> Result<Option<f64>> {
        let letters = word.chars().count();
        if !(FEWEST_LETTERS..=MOST_LETTERS).contains(&letters) {
            return Ok(None);
        }
        let rarity = match &self.frequencies {
            Some(frequencies) => Some(-frequencies.zipf(word)).filter(|rarity| -rarity < RAREST_EASY_ZIPF),
            None => {
                let pieces = self.tokenizer.pieces(word)?;
                (letters * pieces.min(2) >= 2 * FEWEST_UNLISTED_LETTERS).then_some(pieces as f64)
            }
        };
        Ok(rarity.map(|rarity| rarity + letters as f64 / 100.0))
    }
}
