//! The command line: one file a command. Results go to standard output, and progress to standard error.

mod compare;
mod dag;
mod doctor;
mod init;
mod inspect;
mod query;
mod run;
mod schema;
mod tsar_score;

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::corpus::Format;
use crate::engine::worker;
use crate::error::is_bad_input;
use crate::stages::KINDS;

/// Says how far a text classifier can be trusted.
#[derive(Parser)]
#[command(version, after_help = "Exit codes: 0 success, 1 failure, 2 bad usage or input.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write the shipped pipelines and sample data into a folder
    Init(init::Args),
    /// Run a pipeline, reusing every task whose inputs have not changed
    Run(run::Args),
    /// Show a pipeline's stages, what each reads, and its tasks
    Dag(dag::Args),
    /// Audit a corpus before training on it
    Inspect(inspect::Args),
    /// Wilcoxon tests on a table with a `fold` column and one column per method
    Compare(compare::Args),
    /// Score predictions in TSAR-2022's format with its ten metrics
    TsarScore(tsar_score::Args),
    /// Run SQL over a run's tables
    Query(query::Args),
    /// Check the runtime, the GPUs and the caches, and say how to mend each fault
    Doctor(doctor::Args),
    /// Print the JSON Schema of a pipeline, the tables' columns, or the stages' reference
    Schema(schema::Args),
    #[command(name = worker::COMMAND, hide = true)]
    Worker,
}

/// How to open a user's table.
#[derive(clap::Args)]
struct FormatArgs {
    /// The text's encoding, if it is not UTF-8 and has no byte order mark
    #[arg(long)]
    encoding: Option<String>,
    /// The character between cells, if the header leaves it in doubt
    #[arg(long)]
    separator: Option<String>,
    /// The workbook's sheet, if several have the columns
    #[arg(long)]
    sheet: Option<String>,
}

impl From<FormatArgs> for Format {
    fn from(FormatArgs { encoding, separator, sheet }: FormatArgs) -> Self {
        Self { encoding, separator, sheet }
    }
}

/// Runs the command that the process's arguments name. Tasks run as children of the current
/// executable, so a program that calls this must do so first thing in its own `main`.
pub fn main() -> ExitCode {
    let done = match Cli::parse().command {
        Command::Init(args) => init::run(&args),
        Command::Run(args) => run::run(&args),
        Command::Dag(args) => dag::run(&args),
        Command::Inspect(args) => inspect::run(args),
        Command::Compare(args) => compare::run(args),
        Command::TsarScore(args) => tsar_score::run(args),
        Command::Query(args) => query::run(&args),
        Command::Doctor(args) => doctor::run(&args),
        Command::Schema(args) => schema::run(&args),
        Command::Worker => worker::serve(KINDS),
    };
    let Err(error) = done else { return ExitCode::SUCCESS };
    let _ = writeln!(std::io::stderr(), "error: {error:#}");
    ExitCode::from(if is_bad_input(&error) { 2 } else { 1 })
}

/// A reader that stops early, such as `head`, is no error.
fn print(text: impl AsRef<str>) -> Result<()> {
    match writeln!(std::io::stdout(), "{}", text.as_ref()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print(serde_json::to_string_pretty(value)?)
}

/// Rows of cells as aligned columns.
fn print_table(rows: &[Vec<String>]) -> Result<()> {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max().unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells: Vec<String> = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell}{}", " ".repeat(width - cell.chars().count())))
            .collect();
        cells.join("  ").trim_end().to_owned()
    };
    print(rows.iter().map(line).collect::<Vec<_>>().join("\n"))
}
