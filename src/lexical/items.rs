//! Reads items, each a sentence and a hard word in it: TSAR's TSV, EASIER's CSV, or a user's table.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use anyhow::Result;

pub use crate::artifacts::Item;
use crate::input::table::{Format, Row, Table};
use crate::input::text::{clean, is_among, loose};
use crate::support::error::{bad_input, require};
use crate::support::patterns::patterns;

/// EASIER's header goes on in Latin-1, above rows in UTF-8.
const EASIER_HEADER: &[u8] = b"document_id;word_id;word;sentence;";
const LONGEST_SENTENCE: usize = 10_000;
const LONGEST_WORD: usize = 100;

patterns! {
    PYTHON_LIST = r#"^\[\s*(?:(?:'[^']*'|"[^"]*"),?\s*)*\]$"#;
    QUOTED = r#"'[^']*'|"[^"]*""#;
    // `1:pagar`, `pagar:3`, `pagar (3)`, `pagar 3` and a number alone.
    COUNTED = r"^[0-9]+[:.]\s?\pL|(?:^|[:(\s])-?[0-9][0-9.]*\)?$";
}

/// Whether an item is the file's first line, and names the columns.
fn is_header(item: &Item) -> bool {
    item.line == 1 && is_among(&item.sentence, "sentence context text oración frase contexto")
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
        let cells: Vec<&str> = row.cells[0].trim_end().splitn(3, '\t').collect();
        let [sentence, word, ..] = cells[..] else {
            return Err(bad_input!(
                "{}: line {} has no tab. TSAR's format is a sentence, a word and any substitutes, with tabs \
                 between them and no header or title",
                path.display(),
                row.number
            ));
        };
        let text = |cell: &str| cell_text(cell, unquoted(word).is_some());
        let substitutes = cells.get(2).map_or(Vec::new(), |rest| tsar_substitutes(rest));
        Ok(Item { sentence: text(sentence), word: text(word), substitutes, line: row.number })
    };
    let mut items: Vec<Item> =
        Table::lines(path, format, "line")?.rows.iter().map(item).collect::<Result<_>>()?;
    // A header would count as an item that nobody gets right.
    items.retain(|item| !is_header(item));
    check_substitutes(path, &items)?;
    Ok(items)
}

/// A CSV writer quotes a list that it is given as one cell with tabs, and pandas writes a list as Python does.
fn tsar_substitutes(rest: &str) -> Vec<String> {
    let rest = unquoted(rest).unwrap_or(rest.into());
    let are_quoted = rest.split('\t').all(|cell| unquoted(cell).is_some());
    let cells = || rest.split('\t').map(|cell| cell_text(cell, are_quoted)).collect();
    python_list(&rest).unwrap_or_else(cells)
}

/// The quotes round a cell are a CSV writer's if it holds a quote mark, or if the writer quotes every cell.
fn cell_text(cell: &str, quotes_every_cell: bool) -> String {
    let inner = unquoted(cell).filter(|inner| quotes_every_cell || inner.contains('"'));
    clean(inner.as_deref().unwrap_or(cell))
}

fn python_list(cell: &str) -> Option<Vec<String>> {
    let entries = || QUOTED.find_iter(cell).map(|found| clean(&cell[found.start() + 1..found.end() - 1]));
    PYTHON_LIST.is_match(cell.trim()).then(|| entries().collect())
}

/// Refuses the layouts whose substitutes would match nothing, and so score 0 in silence.
fn check_substitutes(path: &Path, items: &[Item]) -> Result<()> {
    let is_joined = |item: &Item| matches!(&item.substitutes[..], [one] if one.contains([',', ';', '|']));
    let is_counted = |item: &Item| item.substitutes.iter().any(|substitute| COUNTED.is_match(substitute));
    let check = |has_layout: &dyn Fn(&Item) -> bool, fault: &str| {
        let lines: Vec<usize> = items.iter().filter(|item| has_layout(item)).map(|item| item.line).collect();
        require!(2 * lines.len() <= items.len(), "{}: line {}, like most, {fault}", path.display(), lines[0]);
        Ok(())
    };
    check(&is_joined, "has all its substitutes in one cell. Put a tab between them")?;
    check(
        &is_counted,
        "has ranks, counts or scores among its substitutes. Remove them, and write a gold substitute once for \
         each annotator",
    )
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
        let listed = || cell(gold).split([',', ';', '|', '\t', '\n']).map(clean).collect();
        let substitutes = python_list(cell(gold)).unwrap_or_else(listed);
        Item { sentence: clean(cell(sentence)), word: clean(cell(word)), substitutes, line: row.number }
    };
    let items: Vec<Item> = table.rows.iter().map(item).collect();
    check_substitutes(path, &items)?;
    Ok(items)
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
