//! Reads items, each a sentence and a hard word in it: TSAR's TSV, EASIER's CSV, or a user's table.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::input::table::{Format, Row, Table};
use crate::input::text::{clean, loose};
use crate::support::error::{bad_input, require};

/// EASIER's header goes on in Latin-1, above rows in UTF-8.
const EASIER_HEADER: &[u8] = b"document_id;word_id;word;sentence;";
const LONGEST_SENTENCE: usize = 10_000;
const LONGEST_WORD: usize = 100;

#[derive(Serialize, Deserialize)]
pub struct Item {
    pub sentence: String,
    pub word: String,
    /// The gold, with an entry for each annotator's answer; in a file of predictions, those.
    pub substitutes: Vec<String>,
    pub line: usize,
}

impl Item {
    pub fn key(&self) -> (&str, &str) {
        (&self.sentence, &self.word)
    }
}

/// The columns that a user has named.
#[derive(Default)]
pub struct Columns<'a> {
    pub sentence: Option<&'a str>,
    pub word: Option<&'a str>,
    pub gold: Option<&'a str>,
}

pub fn read(path: &Path, format: &Format, columns: &Columns) -> Result<Vec<Item>> {
    let mut items = if has_tsar_layout(path, format, columns)? {
        read_tsar(path, format)?
    } else {
        read_table(path, format, columns)?
    };
    require!(!items.is_empty(), "{}: there is no item in it", path.display());
    for Item { sentence, word, substitutes, line } in &mut items {
        substitutes.retain(|answer| !answer.is_empty());
        let place = format!("{}: line {line}", path.display());
        require!(
            !sentence.is_empty() && !word.is_empty(),
            "{place} lacks its sentence or its word. Complete or delete it"
        );
        require!(
            sentence.chars().count() <= LONGEST_SENTENCE && word.chars().count() <= LONGEST_WORD,
            "{place}: a sentence may have {LONGEST_SENTENCE} characters and a word {LONGEST_WORD}. Check that \
             the sentence comes first, or name the columns with `sentence` and `word`"
        );
    }
    Ok(items)
}

/// TSAR's files have tabs and no header.
fn has_tsar_layout(path: &Path, format: &Format, columns: &Columns) -> Result<bool> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    if columns.sentence.or(columns.word).or(columns.gold).is_some()
        || (extension != "tsv" && extension != "txt")
    {
        return Ok(false);
    }
    let is_header = |row: &Row| {
        let cells: Vec<String> = row.cells[0].split(['\t', ',', ';', '|']).map(loose).collect();
        ["sentence", "word"].iter().all(|name| cells.iter().any(|cell| cell.trim_matches('"') == *name))
    };
    Ok(!Table::lines(path, format, "line")?.rows.iter().any(is_header))
}

/// A sentence, a word and its substitutes on each line, between tabs. Quote marks are text, unless a
/// spreadsheet has doubled them or put them round every cell. As in the official
/// script, an empty cell among the substitutes keeps its rank.
pub fn read_tsar(path: &Path, format: &Format) -> Result<Vec<Item>> {
    let item = |row: &Row| {
        let cells: Vec<&str> = row.cells[0].trim_end().split('\t').collect();
        let are_quoted = cells.iter().all(|cell| unquoted(cell).is_some());
        let mut cells = cells.into_iter().map(|cell| {
            clean(unquoted(cell).filter(|inner| are_quoted || inner.contains('"')).as_deref().unwrap_or(cell))
        });
        let (sentence, word) = cells.next().zip(cells.next()).ok_or_else(|| {
            bad_input!(
                "{}: line {} has no tab. TSAR's format is a sentence, a word and any substitutes, with tabs \
                 between them and no header or title",
                path.display(),
                row.number
            )
        })?;
        Ok(Item { sentence, word, substitutes: cells.collect(), line: row.number })
    };
    Table::lines(path, format, "line")?.rows.iter().map(item).collect()
}

/// A cell's text, if it is quoted as in CSV.
fn unquoted(cell: &str) -> Option<String> {
    let inner = cell.strip_prefix('"')?.strip_suffix('"')?;
    (!inner.replace("\"\"", "").contains('"')).then(|| inner.replace("\"\"", "\""))
}

fn read_table(path: &Path, format: &Format, columns: &Columns) -> Result<Vec<Item>> {
    let mut wanted = vec![columns.sentence.unwrap_or("sentence"), columns.word.unwrap_or("word")];
    wanted.extend(columns.gold);
    let table = Table::read_mended(path, format, &wanted, |bytes| {
        let end = bytes.iter().position(|byte| b"\r\n".contains(byte));
        if let Some(end) =
            end.filter(|&end| bytes[..end].strip_prefix(EASIER_HEADER) == Some(b"Sin\xf3nimos"))
            && format.encoding.is_none()
        {
            bytes.splice(EASIER_HEADER.len()..end, "Sinónimos".bytes());
        }
    })?;
    let gold = columns.gold.into_iter().chain(["gold", "Sinónimos"]).find_map(|name| table.column(name));
    let [sentence, word] = [0, 1].map(|n| table.column(wanted[n]));
    let item = |row: &Row| {
        let cell = |column: Option<usize>| column.map_or("", |column| &row.cells[column]);
        let substitutes = cell(gold).split([',', ';', '|', '\t', '\n']).map(clean).collect();
        Item { sentence: clean(cell(sentence)), word: clean(cell(word)), substitutes, line: row.number }
    };
    Ok(table.rows.iter().map(item).collect())
}

/// The items by sentence and word, which must not repeat.
pub fn by_key<'a>(items: &'a [Item], path: &Path) -> Result<HashMap<(&'a str, &'a str), &'a Item>> {
    let mut keyed = HashMap::new();
    for item in items {
        if let Some(first) = keyed.insert(item.key(), item) {
            let path = path.display();
            let first = first.line;
            let line = item.line;
            return Err(bad_input!(
                "{path}: lines {first} and {line} have the same sentence and word. Keep one"
            ));
        }
    }
    Ok(keyed)
}

/// The bytes of the word's first whole occurrence, in its own case if there is one.
pub fn locate(sentence: &str, word: &str) -> Option<Range<usize>> {
    let length = word.chars().count();
    let lower = word.to_lowercase();
    let bounds: Vec<usize> = sentence.char_indices().map(|(at, _)| at).chain([sentence.len()]).collect();
    let mut spans = bounds.windows(length + 1).map(|window| window[0]..window[length]).filter(|span| {
        !sentence[..span.start].ends_with(char::is_alphanumeric)
            && !sentence[span.end..].starts_with(char::is_alphanumeric)
    });
    let exact = spans.clone().find(|span| sentence[span.clone()] == *word);
    exact.or_else(|| spans.find(|span| sentence[span.clone()].to_lowercase() == lower))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_found_whole_and_in_any_case() {
        assert_eq!(locate("Él reside, y el residente reside", "reside"), Some(4..10));
        assert_eq!(locate("Ávido, muy ávido", "ávido"), Some(12..18));
        assert_eq!(locate("No obstante, sí", "no obstante"), Some(0..11));
        assert_eq!(locate("el residente", "reside"), None);
    }
}
