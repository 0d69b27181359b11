//! `duda tsar-score`.

use std::path::PathBuf;

use anyhow::Result;
use indexmap::IndexMap;

use super::{print_json, print_table};
use crate::input::table::Format;
use crate::lexical::tsar::{METRICS, score_files};
use crate::support::log::log;

#[derive(clap::Args)]
pub struct Args {
    /// On each line a sentence, a word and every annotator's substitute, with tabs between
    #[arg(long, value_name = "FILE")]
    gold: PathBuf,
    /// The same, with a system's substitutes, best first
    #[arg(long, value_name = "FILE")]
    predictions: PathBuf,
    /// The files' encoding, if it is not UTF-8 and has no byte order mark
    #[arg(long)]
    encoding: Option<String>,
    /// Print the metrics as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let format = Format { encoding: args.encoding, ..Format::default() };
    let (figures, missing) = score_files(&args.gold, &args.predictions, &format)?;
    if let Some(line) = missing.first() {
        let count = missing.len();
        let gold = args.gold.display();
        log(format!(
            "warning: items with no prediction count as wrong. There are {count}, the first on line {line} of {gold}"
        ));
    }
    let figures = METRICS.into_iter().zip(figures);
    if args.json {
        return print_json(&figures.collect::<IndexMap<_, _>>());
    }
    print_table(
        &figures.map(|(metric, value)| vec![metric.to_string(), format!("{value:.4}")]).collect::<Vec<_>>(),
    )
}
