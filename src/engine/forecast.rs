//! The dry run: which tasks would run, and why.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::key::KeyInputs;
use super::{Outcome, Plan, Store};
use crate::support::files;

/// The key that each task last had in an output folder. It serves explanations only.
#[derive(Default, Serialize, Deserialize)]
pub struct History(BTreeMap<String, String>);

impl History {
    const FILE: &str = "history.json";

    pub fn load(out: &Path) -> Self {
        files::read_json(&out.join(Self::FILE)).unwrap_or_default()
    }

    pub fn record(out: &Path, plan: &Plan, outcomes: &[Outcome]) -> Result<()> {
        let mut history = Self::load(out);
        for (task, outcome) in plan.tasks.iter().zip(outcomes) {
            history.0.extend(outcome.artifact().map(|artifact| (task.id.clone(), artifact.key.clone())));
        }
        files::write_json(&out.join(Self::FILE), &history)
    }
}

#[derive(Serialize)]
pub struct Forecast {
    pub task: String,
    /// Why the task would run; none if it is cached.
    pub reason: Option<String>,
}

pub fn forecast(plan: &Plan, store: &Store, history: &History, force: &[String]) -> Vec<Forecast> {
    // The digest of each task that will be reused.
    let mut digests: Vec<Option<String>> = Vec::new();
    let mut forecasts = Vec::new();
    for (index, task) in plan.tasks.iter().enumerate() {
        let pending = task.inputs.iter().filter(|link| digests[link.task].is_none());
        let pending: BTreeSet<&str> = pending.map(|link| plan.stage_of(link.task).name.as_str()).collect();
        let now = KeyInputs::of(plan, index, |input| digests[input].clone().unwrap_or_default());
        let forced = force.contains(&plan.stage_of(index).name);
        let cached = store.find(&now.key()).filter(|_| !forced);

        let reason = cached.is_none().then(|| match history.0.get(&task.id).map(|key| store.find(key)) {
            _ if forced => "forced".into(),
            None => "never run".into(),
            Some(None) => "its artifact is missing or damaged".into(),
            Some(Some(before)) => {
                let mut changes = now.own_changes(&before.ingredients);
                if pending.is_empty() {
                    changes.extend(now.input_changes(&before.ingredients));
                } else if changes.is_empty() {
                    changes.extend(pending.iter().map(|stage| format!("it reads `{stage}`, which will run")));
                }
                changes.join("; ")
            }
        });
        digests.push(cached.map(|artifact| artifact.digest));
        forecasts.push(Forecast { task: task.id.clone(), reason });
    }
    forecasts
}

/// The first task whose key is not the recorded one. `recorded` has each task's id, key and digest, in order.
pub fn changed_since(plan: &Plan, recorded: &[(&str, &str, &str)]) -> Option<String> {
    let is_same = |&index: &usize| {
        recorded.get(index).zip(plan.tasks.get(index)).is_some_and(|((id, key, _), task)| {
            *id == task.id && *key == KeyInputs::of(plan, index, |input| recorded[input].2.into()).key()
        })
    };
    let index = (0..plan.tasks.len().max(recorded.len())).find(|index| !is_same(index))?;
    Some(plan.tasks.get(index).map_or_else(|| recorded[index].0.into(), |task| task.id.clone()))
}
