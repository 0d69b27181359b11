//! Finds the header among a file's first rows, and turns it and the rows below into a table.

use std::cmp::Reverse;
use std::collections::HashSet;

use anyhow::Result;

use super::{Row, Table, position};
use crate::input::text::{clean, loose};
use crate::support::error::{bad_input, require, suggest};

/// How many rows from the top may be the header.
pub const SEARCHED_ROWS: usize = 100;

/// The name of a column that has none, by its place from 1.
pub fn unnamed(place: usize) -> String {
    format!("column_{place}")
}

/// Stands above the first row of a file that has no header. `places` count from 1.
pub fn made_up(places: std::ops::Range<usize>) -> Row {
    Row { number: 0, cells: places.map(unnamed).collect() }
}

/// How many of the wanted names the row holds.
pub fn matches(row: &Row, wanted: &[&str]) -> usize {
    let names: Vec<String> = row.cells.iter().map(|cell| loose(cell)).collect();
    wanted.iter().filter(|name| names.contains(&loose(name)) || position(&row.cells, name).is_some()).count()
}

/// The first row with the most wanted names. Where names do not decide, a row that fills only its first
/// cell is taken for a title.
pub fn find(rows: &[Row], wanted: &[&str]) -> Option<usize> {
    // Any row of data may hold a number, so a name that is one tells nothing.
    let words = Vec::from_iter(wanted.iter().copied().filter(|name| name.parse::<usize>().is_err()));
    (0..rows.len().min(SEARCHED_ROWS)).max_by_key(|&i| {
        let found = matches(&rows[i], &words);
        let is_wide = rows[i].cells.iter().skip(1).any(|cell| !cell.trim().is_empty());
        (found, found > 0 || is_wide, Reverse(i))
    })
}

/// Where each wanted column is in the header.
pub fn locate(header: &[String], wanted: &[&str]) -> Result<Vec<usize>> {
    let names = distinct(header);
    let locate = |name: &&str| {
        let found = position(&names, name);
        let copies = match found {
            Some(i) if header[i].trim().is_empty() => 1,
            Some(i) => header.iter().filter(|other| clean(other) == clean(&header[i])).count(),
            None => header.iter().filter(|other| loose(other) == loose(name)).count(),
        };
        require!(copies < 2, "{copies} columns are named `{name}`. Rename all but one");
        found.ok_or_else(|| bad_input!("no column is named `{name}`; {}", suggest(name, &names)))
    };
    wanted.iter().map(locate).collect()
}

/// Pads or cuts the rows to the header's width, so the caller must have checked that no cell is lost.
pub fn table(header: &[String], mut rows: Vec<Row>) -> Table {
    let blank_rows = rows.iter().filter(|row| row.is_blank()).count();
    // Files that were joined end to end repeat their header.
    rows.retain(|row| !row.is_blank() && row.cells != header);
    for row in &mut rows {
        row.cells.resize(header.len(), String::new());
    }
    let mut columns = distinct(header);
    // A margin or a trailing separator makes a column with neither name nor content.
    for i in (0..header.len()).rev() {
        if header[i].trim().is_empty() && rows.iter().all(|row| row.cells[i].trim().is_empty()) {
            columns.remove(i);
            for row in &mut rows {
                row.cells.remove(i);
            }
        }
    }
    Table { columns, rows, blank_rows }
}

/// An unnamed third column becomes `column_3`, and a second `note` becomes `note_2`.
fn distinct(header: &[String]) -> Vec<String> {
    let mut names: Vec<String> = header.iter().map(|name| clean(name)).collect();
    let mut taken: HashSet<String> = names.iter().cloned().collect();
    let mut seen = HashSet::new();
    for (i, name) in names.iter_mut().enumerate() {
        if !name.is_empty() && seen.insert(name.clone()) {
            continue;
        }
        let (stem, mut n) = if name.is_empty() { ("column", i + 1) } else { (name.as_str(), 2) };
        while !taken.insert(format!("{stem}_{n}")) {
            n += 1;
        }
        *name = format!("{stem}_{n}");
    }
    names
}

/// For a column that was not found, in a format that may lack a header.
pub const IF_NONE: &str =
    "If the file has no header, set `header: false` or give --no-header, and name the columns by number";
