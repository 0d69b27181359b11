//! `duda diff`.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use super::{paired, print, print_json, print_table, printable};
use crate::engine::runs::{self, Change, Run};
use crate::maths::stats::Metric;
use crate::report::nights::{PairedRuns, shown_value};

#[derive(clap::Args)]
pub struct Args {
    /// The earlier run: its id, its folder, or `latest` [default: the last good run before B]
    a: Option<String>,
    /// The later run [default: the newest]
    b: Option<String>,
    /// A pipeline's output folder [default: the only folder in `out`]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// List every metric and text that changed, not only the main ones
    #[arg(long)]
    all: bool,
    /// Print every change as JSON
    #[arg(long)]
    json: bool,
}

const MAIN_METRICS: [Metric; 10] = [
    Metric::Accuracy,
    Metric::Auroc,
    Metric::JsDistance,
    Metric::OodAuroc,
    Metric::Coverage,
    Metric::Decided,
    Metric::DecidedError,
    Metric::Drifted,
    Metric::EstimatedAccuracy,
    Metric::AccAt1,
];

pub fn run(args: &Args) -> Result<()> {
    let difference = Difference::of(runs::pair(args.out.as_deref(), args.a.as_deref(), args.b.as_deref())?)?;
    if args.json { print_json(&difference) } else { difference.print(args.all) }
}

#[derive(Serialize)]
pub struct Difference {
    a: Option<String>,
    b: String,
    #[serde(flatten)]
    texts: PairedRuns,
    changes: Vec<Change>,
    #[serde(skip)]
    heading: String,
}

impl Difference {
    pub fn of((a, b): (Option<Run>, Run)) -> Result<Self> {
        let Some(a) = a else {
            let heading = format!("{} ({}) has no good run before it", b.id, b.status);
            return Ok(Self { a: None, b: b.id, texts: PairedRuns::default(), changes: Vec::new(), heading });
        };
        Ok(Self {
            texts: PairedRuns::of(&a, &b)?,
            changes: runs::changes(&a, &b)?,
            heading: format!("from {} ({}) to {} ({})", a.id, a.status, b.id, b.status),
            a: Some(a.id),
            b: b.id,
        })
    }

    pub fn print(&self, all: bool) -> Result<()> {
        paired::print_runs(&self.texts, all)?;
        print(&self.heading)?;
        if self.a.is_some() { print_changes(&self.changes, all) } else { Ok(()) }
    }
}

fn print_changes(changes: &[Change], all: bool) -> Result<()> {
    let show = |value: &Value| printable(&shown_value(value));
    let row = |Change { kind, name, a, b, metric }: &Change| {
        let figure = |value: &Value| value.as_f64().filter(|_| metric.is_some());
        let [before, after] =
            [a, b].map(|value| figure(value).map_or_else(|| show(value), |value| format!("{value:.4}")));
        let step = figure(a).zip(figure(b)).map(|(a, b)| format!("{:+.4}", b - a));
        vec![kind.to_string(), name.clone(), before, "→".into(), after, step.unwrap_or_default()]
    };
    let is_main = |change: &&Change| change.metric.is_none_or(|metric| MAIN_METRICS.contains(&metric));
    let rows: Vec<Vec<String>> = changes.iter().filter(|change| all || is_main(change)).map(row).collect();
    if !rows.is_empty() {
        print_table(&rows)?;
    }
    match changes.len() - rows.len() {
        0 if rows.is_empty() => print("no setting, input, version or metric differs"),
        0 => Ok(()),
        more => print(format!("{more} further metrics differ; --all lists them")),
    }
}
