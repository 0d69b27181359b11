//! Any user's table as text cells, whatever the file's format.

mod delimited;
mod header;
mod json;
pub mod parquet;
mod xlsx;

use std::borrow::Cow;
use std::path::Path;

use anyhow::Result;
use encoding_rs::{Encoding, UTF_8};

use crate::input::text::loose;
use crate::support::error::{bad_input, require};

/// A file is held whole, and so is what a workbook or a Parquet file unpacks to.
pub const MOST_FILE_BYTES: u64 = 1 << 30;
const MOST_CELL_BYTES: usize = 1 << 20;
const MOST_COLUMNS: usize = 16_384;

/// How to open a file. A setting that its format has no use for is ignored.
#[derive(Clone, Debug, Default)]
pub struct Format {
    /// A WHATWG label such as `windows-1252`. The default is UTF-8, and a byte-order mark overrides both.
    pub encoding: Option<String>,
    /// One ASCII character, or `comma`, `semicolon`, `tab` or `pipe`.
    pub separator: Option<String>,
    pub sheet: Option<String>,
    /// Whether the first row is data. The columns are then named `column_1`, `column_2` and so on.
    pub has_no_header: bool,
    /// The wanted columns that may hold lists, whose cells then come as JSON arrays.
    pub list_columns: Vec<String>,
}

/// Columns have distinct names. Each row has one cell per column, and no row is blank.
#[derive(Clone, Debug, Default)]
pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Row>,
    /// How many blank rows were left out. Empty lines are not counted.
    pub blank_rows: usize,
}

#[derive(Clone, Debug)]
pub struct Row {
    /// The line or row as the user's editor shows it.
    pub number: usize,
    pub cells: Vec<String>,
}

impl Row {
    fn is_blank(&self) -> bool {
        self.cells.iter().all(|cell| cell.trim().is_empty())
    }
}

impl Table {
    /// `wanted` are the columns that must exist. They also identify the header row, the separator and
    /// the sheet.
    pub fn read(path: &Path, format: &Format, wanted: &[&str]) -> Result<Table> {
        Self::read_mended(path, format, wanted, |_| ())
    }

    /// The same, once `mend` has repaired a known fault in the file's bytes.
    pub fn read_mended(
        path: &Path,
        format: &Format,
        wanted: &[&str],
        mend: impl Fn(&mut Vec<u8>),
    ) -> Result<Table> {
        let read = || {
            if parquet::is_parquet(path) {
                return parquet::read(path, format, wanted);
            }
            let mut bytes = read_bytes(path)?;
            mend(&mut bytes);
            let table = read_by_extension(path, &bytes, format, wanted)?;
            table
                .rows
                .iter()
                .try_for_each(|row| row.cells.iter().try_for_each(|cell| check_cell(row.number, cell)))?;
            anyhow::Ok(table)
        };
        read().map_err(|cause| bad_input!("{}: {cause:#}", path.display()))
    }

    /// A text file as a table of one column, with a row for each line that is not blank.
    pub fn lines(path: &Path, format: &Format, column: &str) -> Result<Table> {
        let text = read_text(path, format)?;
        let rows = text.lines().zip(1..).map(|(line, number)| Row { number, cells: vec![line.into()] });
        Ok(Table {
            columns: vec![column.into()],
            rows: rows.filter(|row| !row.is_blank()).collect(),
            blank_rows: 0,
        })
    }

    /// The column of exactly this name, or else the only one that differs from it just in case, spacing
    /// or accent composition.
    pub fn column(&self, name: &str) -> Option<usize> {
        position(&self.columns, name)
    }
}

/// The place of exactly this name, or else of the only one that differs just in case, spacing or accents. A number
/// also finds the unnamed column at that place.
pub fn position(names: &[String], name: &str) -> Option<usize> {
    names
        .iter()
        .position(|known| known == name)
        .or_else(|| {
            let key = loose(name);
            let mut alike = (0..names.len()).filter(|&i| loose(&names[i]) == key);
            alike.next().filter(|_| alike.next().is_none())
        })
        .or_else(|| {
            let unnamed = header::unnamed(name.parse().ok()?);
            names.iter().position(|known| *known == unnamed)
        })
}

/// A text file, with `\n` ending its lines.
pub fn read_text(path: &Path, format: &Format) -> Result<String> {
    let text = read_bytes(path).and_then(|bytes| decode(&bytes, format));
    text.map_err(|cause| bad_input!("{}: {cause:#}", path.display()))
}

fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let unreadable = |e| bad_input!("cannot be read: {e}. Check the path");
    let file = path.metadata().map_err(unreadable)?;
    require!(file.len() <= MOST_FILE_BYTES, "it is over 1 GiB. Split it");
    std::fs::read(path).map_err(unreadable)
}

fn read_by_extension(path: &Path, bytes: &[u8], format: &Format, wanted: &[&str]) -> Result<Table> {
    match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "csv" | "tsv" | "txt" => delimited::read(&decode(bytes, format)?, format, wanted),
        "json" | "jsonl" | "ndjson" => json::read(&decode(bytes, format)?, format, wanted),
        "xlsx" => xlsx::read(bytes, format, wanted),
        _ => Err(bad_input!(
            "the extension names no known format. Save it as .csv, .tsv, .txt, .xlsx, .json, .jsonl, .ndjson \
             or .parquet"
        )),
    }
}

impl Format {
    fn allows_lists_in(&self, column: &str) -> bool {
        self.list_columns.iter().any(|own| loose(own) == loose(column))
    }

    pub fn encoding(&self) -> Result<&'static Encoding> {
        let Some(label) = &self.encoding else { return Ok(UTF_8) };
        Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
            bad_input!(
                "`{label}` is no known `encoding`. Give one such as `utf-8`, `windows-1252`, `latin1`, \
                 `macintosh` or `utf-16le`"
            )
        })
    }
}

pub fn undecodable(line: usize, encoding: &'static Encoding) -> anyhow::Error {
    bad_input!(
        "line {line} is not valid {}. Set `encoding` to the file's own (Excel on Windows often writes \
         `windows-1252`), or save it as UTF-8",
        encoding.name()
    )
}

/// A byte order mark overrules `encoding`.
pub fn decode_as<'a>(bytes: &'a [u8], encoding: &'static Encoding) -> Result<Cow<'a, str>> {
    let (text, used, malformed) = encoding.decode(bytes);
    if malformed {
        return Err(undecodable(
            1 + line_breaks(text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default()),
            used,
        ));
    }
    Ok(text)
}

fn decode(bytes: &[u8], format: &Format) -> Result<String> {
    let text = decode_as(bytes, format.encoding()?)?;
    // Before any copy is made of it. A line has room for a few cells of the greatest size.
    let long = text.split(['\n', '\r']).find(|line| line.len() > 16 * MOST_CELL_BYTES);
    if let Some(line) = long.map(|line| 1 + line_breaks(&text[..line.as_ptr().addr() - text.as_ptr().addr()]))
    {
        return Err(bad_input!("line {line} is over 16 MiB, and a cell may have 1 MiB. Split its text"));
    }
    // With one kind of line end, every reader counts lines as an editor does.
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

fn check_cell(row: usize, cell: &str) -> Result<()> {
    require!(
        cell.len() <= MOST_CELL_BYTES,
        "row {row} has a cell over 1 MiB. Split its text, or close its quote mark"
    );
    Ok(())
}

fn check_columns(count: usize) -> Result<()> {
    require!(count <= MOST_COLUMNS, "it has over {MOST_COLUMNS} columns. Drop some, or set `separator`");
    Ok(())
}

/// Counts what a packed file has given so far, with what each cell takes besides its text.
#[derive(Default)]
struct Unpacked(u64);

impl Unpacked {
    fn add(&mut self, row: usize, cell: &str) -> Result<()> {
        self.0 += (size_of::<String>() + cell.len()) as u64;
        self.check().and(check_cell(row, cell))
    }

    fn check(&self) -> Result<()> {
        require!(
            self.0 <= MOST_FILE_BYTES,
            "it unpacks to over 1 GiB. Split it, or drop columns and stray cells"
        );
        Ok(())
    }
}

fn line_breaks(text: &str) -> usize {
    text.matches(['\n', '\r']).count() - text.matches("\r\n").count()
}
