//! Excel workbooks: picks the sheet, and writes each cell's value as text.

use std::collections::BTreeMap;
use std::io::{Cursor, Read};

use anyhow::Result;
use calamine::{Data, Dimensions, Reader, SheetType, Xlsx, XlsxError};

use super::{Format, MOST_FILE_BYTES, Row, Table, Unpacked, check_columns, header, position};
use crate::support::error::{bad_input, require, suggest};

pub fn read(bytes: &[u8], format: &Format, wanted: &[&str]) -> Result<Table> {
    let unreadable = |e: XlsxError| {
        bad_input!("not a readable XLSX workbook ({e}). Save it again as .xlsx, without a password")
    };
    check_unzipped(bytes)?;
    let mut book = Xlsx::new(Cursor::new(bytes)).map_err(unreadable)?;
    let worksheets = book.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let mut names: Vec<String> = worksheets.map(|sheet| sheet.name.clone()).collect();
    if let Some(name) = &format.sheet {
        let at = position(&names, name)
            .ok_or_else(|| bad_input!("no `sheet` is named `{name}`; {}", suggest(name, &names)))?;
        names = vec![names.swap_remove(at)];
    }
    let mut sheets = Vec::new();
    let mut unpacked = Unpacked::default();
    let was_never_computed = asks_to_be_computed(bytes);
    for name in names {
        let merged = book.merge_cells_by_sheet_name(&name).map_err(unreadable)?;
        // Cell by cell, since a whole range would make room for every cell up to a stray one far away.
        let mut reader = book.worksheet_cells_reader(&name).map_err(unreadable)?;
        let mut cells = Cells::new();
        let mut faults = Vec::new();
        while let Some(cell) = reader.next_cell_with_formula_metadata().map_err(unreadable)? {
            let place = (cell.pos.0 as usize + 1, cell.pos.1 as usize);
            let value = Data::from(cell.value);
            let is_placeholder = value == Data::Empty || (was_never_computed && value == Data::Float(0.0));
            if cell.formula.is_some() && is_placeholder {
                unpacked.add(place.0, "")?;
                faults.push((place, Fault::Uncomputed));
                continue;
            }
            let text = text(&value);
            unpacked.add(place.0, &text)?;
            faults.extend(matches!(value, Data::Error(_)).then(|| (place, Fault::Error(text.clone()))));
            cells.extend((!text.is_empty()).then_some((place, text)));
        }
        sheets.extend(Sheet::new(name, cells, faults, merged, format, wanted)?);
    }
    let most = sheets.iter().map(|sheet| sheet.matches).max().unwrap_or(0);
    sheets.retain(|sheet| sheet.matches == most);
    require!(
        sheets.len() < 2 || most < wanted.len(),
        "several sheets have the columns. Set `sheet` to one of `{}`",
        sheets.iter().map(|sheet| sheet.name.as_str()).collect::<Vec<_>>().join("`, `")
    );
    let sheet = sheets.into_iter().next();
    let sheet = sheet.ok_or_else(|| bad_input!("the sheet is empty. It needs a header and rows"))?;
    sheet.into_table(wanted, &mut unpacked)
}

/// XlsxWriter, which pandas uses, saves 0 as the value of every formula, and asks the spreadsheet to compute them.
fn asks_to_be_computed(bytes: &[u8]) -> bool {
    let workbook = || {
        let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).ok()?;
        std::io::read_to_string(archive.by_name("xl/workbook.xml").ok()?.take(1 << 24)).ok()
    };
    workbook().is_some_and(|xml| xml.contains(r#"fullCalcOnLoad="1""#))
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

/// A row from 1, and a column from 0.
type Place = (usize, usize);
type Cells = BTreeMap<Place, String>;

/// Why a formula gives no value.
enum Fault {
    Error(String),
    Uncomputed,
}

struct Sheet {
    name: String,
    faults: Vec<(Place, Fault)>,
    merged: Vec<Dimensions>,
    /// The sheet's column of each row's first cell.
    left: usize,
    head: Row,
    rows: Vec<Row>,
    /// How many wanted names the header holds.
    matches: usize,
}

impl Sheet {
    /// `None` for an empty sheet.
    fn new(
        name: String,
        cells: Cells,
        faults: Vec<(Place, Fault)>,
        merged: Vec<Dimensions>,
        format: &Format,
        wanted: &[&str],
    ) -> Result<Option<Self>> {
        let columns = || cells.keys().map(|(_, column)| *column);
        let Some((left, right)) = columns().min().zip(columns().max()) else { return Ok(None) };
        let width = right + 1 - left;
        let numbers = cells.keys().map(|(row, _)| row).collect::<std::collections::BTreeSet<_>>();
        check_columns(width)?;
        Unpacked((numbers.len() * width * size_of::<String>()) as u64).check()?;
        let mut rows = Vec::<Row>::new();
        for ((number, column), text) in cells {
            let mut row = rows
                .pop_if(|row| row.number == number)
                .unwrap_or_else(|| Row { number, cells: vec![String::new(); width] });
            row.cells[column - left] = text;
            rows.push(row);
        }
        rows.retain(|row| !row.is_blank());
        let head = match format.has_no_header {
            true => Some(header::made_up(left + 1..right + 2)),
            false => header::find(&rows, wanted).and_then(|at| rows.drain(..=at).next_back()),
        };
        let sheet =
            |head| Self { name, faults, merged, left, matches: header::matches(&head, wanted), head, rows };
        Ok(head.map(sheet))
    }

    fn into_table(mut self, wanted: &[&str], unpacked: &mut Unpacked) -> Result<Table> {
        let Self { name, head, left, .. } = &self;
        let needed = header::locate(&head.cells, wanted).map_err(|cause| match head.number {
            0 => bad_input!("sheet `{name}`: {cause}"),
            row => bad_input!("sheet `{name}`, row {row}: {cause}. {}", header::IF_NONE),
        })?;
        for ((row, column), fault) in self.faults.iter().filter(|((row, _), _)| *row > head.number) {
            let Some(&column) = needed.iter().find(|&&own| own + left == *column) else { continue };
            let cause = match fault {
                Fault::Error(error) => format!("the formula error {error}. Correct or clear the cell"),
                Fault::Uncomputed => "a formula with no saved value. Open the workbook in a spreadsheet, \
                     recalculate it, and save it"
                    .into(),
            };
            return Err(bad_input!("sheet `{name}`, row {row}: `{}` holds {cause}", head.cells[column]));
        }
        for region in std::mem::take(&mut self.merged) {
            self.spread(region, &needed, unpacked)?;
        }
        Ok(header::table(&self.head.cells, self.rows))
    }

    /// Gives a merged cell's text to each row that it spans. One that spans several needed columns is a heading
    /// between the rows, and fills only its first column.
    fn spread(&mut self, region: Dimensions, needed: &[usize], unpacked: &mut Unpacked) -> Result<()> {
        let [top, bottom] = [region.start.0, region.end.0].map(|row| row as usize + 1);
        let Some(first) = (region.start.1 as usize).checked_sub(self.left) else { return Ok(()) };
        let columns = first..self.head.cells.len().min((region.end.1 as usize + 1).saturating_sub(self.left));
        let Ok(start) = self.rows.binary_search_by_key(&top, |row| row.number) else { return Ok(()) };
        let text = self.rows[start].cells.get(first).cloned().unwrap_or_default();
        let spanned = Vec::from_iter(needed.iter().copied().filter(|column| columns.contains(column)));
        for row in self.rows[start..].iter_mut().take_while(|row| row.number <= bottom) {
            for column in columns.clone() {
                // LibreOffice can keep an earlier value under a merged cell, where nobody sees it.
                let shown = if column == first || spanned == [column] { text.as_str() } else { "" };
                unpacked.add(row.number, shown)?;
                row.cells[column] = shown.into();
            }
        }
        Ok(())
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
