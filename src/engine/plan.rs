//! A checked graph of tasks, in an order where every task follows its inputs.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde_json::Value;

use super::{Environment, Estimate, ExternalInput, HashedFiles, Kind, Placement, Reach, TaskPolicy};
use crate::artifacts::{Ancestor, Axes};

pub struct Plan {
    pub stages: Vec<PlannedStage>,
    pub tasks: Vec<PlannedTask>,
}

pub struct PlannedStage {
    pub name: String,
    pub kind: &'static Kind,
    pub reads: Vec<String>,
    pub policy: TaskPolicy,
    /// Its own axes and the inherited ones.
    pub matrix: IndexMap<String, Vec<Value>>,
    pub tasks: std::ops::Range<usize>,
}

pub struct PlannedTask {
    /// Such as `finetune[fold=0,member=1]`.
    pub id: String,
    pub stage: usize,
    pub axes: Axes,
    pub settings: Value,
    pub sources: BTreeMap<&'static str, ExternalInput>,
    pub files: HashedFiles,
    pub environment: Environment,
    pub placement: Placement,
    pub estimate: Estimate,
    /// The stage of each of its ancestors.
    pub descends_from: BTreeMap<Ancestor, String>,
    pub inputs: Vec<Link>,
}

/// A port of one task, and the task that feeds it.
#[derive(Clone, Copy)]
pub struct Link {
    pub port: &'static str,
    pub reach: Reach,
    pub task: usize,
}

impl Plan {
    pub fn stage_of(&self, task: usize) -> &PlannedStage {
        &self.stages[self.tasks[task].stage]
    }

    /// A name for a task that is safe in a path and sorts in the stage's order.
    pub fn file_stem(&self, task: usize) -> String {
        let stage = self.stage_of(task);
        file_stem(&stage.name, task - stage.tasks.start)
    }
}

/// `index` counts the stage's tasks.
pub fn file_stem(stage: &str, index: usize) -> String {
    format!("{stage}-{index:05}")
}

/// A setting's value as a person would write it.
pub fn describe_value(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
