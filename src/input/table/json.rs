//! JSON Lines, or one JSON array: an object for each row, whose keys are the columns.

use anyhow::Result;
use regex::Captures;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{Format, Row, Table, check_columns, header, position};
use crate::input::text::loose;
use crate::support::error::{bad_input, require};
use crate::support::patterns::patterns;

type Object = Map<String, Value>;

patterns! {
    STRING_OR_NON_FINITE = r#""(?:[^"\\]|\\.)*"|NaN|-?Infinity"#;
    // A whole surrogate pair, or half of one, or any other escape.
    ESCAPE = r"(?i)\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f][0-9a-f]{2})|\\.";
}

/// Python's `json.dumps` writes two things that JSON forbids. `NaN`, which is how pandas marks a missing value,
/// becomes null. Half of a character, as a text that was cut inside an emoji has, becomes U+FFFD.
fn parse_as_python<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    let escape =
        |found: &Captures| if found.get(1).is_some() { r"\ufffd".into() } else { found[0].to_owned() };
    let token = |found: &Captures| match &found[0] {
        "NaN" => "null".into(),
        string if string.starts_with('"') => ESCAPE.replace_all(string, escape).into_owned(),
        infinity => format!("\"{infinity}\""),
    };
    serde_json::from_str(text)
        .or_else(|_| serde_json::from_str(&STRING_OR_NON_FINITE.replace_all(text, token)))
}

pub fn read(text: &str, format: &Format, wanted: &[&str]) -> Result<Table> {
    if text.trim_start().starts_with('[') {
        let objects: Vec<Object> = parse_as_python(text).map_err(|cause| {
            bad_input!("it is no array of JSON objects ({cause}). Write one object for each row")
        })?;
        return table((1..).zip(objects).map(Ok), "row", format, wanted);
    }
    let parse = |(number, line): (usize, &str)| {
        let object = parse_as_python(line).map_err(|e| {
            // The parser saw this line alone, so its own "line 1" would mislead.
            let cause = e.to_string().replace(" line 1 column ", " column ");
            bad_input!("line {number} is not a JSON object ({cause}). Write one whole object on each line")
        })?;
        Ok((number, object))
    };
    table(
        (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()).map(parse),
        "line",
        format,
        wanted,
    )
}

/// `unit` is what the objects' numbers count: lines or rows.
fn table(
    objects: impl Iterator<Item = Result<(usize, Object)>>,
    unit: &str,
    format: &Format,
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
            let is_nested = |value: &Value| value.is_array() || value.is_object();
            let is_plain_list = value
                .as_array()
                .is_some_and(|items| !items.iter().any(|item| is_nested(item) || item.is_null()));
            require!(
                !is_nested(value)
                    || (is_plain_list && format.allows_lists_in(key))
                    || wanted.iter().all(|w| loose(w) != loose(key)),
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
