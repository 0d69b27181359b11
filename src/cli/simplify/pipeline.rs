//! The pipelines that `duda simplify` runs in a private workspace: one that proposes substitutes, and one that fetches
//! the model which compares a rewrite with its sentence.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::Args;
use crate::artifacts::tables::SubstituteRow;
use crate::cli::launch::{Launch, RunRequest};
use crate::deploy::simplify::Workspace;
use crate::engine::Store;
use crate::lexical::artifacts::Substitutes;
use crate::support::error::{Stop, bad_input, exit_code, suggest};
use crate::support::files;
use crate::support::log::log;

/// The kind of stage that asks a chat server.
const GENERATE: &str = "generate";
const PROPOSING: &str = "finding substitutes";
const SHIPPED: &str = "pipelines/lexical.yaml";
/// The stage of the shipped pipeline that fetches a Sentence Transformers model.
const EMBEDDINGS: &str = "embeddings";

/// The folder of the converted model in the lasting store.
pub fn similarity_model(
    args: &Args,
    workspace: &Workspace,
    store: &Store,
    shipped: &Path,
) -> Result<PathBuf> {
    let mut request = request_for(args, shipped.join(SHIPPED), &workspace.store);
    request.stages = vec![EMBEDDINGS.into()];
    let named = args
        .similarity_model
        .iter()
        .map(|name| format!("{EMBEDDINGS}.name={}", serde_json::Value::from(&**name)));
    request.overrides.extend(named);
    let launch =
        Launch { label: Some("fetching the model that compares meanings"), ..request.prepare(false)? };
    let outcomes = launch.execute(&workspace.path().join("logs"))?;
    launch.check(&outcomes)?;
    workspace.keep(&launch.plan, &outcomes, false)?;
    Ok(store.dir(
        &outcomes.last().and_then(|outcome| outcome.artifact()).context("the model was not fetched")?.key,
    ))
}

pub fn log_kept_replies(args: &Args, store: &Store) {
    let place = args.store.as_ref().map(|root| format!(" --store {}", root.display())).unwrap_or_default();
    log(format!(
        "chat replies are kept in {}, so that none is paid for twice. `duda gc --simplify{place}` removes them",
        store.root().display()
    ));
}

fn request_for(args: &Args, pipeline: PathBuf, store: &Store) -> RunRequest {
    RunRequest { store: Some(store.root().into()), device: args.document.device, ..RunRequest::of(pipeline) }
}

/// Runs the lexical pipeline on the items, and gives each one's substitutes.
pub fn propose(
    args: &Args,
    store: &Store,
    shipped: &Path,
    items: &[String],
) -> Result<Vec<Vec<SubstituteRow>>> {
    log(format!("{PROPOSING} for the hard words: {}", items.len()));
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    let workspace = Workspace::new(store)?;
    let items_file = workspace.path().join("items.jsonl");
    files::write(&items_file, items.concat())?;
    // Until tasks run, nothing else looks for Ctrl-C, and preparing may wait long on a download.
    let watching = signals.handle();
    let folder = workspace.path().to_owned();
    std::thread::spawn(move || {
        if signals.forever().next().is_some() {
            let _ = files::remove(&folder);
            std::process::exit(exit_code(&Stop::Interrupted.into()).into());
        }
    });
    let launch = Launch { label: Some(PROPOSING), ..prepare(args, &workspace.store, shipped, &items_file)? };
    watching.close();

    let outcomes = launch.execute(&workspace.path().join("logs"))?;
    if launch.plan.stages.iter().any(|stage| stage.kind.name == GENERATE) {
        log_kept_replies(args, store);
    }
    let lists = launch.check(&outcomes).and_then(|()| {
        let dirs = outcomes.iter().filter_map(|outcome| Some(launch.store.dir(&outcome.artifact()?.key)));
        lists_of(
            args.system.as_deref(),
            &Vec::from_iter(dirs.filter_map(Substitutes::in_folder)),
            items.len(),
        )
    });
    workspace.keep(&launch.plan, &outcomes, args.keep_sentences)?;
    lists
}

fn prepare(args: &Args, store: &Store, shipped: &Path, items: &Path) -> Result<Launch> {
    let mut request =
        request_for(args, args.pipeline.clone().unwrap_or_else(|| shipped.join(SHIPPED)), store);
    let path = |path: &Path| serde_json::Value::from(path.to_string_lossy());
    if let Some(words) = &args.words
        && request.document()?.stages.contains_key("words")
    {
        request.overrides.push(format!("words.path={}", path(words)));
        request
            .overrides
            .extend(["url", "sha256", "texts", "language"].map(|key| format!("words.{key}=null")));
    }
    request.overrides.extend(args.overrides.iter().cloned());
    request.overrides.push(format!("items.path={}", path(items)));
    let unset = ["url", "sha256", "sentence", "word", "gold", "limit", "sample", "also", "encoding"];
    request.overrides.extend(unset.map(|key| format!("items.{key}=null")));
    let chats = request.document()?.stages.into_iter().filter(|(_, stage)| stage.kind == GENERATE);
    // Further samples only measure a system's spread, so they would be paid for and never shown.
    request
        .overrides
        .extend(chats.flat_map(|(name, _)| [format!("{name}.private=true"), format!("{name}.samples=null")]));
    request.prepare(false)
}

/// The lists of the system that is named, or else of the last.
fn lists_of(system: Option<&str>, proposed: &[Substitutes], items: usize) -> Result<Vec<Vec<SubstituteRow>>> {
    let mut systems = Substitutes::systems(proposed, items)?;
    let names = suggest(system.unwrap_or_default(), systems.keys());
    let chosen = system.map_or(systems.len().checked_sub(1), |name| systems.get_index_of(name));
    let lists = chosen.and_then(|index| systems.swap_remove_index(index));
    let (_, lists) = lists.ok_or_else(|| bad_input!("the pipeline has no such system; {names}"))?;
    Ok(lists)
}
