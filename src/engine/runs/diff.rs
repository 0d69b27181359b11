//! What differs between two runs.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use super::record::{Run, describe, figures};
use crate::maths::stats::Metric;

#[derive(Serialize)]
pub struct Change {
    /// `setting`, `input`, `version` or `metric`.
    pub kind: &'static str,
    pub name: String,
    pub a: Value,
    pub b: Value,
    /// What a change of the kind `metric` measures.
    #[serde(skip)]
    pub metric: Option<Metric>,
}

pub fn changes(a: &Run, b: &Run) -> Result<Vec<Change>> {
    let mut metrics = BTreeMap::new();
    let mut values = |run: &Run| {
        let mut values = Values::new();
        for (subject, value) in figures(&run.dir)? {
            metrics.extend(subject.get("metric").map(|name| (describe(&subject), Metric::named(name))));
            values.insert(describe(&subject), value.into());
        }
        anyhow::Ok(values)
    };
    let moved = differences("metric", values(a)?, values(b)?).into_iter();
    let mut changes = setup_changes(a, b);
    changes.extend(moved.map(|change| Change { metric: metrics.get(&change.name).copied(), ..change }));
    Ok(changes)
}

/// The settings, inputs and versions that differ.
pub fn setup_changes(a: &Run, b: &Run) -> Vec<Change> {
    let changes = setup(a).into_iter().zip(setup(b)).flat_map(|((kind, a), (_, b))| differences(kind, a, b));
    changes.filter(|change| !is_inherited(change, [a, b])).collect()
}

/// Whether it is an axis that changed only because it did in a stage that is read.
fn is_inherited(change: &Change, runs: [&Run; 2]) -> bool {
    let Some((stage, axis)) = change.name.split_once(".matrix.") else { return false };
    let values = |stage: &str| runs.map(|run| run.stages.get(stage).and_then(|own| own["matrix"].get(axis)));
    let reads = runs.into_iter().filter_map(|run| run.stages.get(stage)?["reads"].as_array());
    reads.flatten().filter_map(Value::as_str).any(|read| values(read) == values(stage))
}

type Values = BTreeMap<String, Value>;

fn differences(kind: &'static str, mut a: Values, mut b: Values) -> Vec<Change> {
    let names: BTreeSet<String> = a.keys().chain(b.keys()).cloned().collect();
    let change = |name: String| {
        let [a, b] = [&mut a, &mut b].map(|values| values.remove(&name).unwrap_or_default());
        (a != b).then_some(Change { kind, name, a, b, metric: None })
    };
    names.into_iter().filter_map(change).collect()
}

fn setup(run: &Run) -> [(&'static str, Values); 3] {
    let mut settings = Values::new();
    let mut versions = run.versions.clone();
    for (stage, described) in &run.stages {
        settings.extend(["kind", "reads"].map(|key| (format!("{stage}.{key}"), described[key].clone())));
        for (part, prefix) in [("settings", ""), ("matrix", "matrix.")] {
            let entries = described[part].as_object().into_iter().flatten();
            settings.extend(entries.map(|(key, value)| (format!("{stage}.{prefix}{key}"), value.clone())));
        }
        versions.insert(format!("the stage {stage}"), described["version"].clone());
    }
    versions.insert("the processor".into(), run.machine.processor.clone());
    versions.insert("the GPUs".into(), run.machine.gpus.iter().map(|gpu| gpu["name"].clone()).collect());
    let inputs =
        run.inputs.iter().map(|input| (format!("{}.{}", input.task, input.setting), input.content.clone()));
    [("setting", settings), ("input", inputs.collect()), ("version", versions)]
}
