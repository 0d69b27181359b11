//! CSV and TSV. The `csv` crate accepts any input, so this checks that its reading lost nothing.

use anyhow::Result;

use super::{Format, MOST_COLUMNS, Row, Table, check_columns, header};
use crate::support::error::{bad_input, require};

const SEPARATORS: [(&str, u8); 4] = [("pipe", b'|'), ("semicolon", b';'), ("comma", b','), ("tab", b'\t')];

pub fn read(text: &str, format: &Format, wanted: &[&str]) -> Result<Table> {
    let in_header = if format.has_no_header { &[] } else { wanted };
    let separator = match &format.separator {
        Some(setting) => parse_separator(setting)?,
        None => declared_separator(text).unwrap_or_else(|| likeliest_separator(text, in_header)),
    };
    let mut split = Split::new(text, separator, true, usize::MAX)?;
    let at = header::find(&split.rows, in_header)
        .ok_or_else(|| bad_input!("the file is empty. It needs a header and rows"))?;
    let head = match format.has_no_header {
        true => header::made_up(1..split.rows[at].cells.len() + 1),
        false => split.rows[at].clone(),
    };
    check_columns(head.cells.len())?;
    if separator == b'\t' && text.contains('"') {
        let literal = Split::new(text, separator, false, usize::MAX)?;
        if quotes_are_text(&split, &literal, &head) {
            split = literal;
        }
    }
    let needed = header::locate(&head.cells, wanted).map_err(|cause| {
        let remedy = "set `separator` or `encoding`";
        match head.number {
            0 => bad_input!("{cause}. If the columns are misread, {remedy}"),
            line => {
                bad_input!("line {line}: {cause}. If the header is misread, {remedy}. {}", header::IF_NONE)
            }
        }
    })?;
    if let Some((line, fault)) = split.faults.iter().find(|(line, _)| *line >= head.number) {
        return Err(bad_input!(
            "line {line}: {fault}. Put the whole cell in quotes, right after the separator, and double \
             each quote mark inside it"
        ));
    }
    split.rows.retain(|row| row.number > head.number);
    check_widths(&split.rows, head.cells.len(), &needed)?;
    Ok(Table { blank_rows: split.blank_rows, ..header::table(&head.cells, split.rows) })
}

fn parse_separator(setting: &str) -> Result<u8> {
    let named = SEPARATORS.iter().find(|(name, _)| name.eq_ignore_ascii_case(setting));
    match (named, setting.as_bytes()) {
        (Some(&(_, byte)), _) => Ok(byte),
        (_, b"\\t") => Ok(b'\t'),
        (_, &[byte]) if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err(bad_input!(
            "`{setting}` cannot be a `separator`. Give `comma`, `semicolon`, `tab`, `pipe` or one ASCII \
             character"
        )),
    }
}

/// Excel's `sep=;` line. The search for the header then passes over it as a title.
fn declared_separator(text: &str) -> Option<u8> {
    parse_separator(text.lines().next()?.trim_matches('"').strip_prefix("sep=")?).ok()
}

/// The separator that reveals the most wanted names, and then the most rows as wide as the header.
fn likeliest_separator(text: &str, wanted: &[&str]) -> u8 {
    let mut best = ((0, 0, 0), b',');
    for (_, separator) in SEPARATORS {
        let Ok(Split { rows, .. }) = Split::new(text, separator, true, header::SEARCHED_ROWS) else {
            continue;
        };
        let Some(at) = header::find(&rows, wanted) else { continue };
        let width = rows[at].cells.len();
        let as_wide = rows[at..].iter().filter(|row| width > 1 && row.cells.len() == width).count();
        best = best.max(((header::matches(&rows[at], wanted), as_wide, width), separator));
    }
    best.1
}

/// The rows that are not blank, under one choice of separator and quoting.
#[derive(Default)]
struct Split {
    rows: Vec<Row>,
    blank_rows: usize,
    /// Lines whose quoting is broken, and how.
    faults: Vec<(usize, &'static str)>,
    /// Whether an unquoted cell holds a quote mark, which a writer that quotes would have escaped.
    has_bare_quote: bool,
}

impl Split {
    fn new(text: &str, separator: u8, quoting: bool, limit: usize) -> Result<Self> {
        let mut reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(separator)
            .quoting(quoting)
            .from_reader(text.as_bytes());
        let mut split = Self::default();
        let mut record = csv::StringRecord::new();
        let mut start = 0;
        let mut line = 1;
        while split.rows.len() < limit && reader.read_record(&mut record)? {
            let end = reader.position().byte() as usize;
            // The reader's own line number is that of any empty lines before the record.
            let span = text.get(start..end).unwrap_or_default();
            let source = span.trim_start_matches('\n');
            let number = line + span.len() - source.len();
            let row = Row { number, cells: record.iter().take(MOST_COLUMNS + 1).map(String::from).collect() };
            if quoting && source.contains('"') {
                split.check_quotes(&row, source);
            }
            if row.is_blank() {
                split.blank_rows += 1;
            } else {
                split.rows.push(row);
            }
            start = end;
            line = reader.position().line() as usize;
        }
        Ok(split)
    }

    /// A quoted cell was read faithfully if quoting it again gives back its source.
    fn check_quotes(&mut self, row: &Row, mut source: &str) {
        for cell in &row.cells {
            let mut length = cell.len();
            if source.starts_with('"') {
                // Spaces after the closing quote end up in the cell, and are harmless.
                let core = cell.trim_end_matches(' ');
                let escape = |text: &str| format!("\"{}\"", text.replace('"', "\"\""));
                let spellings = [escape(cell), escape(core) + &cell[core.len()..]];
                let Some(quoted) = spellings.iter().find(|quoted| source.starts_with(*quoted)) else {
                    let fault = "a cell opens with a quote mark that is not closed at the cell's end";
                    return self.faults.push((row.number, fault));
                };
                length = quoted.len();
            } else if cell.trim_start().starts_with('"') {
                return self.faults.push((row.number, "a space stands before a cell's opening quote mark"));
            } else {
                self.has_bare_quote |= cell.contains('"');
            }
            source = source.get(length + 1..).unwrap_or_default();
        }
    }
}

/// Tab-separated files come in two kinds: spreadsheets and pandas quote cells as in CSV, while most
/// corpora treat a quote mark as text. The second reading wins if it gives a regular table with no
/// escaped cell, and the first is broken, inconsistent or joins lines that are whole rows.
fn quotes_are_text(quoted: &Split, literal: &Split, head: &Row) -> bool {
    let is_escaped = |cell: &String| {
        let inner = cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        inner.is_some_and(|inner| inner.contains('"') && !inner.replace("\"\"", "").contains('"'))
    };
    let mut rows = literal.rows.iter().skip_while(|row| row.number < head.number);
    let is_regular = (head.number == 0 || rows.next().is_some_and(|row| row.cells == head.cells))
        && rows.all(|row| row.cells.len() == head.cells.len() && !row.cells.iter().any(is_escaped));
    let joins_rows = quoted.rows.len() < literal.rows.len() && head.cells.len() > 1;
    let is_broken = quoted.faults.iter().any(|(line, _)| *line >= head.number);
    is_regular && (is_broken || quoted.has_bare_quote || joins_rows)
}

fn check_widths(rows: &[Row], width: usize, needed: &[usize]) -> Result<()> {
    // Empty cells past the header are harmless only if every row has them. In a single row, they are an
    // empty last column pushed along by a stray separator.
    let is_even = rows.windows(2).all(|pair| pair[0].cells.len() == pair[1].cells.len());
    for Row { number, cells } in rows {
        let count = cells.len();
        require!(
            count <= width || (is_even && cells[width..].iter().all(|cell| cell.trim().is_empty())),
            "line {number} has {count} cells, but the header has {width}. Put quotes around a text that \
             holds the separator, or set `separator`"
        );
        require!(
            needed.iter().all(|&column| column < count),
            "line {number} has only {count} of the header's {width} cells. Complete or delete it, or put \
             quotes around a text that holds a line break"
        );
    }
    Ok(())
}
