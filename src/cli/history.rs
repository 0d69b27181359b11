//! `duda history`.

use std::path::PathBuf;

use anyhow::Result;

use super::{print, print_json, print_table, printable};
use crate::engine::runs;
use crate::report::history::{History, PAGE, Record};

#[derive(clap::Args)]
pub struct Args {
    /// A pipeline's output folder [default: the only folder in `out`]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print every run's figures and changes as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let out = runs::output_folder(args.out.as_deref())?;
    let records = History::update(&out)?.records;
    if args.json {
        return print_json(&records);
    }
    let row = |record: &Record| vec![record.run.clone(), printable(&record.outcome())];
    print_table(&Vec::from_iter(records.iter().map(row)))?;
    print(out.join(PAGE).display().to_string())
}
