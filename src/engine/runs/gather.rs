//! Brings the tasks' tables and pages from the store into a run's folder.

use std::iter::{RepeatN, repeat_n};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use arrow_array::{ArrayRef, BooleanArray, Float64Array, Int64Array, StringArray};
use indexmap::IndexMap;
use rayon::prelude::*;
use serde_json::Value;

use super::{RunFolder, has_lost};
use crate::artifacts::tables::{self, TaskRow};
use crate::engine::{Outcome, Plan, Store, describe_value};
use crate::support::files;

pub(super) const TASKS_TABLE: &str = "tables/tasks/tasks.parquet";
/// Axes that are already columns of the tables that need them.
const OWN_COLUMNS: [&str; 4] = ["fold", "member", "rate", "sites"];

impl RunFolder {
    /// Gathers what the finished tasks made, whether or not all of them finished.
    pub fn gather(&self, plan: &Plan, outcomes: &[Outcome], store: &Store) -> Result<()> {
        let mut tables: IndexMap<&str, Vec<(usize, PathBuf)>> = IndexMap::new();
        let mut pages: IndexMap<&str, Vec<(usize, PathBuf)>> = IndexMap::new();
        for (task, artifact) in
            outcomes.iter().enumerate().filter_map(|(task, outcome)| Some((task, outcome.artifact()?)))
        {
            for file in artifact.files.keys() {
                let part = (task, store.dir(&artifact.key).join(file));
                if let Some(table) =
                    file.strip_prefix("tables/").and_then(|name| name.strip_suffix(".parquet"))
                {
                    tables.entry(table).or_default().push(part);
                } else if let Some(name) = file.strip_prefix("publish/") {
                    pages.entry(name).or_default().push(part);
                }
            }
        }
        for (table, parts) in tables {
            self.add_table(plan, table, &parts)?;
        }
        for (name, parts) in pages {
            if let Some((_, path)) = parts.iter().find(|(task, _)| !has_lost(&outcomes[*task])) {
                files::link(path, &self.dir.join(name))?;
            }
            for (task, path) in &parts {
                if parts.len() > 1 || plan.stage_of(*task).tasks.len() > 1 {
                    files::link(path, &self.dir.join(plan.file_stem(*task)).join(name))?;
                }
            }
        }
        let rows: Vec<TaskRow> =
            outcomes.iter().enumerate().map(|(task, outcome)| task_row(plan, task, outcome)).collect();
        tables::write_with_columns(&self.dir.join(TASKS_TABLE), &rows, Vec::new())
    }

    /// Any other axis of the tasks that wrote a table, such as a seed, becomes a column of all its files.
    fn add_table(&self, plan: &Plan, table: &str, parts: &[(usize, PathBuf)]) -> Result<()> {
        let mut axes: IndexMap<&String, Vec<&Value>> = IndexMap::new();
        for (axis, value) in parts.iter().flat_map(|(task, _)| &plan.tasks[*task].axes) {
            if !OWN_COLUMNS.contains(&axis.as_str()) {
                axes.entry(axis).or_default().push(value);
            }
        }
        let makers: Vec<_> = axes.iter().map(|(&axis, values)| (axis, column_maker(values))).collect();
        parts.par_iter().try_for_each(|(task, from)| {
            let to = self.dir.join("tables").join(table).join(format!("{}.parquet", plan.file_stem(*task)));
            if makers.is_empty() {
                return files::link(from, &to);
            }
            let own = &plan.tasks[*task].axes;
            tables::copy_with_columns(from, &to, |rows| {
                makers
                    .iter()
                    .map(|&(axis, make)| (axis.clone(), make(repeat_n(own.get(axis), rows))))
                    .collect()
            })
        })
    }
}

/// What repeats one of an axis's values, in the narrowest type that holds `all` of them.
fn column_maker(all: &[&Value]) -> fn(RepeatN<Option<&Value>>) -> ArrayRef {
    if all.iter().all(|value| value.is_i64()) {
        |values| Arc::new(values.map(|value| value?.as_i64()).collect::<Int64Array>())
    } else if all.iter().all(|value| value.is_number()) {
        |values| Arc::new(values.map(|value| value?.as_f64()).collect::<Float64Array>())
    } else if all.iter().all(|value| value.is_boolean()) {
        |values| Arc::new(values.map(|value| value?.as_bool()).collect::<BooleanArray>())
    } else {
        |values| Arc::new(values.map(|value| value.map(describe_value)).collect::<StringArray>())
    }
}

fn task_row(plan: &Plan, task: usize, outcome: &Outcome) -> TaskRow {
    TaskRow {
        stage: plan.stage_of(task).name.clone(),
        task: plan.tasks[task].id.clone(),
        key: outcome.artifact().map(|artifact| artifact.key.clone()),
        status: outcome.status().into(),
        cached: matches!(outcome, Outcome::Cached(_)),
        seconds: outcome.artifact().map(|artifact| artifact.seconds),
        device: plan.tasks[task].placement.device().name().into(),
    }
}
