//! `duda estimate`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::predict::{format_named_by, log_warning};
use super::{FormatArgs, print, print_json, print_table, printable};
use crate::deploy::estimate::sample::{self, MARK};
use crate::deploy::estimate::{ClassShare, Request};
use crate::deploy::predict::Destination;
use crate::input::table::{Format, Table};
use crate::report::{percent, percent_interval};
use crate::support::error::require;
use crate::support::log::log;
use crate::support::random::{SEED, Seed};

const USUAL_LABEL: &str = "label";
/// For a table whose `label` is taken, as that of `duda predict` is by the model's answers.
const SPARE_LABEL: &str = "true_label";

#[derive(clap::Args)]
pub struct Args {
    /// A table with a row for each text of the batch
    file: PathBuf,
    /// The column of the model's answers
    #[arg(long, value_name = "COL", required_unless_present = "draw")]
    predicted: Option<String>,
    /// The column of people's labels, which is empty outside the sample [default: label]
    #[arg(long, value_name = "COL")]
    label: Option<String>,
    /// The column of the model's confidence, on any scale. It narrows the interval
    #[arg(long, value_name = "COL")]
    confidence: Option<String>,
    /// The names of the classes, which a column may number from 0 [default: the labels]
    #[arg(long, value_name = "A,B…", value_delimiter = ',', allow_hyphen_values = true)]
    classes: Option<Vec<String>>,
    /// Declare that the labelled rows are a random sample of the file, though duda did not draw them
    #[arg(long)]
    random_labels: bool,
    /// Draw N rows at random for people to label, and mark them in a copy of the table
    #[arg(long, value_name = "N", requires = "output", conflicts_with_all = ["predicted", "confidence", "classes", "random_labels", "json"])]
    draw: Option<usize>,
    /// That copy: a CSV, XLSX, JSON Lines or Parquet file
    #[arg(long, short, value_name = "FILE", requires = "draw")]
    output: Option<PathBuf>,
    /// Seeds the draw [default: 42]
    #[arg(long, value_name = "N", requires = "draw")]
    seed: Option<u64>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: FormatArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let format = Format::from(args.reading.clone());
    if let Some((size, output)) = args.draw.zip(args.output.as_deref()) {
        return draw(args, &format, size, output);
    }
    let request = Request {
        predicted: args.predicted.as_deref().unwrap_or_default(),
        label: args.label.as_deref().unwrap_or(USUAL_LABEL),
        confidence: args.confidence.as_deref(),
        classes: args.classes.as_deref(),
        are_labels_random: args.random_labels,
    };
    let table = Table::read(&args.file, &format, &request.columns())?;
    let shares = request
        .shares(&table, |warning| log_warning(&printable(warning)))
        .with_context(|| args.file.display().to_string())?;
    if args.json {
        return print_json(&shares);
    }
    let labelled: usize = shares.iter().map(|own| own.labelled).sum();
    let row = |own: &ClassShare| {
        let [share, of_answers] = [own.share, own.of_answers].map(Some).map(percent);
        vec![
            printable(&own.class),
            share,
            percent_interval(Some(own.low), Some(own.high)),
            of_answers,
            own.labelled.to_string(),
        ]
    };
    let header = ["class", "share", "95% interval", "the model says", "labels"].map(String::from).into();
    print(format!(
        "The shares of the {} rows, from {labelled} labels and the model's answers.",
        table.rows.len()
    ))?;
    print_table(&Vec::from_iter([header].into_iter().chain(shares.iter().map(row))))
}

fn draw(args: &Args, format: &Format, size: usize, output: &Path) -> Result<()> {
    let written = format_named_by(output, "End it in")?;
    let mut table = Table::read(&args.file, format, &[])?;
    let destination = Destination::new(Some(output), std::slice::from_ref(&args.file))?;
    // A draw is quick to repeat, and people's labels are not.
    let is_marked = Table::read(output, &Format::default(), &[MARK]).is_ok();
    require!(
        !is_marked,
        "{} holds a sample already, and perhaps its labels. Delete it, or give --output another name",
        output.display()
    );
    let filled = |name: &str| {
        let cells = table
            .column(name)
            .into_iter()
            .flat_map(|column| table.rows.iter().map(move |row| &row.cells[column]));
        cells.filter(|cell| !cell.trim().is_empty()).count()
    };
    let label =
        args.label.as_deref().unwrap_or(if filled(USUAL_LABEL) > 0 { SPARE_LABEL } else { USUAL_LABEL });
    let labelled = filled(label);
    let seed = Seed::new(args.seed.unwrap_or(SEED));
    sample::draw(&mut table, size, label, seed).with_context(|| args.file.display().to_string())?;
    if labelled > 0 {
        log_warning(&format!(
            "`{label}` is filled in {labelled} rows already. Keep only the sample's labels, or name a new column with --label"
        ));
    }
    sample::write(&table, written, destination)?;
    log(format!(
        "{size} of {} rows are marked in `{MARK}`. Fill in `{label}` on all of those and on no other, and keep every row. Then run:\n  \
         duda estimate {} --predicted COL --label {label}",
        table.rows.len(),
        output.display()
    ));
    Ok(())
}
