//! The sheet, as a workbook. Unlike CSV, it keeps a class such as `007`, `1-2` or `=x` as text.

use anyhow::Result;
use rust_xlsxwriter::{DataValidation, DocProperties, ExcelDateTime, Format, FormatAlign, Formula, Workbook};

use super::{CORRECTED, KEY, LABEL};
use crate::maths::task::TaskType;
use crate::support::text_or_pair::TextOrPair;

pub const SHEET_FILE: &str = "label_review.xlsx";
/// Excel's limits are 32,767 UTF-16 units in a cell, and 1,048,576 rows.
const MOST_CHARACTERS: usize = 16_000;
const MOST_ROWS: usize = 1_000_000;
/// Only a sheet of pairs has this column.
const SECOND_TEXT: &str = "second_text";
/// Each column's name and width, in the order of [`SheetRow::cells`].
const COLUMNS: [(&str, u16); 11] = [
    ("rank", 8),
    ("flagged", 10),
    ("text", 70),
    (SECOND_TEXT, 70),
    (LABEL, 24),
    ("suggested", 24),
    (CORRECTED, 24),
    ("file", 16),
    ("row", 8),
    ("id", 14),
    (KEY, 28),
];
const HELP: [&str; 5] = [
    "Each row is a text whose label may be wrong, the likeliest first. The suggestion is a model's: read the text.",
    "Put the right class in the column `corrected`. To confirm a label, put that label there. Leave the rest empty.",
    "Save the workbook wherever you like. Sort, filter or delete rows as you like, but keep `key`.",
    "Name it in the next run: --set corpus.corrections=FILE. Your corpus is never rewritten.",
    "That run's sheet has these corrections filled in at its end, so the newest sheet is all that you need.",
];

const HELP_WITH_SEVERAL: &str = "In `corrected`, give all the labels that the text should have, with | between them, or write (no label).";

pub struct SheetRow<'a> {
    /// None for a text that has a correction, and was not checked in this run.
    pub rank: Option<usize>,
    pub is_flagged: bool,
    pub text: TextOrPair<'a>,
    /// As the source file has it.
    pub label: &'a str,
    pub suggested: &'a str,
    pub corrected: &'a str,
    /// Empty where the corpus is one file.
    pub file: &'a str,
    pub row: usize,
    /// The user's own, if their file has a column `id`.
    pub id: &'a str,
    pub key: &'a str,
}

#[derive(PartialEq)]
enum Cell<'a> {
    Text(&'a str),
    Number(usize),
}

impl SheetRow<'_> {
    fn cells(&self) -> [Cell<'_>; COLUMNS.len()] {
        [
            self.rank.map_or(Cell::Text(""), Cell::Number),
            Cell::Text(if self.is_flagged { "yes" } else { "no" }),
            Cell::Text(self.text.first),
            Cell::Text(self.text.second.unwrap_or_default()),
            Cell::Text(self.label),
            Cell::Text(self.suggested),
            Cell::Text(self.corrected),
            Cell::Text(self.file),
            Cell::Number(self.row),
            Cell::Text(self.id),
            Cell::Text(self.key),
        ]
    }
}

pub fn sheet(rows: &[SheetRow], task: TaskType, classes: &[String]) -> Result<Vec<u8>> {
    let cut = |cell: &str| cell.chars().take(MOST_CHARACTERS).collect::<String>();
    let plain = Format::new().set_align(FormatAlign::Top);
    let text = plain.clone().set_num_format("@").set_text_wrap();
    let to_fill = text.clone().set_background_color("#FFF6D6");
    let mut book = Workbook::new();
    // A fixed date keeps the bytes the same from run to run.
    book.set_properties(&DocProperties::new().set_creation_datetime(&ExcelDateTime::from_ymd(2000, 1, 1)?));

    let review = book.add_worksheet().set_name("review")?;
    let has_pairs = rows.iter().any(|row| row.text.second.is_some());
    let columns = Vec::from_iter(
        COLUMNS.into_iter().enumerate().filter(|(_, (name, _))| has_pairs || *name != SECOND_TEXT),
    );
    let rows = Vec::from_iter(rows.iter().take(MOST_ROWS).map(SheetRow::cells));
    let last_line = rows.len().max(1) as u32;
    for (column, &(index, (name, width))) in (0..).zip(&columns) {
        review.write_string_with_format(0, column, name, &Format::new().set_bold())?;
        review.set_column_width(column, width)?;
        let cells = rows.iter().map(|row| &row[index]);
        let format = if name == CORRECTED { &to_fill } else { &text };
        for (line, cell) in (1..).zip(cells.clone()) {
            match *cell {
                Cell::Text(cell) => review.write_string_with_format(line, column, cut(cell), format)?,
                Cell::Number(number) => {
                    review.write_number_with_format(line, column, number as f64, &plain)?
                }
            };
        }
        if name == CORRECTED {
            let list = Formula::new(format!("=classes!$A$1:$A${}", classes.len()));
            review.add_data_validation(
                1,
                column,
                last_line,
                column,
                // Several labels are typed, so the list must not refuse what it lacks.
                &DataValidation::new().allow_list_formula(list).show_error_message(task.about().is_exclusive),
            )?;
        } else if cells.clone().all(|cell| *cell == Cell::Text("")) {
            review.set_column_hidden(column)?;
        }
    }
    review.set_freeze_panes(1, 0)?.autofilter(0, 0, last_line, columns.len() as u16 - 1)?;

    let help = book.add_worksheet().set_name("help")?.set_column_width(0, 120)?;
    help.write_column(
        0,
        0,
        HELP.into_iter().chain((!task.about().is_exclusive).then_some(HELP_WITH_SEVERAL)),
    )?;
    let listed = book.add_worksheet().set_name("classes")?.set_column_width(0, 40)?;
    listed.write_column_with_format(0, 0, classes.iter().map(|class| cut(class)), &text)?;
    Ok(book.save_to_buffer()?)
}
