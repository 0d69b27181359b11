//! A user's table of per-fold values: a `fold` column, and one column per method.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;

use super::Picked;
use crate::artifacts::FoldId;
use crate::artifacts::tables::SelectionRow;
use crate::input::table::{Format, Row, Table};
use crate::maths::stats::Metric;
use crate::support::error::{bad_input, require};
use crate::support::patterns::patterns;

patterns! {
    FIGURE = r"^[-−+]?[\d.,]*\d\.?([eE][-+]?\d+)?\s*(%|±.*)?$";
}

pub struct Sheet {
    pub methods: Vec<Picked>,
    /// The columns that hold no number, such as one of remarks.
    pub passed_over: Vec<String>,
}

/// An empty cell leaves that fold out of that method's tests.
pub fn read_sheet(path: &Path, format: &Format) -> Result<Sheet> {
    let file = path.display();
    let table = Table::read(path, format, &["fold"])?;
    let fold = table.column("fold").ok_or_else(|| bad_input!("{file}: the `fold` column is empty"))?;
    require!(!table.rows.is_empty(), "{file}: it has no rows; give one for each fold");
    let has_figure = |&column: &usize| table.rows.iter().any(|row| is_figure(&row.cells[column]));
    let (methods, others): (Vec<usize>, Vec<usize>) =
        (0..table.columns.len()).filter(|&column| column != fold).partition(has_figure);
    require!(
        methods.len() >= 2,
        "{file}: it needs a column of numbers for each of at least two methods beside `fold`"
    );
    let mut seen = HashMap::new();
    for Row { number, cells } in &table.rows {
        let name = cells[fold].trim();
        require!(
            name.contains(|c: char| c.is_ascii_digit()),
            "{file}: row {number}: `{name}` is not a fold's number. Remove any row of means or totals"
        );
        if let Some(first) = seen.insert(name, number) {
            return Err(bad_input!(
                "{file}: rows {first} and {number} are both fold `{name}`; give each fold one row"
            ));
        }
    }

    let cells = || table.rows.iter().flat_map(|row| methods.iter().map(|&column| row.cells[column].trim()));
    let decimal_comma = !cells().any(|cell| cell.contains('.'))
        && cells().any(|cell| cell.contains(',') && !may_be_thousands(cell));
    let method = |&column: &usize| {
        let name = &table.columns[column];
        let value = |(fold, row): (usize, &Row)| {
            let cell = row.cells[column].trim();
            let written = cell.replace('−', "-");
            let value = if decimal_comma { written.replace(',', ".") } else { written }.parse::<f64>().ok();
            require!(
                cell.is_empty() || value.is_some_and(f64::is_finite),
                "{file}: row {}: `{name}` is `{cell}`. Write a plain number with a decimal point, or leave the cell empty",
                row.number
            );
            Ok(SelectionRow {
                metric: Metric::UNNAMED,
                method: name.clone(),
                fold: FoldId(fold),
                config: String::new(),
                value,
            })
        };
        Ok(Picked {
            name: name.clone(),
            folds: table.rows.iter().enumerate().map(value).collect::<Result<_>>()?,
        })
    };
    Ok(Sheet {
        methods: methods.iter().map(method).collect::<Result<_>>()?,
        passed_over: others.into_iter().map(|column| table.columns[column].clone()).collect(),
    })
}

/// Whether a cell is meant as a figure. One that cannot be read, such as `61%` or `0.6 ± 0.1`, is then
/// refused and not passed over. A date or a time is no figure.
fn is_figure(cell: &str) -> bool {
    FIGURE.is_match(cell.trim())
}

/// `1,234` is ambiguous, while `0,234` and `1,23` are not.
fn may_be_thousands(cell: &str) -> bool {
    let mut groups = cell.trim_start_matches(['-', '−']).split(',');
    groups.next().is_some_and(|first| (1..=3).contains(&first.len()) && !first.starts_with('0'))
        && groups.all(|group| group.len() == 3)
}
