//! ModernBERT, whose architecture mmBERT and MrBERT share: a norm before each sublayer, rotary positions,
//! a gated feed-forward block, and layers that attend only to nearby tokens.

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::{Family, kept, parse, require_default};
use crate::model::architecture::Config;
use crate::model::blueprint::{Activation, Bias, Blueprint, Heads, Tables};
use crate::support::error::require;

pub struct ModernBert;

/// Of the rotation in layers that see all tokens, unless given.
const GLOBAL_BASE: f64 = 160_000.0;

/// What is absent takes the default of Transformers' `ModernBertConfig`. Transformers 5 writes
/// `layer_types` and `rope_parameters`, where earlier versions wrote the three keys that follow them.
#[derive(Deserialize)]
struct Published {
    vocab_size: usize,
    hidden_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    intermediate_size: usize,
    max_position_embeddings: usize,
    norm_eps: Option<f64>,
    initializer_range: Option<f64>,
    local_attention: Option<usize>,
    layer_types: Option<Vec<LayerType>>,
    #[serde(default)]
    rope_parameters: Value,
    global_attn_every_n_layers: Option<usize>,
    global_rope_theta: Option<f64>,
    local_rope_theta: Option<f64>,
    classifier_pooling: Option<ClassifierPooling>,
    embedding_dropout: Option<f64>,
    attention_dropout: Option<f64>,
    mlp_dropout: Option<f64>,
    classifier_dropout: Option<f64>,
    #[serde(default)]
    norm_bias: bool,
    #[serde(default)]
    attention_bias: bool,
    #[serde(default)]
    mlp_bias: bool,
    #[serde(default)]
    classifier_bias: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum LayerType {
    FullAttention,
    SlidingAttention,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum ClassifierPooling {
    Cls,
    Mean,
}

impl Published {
    /// How many tokens on either side a layer sees, if not all, and the base of its rotation.
    fn attention(&self, layer: usize) -> (Option<usize>, f64) {
        let is_full = match &self.layer_types {
            Some(types) => types[layer] == LayerType::FullAttention,
            None => layer.is_multiple_of(self.global_attn_every_n_layers.unwrap_or(3)),
        };
        let base = |kind: &str| self.rope_parameters[kind]["rope_theta"].as_f64();
        if is_full {
            return (None, base("full_attention").or(self.global_rope_theta).unwrap_or(GLOBAL_BASE));
        }
        let reach = self.local_attention.unwrap_or(128) / 2;
        (Some(reach), base("sliding_attention").or(self.local_rope_theta).unwrap_or(10_000.0))
    }
}

impl Family for ModernBert {
    fn model_types(&self) -> &'static [&'static str] {
        &["modernbert"]
    }

    fn read(&self, json: &Value) -> Result<Config> {
        require_default(json, "hidden_activation", "gelu")?;
        require_default(json, "classifier_activation", "gelu")?;
        require_default(json, "rope_scaling", Value::Null)?;
        require_default(json, "is_causal", false)?;
        let mut json = json.clone();
        // A null, unlike no key, means the global value. It is written out, since Transformers 5 cannot read it.
        let global = json["rope_parameters"]["full_attention"]["rope_theta"].as_f64();
        let global = global.or(json["global_rope_theta"].as_f64()).unwrap_or(GLOBAL_BASE);
        for key in ["/local_rope_theta", "/rope_parameters/sliding_attention/rope_theta"] {
            if let Some(local @ Value::Null) = json.pointer_mut(key) {
                *local = global.into();
            }
        }
        let file: Published = parse(&json)?;
        for kind in ["full_attention", "sliding_attention"] {
            require_default(&file.rope_parameters[kind], "rope_type", "default")?;
        }
        require!(
            file.layer_types.as_ref().is_none_or(|types| types.len() == file.num_hidden_layers),
            "`layer_types` must have one entry for each of the {} layers",
            file.num_hidden_layers
        );
        require!(
            file.hidden_size.is_multiple_of(file.num_attention_heads.saturating_mul(2)),
            "`hidden_size` must be an even multiple of `num_attention_heads`"
        );
        require!((0.0..1.0).contains(&file.mlp_dropout.unwrap_or(0.0)), "`mlp_dropout` is outside 0 to 1");
        Ok(Config {
            vocabulary: file.vocab_size,
            width: file.hidden_size,
            layers: file.num_hidden_layers,
            heads: file.num_attention_heads,
            feed_forward: file.intermediate_size,
            positions: file.max_position_embeddings,
            first_position: 0,
            token_types: 1,
            epsilon: file.norm_eps.unwrap_or(1e-5),
            hidden_dropout: file.embedding_dropout.unwrap_or(0.0),
            attention_dropout: file.attention_dropout.unwrap_or(0.0),
            classifier_dropout: file.classifier_dropout.unwrap_or(0.0),
            initializer_range: file.initializer_range.unwrap_or(0.02),
            labels: Vec::new(),
            published: kept(&json),
            embedding: None,
            pairs: None,
        })
    }

    fn describe(&self, config: &Config, net: &mut Blueprint) -> Result<Heads> {
        let file: Published = parse(&self.published_config(config))?;
        let width = config.width;
        let norm_bias = Bias(file.norm_bias);
        let attention_bias = Bias(file.attention_bias);
        let mlp_bias = Bias(file.mlp_bias);

        let words = "embeddings.tok_embeddings.weight";
        let mut x = net.embed(Tables { words, positions: None, token_types: None });
        x = net.norm("embeddings.norm", x, norm_bias);
        x = net.dropout(x, "embeddings", config.hidden_dropout);
        net.end_layer(x);
        for n in 0..config.layers {
            let name = |part: &str| format!("layers.{n}.{part}");
            let (reach, base) = file.attention(n);
            // The embeddings' norm serves the first layer.
            let normed = if n == 0 { x } else { net.norm(&name("attn_norm"), x, norm_bias) };
            let [queries, keys, values] = net.stacked(&name("attn.Wqkv"), normed, width, attention_bias);
            let queries = net.rotate(queries, base);
            let keys = net.rotate(keys, base);
            let context = net.attention([queries, keys, values], reach, None);
            let mixed = net.dense(&name("attn.Wo"), context, width, attention_bias);
            let mixed = net.dropout(mixed, "mixed", config.attention_dropout);
            x = net.add(mixed, x);

            let normed = net.norm(&name("mlp_norm"), x, norm_bias);
            let [wide, gate] = net.stacked(&name("mlp.Wi"), normed, config.feed_forward, mlp_bias);
            let wide = net.activate(wide, Activation::Gelu);
            let wide = net.multiply(wide, gate);
            let wide = net.dropout(wide, "gated", file.mlp_dropout.unwrap_or(0.0));
            let narrow = net.dense(&name("mlp.Wo"), wide, width, mlp_bias);
            x = net.add(narrow, x);
            net.end_layer(x);
        }

        let last = net.norm("final_norm", x, norm_bias);
        let pooled = match file.classifier_pooling {
            Some(ClassifierPooling::Mean) => net.mean(last),
            Some(ClassifierPooling::Cls) | None => net.first(last),
        };
        let [pooled, masked] = [pooled, last].map(|x| {
            let x = net.dense("head.dense", x, width, Bias(file.classifier_bias));
            let x = net.activate(x, Activation::Gelu);
            net.norm("head.norm", x, norm_bias)
        });
        Ok(Heads { last, pooled, masked })
    }

    fn own_name(&self, published: &str) -> String {
        published.trim_start_matches("model.").replace("decoder.", "head.decoder.")
    }

    fn published_name(&self, _: &Config, own: &str) -> String {
        let is_head = own.starts_with("head.") || own.starts_with("classifier.");
        if is_head { own.into() } else { format!("model.{own}") }
    }

    fn architecture(&self, _: &Config) -> &'static str {
        "ModernBertForSequenceClassification"
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_local_base_of_null_is_the_global_one() {
        let sizes = json!({"vocab_size": 9, "hidden_size": 4, "num_hidden_layers": 2, "num_attention_heads": 2,
            "intermediate_size": 4, "max_position_embeddings": 9, "global_rope_theta": 500.0});
        for (local, base) in [(None, 10_000.0), (Some(json!(20.0)), 20.0), (Some(Value::Null), 500.0)] {
            let mut json = sizes.clone();
            local.into_iter().for_each(|local| json["local_rope_theta"] = local);
            let kept: Published = parse(&ModernBert.read(&json).unwrap().published.unwrap()).unwrap();
            assert_eq!(kept.attention(1), (Some(64), base));
        }
    }
}
