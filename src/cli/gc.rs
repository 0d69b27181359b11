//! `duda gc`.

use std::path::Path;

use anyhow::Result;

use super::{StoreArgs, print, print_json};
use crate::engine::Store;
use crate::engine::runs::{GcReport, Retention, collect_garbage};
use crate::report::history;
use crate::support::log::log;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    place: StoreArgs,
    /// Keep this many of the newest runs, and `latest`, and those that a gate pins
    #[arg(long, value_name = "N", default_value_t = 10)]
    keep: usize,
    /// Also keep whatever was made in this many days
    #[arg(long, value_name = "N", default_value_t = 0)]
    days: u32,
    /// Take the output folders that used the store and cannot be found as deleted
    #[arg(long)]
    forget: bool,
    /// List what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Args { place, keep, days, forget, dry_run, json }: &Args) -> Result<()> {
    let (out, store) = place.find()?;
    let retention = Retention { runs: *keep, days: *days, forget_missing: *forget };
    let report = collect(out.as_deref(), &store, retention, *dry_run)?;
    if *json { print_json(&report) } else { print_report(&report, *dry_run) }
}

/// It says why, if the artifacts had to stay.
pub fn collect(out: Option<&Path>, store: &Store, retention: Retention, dry_run: bool) -> Result<GcReport> {
    let needed = out.and_then(history::run_before_the_drop);
    let report = collect_garbage(out, store, retention, needed.as_deref(), dry_run)?;
    if report.is_busy {
        log("a run is using the store, so its artifacts stay until the next `duda gc`");
    }
    for folder in &report.missing {
        log(format!(
            "{folder} used this store and cannot be found, so no artifact is removed. If it has moved, run \
             its pipeline once from there. Then add --forget"
        ));
    }
    Ok(report)
}

pub fn print_report(report: &GcReport, dry_run: bool) -> Result<()> {
    if dry_run {
        report.runs.iter().chain(&report.artifacts).try_for_each(print)?;
    }
    let verb = if dry_run { "would remove" } else { "removed" };
    let size = indicatif::HumanBytes(report.bytes);
    print(format!(
        "{verb} {} runs and {} artifacts, which hold {size}",
        report.runs.len(),
        report.artifacts.len()
    ))
}
