//! What a run read, and how that differs from an earlier run's, in words.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anyhow::Result;

use crate::artifacts::Examples;
use crate::artifacts::tables::{self, ExampleRow, Table};
use crate::engine::runs::{Change, Input, Run, setup_changes};
use crate::report::nights::shown_value;

const NAMES_SHOWN: usize = 3;
/// The kind of stage, and its setting, that name a run's texts.
const CORPORA: [(&str, &str); 5] = [
    ("corpus", "path"),
    ("tables", "predictions"),
    ("tables", "samples"),
    ("items", "path"),
    ("drift", "path"),
];

fn kind<'a>(run: &'a Run, input: &Input) -> &'a str {
    let stage = input.task.split('[').next().and_then(|stage| run.stages.get(stage));
    stage.and_then(|stage| stage["kind"].as_str()).unwrap_or_default()
}

fn is_corpus(run: &Run, input: &Input) -> bool {
    CORPORA.contains(&(kind(run, input), &input.setting))
}

/// Without the folders, of a location that may list several files.
fn file_names(location: &str) -> String {
    let name = |path: &str| {
        Path::new(path).file_name().map_or(path.into(), |name| name.to_string_lossy().into_owned())
    };
    Vec::from_iter(location.split(", ").map(name)).join(", ")
}

fn listed(names: impl Iterator<Item = String>) -> Option<String> {
    let names = Vec::from_iter(BTreeSet::from_iter(names));
    let more = if names.len() > NAMES_SHOWN {
        format!(" and {} more", names.len() - NAMES_SHOWN)
    } else {
        String::new()
    };
    (!names.is_empty()).then(|| names[..names.len().min(NAMES_SHOWN)].join(", ") + &more)
}

pub fn corpus(run: &Run) -> Option<String> {
    listed(run.inputs.iter().filter(|input| is_corpus(run, input)).map(|input| file_names(&input.location)))
}

pub fn model(run: &Run) -> Option<String> {
    let of_input = |input: &Input| match (kind(run, input), input.setting.as_str()) {
        ("tables", "predictions" | "samples") => Some("your own".into()),
        ("tokenizer", _) => None,
        (_, "name") | ("import", "path") | ("drift", "model") => Some(input.location.clone()),
        _ => None,
    };
    let chat_models =
        run.stages.values().filter(|stage| stage["kind"] == "generate" || stage["kind"] == "chat");
    let chat_models = chat_models.filter_map(|stage| Some(stage["settings"]["model"].as_str()?.into()));
    let columns =
        run.stages.values().filter(|stage| stage["kind"] == "answers").map(|_| "your own answers".into());
    listed(run.inputs.iter().filter_map(of_input).chain(chat_models).chain(columns))
}

/// A sentence for each setting, input and version that differs.
pub fn changes(earlier: &Run, later: &Run) -> Vec<String> {
    let in_words = |Change { kind, name, a, b, .. }| match kind {
        "input" => input_change(&name, [earlier, later]),
        "version" => format!("The version of {name}: {} → {}.", shown_value(&a), shown_value(&b)),
        _ => format!("{name}: {} → {}.", shown_value(&a), shown_value(&b)),
    };
    setup_changes(earlier, later).into_iter().map(in_words).collect()
}

fn input_change(name: &str, runs: [&Run; 2]) -> String {
    let is_named = |input: &&Input| format!("{}.{}", input.task, input.setting) == name;
    let [before, after] = runs.map(|run| run.inputs.iter().find(is_named));
    let file = |input: &Input| file_names(&input.location);
    let (before, after) = match (before, after) {
        (Some(before), Some(after)) => (before, after),
        (Some(gone), None) => return format!("{name}, {}, was removed.", file(gone)),
        (None, new) => return format!("{name}, {}, was added.", new.map(file).unwrap_or_default()),
    };
    let what = match file(before) == file(after) {
        true => format!("{} ({name}) changed", file(after)),
        false => format!("{name} was {}, and is now {}", file(before), file(after)),
    };
    let how = is_corpus(runs[1], after).then(|| corpus_change(&after.task, runs).ok()?).flatten();
    format!("{what}{}.", how.map(|how| format!(": {how}")).unwrap_or_default())
}

/// None unless both runs have the texts that the stage read.
fn corpus_change(stage: &str, runs: [&Run; 2]) -> Result<Option<String>> {
    let (Some(before), Some(after)) = (labels(runs[0], stage)?, labels(runs[1], stage)?) else {
        return Ok(None);
    };
    let new = after.keys().filter(|text| !before.contains_key(*text)).count();
    let gone = before.len() + new - after.len();
    let relabelled =
        after.iter().filter(|(text, label)| before.get(*text).is_some_and(|was| was != *label)).count();
    Ok(Some(match new + gone + relabelled {
        0 => format!("it has the same {} texts and labels", after.len()),
        _ => format!(
            "of {} texts, {new} are new and {relabelled} have another label, and {gone} are gone",
            after.len()
        ),
    }))
}

/// Each distinct text's label. The user's id stands in for a missing text.
fn labels(run: &Run, stage: &str) -> Result<Option<HashMap<String, Option<String>>>> {
    let parts = run.parts(ExampleRow::NAME);
    let Some(part) = parts.iter().find(|part| part.name() == stage) else { return Ok(None) };
    let ids = tables::named_column(&part.path, Examples::SOURCE_ID)?;
    let entry = |row: ExampleRow| {
        (
            ids.get(row.id.0)
                .filter(|_| row.text.is_empty())
                .cloned()
                .unwrap_or(row.text_or_pair().identity()),
            row.label,
        )
    };
    tables::stream_file(&part.path, None)?.map(|row| row.map(entry)).collect::<Result<_>>().map(Some)
}
