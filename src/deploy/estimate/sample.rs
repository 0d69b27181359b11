//! The random sample that people label: drawing it, and checking that a file's labels are still that sample.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use arrow_array::{ArrayRef, RecordBatch, StringArray};
use serde_json::Value;

use super::FEWEST_LABELS;
use crate::artifacts::tables::Sink;
use crate::deploy::predict::Destination;
use crate::input::table::Table;
use crate::support::error::{bad_input, require};
use crate::support::random::Seed;
use crate::support::spreadsheet;

/// The column that marks the drawn rows. Each has the sizes of the sample and of the batch, such as `300 of 5480`.
pub const MARK: &str = "duda_sample";

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum TableFormat {
    Csv,
    Xlsx,
    #[value(alias = "ndjson")]
    Jsonl,
    Parquet,
}

/// Adds the column of marks, and an empty one for the labels unless the table has it.
pub fn draw(table: &mut Table, size: usize, label: &str, seed: Seed) -> Result<()> {
    let rows = table.rows.len();
    require!(
        table.column(MARK).is_none(),
        "it has a sample already, in `{MARK}`. Label that one, or delete the column and its labels to draw another"
    );
    require!(
        (FEWEST_LABELS..=rows).contains(&size),
        "--draw is {size}. It must be from {FEWEST_LABELS} to the file's {rows} rows"
    );
    let drawn: HashSet<usize> = rand::seq::index::sample(&mut seed.rng(), rows, size).into_iter().collect();
    table.columns.extend(table.column(label).is_none().then(|| label.into()));
    table.columns.push(MARK.into());
    for (index, row) in table.rows.iter_mut().enumerate() {
        row.cells.resize(table.columns.len() - 1, String::new());
        row.cells.push(if drawn.contains(&index) { format!("{size} of {rows}") } else { String::new() });
    }
    Ok(())
}

/// Refuses labels that are not exactly the drawn rows, of the batch that they were drawn from.
pub fn check(table: &Table, is_labelled: &[bool]) -> Result<()> {
    const OR_DECLARE: &str =
        "If the labelled rows are a random sample of the file, say so with --random-labels";
    let Some(column) = table.column(MARK) else {
        return Err(bad_input!(
            "duda did not draw its labelled rows, and rows that people picked would bias the shares. Draw a sample with \
             --draw N --output FILE. {OR_DECLARE}"
        ));
    };
    let marks = Vec::from_iter(table.rows.iter().map(|row| row.cells[column].trim()));
    let rows_where = |is_marked: bool, has_label: bool| {
        let own = (0..marks.len())
            .filter(|&index| marks[index].is_empty() != is_marked && is_labelled[index] == has_label);
        let own = Vec::from_iter(own);
        own.first().map(|&first| (own.len(), table.rows[first].number))
    };
    if let Some((count, row)) = rows_where(false, true) {
        return Err(bad_input!(
            "row {row}: it has a label, and is not marked in `{MARK}`. Labels outside the sample would bias the shares, and \
             there are {count}. Empty them. {OR_DECLARE}"
        ));
    }
    if let Some((count, row)) = rows_where(true, false) {
        return Err(bad_input!(
            "row {row}: it is marked in `{MARK}`, and has no label. Leaving out the hard rows would bias the shares, so \
             label all {count} that are left. {OR_DECLARE}"
        ));
    }
    let marked = Vec::from_iter(marks.iter().filter(|mark| !mark.is_empty()));
    let expected = format!("{} of {}", marked.len(), marks.len());
    match marked.into_iter().find(|mark| **mark != expected) {
        Some(mark) => Err(bad_input!(
            "its sample was drawn as `{mark}` rows, and is now {expected}, so rows were added, removed or marked since. Put the \
             labels in the whole file that --draw wrote. {OR_DECLARE}"
        )),
        None => Ok(()),
    }
}

/// Every cell is written as text.
pub fn write(table: &Table, format: TableFormat, mut destination: Destination) -> Result<()> {
    let lines = || [&table.columns].into_iter().chain(table.rows.iter().map(|row| &row.cells));
    match format {
        TableFormat::Csv => {
            let rows =
                lines().map(|cells| cells.iter().map(|cell| spreadsheet::as_number_or_text(cell)).collect());
            // The byte order mark is how Excel knows UTF-8.
            destination.write(format!("\u{feff}{}", spreadsheet::csv(rows)?))?;
        }
        TableFormat::Jsonl => {
            let line = |cells: &Vec<String>| {
                format!("{}\n", Value::from_iter(table.columns.iter().zip(cells.iter().cloned())))
            };
            destination.write(String::from_iter(lines().skip(1).map(line)))?;
        }
        TableFormat::Xlsx => {
            let mut book = rust_xlsxwriter::Workbook::new();
            let sheet = book.add_worksheet();
            let too_large =
                |cause| bad_input!("a workbook cannot hold the table ({cause}). Give --output a .csv file");
            sheet.write_row_matrix(0, 0, lines()).map_err(too_large)?;
            sheet.set_freeze_panes(1, 0)?.autofilter(
                0,
                0,
                table.rows.len() as u32,
                table.columns.len() as u16 - 1,
            )?;
            destination.write(book.save_to_buffer()?)?;
        }
        TableFormat::Parquet => {
            let column = |(index, name): (usize, &String)| {
                let cells =
                    table.rows.iter().map(|row| Some(&row.cells[index]).filter(|cell| !cell.is_empty()));
                (name.clone(), Arc::new(cells.collect::<StringArray>()) as ArrayRef, true)
            };
            let path =
                destination.partial().ok_or_else(|| bad_input!("Parquet needs a file; give --output"))?;
            let mut sink = Sink::new(path.into());
            sink.write(&RecordBatch::try_from_iter_with_nullable(
                table.columns.iter().enumerate().map(column),
            )?)?;
            sink.finish()?;
        }
    }
    destination.finish()
}
