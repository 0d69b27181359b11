//! JSON Lines: one object a line, whose keys are the columns.

use anyhow::Result;
use serde_json::{Map, Value};

use super::{Row, Table, check_columns, header, position};
use crate::input::text::loose;
use crate::support::error::{bad_input, require};

pub fn read(text: &str, wanted: &[&str]) -> Result<Table> {
    let mut keys: Vec<String> = Vec::new();
    let mut rows = Vec::new();
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let object: Map<String, Value> = serde_json::from_str(line).map_err(|e| {
            // The parser saw this line alone, so its own "line 1" would mislead.
            let cause = e.to_string().replace(" line 1 column ", " column ");
            bad_input!("line {number} is not a JSON object ({cause}). Write one whole object on each line")
        })?;
        check_columns(keys.len().max(object.len()))?;
        let mut cells = vec![String::new(); keys.len()];
        for (key, value) in &object {
            // Another spelling of a known key is the same column, unless this line has both.
            let known = position(&keys, key).filter(|&i| keys[i] == *key || !object.contains_key(&keys[i]));
            let column = known.unwrap_or_else(|| {
                keys.push(key.clone());
                cells.push(String::new());
                keys.len() - 1
            });
            require!(
                !(value.is_array() || value.is_object()) || wanted.iter().all(|w| loose(w) != loose(key)),
                "line {number}: `{key}` holds a list or an object. Give it one text or number"
            );
            cells[column] = match value {
                Value::Null => String::new(),
                Value::String(text) => text.clone(),
                other => other.to_string(),
            };
        }
        rows.push(Row { number, cells });
    }
    require!(!rows.is_empty(), "the file is empty. It needs one JSON object on each line");
    header::locate(&keys, wanted)?;
    Ok(header::table(&keys, rows))
}
