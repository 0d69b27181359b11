//! How a checkpoint of Sentence Transformers makes one vector of a text: its pooling, normalising and prompt.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::architecture::Embedding;
use crate::support::error::bad_input;
use crate::support::files;

pub const MODULES_FILE: &str = "modules.json";
pub const POOLING_FILE: &str = "1_Pooling/config.json";
pub const PROMPTS_FILE: &str = "config_sentence_transformers.json";
pub const INPUT_FILE: &str = "sentence_bert_config.json";

#[derive(Serialize, Deserialize)]
pub struct SentenceSettings {
    pub embedding: Embedding,
    /// Whether the files say how to pool.
    pub is_stated: bool,
    /// The default prompt, or else the one for classifying.
    pub prompt: String,
    /// The most tokens that it was made to read at once.
    pub max_tokens: Option<usize>,
    /// What the checkpoint asks for and duda does not do.
    pub unsupported: Vec<String>,
}

impl SentenceSettings {
    /// A checkpoint that says nothing gets the normalised mean.
    pub fn read(folder: &Path) -> Result<Self> {
        let read = |name: &str| match folder.join(name) {
            path if path.is_file() => files::read_json(&path).map_err(|error| bad_input!("{error:#}")),
            _ => Ok(Value::Null),
        };
        let (modules, pooling) = (read(MODULES_FILE)?, read(POOLING_FILE)?);
        let (prompts, input) = (read(PROMPTS_FILE)?, read(INPUT_FILE)?);
        let types = modules.as_array().into_iter().flatten().filter_map(|module| module["type"].as_str());
        let types = Vec::from_iter(types.filter_map(|name| name.rsplit('.').next()));
        let modes = pooling_modes(&pooling);
        let is_first_token = matches!(modes[..], ["cls" | "cls_token"]);
        let names =
            prompts["default_prompt_name"].as_str().into_iter().chain(["classification", "Classification"]);
        let prompt = names.filter_map(|name| prompts["prompts"][name].as_str()).next().unwrap_or_default();

        let others = types.iter().filter(|name| !["Transformer", "Pooling", "Normalize"].contains(name));
        let mut unsupported = Vec::from_iter(others.map(|name| format!("a {name} module")));
        if !is_first_token && !matches!(modes[..], [] | ["mean" | "mean_tokens"]) {
            unsupported.push(format!("{} pooling", modes.join(" and ")));
        }
        if pooling["include_prompt"] == false && !prompt.is_empty() {
            unsupported.push("pooling without the prompt".into());
        }
        if input["do_lower_case"] == true {
            unsupported.push("lower-casing before the tokenizer".into());
        }
        Ok(Self {
            embedding: Embedding {
                is_first_token,
                is_normalised: types.is_empty() || types.contains(&"Normalize"),
            },
            is_stated: !modes.is_empty(),
            prompt: prompt.into(),
            max_tokens: input["max_seq_length"].as_u64().map(|count| count as usize),
            unsupported,
        })
    }
}

/// Newer files name the mode or list several, and older ones have a flag for each.
fn pooling_modes(pooling: &Value) -> Vec<&str> {
    let flags = pooling.as_object().into_iter().flatten().filter(|(_, is_on)| **is_on == true);
    let listed = pooling["pooling_mode"].as_array().into_iter().flatten().chain([&pooling["pooling_mode"]]);
    flags
        .filter_map(|(key, _)| key.strip_prefix("pooling_mode_"))
        .chain(listed.filter_map(Value::as_str))
        .collect()
}
