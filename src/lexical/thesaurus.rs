//! Headwords with their synonyms, sense by sense: a thesaurus in LibreOffice's MyThes format, and a list of plain words.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use encoding_rs::Encoding;
use serde::{Deserialize, Serialize};

use crate::input::table::{Format, Table, read_text};
use crate::input::text::clean;
use crate::support::error::{bad_input, require};
use crate::support::patterns::patterns;

patterns! {
    LABEL = r"\([^()]*\)";
    ANTONYM = r"(?i)\(ant";
    PLAIN_LINE = r"^(?<word>\pL(?:[\pL ]*\pL)?) ?(?:\((?<next>\pL+)\) ?)?:(?<senses> ?\pL[\pL -]*(?:[,|] ?\pL[\pL -]*)*)$";
    // Vulgar or little used.
    UNFIT = r"\((?:vulg|p\. us)\.\)";
}

#[derive(Default, Serialize, Deserialize)]
pub struct Thesaurus(pub BTreeMap<String, Entry>);

#[derive(Default, Serialize, Deserialize)]
pub struct Entry {
    pub senses: Vec<Vec<String>>,
    pub antonyms: Vec<String>,
    /// The plain list's senses, by the word that must follow. That is empty for those that ask for none.
    pub plain: BTreeMap<String, Vec<Vec<String>>>,
}

impl Thesaurus {
    /// The first line names the encoding. Each entry is `headword|N`, and then N lines of `label|word|word…`.
    pub fn read(path: &Path) -> Result<Self> {
        let place = path.display();
        let latin = Format { encoding: Some("latin1".into()), ..Format::default() };
        let encoding = read_text(path, &latin)?.lines().next().unwrap_or_default().trim().to_owned();
        require!(
            Encoding::for_label(encoding.as_bytes()).is_some(),
            "{place}: line 1 must name the encoding, such as UTF-8. Give the `.dat` file of a MyThes thesaurus"
        );
        let text = read_text(path, &Format { encoding: Some(encoding), ..latin })?;
        let mut lines = text.lines().zip(1..).skip(1).filter(|(line, _)| !line.trim().is_empty());
        let mut entries: BTreeMap<String, Entry> = BTreeMap::new();
        while let Some((line, number)) = lines.next() {
            let fault = || {
                bad_input!(
                    "{place}: line {number} is not a headword, `|` and the number of lines of senses that follow. Correct it"
                )
            };
            let (headword, count) = line.rsplit_once('|').ok_or_else(fault)?;
            let count: usize = count.trim().parse().map_err(|_| fault())?;
            let headword = bare(headword).to_lowercase();
            let entry = entries.entry(headword.clone()).or_default();
            for _ in 0..count {
                entry.add(&headword, lines.next().ok_or_else(fault)?.0);
            }
        }
        require!(!entries.is_empty(), "{place}: there is no entry in it");
        Ok(Self(entries))
    }

    /// Each line is `word: substitute, substitute | another sense`, or starts `word (next word):`.
    pub fn add_plain(&mut self, path: &Path) -> Result<()> {
        for row in Table::lines(path, &Format::default(), "line")?.rows {
            let line = clean(&row.cells[0]).to_lowercase();
            if line.starts_with('#') {
                continue;
            }
            let found = PLAIN_LINE.captures(&line).ok_or_else(|| {
                bad_input!(
                    "{}: line {} is not a word, a colon and substitutes with `,` or `|` between them. Correct it",
                    path.display(),
                    row.number
                )
            })?;
            let sense = |sense: &str| sense.split(',').map(clean).collect();
            let next = found.name("next").map_or("", |next| next.as_str());
            let entry = self.0.entry(found["word"].into()).or_default();
            entry.plain.entry(next.into()).or_default().extend(found["senses"].split('|').map(sense));
        }
        Ok(())
    }

    /// A headword's senses before the word `next`, each with whether it is the plain list's.
    pub fn senses(&self, headword: &str, next: &str) -> impl Iterator<Item = (&Vec<String>, bool)> + use<'_> {
        let next = match next {
            "al" => "a",
            "del" => "de",
            next => next,
        };
        let entry = self.0.get(headword);
        let plain =
            entry.and_then(|entry| entry.plain.get(next).or(entry.plain.get(""))).into_iter().flatten();
        let listed = entry.into_iter().flat_map(|entry| &entry.senses);
        plain.map(|words| (words, true)).chain(listed.map(|words| (words, false)))
    }

    /// Every headword and synonym, with repeats.
    pub fn words(&self) -> impl Iterator<Item = &String> {
        let senses = self.0.values().flat_map(|entry| entry.plain.values().flatten().chain(&entry.senses));
        self.0.keys().chain(senses.flatten())
    }

    pub fn lists_as_antonyms(&self, a: &str, b: &str) -> bool {
        let lists = |headword: &str, other: &str| {
            self.0.get(headword).is_some_and(|entry| entry.antonyms.iter().any(|word| word == other))
        };
        lists(a, b) || lists(b, a)
    }
}

impl Entry {
    fn add(&mut self, headword: &str, line: &str) {
        let cells = line.split('|').skip(1).filter(|cell| !UNFIT.is_match(cell));
        let (antonyms, synonyms): (Vec<&str>, Vec<&str>) = cells.partition(|cell| ANTONYM.is_match(cell));
        self.antonyms.extend(antonyms.into_iter().map(bare));
        // A capital marks a name.
        let is_plain = |word: &String| word.chars().all(|letter| letter.is_lowercase() || letter == ' ');
        let words = synonyms.into_iter().map(bare).filter(|word| !word.is_empty() && word != headword);
        let sense: Vec<String> = words.filter(is_plain).collect();
        if !sense.is_empty() {
            self.senses.push(sense);
        }
    }
}

fn bare(cell: &str) -> String {
    clean(&LABEL.replace_all(cell, ""))
}
