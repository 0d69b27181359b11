//! `duda query`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Map, Value};

use super::{print, print_json, print_table};
use crate::engine::describe_value;
use crate::engine::query::{Answer, answer};
use crate::engine::runs::{self, Which};
use crate::support::spreadsheet;

#[derive(clap::Args)]
pub struct Args {
    /// The query, in the SQL of Polars. `show tables` lists the tables
    sql: String,
    /// A pipeline's output folder [default: the only folder in `out`]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The run to query [default: the latest]
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// Query every run that succeeded, with its id in a column `run`
    #[arg(long, conflicts_with = "run")]
    all_runs: bool,
    /// How to print the rows
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Csv,
    Json,
}

pub fn run(args: &Args) -> Result<()> {
    let which = if args.all_runs { Which::All } else { args.run.as_deref().map_or(Which::Latest, Which::Id) };
    let Answer { columns, rows } =
        answer(&args.sql, &runs::find(args.out.as_deref(), which)?, args.all_runs)?;
    let lines = |cell: fn(&Value) -> String| -> Vec<Vec<String>> {
        let header = columns.iter().map(|name| cell(&name.as_str().into())).collect();
        [header].into_iter().chain(rows.iter().map(|row| row.iter().map(cell).collect())).collect()
    };
    match args.format {
        Format::Table => print_table(&lines(|value| match value.as_f64() {
            Some(number) if value.is_f64() && number.abs() >= 1e-3 => {
                ((number * 1e6).round() / 1e6).to_string()
            }
            // A corpus's control characters must not reach the terminal.
            _ => describe_value(value).replace(char::is_control, "\u{fffd}"),
        })),
        Format::Csv => {
            let text = spreadsheet::csv(lines(spreadsheet::cell))?;
            print(text.trim_end_matches('\n'))
        }
        Format::Json => {
            let record = |row: Vec<Value>| columns.iter().cloned().zip(row).collect::<Map<_, _>>();
            print_json(&rows.into_iter().map(record).collect::<Vec<_>>())
        }
    }
}
