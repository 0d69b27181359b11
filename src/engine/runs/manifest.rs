//! `manifest.json`: what a run was asked, what it read, and what it ran on.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{RunFolder, has_lost};
use crate::engine::{Hardware, Outcome, Plan, PlannedStage, Store};

pub const FILE: &str = "manifest.json";
pub const FORMAT: u64 = 1;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    Succeeded,
    /// Only some stages were asked for.
    Partial,
    /// Every task finished, and a gate tripped.
    Gated,
    Interrupted,
    Failed,
}

impl RunStatus {
    /// Whether every task of the whole pipeline gave its artifact.
    pub fn is_whole(self) -> bool {
        matches!(self, Self::Succeeded | Self::Gated)
    }
}

impl fmt::Display for RunStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

pub struct Invocation<'a> {
    pub name: &'a str,
    pub pipeline: &'a Path,
    pub overrides: &'a [String],
    pub hardware: &'a Hardware,
    pub status: RunStatus,
    /// What the gates found.
    pub tripped: &'a [String],
    /// The ids of the runs that the gates are pinned to.
    pub pinned: &'a BTreeSet<String>,
}

pub fn build(
    run: &RunFolder,
    invocation: &Invocation,
    plan: &Plan,
    outcomes: &[Outcome],
    store: &Store,
) -> Value {
    let stages: IndexMap<&String, Value> =
        plan.stages.iter().map(|stage| (&stage.name, describe(plan, stage))).collect();
    let inputs = plan.tasks.iter().flat_map(|task| {
        task.sources.iter().map(|(key, source)| json!({"task": task.id, "setting": key, "location": source.location, "content": source.content}))
    });
    let mut versions = BTreeMap::from([("duda", env!("CARGO_PKG_VERSION"))]);
    let onnx_runtimes = plan.tasks.iter().filter_map(|task| task.environment.onnx_runtime.as_deref());
    versions.extend(onnx_runtimes.map(|version| ("ONNX Runtime", version)));
    let tasks = plan.tasks.iter().zip(outcomes).map(|(task, outcome)| {
        json!({
            "task": task.id,
            "status": outcome.status(),
            "device": task.placement.device(),
            "key": outcome.artifact().map(|artifact| &artifact.key),
            "digest": outcome.artifact().map(|artifact| &artifact.digest),
            "runner_up": has_lost(outcome),
            "descends_from": task.descends_from,
            "error": if let Outcome::Failed(failure) = outcome { Some(&failure.message) } else { None },
        })
    });
    let notes: IndexSet<&String> =
        outcomes.iter().filter_map(Outcome::artifact).flat_map(|artifact| &artifact.notes).collect();
    let folder = std::env::current_dir().ok().map(|folder| folder.to_string_lossy().into_owned());
    json!({
        "format": FORMAT,
        "run": run.id,
        "status": invocation.status,
        "gates": invocation.tripped,
        "pinned": invocation.pinned,
        "started": run.started.to_string(),
        "finished": jiff::Timestamp::now().to_string(),
        "pipeline": {"name": invocation.name, "path": invocation.pipeline.to_string_lossy(), "set": invocation.overrides, "folder": folder},
        "store": store.root().to_string_lossy(),
        "versions": versions,
        "machine": {
            "os": std::env::consts::OS,
            "architecture": std::env::consts::ARCH,
            "processor": processor(),
            "cores": invocation.hardware.cores,
            "gpus": invocation.hardware.proven_gpus(),
        },
        "inputs": inputs.collect::<Vec<_>>(),
        "stages": stages,
        "notes": notes,
        "tasks": tasks.collect::<Vec<_>>(),
    })
}

/// The settings that all the stage's tasks share. The others are in `matrix` or in `inputs`.
fn describe(plan: &Plan, stage: &PlannedStage) -> Value {
    let tasks = &plan.tasks[stage.tasks.clone()];
    let mut settings = tasks.first().and_then(|task| task.settings.as_object()).cloned().unwrap_or_default();
    settings.retain(|key, value| tasks.iter().all(|task| task.settings[key] == *value));
    json!({"kind": stage.kind.name, "version": stage.kind.version, "reads": stage.reads, "matrix": stage.matrix, "settings": settings})
}

fn processor() -> Option<String> {
    let info = std::fs::read_to_string("/proc/cpuinfo").ok()?;
    let line = info.lines().find(|line| line.starts_with("model name"))?;
    Some(line.split_once(':')?.1.trim().to_owned())
}
