//! The JSON Schema of a pipeline file, made from the stage kinds' settings types.

use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::Gate;
use crate::engine::{Kind, TaskPolicy};

pub fn json_schema(kinds: &[Kind]) -> Value {
    let mut generator =
        SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true).into_generator();
    let mut definitions: Map<String, Value> = kinds
        .iter()
        .map(|kind| {
            let mut schema = (kind.schema)(&mut generator).to_value();
            match schema.get_mut("oneOf").and_then(Value::as_array_mut) {
                Some(variants) => variants.iter_mut().for_each(|variant| add_wiring(variant, kind)),
                None => {
                    add_wiring(&mut schema, kind);
                    allow_axes(&mut schema);
                }
            }
            (kind.name.to_owned(), schema)
        })
        .collect();
    let policy = generator.subschema_for::<TaskPolicy>().to_value();
    definitions.extend(TaskPolicy::KEYS.map(|key| (key.into(), policy["properties"][key].clone())));
    let choices: Vec<Value> =
        kinds.iter().map(|kind| json!({"$ref": format!("#/definitions/{}", kind.name)})).collect();
    let mut schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "duda pipeline",
        "type": "object",
        "properties": {
            "name": {"type": "string", "description": "Names the output folder. By default, the file's name."},
            "stages": {"type": "object", "additionalProperties": {"anyOf": choices}},
            "gates": generator.subschema_for::<Vec<Gate>>(),
        },
        "required": ["stages"],
        "additionalProperties": false,
        "definitions": definitions,
    });
    add_handling(&mut schema["properties"]);
    schema
}

fn add_handling(properties: &mut Value) {
    for key in TaskPolicy::KEYS {
        properties[key] = json!({"$ref": format!("#/definitions/{key}")});
    }
}

/// The keys that every stage has beside its settings.
fn add_wiring(schema: &mut Value, kind: &Kind) {
    let properties = &mut schema["properties"];
    add_handling(properties);
    properties["kind"] = json!({"const": kind.name, "description": "By default, the stage's name."});
    properties["reads"] = json!({
        "type": ["array", "string"],
        "items": {"type": "string"},
        "description": "The stages whose artifacts this one reads. An input with one possible source needs no naming.",
    });
    properties["matrix"] = json!({
        "type": "object",
        "additionalProperties": {"type": ["array", "integer"]},
        "description": "Axes that fan the stage out into tasks: `fold`, `member`, `epoch`, `draw`, or any setting.",
    });
}

/// A required setting may be an axis of `matrix` instead.
fn allow_axes(schema: &mut Value) {
    let either = |key: &Value| json!({"anyOf": [{"required": [key]}, {"required": ["matrix"], "properties": {"matrix": {"required": [key]}}}]});
    if let Some(Value::Array(keys)) =
        schema.as_object_mut().and_then(|schema| schema.shift_remove("required"))
    {
        schema["allOf"] = keys.iter().map(either).collect();
    }
}
