//! `duda simplify`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::init;
use super::predict::Document;
use crate::artifacts::tables::{JudgedRow, free_names};
use crate::cli::launch::RunRequest;
use crate::deploy::predict::judge_in_batches;
use crate::deploy::simplify::{Entry, Finder, Glossary, add_substitutes, review_page, write_items};
use crate::input::table::Format;
use crate::lexical::Frequencies;
use crate::lexical::artifacts::{Substitutes, words_of};
use crate::model::checkpoint::TextTokenizer;
use crate::support::error::{bad_input, suggest};
use crate::support::files;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    document: Document,
    /// The output's format [default: jsonl, or as --output says]
    #[arg(long, value_enum)]
    format: Option<Layout>,
    /// Terms to leave alone: one on each line, or a table's column `term`
    #[arg(long, value_name = "FILE")]
    glossary: Option<PathBuf>,
    /// A frequency list, which finds hard words and ranks substitutes better
    #[arg(long, value_name = "FILE")]
    words: Option<PathBuf>,
    /// The most hard words in a sentence
    #[arg(long, value_name = "N", default_value_t = 3)]
    max_words: usize,
    /// The most substitutes for a word
    #[arg(long, value_name = "N", default_value_t = 5)]
    substitutes: usize,
    /// The lexical pipeline that proposes them, such as unihd.yaml for a chat server [default: the shipped lexical.yaml]
    #[arg(long, value_name = "FILE")]
    pipeline: Option<PathBuf>,
    /// Change a setting of that pipeline
    #[arg(long = "set", value_name = "STAGE.KEY=VALUE")]
    overrides: Vec<String>,
    /// Which of its systems to take [default: the last]
    #[arg(long, value_name = "NAME")]
    system: Option<String>,
    /// Where it keeps models, results and chat replies [default: duda/store in the user's data folder]
    #[arg(long, value_name = "DIR")]
    store: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Layout {
    #[value(alias = "ndjson")]
    Jsonl,
    #[value(alias = "htm")]
    Html,
}

pub fn run(args: &Args) -> Result<()> {
    let layout = args.document.format(args.format, Layout::Jsonl)?;
    let glossary = args
        .glossary
        .as_deref()
        .map(|path| Glossary::read(path, &args.document.reading.clone().into()))
        .transpose()?;
    let frequencies =
        args.words.as_deref().map(|path| Frequencies::read(path, &Format::default(), &[])).transpose()?;
    let (passages, mut destination, mut bundle) =
        args.document.open(&[&args.glossary, &args.words, &args.pipeline])?;
    let tokenizer = TextTokenizer::clone(&bundle.tokenizer);
    let finder =
        Finder { tokenizer, frequencies, glossary: glossary.unwrap_or_default(), most: args.max_words };
    let mut entries = Vec::new();
    judge_in_batches(&mut bundle, passages.rows, |batch| {
        batch.into_iter().try_for_each(|(passage, judgement)| {
            Entry::new(passage, judgement, &finder).map(|entry| entries.push(entry))
        })
    })?;
    drop((bundle, finder));

    let scratch = tempfile::tempdir()?;
    let items = scratch.path().join("items.jsonl");
    let count = write_items(&entries, &items)?;
    if count > 0 {
        add_substitutes(&mut entries, propose(args, &items, count)?, args.substitutes)?;
    }
    let mut columns = [vec!["words".into()], passages.columns].concat();
    columns = free_names::<JudgedRow>(&columns).split_off(1);
    destination.write(&match layout {
        Layout::Jsonl => entries.iter().map(|entry| format!("{}\n", entry.json(&columns))).collect(),
        Layout::Html => review_page(&args.document.name(), &entries)?,
    })?;
    destination.finish()
}

/// Runs the lexical pipeline on the items, and gives each one's substitutes.
fn propose(args: &Args, items: &Path, count: usize) -> Result<Vec<Vec<String>>> {
    let scratch = files::parent(items);
    init::write_shipped(scratch)?;
    let pipeline = args.pipeline.clone().unwrap_or_else(|| scratch.join("pipelines/lexical.yaml"));
    let store = args.store.clone().map_or_else(|| files::data_dir().map(|data| data.join("store")), Ok)?;
    let mut request =
        RunRequest { store: Some(store), device: args.document.device, ..RunRequest::of(pipeline) };
    let path = |path: &Path| serde_json::Value::from(path.to_string_lossy());
    if let Some(words) = &args.words
        && request.document()?.stages.contains_key("words")
    {
        request.overrides.push(format!("words.path={}", path(words)));
        request.overrides.extend(["url", "sha256", "texts"].map(|key| format!("words.{key}=null")));
    }
    request.overrides.extend(args.overrides.iter().cloned());
    request.overrides.push(format!("items.path={}", path(items)));
    let unset = ["url", "sha256", "sentence", "word", "gold", "limit", "encoding"];
    request.overrides.extend(unset.map(|key| format!("items.{key}=null")));

    let launch = request.prepare(false)?;
    let outcomes = launch.execute(&launch.store.root().join("logs"))?;
    launch.check(&outcomes)?;
    let dirs = outcomes.iter().filter_map(|outcome| Some(launch.store.dir(&outcome.artifact()?.key)));
    let proposed: Vec<Substitutes> = dirs.filter_map(Substitutes::in_folder).collect();
    let mut systems = Substitutes::systems(&proposed, count)?;
    let names = suggest(args.system.as_deref().unwrap_or_default(), systems.keys());
    let chosen = args.system.as_ref().map_or(systems.len().checked_sub(1), |name| systems.get_index_of(name));
    let lists = chosen.and_then(|index| systems.swap_remove_index(index));
    let (_, lists) = lists.ok_or_else(|| bad_input!("the pipeline has no such system; {names}"))?;
    Ok(lists.iter().map(|list| words_of(list)).collect())
}
