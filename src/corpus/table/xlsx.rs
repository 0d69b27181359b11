//! Excel workbooks: picks the sheet, and writes each cell's value as text.

use std::io::Cursor;

use anyhow::Result;
use calamine::{Data, Range, Reader, SheetType, Xlsx, XlsxError};

use super::{Row, Table, header, position};
use crate::error::{bad_input, require, suggest};

pub fn read(bytes: &[u8], chosen: Option<&str>, wanted: &[&str]) -> Result<Table> {
    let unreadable = |e: XlsxError| {
        bad_input!("not a readable XLSX workbook ({e}). Save it again as .xlsx, without a password")
    };
    let mut book = Xlsx::new(Cursor::new(bytes)).map_err(unreadable)?;
    let worksheets = book.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let mut names: Vec<String> = worksheets.map(|sheet| sheet.name.clone()).collect();
    if let Some(name) = chosen {
        let at = position(&names, name)
            .ok_or_else(|| bad_input!("no `sheet` is named `{name}`; {}", suggest(name, &names)))?;
        names = vec![names.swap_remove(at)];
    }
    let mut sheets = Vec::new();
    for name in names {
        let range = book.worksheet_range(&name).map_err(unreadable)?;
        sheets.extend(Sheet::new(name, range, wanted));
    }
    let most = sheets.iter().map(|sheet| sheet.matches).max().unwrap_or(0);
    sheets.retain(|sheet| sheet.matches == most);
    require!(
        sheets.len() < 2 || most < wanted.len(),
        "several sheets have the columns. Set `sheet` to one of `{}`",
        sheets.iter().map(|sheet| sheet.name.as_str()).collect::<Vec<_>>().join("`, `")
    );
    let sheet = sheets.into_iter().next();
    sheet.ok_or_else(|| bad_input!("the sheet is empty. It needs a header and rows"))?.into_table(wanted)
}

struct Sheet {
    name: String,
    range: Range<Data>,
    head: Row,
    rows: Vec<Row>,
    /// How many wanted names the header holds.
    matches: usize,
}

impl Sheet {
    /// `None` for an empty sheet.
    fn new(name: String, range: Range<Data>, wanted: &[&str]) -> Option<Self> {
        let first = range.start()?.0 as usize + 1;
        let mut rows: Vec<Row> = (first..)
            .zip(range.rows())
            .map(|(number, cells)| Row { number, cells: cells.iter().map(text).collect() })
            .filter(|row| !row.is_blank())
            .collect();
        let at = header::find(&rows, wanted)?;
        let head = rows.drain(..=at).next_back()?;
        Some(Self { name, range, matches: header::matches(&head, wanted), head, rows })
    }

    fn into_table(self, wanted: &[&str]) -> Result<Table> {
        let Self { name, range, head, rows, .. } = self;
        let needed = header::locate(&head.cells, wanted)
            .map_err(|cause| bad_input!("sheet `{name}`, row {}: {cause}", head.number))?;
        let left = range.start().map_or(0, |(_, column)| column);
        for row in &rows {
            for &column in &needed {
                let cell = range.get_value((row.number as u32 - 1, left + column as u32));
                require!(
                    !matches!(cell, Some(Data::Error(_))),
                    "sheet `{name}`, row {}: `{}` holds the formula error {}. Correct or clear the cell",
                    row.number,
                    head.cells[column],
                    row.cells[column]
                );
            }
        }
        Ok(header::table(&head.cells, rows))
    }
}

fn text(cell: &Data) -> String {
    match cell {
        Data::DateTime(moment) if moment.is_datetime() => match moment.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, _) => format!("{year:04}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, _) => {
                format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}")
            }
        },
        // Rust prints a whole float with no point.
        other => other.to_string(),
    }
}
