//! The stages' reference page, from the same schema that editors use.

use serde_json::Value;

use super::json_schema;
use crate::engine::{Kind, TaskPolicy, describe_value};

pub fn reference(kinds: &[Kind]) -> String {
    let schema = json_schema(kinds);
    let mut page = "# Stages\n\nEvery stage kind and its settings. `duda schema stages` writes this page from the types. \
                    [Pipelines](pipelines.md) explains the keys that all of them take.\n"
        .to_owned();
    for kind in kinds {
        let schema = &schema["definitions"][kind.name];
        page += &format!("\n## `{}`\n\n{}\n", kind.name, about(schema));
        match schema["oneOf"].as_array() {
            None => page += &settings(schema),
            Some(variants) => {
                for variant in variants {
                    let tag = variant["required"][0].as_str().unwrap_or_default();
                    let name = describe_value(&variant["properties"][tag]["const"]);
                    page += &format!("\n### `{tag}: {name}`\n\n{}\n{}", about(variant), settings(variant));
                }
            }
        }
    }
    page.trim_end().to_owned()
}

fn about(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().replace('\n', " ")
}

fn settings(schema: &Value) -> String {
    let own = |(key, setting): &(&String, &Value)| {
        !["reads", "matrix"].iter().chain(&TaskPolicy::KEYS).any(|shared| shared == key)
            && setting["const"].is_null()
    };
    let row = |(key, setting): (&String, &Value)| {
        let default = match &setting["default"] {
            Value::Null => String::new(),
            value if value == "" => String::new(),
            value => format!("`{}`", describe_value(value).replace('"', "").replace(',', ", ")),
        };
        format!(
            "| `{key}` | {default} | {}{} |\n",
            about(setting),
            choices(setting.get("items").unwrap_or(setting))
        )
    };
    let rows: String = schema["properties"].as_object().into_iter().flatten().filter(own).map(row).collect();
    if rows.is_empty() { rows } else { format!("\n| key | default | meaning |\n| --- | --- | --- |\n{rows}") }
}

fn choices(schema: &Value) -> String {
    let plain =
        schema["enum"].as_array().into_iter().flatten().map(|value| format!(" `{}`", describe_value(value)));
    let described = schema["oneOf"].as_array().into_iter().flatten();
    let described = described.map(|choice| {
        // A choice with settings of its own is named by its `method`.
        let name = choice.get("const").unwrap_or(&choice["properties"]["method"]["const"]);
        format!("<br>`{}`: {}", describe_value(name), about(choice))
    });
    plain.chain(described).collect()
}
