//! `duda nightly`.

use anyhow::Result;
use serde_json::json;

use super::diff::Difference;
use super::launch::RunRequest;
use super::{gc, print, print_json, run};
use crate::engine::interrupt;
use crate::engine::runs::{self, Retention};
use crate::report::history;
use crate::support::files;
use crate::support::log::log;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: run::Args,
    /// Keep this many of the newest runs, and `latest`, and those that a gate pins
    #[arg(long, value_name = "N", default_value_t = 10)]
    keep: usize,
}

/// The exit code is the run's, or else that of the first step after it that failed.
pub fn run(Args { run: args, keep }: Args) -> Result<()> {
    if args.dry_run {
        return run::run(args);
    }
    let run::Args { request, json, .. } = args;
    // Even a first night that is refused leaves a page to open.
    let _ = files::create_dir(&request.out_folder().join("runs"));
    let (launch, finished) = run::start(RunRequest { keep_going: true, ..request })?;
    if interrupt::check().is_err() {
        return finished.check(&launch);
    }
    let difference = runs::since_last_good(&launch.out, &finished.run).and_then(Difference::of);
    let retention = Retention { runs: keep, days: 0, forget_missing: false };
    let collected = gc::collect(Some(&std::path::absolute(&launch.out)?), &launch.store, retention, false);
    if json {
        print_json(
            &json!({"run": finished.json(), "diff": difference.as_ref().ok(), "gc": collected.as_ref().ok()}),
        )?;
    } else {
        finished.print()?;
        print(launch.out.join(history::MORNING).display().to_string())?;
        difference.iter().try_for_each(|difference| difference.print(false))?;
        collected.iter().try_for_each(|report| gc::print_report(report, false))?;
    }
    let steps = [finished.check(&launch), difference.map(drop), collected.map(drop)];
    let mut errors = steps.into_iter().filter_map(Result::err);
    let first = errors.next();
    errors.for_each(|error| log(format!("error: {error:#}")));
    first.map_or(Ok(()), Err)
}
