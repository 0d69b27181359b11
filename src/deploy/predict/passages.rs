//! The texts to judge: the sentences of prose, the lines of a file, or the rows of a table.

use std::io::Read;
use std::path::Path;

use anyhow::Result;

use crate::deploy::prose::{Lines, Prose, Sentence};
use crate::input::table::{Format, Row, Table, read_text};
use crate::input::text::clean;
use crate::support::error::{bad_input, require};
use crate::support::files;
use crate::support::log::log;

const TABLES: [&str; 7] = ["csv", "tsv", "xlsx", "json", "jsonl", "ndjson", "parquet"];

pub struct Passage {
    /// The line or row, from 1.
    pub line: usize,
    /// Its characters in the prose, or in its cell.
    pub start: usize,
    pub end: usize,
    pub text: String,
    /// The row's other cells.
    pub cells: Vec<String>,
}

pub struct Passages {
    /// The names of a table's other columns.
    pub columns: Vec<String>,
    /// Whether lines were joined and split into sentences.
    pub is_prose: bool,
    pub rows: Box<dyn Iterator<Item = Result<Passage>>>,
}

impl Passages {
    /// `-` is standard input. A `.txt` file is prose unless a column is named.
    pub fn open(path: &Path, column: Option<&str>, format: &Format) -> Result<Self> {
        if path == "-" {
            require!(column.is_none(), "standard input is read as prose; give a table as a file");
            return Self::prose(std::io::stdin(), "standard input".into(), format, false);
        }
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_markdown = matches!(&*extension, "md" | "markdown");
        let is_plain = column.is_none() && matches!(&*extension, "txt" | "") && !path.is_dir();
        if is_markdown || is_plain {
            return Self::prose(open(path)?, path.display().to_string(), format, is_markdown);
        }
        let is_small = path.metadata().is_ok_and(|file| file.len() < 1024);
        if is_small && read_text(path, format).is_ok_and(|text| text.trim().is_empty()) {
            return Ok(Self { columns: Vec::new(), is_prose: false, rows: Box::new(std::iter::empty()) });
        }
        Self::table(path, column.unwrap_or("text"), format)
    }

    /// Each line that is not blank is one text, whatever its case and marks.
    pub fn lines(path: &Path, format: &Format) -> Result<Self> {
        let place = if path == "-" { "standard input".into() } else { path.display().to_string() };
        require!(
            !path.is_dir() && !TABLES.iter().any(|extension| files::has_extension(path, extension)),
            "{place} is a table, whose rows are already judged one by one. Leave out `lines`"
        );
        let source: Box<dyn Read> =
            if path == "-" { Box::new(std::io::stdin()) } else { Box::new(open(path)?) };
        let mut lines = Lines::new(source, format)?;
        let mut offset = 0;
        let mut next = move || {
            while let Some((line, raw)) =
                lines.next_line().map_err(|cause| bad_input!("{place}: {cause:#}"))?
            {
                let start = offset + raw.chars().take_while(|c| c.is_whitespace()).count();
                offset += raw.chars().count();
                let text = clean(&raw);
                if !text.is_empty() {
                    return Ok(Some(Passage {
                        line,
                        start,
                        end: start + raw.trim().chars().count(),
                        text,
                        cells: Vec::new(),
                    }));
                }
            }
            Ok(None)
        };
        Ok(Self {
            columns: Vec::new(),
            is_prose: false,
            rows: Box::new(std::iter::from_fn(move || next().transpose())),
        })
    }

    fn prose(source: impl Read + 'static, place: String, format: &Format, is_markdown: bool) -> Result<Self> {
        let rows = Prose::new(Lines::new(source, format)?, is_markdown).map(move |sentence| {
            let Sentence { line, start, end, text } =
                sentence.map_err(|cause| bad_input!("{place}: {cause:#}"))?;
            Ok(Passage { line, start, end, text, cells: Vec::new() })
        });
        Ok(Self { columns: Vec::new(), is_prose: true, rows: Box::new(rows) })
    }

    fn table(path: &Path, name: &str, format: &Format) -> Result<Self> {
        let mut table = Table::read(path, format, &[name])?;
        // A column with a name is always kept, so this finds it.
        let column =
            table.column(name).ok_or_else(|| bad_input!("{}: name the column of texts", path.display()))?;
        table.columns.remove(column);
        let (rows, empty): (Vec<Row>, Vec<Row>) =
            table.rows.into_iter().partition(|row| !row.cells[column].trim().is_empty());
        if let Some(first) = empty.first() {
            log(format!(
                "warning: rows with no text are left out. There are {}, the first on line {}",
                empty.len(),
                first.number
            ));
        }
        let passage = move |Row { number, mut cells }| {
            let cell = cells.remove(column);
            Ok(Passage { line: number, start: 0, end: cell.chars().count(), text: clean(&cell), cells })
        };
        Ok(Self { columns: table.columns, is_prose: false, rows: Box::new(rows.into_iter().map(passage)) })
    }
}

fn open(path: &Path) -> Result<std::fs::File> {
    std::fs::File::open(path)
        .map_err(|error| bad_input!("{}: cannot be read: {error}. Check the path", path.display()))
}
