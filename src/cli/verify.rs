//! `duda verify`.

use anyhow::{Result, ensure};
use serde_json::json;

use super::{StoreArgs, print, print_json};
use crate::chat::ReplyStore;
use crate::cli::launch::RunRequest;
use crate::engine::runs::{self, Run};
use crate::engine::{DeviceChoice, Store, changed_since};
use crate::support::device::Device;
use crate::support::error::{bad_input, require};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    place: StoreArgs,
    /// Remove the damaged artifacts, so that the next run makes them again
    #[arg(long)]
    repair: bool,
    /// Also compute a run again from nothing, and compare every task's result [default: latest]
    #[arg(long, value_name = "RUN", num_args = 0..=1, default_missing_value = "latest")]
    recompute: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let (out, store) = args.place.find()?;
    let (artifacts, mut damaged) = store.verify(args.repair)?;
    let repaired = if args.repair { damaged.len() } else { 0 };
    let (replies, unreadable) = ReplyStore::in_store(store.root()).verify()?;
    damaged.extend(unreadable);
    let run = args.recompute.as_deref().map(|name| runs::named(out.as_deref(), name)).transpose()?;
    let differing = run.as_ref().map(|run| recompute(run, &store)).transpose()?;
    if args.json {
        print_json(
            &json!({"artifacts": artifacts, "replies": replies, "damaged": damaged, "repaired": repaired, "differing": differing}),
        )?;
    } else {
        damaged.iter().try_for_each(print)?;
        print(format!(
            "{artifacts} artifacts and {replies} replies checked, {} damaged, {repaired} removed",
            damaged.len()
        ))?;
        for (run, differing) in run.iter().zip(&differing) {
            differing.iter().try_for_each(|task| print(format!("{task} gave another result")))?;
            print(format!(
                "{} of {} tasks of {} reproduced to the bit",
                run.tasks.len() - differing.len(),
                run.tasks.len(),
                run.id
            ))?;
        }
    }
    ensure!(
        damaged.len() == repaired,
        "the store is damaged. --repair removes damaged artifacts; delete a damaged reply to ask for it again"
    );
    ensure!(
        differing.is_none_or(|tasks| tasks.is_empty()),
        "the run did not reproduce. Results are equal to the bit only on one kind of processor"
    );
    Ok(())
}

/// The tasks whose results differ from the run's. Chat replies come from the store, so nothing is paid for.
fn recompute(run: &Run, store: &Store) -> Result<Vec<String>> {
    require!(
        run.tasks.iter().all(|task| task.digest.is_some()),
        "the run {} did not finish, so it cannot be compared",
        run.id
    );
    if let Some(folder) = &run.pipeline.folder {
        require!(
            std::env::set_current_dir(folder).is_ok(),
            "the run was started in {}, which is gone",
            folder.display()
        );
    }
    // A store that cannot be written to has neither a lease to take nor room to work in.
    let _lease = store.lease().ok();
    let scratch = store.temporary("").or_else(|_| tempfile::tempdir())?;
    ReplyStore::in_store(store.root()).share_with(scratch.path())?;
    let had_gpu = !run.machine.gpus.is_empty() || run.tasks.iter().any(|task| task.device == Device::Cuda);
    let device = if had_gpu { DeviceChoice::Auto } else { DeviceChoice::Cpu };
    let overrides = run.pipeline.set.clone();
    let stages = run.stages.keys().cloned().collect();
    let request = RunRequest {
        overrides,
        stages,
        device,
        store: Some(scratch.path().into()),
        ..RunRequest::of(run.pipeline.path.clone())
    };
    let launch = request.prepare(false)?;
    let recorded: Vec<_> = run
        .tasks
        .iter()
        .filter_map(|task| Some((&*task.task, task.key.as_deref()?, task.digest.as_deref()?)))
        .collect();
    if let Some(task) = changed_since(&launch.plan, &recorded) {
        return Err(bad_input!(
            "the settings, inputs or versions of {task} are not those of the run {}. Restore them, or verify a newer run",
            run.id
        ));
    }
    let outcomes = launch.execute(&scratch.path().join("logs"))?;
    launch.check(&outcomes)?;
    let pairs = recorded.iter().zip(&outcomes);
    let differing = pairs.filter(|((.., digest), outcome)| {
        outcome.artifact().is_none_or(|artifact| artifact.digest != *digest)
    });
    Ok(differing.map(|((task, ..), _)| task.to_string()).collect())
}
