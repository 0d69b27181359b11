//! The head of a classifier that reads embeddings, as modules of Sentence Transformers. Transformers has no such head.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::json;

use crate::model::checkpoint::sentence::{INPUT_FILE, MODULES_FILE, POOLING_FILE, PROMPTS_FILE};
use crate::model::checkpoint::{CONFIG_FILE, Config, Embedding, WEIGHT_FILES};
use crate::model::encoder::{CLASSIFIER_BIAS, CLASSIFIER_WEIGHT};
use crate::model::{Parameters, Weights};
use crate::support::files;

pub const USAGE: &str = "Call `SentenceTransformer(folder).encode(texts)`; `id2label` in config.json names its columns. Do not \
    open it with `AutoModelForSequenceClassification`, which would give it an untrained head. A warning of a missing `pooler` \
    is harmless, since that layer is not used.";

/// Moves the final dense layer out of `parameters`, which have their published names.
pub fn write_modules(
    dir: &Path,
    config: &Config,
    Embedding { is_first_token, is_normalised }: Embedding,
    parameters: &mut Parameters,
    prompt: &str,
    max_tokens: usize,
) -> Result<()> {
    let mut linear = Parameters::new();
    for (own, name) in [(CLASSIFIER_WEIGHT, "linear.weight"), (CLASSIFIER_BIAS, "linear.bias")] {
        let array = parameters.shift_remove(&config.family()?.published_name(config, own));
        linear.insert(name.into(), array.context("the bundle has no classifier")?);
    }
    let kinds =
        ["Transformer", "Pooling"].into_iter().chain(is_normalised.then_some("Normalize")).chain(["Dense"]);
    let module = |(index, kind): (usize, &str)| {
        let path = if index == 0 { String::new() } else { format!("{index}_{kind}") };
        json!({"idx": index, "name": index.to_string(), "path": path, "type": format!("sentence_transformers.models.{kind}")})
    };
    let modules = Vec::from_iter(kinds.enumerate().map(module));
    let dense = dir.join(format!("{}_Dense", modules.len() - 1));
    files::write_json(&dir.join(MODULES_FILE), &modules)?;
    let pooling = json!({
        "word_embedding_dimension": config.width,
        "pooling_mode_cls_token": is_first_token,
        "pooling_mode_mean_tokens": !is_first_token,
    });
    files::write_json(&dir.join(POOLING_FILE), &pooling)?;
    files::write_json(&dir.join(INPUT_FILE), &json!({"max_seq_length": max_tokens, "do_lower_case": false}))?;
    if !prompt.is_empty() {
        let prompts = json!({"prompts": {"classification": prompt}, "default_prompt_name": "classification"});
        files::write_json(&dir.join(PROMPTS_FILE), &prompts)?;
    }
    let settings = json!({
        "in_features": config.width,
        "out_features": linear["linear.bias"].values.len(),
        "bias": true,
        "activation_function": "torch.nn.modules.linear.Identity",
    });
    files::write_json(&dense.join(CONFIG_FILE), &settings)?;
    Weights::publish(&linear, &dense.join(WEIGHT_FILES[0]))
}
