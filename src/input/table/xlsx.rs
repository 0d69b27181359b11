//! Excel workbooks: picks the sheet, and writes each cell's value as text.

use std::collections::BTreeMap;
use std::io::{Cursor, Read};

use anyhow::Result;
use calamine::{Data, Reader, SheetType, Xlsx, XlsxError};

use super::{MOST_FILE_BYTES, Row, Table, Unpacked, check_columns, header, position};
use crate::support::error::{bad_input, require, suggest};

pub fn read(bytes: &[u8], chosen: Option<&str>, wanted: &[&str]) -> Result<Table> {
    let unreadable = |e: XlsxError| {
        bad_input!("not a readable XLSX workbook ({e}). Save it again as .xlsx, without a password")
    };
    check_unzipped(bytes)?;
    let mut book = Xlsx::new(Cursor::new(bytes)).map_err(unreadable)?;
    let worksheets = book.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let mut names: Vec<String> = worksheets.map(|sheet| sheet.name.clone()).collect();
    if let Some(name) = chosen {
        let at = position(&names, name)
            .ok_or_else(|| bad_input!("no `sheet` is named `{name}`; {}", suggest(name, &names)))?;
        names = vec![names.swap_remove(at)];
    }
    let mut sheets = Vec::new();
    let mut unpacked = Unpacked::default();
    for name in names {
        // Cell by cell, since a whole range would make room for every cell up to a stray one far away.
        let mut reader = book.worksheet_cells_reader(&name).map_err(unreadable)?;
        let mut cells = Cells::new();
        while let Some(cell) = reader.next_cell().map_err(unreadable)? {
            let (row, column) = cell.get_position();
            let value = Data::from(cell.get_value().clone());
            let place = (row as usize + 1, column as usize);
            let text = text(&value);
            unpacked.add(place.0, &text)?;
            cells.extend((!text.is_empty()).then_some((place, (text, matches!(value, Data::Error(_))))));
        }
        sheets.extend(Sheet::new(name, cells, wanted)?);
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

/// A declared size can be false, so each part is also unzipped, to nowhere.
fn check_unzipped(bytes: &[u8]) -> Result<()> {
    let Ok(mut archive) = zip::ZipArchive::new(Cursor::new(bytes)) else { return Ok(()) };
    let mut total = Unpacked::default();
    for index in 0..archive.len() {
        let Ok(part) = archive.by_index(index) else { continue };
        Unpacked(total.0.saturating_add(part.size())).check()?;
        total.0 += std::io::copy(&mut part.take(MOST_FILE_BYTES + 1), &mut std::io::sink())?;
        total.check()?;
    }
    Ok(())
}

/// By row and column: the text, and whether it is a formula's error.
type Cells = BTreeMap<(usize, usize), (String, bool)>;

struct Sheet {
    name: String,
    /// The row and column of each formula error.
    errors: Vec<(usize, usize)>,
    head: Row,
    rows: Vec<Row>,
    /// How many wanted names the header holds.
    matches: usize,
}

impl Sheet {
    /// `None` for an empty sheet.
    fn new(name: String, cells: Cells, wanted: &[&str]) -> Result<Option<Self>> {
        let columns = || cells.keys().map(|(_, column)| *column);
        let Some((left, right)) = columns().min().zip(columns().max()) else { return Ok(None) };
        let width = right + 1 - left;
        let numbers = cells.keys().map(|(row, _)| row).collect::<std::collections::BTreeSet<_>>();
        check_columns(width)?;
        Unpacked((numbers.len() * width * size_of::<String>()) as u64).check()?;
        let mut rows = Vec::<Row>::new();
        let mut errors = Vec::new();
        for ((number, column), (text, is_error)) in cells {
            let mut row = rows
                .pop_if(|row| row.number == number)
                .unwrap_or_else(|| Row { number, cells: vec![String::new(); width] });
            row.cells[column - left] = text;
            rows.push(row);
            errors.extend(is_error.then_some((number, column - left)));
        }
        rows.retain(|row| !row.is_blank());
        let head = header::find(&rows, wanted).and_then(|at| rows.drain(..=at).next_back());
        Ok(head.map(|head| Self { name, errors, matches: header::matches(&head, wanted), head, rows }))
    }

    fn into_table(self, wanted: &[&str]) -> Result<Table> {
        let Self { name, errors, head, rows, .. } = self;
        let needed = header::locate(&head.cells, wanted)
            .map_err(|cause| bad_input!("sheet `{name}`, row {}: {cause}", head.number))?;
        for row in &rows {
            for &column in &needed {
                require!(
                    errors.binary_search(&(row.number, column)).is_err(),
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
