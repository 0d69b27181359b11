//! JSON Lines, or one JSON array: an object for each row, whose keys are the columns.

use anyhow::Result;
use serde_json::{Map, Value};

use super::{Row, Table, check_columns, header, position};
use crate::input::text::loose;
use crate::support::error::{bad_input, require};

type Object = Map<String, Value>;

pub fn read(text: &str, wanted: &[&str]) -> Result<Table> {
    if text.trim_start().starts_with('[') {
        let objects: Vec<Object> = serde_json::from_str(text).map_err(|cause| {
            bad_input!("it is no array of JSON objects ({cause}). Write one object for each row")
        })?;
        return table((1..).zip(objects).map(Ok), "row", wanted);
    }
    let parse = |(number, line): (usize, &str)| {
        let object = serde_json::from_str(line).map_err(|e| {
            // The parser saw this line alone, so its own "line 1" would mislead.
            let cause = e.to_string().replace(" line 1 column ", " column ");
            bad_input!("line {number} is not a JSON object ({cause}). Write one whole object on each line")
        })?;
        Ok((number, object))
    };
    table((1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()).map(parse), "line", wanted)
}

/// `unit` is what the objects' numbers count: lines or rows.
fn table(
    objects: impl Iterator<Item = Result<(usize, Object)>>,
    unit: &str,
    wanted: &[&str],
) -> Result<Table> {
    let mut keys: Vec<String> = Vec::new();
    let mut rows = Vec::new();
    for numbered in objects {
        let (number, object) = numbered?;
        check_columns(keys.len().max(object.len()))?;
        let mut cells = vec![String::new(); keys.len()];
        for (key, value) in &object {
            // Another spelling of a known key is the same column, unless this row has both.
            let known = position(&keys, key).filter(|&i| keys[i] == *key || !object.contains_key(&keys[i]));
            let column = known.unwrap_or_else(|| {
                keys.push(key.clone());
                cells.push(String::new());
                keys.len() - 1
            });
            require!(
                !(value.is_array() || value.is_object()) || wanted.iter().all(|w| loose(w) != loose(key)),
                "{unit} {number}: `{key}` holds a list or an object. Give it one text or number"
            );
            cells[column] = match value {
                Value::Null => String::new(),
                Value::String(text) => text.clone(),
                other => other.to_string(),
            };
        }
        rows.push(Row { number, cells });
    }
    require!(!rows.is_empty(), "the file is empty. It needs one JSON object for each row");
    header::locate(&keys, wanted)?;
    Ok(header::table(&keys, rows))
}
