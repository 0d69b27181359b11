//! What differs between two runs.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use super::record::{Run, describe, figures};

#[derive(Serialize)]
pub struct Change {
    /// `setting`, `input`, `version` or `metric`.
    pub kind: &'static str,
    pub name: String,
    pub a: Value,
    pub b: Value,
}

pub fn changes(a: &Run, b: &Run) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    for ((kind, mut a), (_, mut b)) in facts(a)?.into_iter().zip(facts(b)?) {
        for name in a.keys().chain(b.keys()).cloned().collect::<BTreeSet<_>>() {
            let [a, b] = [&mut a, &mut b].map(|facts| facts.remove(&name).unwrap_or_default());
            changes.extend((a != b).then_some(Change { kind, name, a, b }));
        }
    }
    Ok(changes)
}

type Values = BTreeMap<String, Value>;

fn facts(run: &Run) -> Result<[(&'static str, Values); 4]> {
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
    let metrics = figures(&run.dir)?.into_iter().map(|(subject, value)| (describe(&subject), value.into()));
    Ok([
        ("setting", settings),
        ("input", inputs.collect()),
        ("version", versions),
        ("metric", metrics.collect()),
    ])
}
