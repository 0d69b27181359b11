//! `duda run`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use serde_json::json;

use super::{print, print_json, print_table};
use crate::engine::{
    Device, DeviceChoice, Facts, Hardware, History, Outcome, Plan, Schedule, Store, Surroundings, forecast,
};
use crate::error::bad_input;
use crate::model::training::HAS_CUDA;
use crate::pipeline::{self, Document};
use crate::runs::{Invocation, RunFolder};
use crate::stages::KINDS;

#[derive(clap::Args)]
pub struct Args {
    /// The pipeline's YAML file
    pipeline: PathBuf,
    /// Run only these stages and what they read
    stages: Vec<String>,
    /// Change a setting; `null` removes it
    #[arg(long = "set", value_name = "STAGE.KEY=VALUE")]
    overrides: Vec<String>,
    /// The folder of runs [default: out/<pipeline name>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The folder of artifacts, which pipelines may share [default: <out>/store]
    #[arg(long, value_name = "DIR")]
    store: Option<PathBuf>,
    /// The most tasks at once [default: one a core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Where models run
    #[arg(long, value_enum, default_value = "auto")]
    device: DeviceChoice,
    /// Say what would run and why, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Run a stage again even if it is cached
    #[arg(long, value_name = "STAGE")]
    force: Vec<String>,
    /// After a failure, still run the tasks that do not depend on it
    #[arg(long)]
    keep_going: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let document = Document::load(&args.pipeline, &args.overrides)?;
    args.stages.iter().chain(&args.force).try_for_each(|stage| document.check_stage(stage))?;
    let wiring = pipeline::wire(&document, KINDS)?;
    let pins = pipeline::load_pins(&args.pipeline)?;
    let out = args.out.clone().unwrap_or_else(|| Path::new("out").join(&document.name));
    let store = Store::new(&args.store.clone().unwrap_or_else(|| out.join("store")))?;
    let hardware = Hardware::detect(args.device)?;
    let mut surroundings =
        Surroundings { hardware, dry_run: args.dry_run, pins: pins.clone(), store: store.clone() };
    let plan = pipeline::plan(&document, &wiring, &args.stages, &mut surroundings)?;
    if args.dry_run {
        return dry_run(args, &plan, &store, &out);
    }
    if surroundings.pins != pins
        && let Err(error) = pipeline::save_pins(&args.pipeline, &surroundings.pins)
    {
        eprintln!("warning: the models' commits are not pinned for later runs: {error:#}");
    }

    let hardware = &surroundings.hardware;
    eprintln!("{}: {} tasks on {}", document.name, plan.tasks.len(), hardware.describe());
    if hardware.device() == Device::Cuda && !HAS_CUDA {
        eprintln!("any training runs on the CPU: this binary was built without `--features cuda`");
    }
    let folder = RunFolder::create(&out)?;
    let schedule = Schedule {
        plan: &plan,
        store: &store,
        hardware,
        jobs: args.jobs.map_or(hardware.cores, NonZeroUsize::get),
        force: &args.force,
        keep_going: args.keep_going,
        logs: &folder.dir.join("logs"),
    };
    let outcomes = schedule.run();

    let status = match outcomes.iter().all(|outcome| outcome.artifact().is_some()) {
        true if plan.stages.len() == wiring.len() => "succeeded",
        true => "partial",
        false => "failed",
    };
    let invocation = Invocation {
        name: &document.name,
        pipeline: &args.pipeline,
        overrides: &args.overrides,
        hardware,
        status,
    };
    History::record(&out, &plan, &outcomes)?;
    folder.fill(&invocation, &plan, &outcomes, &store)?;
    let _ = std::fs::remove_dir(schedule.logs);
    if status == "succeeded" {
        folder.make_latest()?;
    }
    summarise(args, &plan, &outcomes, &folder)
}

fn summarise(args: &Args, plan: &Plan, outcomes: &[Outcome], folder: &RunFolder) -> Result<()> {
    let [ran, cached, failed, not_run] = ["ran", "cached", "failed", "not_run"]
        .map(|status| outcomes.iter().filter(|outcome| outcome.status() == status).count());
    let report = Some(folder.dir.join("report.html")).filter(|path| path.exists());
    if args.json {
        let (run, report) = (folder.dir.to_string_lossy(), report.as_deref().map(Path::to_string_lossy));
        print_json(
            &json!({"ran": ran, "cached": cached, "failed": failed, "not_run": not_run, "run": run, "report": report}),
        )?;
    } else {
        let left = if not_run > 0 { format!(", {not_run} not run") } else { String::new() };
        print(format!(
            "{ran} ran, {cached} cached, {failed} failed{left}\n{}",
            report.as_ref().unwrap_or(&folder.dir).display()
        ))?;
    }
    for (task, outcome) in plan.tasks.iter().zip(outcomes) {
        if let Outcome::Failed(failure) = outcome {
            let message = format!(
                "{} failed: {}. Finished tasks are kept for the next run",
                task.id,
                failure.message.trim_end_matches('.')
            );
            return Err(if failure.bad_input { bad_input!("{message}") } else { anyhow!(message) });
        }
    }
    Ok(())
}

fn dry_run(args: &Args, plan: &Plan, store: &Store, out: &Path) -> Result<()> {
    let tasks = forecast(plan, store, &History::load(out), &args.force);
    let pending: Vec<Vec<String>> =
        tasks.iter().filter_map(|task| Some(vec![task.task.clone(), task.reason.clone()?])).collect();
    let (would_run, cached) = (pending.len(), tasks.len() - pending.len());
    let mut estimate = Facts::new();
    for (task, forecast) in plan.tasks.iter().zip(&tasks) {
        for (what, count) in &task.estimate {
            *estimate.entry(what).or_default() += if forecast.reason.is_some() { *count } else { 0 };
        }
    }
    if args.json {
        return print_json(
            &json!({"ran": 0, "cached": cached, "failed": 0, "would_run": would_run, "estimate": estimate, "tasks": tasks}),
        );
    }
    if would_run > 0 {
        print_table(&pending)?;
    }
    for (what, count) in estimate {
        print(format!("{}: {count}", what.replace('_', " ")))?;
    }
    print(format!("{would_run} would run, {cached} cached"))
}
