//! The families of encoders. Each is one file, and one name in the list below.

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::architecture::Config;
use super::blueprint::{Blueprint, Heads};
use crate::support::error::{bad_input, require};

macro_rules! families {
    ($($module:ident::$family:ident),*) => {
        $(mod $module;)*
        const FAMILIES: &[&dyn Family] = &[$(&$module::$family),*];
    };
}

families![bert::Bert, distilbert::DistilBert, modernbert::ModernBert, mpnet::MpNet];

/// What to do with a model that no family can run.
const ONNX_ROUTE: &str = "A classifier of this kind can come as an ONNX graph: export it with `optimum-cli \
                          export onnx`, and give the file as `path` in the `import` stage";

pub trait Family {
    /// The values of `model_type` in `config.json`.
    fn model_types(&self) -> &'static [&'static str];

    /// Reads `config.json`, and refuses a setting that [`Self::describe`] would not follow.
    fn read(&self, json: &Value) -> Result<Config>;

    /// The forward pass, up to the final dense layer.
    fn describe(&self, config: &Config, net: &mut Blueprint) -> Result<Heads>;

    /// The name that [`Self::describe`] has for a tensor of a published checkpoint. The decoder of masked
    /// words is `head.decoder`.
    fn own_name(&self, published: &str) -> String;

    /// The name that Transformers' classifier has for a parameter.
    fn published_name(&self, config: &Config, own: &str) -> String;

    /// The name of that classifier's class.
    fn architecture(&self, config: &Config) -> &'static str;

    /// The `config.json` that Transformers would build this encoder from.
    fn published_config(&self, config: &Config) -> Value {
        config.published.clone().unwrap_or_default()
    }
}

impl Config {
    pub fn family(&self) -> Result<&'static dyn Family> {
        of(self.published.as_ref().unwrap_or(&Value::Null))
    }
}

/// The family of a `config.json`. The oldest have no `model_type`, and are BERT's.
pub fn of(json: &Value) -> Result<&'static dyn Family> {
    let name = json["model_type"].as_str().unwrap_or("bert");
    FAMILIES.iter().copied().find(|family| family.model_types().contains(&name)).ok_or_else(|| {
        let known: Vec<&str> = FAMILIES.iter().flat_map(|family| family.model_types()).copied().collect();
        bad_input!("the model is of type `{name}`; duda reads `{}`. {ONNX_ROUTE}", known.join("`, `"))
    })
}

fn parse<T: DeserializeOwned>(json: &Value) -> Result<T> {
    serde_path_to_error::deserialize(json).map_err(|error| bad_input!("{error}"))
}

/// Refuses any value of a setting but the one that is supported, which must be its default.
fn require_default(json: &Value, key: &str, supported: impl Into<Value>) -> Result<()> {
    let supported = supported.into();
    let spell = |value: &Value| value.as_str().map_or(value.to_string(), String::from);
    require!(
        json[key].is_null() || json[key] == supported,
        "`{key}` is `{}`, and duda supports only `{}`. {ONNX_ROUTE}",
        spell(&json[key]),
        spell(&supported)
    );
    Ok(())
}

/// The file without the keys that say where it was saved from.
fn kept(json: &Value) -> Option<Value> {
    let mut keys = json.as_object()?.clone();
    keys.retain(|key, _| !key.starts_with('_'));
    Some(keys.into())
}
