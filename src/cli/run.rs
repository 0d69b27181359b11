//! `duda run`.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::{print, print_json, print_table};
use crate::cli::launch::{Launch, RunRequest};
use crate::engine::runs::{Invocation, RunFolder, RunStatus};
use crate::engine::{Estimate, History, Outcome, forecast, interrupt};
use crate::gpu;
use crate::report::nights;
use crate::support::error::Stop;
use crate::support::log::log;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    request: RunRequest,
    /// Say what would run and why, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Args { request, dry_run, json }: Args) -> Result<()> {
    let launch = request.prepare(dry_run)?;
    for notice in gpu::notices(&launch.hardware) {
        log(notice);
    }
    if dry_run {
        return print_forecast(&launch, json);
    }
    let Launch { request, document, plan, hardware, out, store } = &launch;
    log(format!("{}: {} tasks on {}", document.name, plan.tasks.len(), hardware.describe()));
    // It is held until the manifest names the artifacts, so that `duda gc` cannot take them first.
    let _lease = store.lease()?;
    let folder = RunFolder::create(out)?;
    store.register(out)?;
    let logs = folder.dir.join("logs");
    let outcomes = launch.execute(&logs)?;
    let _ = std::fs::remove_dir(logs);

    History::record(out, plan, &outcomes)?;
    folder.gather(plan, &outcomes, store)?;
    let mut tripped = Vec::new();
    let status = match outcomes.iter().all(|outcome| outcome.artifact().is_some()) {
        false if interrupt::check().is_err() => RunStatus::Interrupted,
        false => RunStatus::Failed,
        true if plan.stages.len() < document.stages.len() => RunStatus::Partial,
        true => {
            tripped = nights::tripped_gates(&document.gates, &folder.dir, &out.join("latest"))?;
            if tripped.is_empty() { RunStatus::Succeeded } else { RunStatus::Gated }
        }
    };
    let name = &document.name;
    let pipeline = &request.pipeline;
    let overrides = &request.overrides;
    folder.finish(
        &Invocation { name, pipeline, overrides, hardware, status, tripped: &tripped },
        plan,
        &outcomes,
        store,
    )?;
    summarise(&outcomes, &folder.dir, &tripped, json)?;
    launch.check(&outcomes)?;
    if tripped.is_empty() { Ok(()) } else { Err(Stop::Gate(tripped).into()) }
}

fn summarise(outcomes: &[Outcome], run: &Path, gates: &[String], json: bool) -> Result<()> {
    let count = |is: fn(&Outcome) -> bool| outcomes.iter().filter(|outcome| is(outcome)).count();
    let ran = count(|outcome| matches!(outcome, Outcome::Ran(_)));
    let cached = count(|outcome| matches!(outcome, Outcome::Cached(_)));
    let failed = count(|outcome| matches!(outcome, Outcome::Failed(_)));
    let not_run = count(|outcome| matches!(outcome, Outcome::NotRun));
    let report = Some(run.join("report.html")).filter(|path| path.exists());
    if json {
        let run = run.to_string_lossy();
        let report = report.as_deref().map(Path::to_string_lossy);
        return print_json(&json!({
            "ran": ran, "cached": cached, "failed": failed, "not_run": not_run, "run": run, "report": report, "gates": gates,
        }));
    }
    let left = if not_run > 0 { format!(", {not_run} not run") } else { String::new() };
    print(format!(
        "{ran} ran, {cached} cached, {failed} failed{left}\n{}",
        report.as_deref().unwrap_or(run).display()
    ))
}

fn print_forecast(Launch { request, plan, out, store, .. }: &Launch, json: bool) -> Result<()> {
    let tasks = forecast(plan, store, &History::load(out), &request.force);
    let pending: Vec<Vec<String>> =
        tasks.iter().filter_map(|task| Some(vec![task.task.clone(), task.reason.clone()?])).collect();
    let would_run = pending.len();
    let cached = tasks.len() - pending.len();
    let mut estimate = Estimate::new();
    for (task, forecast) in plan.tasks.iter().zip(&tasks) {
        for (what, count) in &task.estimate {
            *estimate.entry(what).or_default() += if forecast.reason.is_some() { *count } else { 0 };
        }
    }
    if json {
        return print_json(&json!({
            "ran": 0, "cached": cached, "failed": 0, "would_run": would_run, "estimate": estimate, "tasks": tasks,
        }));
    }
    if would_run > 0 {
        print_table(&pending)?;
    }
    for (what, count) in estimate {
        print(format!("{}: {count}", what.replace('_', " ")))?;
    }
    print(format!("{would_run} would run, {cached} cached"))
}
