//! Reads `config.json`: an encoder's architecture, and a classifier's task and the names of its outputs.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use crate::maths::task::TaskType;
use crate::model::architecture::Config;
use crate::model::families;
use crate::support::error::{bad_input, require};
use crate::support::files;

pub const CONFIG_FILE: &str = "config.json";

impl Config {
    pub fn read(folder: &Path) -> Result<Self> {
        in_file(folder, Self::parse)
    }

    pub fn parse(json: &Value) -> Result<Self> {
        let config = Self { labels: labels(json)?, ..families::of(json)?.read(json)? };
        let sizes =
            [config.width, config.heads, config.feed_forward, config.token_types, config.max_tokens()];
        require!(
            !sizes.contains(&0)
                && (1..=1000).contains(&config.layers)
                && config.width.is_multiple_of(config.heads),
            "the sizes describe no encoder; `hidden_size` must be a multiple of `num_attention_heads`, and none may be 0"
        );
        let rates = [config.hidden_dropout, config.attention_dropout, config.classifier_dropout];
        require!(rates.iter().all(|rate| (0.0..1.0).contains(rate)), "a dropout rate is outside 0 to 1");
        Ok(config)
    }
}

/// The task that a classifier was trained for, if the folder has a `config.json` that states it.
pub fn problem_type(folder: &Path) -> Result<Option<TaskType>> {
    if !folder.join(CONFIG_FILE).exists() {
        return Ok(None);
    }
    in_file(folder, stated_task)
}

/// Refuses a model that does not classify whole texts, since its outputs are no logits of classes.
fn stated_task(json: &Value) -> Result<Option<TaskType>> {
    let remedy = "duda judges classifiers that give each text one class or several labels";
    let architecture = json["architectures"][0].as_str().unwrap_or_default();
    require!(
        !["ForTokenClassification", "ForMultipleChoice"].iter().any(|task| architecture.ends_with(task)),
        "`architectures` has `{architecture}`, and {remedy}"
    );
    let Some(problem) = json["problem_type"].as_str() else { return Ok(None) };
    let task = TaskType::ALL.into_iter().find(|task| task.about().problem_type == problem);
    task.map(Some).ok_or_else(|| bad_input!("`problem_type` is `{problem}`, and {remedy}"))
}

/// The names of a classifier's outputs by `id2label` and by `label2id`, either of which may be stale. Transformers'
/// placeholders, `LABEL_0` and so on, are left out. A model that is no classifier of texts is refused.
pub fn classifier_labels(folder: &Path) -> Result<Vec<Vec<String>>> {
    in_file(folder, |json| {
        stated_task(json)?;
        // Some files give the ids as text.
        let id = |id: &Value| id.as_u64().or_else(|| id.as_str()?.parse().ok());
        let by_name = json["label2id"].as_object().into_iter().flatten();
        let inverted: BTreeMap<u64, String> =
            by_name.filter_map(|(name, number)| Some((id(number)?, name.clone()))).collect();
        let has_names =
            |names: &Vec<String>| names.iter().enumerate().any(|(id, name)| *name != format!("LABEL_{id}"));
        Ok([labels(json)?, inverted.into_values().collect()].into_iter().filter(has_names).collect())
    })
}

fn labels(json: &Value) -> Result<Vec<String>> {
    let by_id: Option<BTreeMap<usize, String>> =
        Deserialize::deserialize(&json["id2label"]).map_err(|error| bad_input!("id2label: {error}"))?;
    Ok(by_id.unwrap_or_default().into_values().collect())
}

/// Parses a folder's `config.json`, and names the file in any error.
fn in_file<T>(folder: &Path, parse: impl FnOnce(&Value) -> Result<T>) -> Result<T> {
    let path = folder.join(CONFIG_FILE);
    let json = files::read_json(&path).map_err(|error| bad_input!("{error:#}"))?;
    parse(&json).map_err(|error| bad_input!("{}: {error:#}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::error::assert_refused;

    #[test]
    fn a_classifiers_task_is_its_problem_type_and_regression_is_refused() {
        let dir = tempfile::tempdir().unwrap();
        assert_eq!(problem_type(dir.path()).unwrap(), None);
        let read = |problem: Value| {
            files::write_json(&dir.path().join(CONFIG_FILE), &serde_json::json!({"problem_type": problem}))?;
            problem_type(dir.path())
        };
        assert_eq!(read(Value::Null).unwrap(), None);
        assert_eq!(read("single_label_classification".into()).unwrap(), Some(TaskType::OneClass));
        assert_eq!(read("multi_label_classification".into()).unwrap(), Some(TaskType::SeveralLabels));
        assert_refused(read("regression".into()), &[CONFIG_FILE, "`regression`"]);
        assert_refused(classifier_labels(dir.path()), &["`regression`"]);
    }
}
