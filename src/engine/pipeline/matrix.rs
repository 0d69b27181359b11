//! A stage's axes, and the tasks that they span.

use anyhow::Result;
use indexmap::IndexMap;
use serde_json::{Map, Value};

use crate::artifacts::{Axes, EPOCH, INDICES};
use crate::engine::describe_value;
use crate::support::error::{bad_input, require};

pub type Matrix = IndexMap<String, Vec<Value>>;

pub const MOST_TASKS: usize = 100_000;

/// Reads `matrix:`. An axis is a list of values; one of the [`INDICES`] may be a count instead.
pub fn parse(written: &Map<String, Value>) -> Result<Matrix> {
    let axis = |name: &str, value: &Value| {
        let is_index = INDICES.contains(&name);
        let values = match (value, value.as_u64()) {
            (Value::Array(values), _) => values.clone(),
            (_, Some(count)) if is_index => count_up(name, count as usize)?,
            _ => return Err(bad_input!("`matrix.{name}` must be a list, such as [{value}]")),
        };
        require!(!values.is_empty(), "`matrix.{name}` has no values");
        require!(
            !is_index || values.iter().all(Value::is_u64),
            "`matrix.{name}` takes whole numbers from {}",
            first_index(name)
        );
        let mut seen = std::collections::HashSet::new();
        if let Some(value) = values.iter().find(|value| !seen.insert(value.to_string())) {
            return Err(bad_input!("`matrix.{name}` lists {value} twice"));
        }
        Ok((name.to_owned(), values))
    };
    written.iter().map(|(name, value)| axis(name, value)).collect()
}

pub fn count_up(name: &str, count: usize) -> Result<Vec<Value>> {
    require!(
        count <= MOST_TASKS,
        "the axis `{name}` has {count} values; a pipeline may have {MOST_TASKS} tasks"
    );
    Ok((first_index(name)..).take(count).map(Value::from).collect())
}

fn first_index(axis: &str) -> usize {
    if axis == EPOCH { 1 } else { 0 }
}

pub fn size(matrix: &Matrix) -> usize {
    matrix.values().fold(1, |size, values| size.saturating_mul(values.len()))
}

/// Every combination, with the last axis changing fastest.
pub fn points(matrix: &Matrix) -> Vec<Axes> {
    matrix.iter().fold(vec![Axes::new()], |points, (name, values)| {
        let extended = |point: &Axes, value: &Value| {
            let mut point = point.clone();
            point.insert(name.clone(), value.clone());
            point
        };
        points.iter().flat_map(|point| values.iter().map(|value| extended(point, value))).collect()
    })
}

pub fn task_id(stage: &str, axes: &Axes) -> String {
    let parts: Vec<String> =
        axes.iter().map(|(name, value)| format!("{name}={}", describe_value(value))).collect();
    if parts.is_empty() { stage.to_owned() } else { format!("{stage}[{}]", parts.join(",")) }
}
