//! BERT, and RoBERTa and XLM-RoBERTa, which differ only in their first position and in some names.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Family, parse, require_default};
use crate::model::architecture::Config;
use crate::model::blueprint::{Activation, Bias, Blueprint, CLASSIFIER, Heads, Tables};

const BIAS: Bias = Bias(true);

pub struct Bert;

/// The parameters in which the families with BERT's layers differ.
pub struct LayerNames {
    pub token_types: Option<&'static str>,
    /// Of the queries, the keys and the values.
    pub projections: [&'static str; 3],
    /// The dense layer and the norm after attention.
    pub attention_output: [&'static str; 2],
    /// The table of attention's biases for each offset, which all layers share.
    pub offset_bias: Option<&'static str>,
}

const NAMES: LayerNames = LayerNames {
    token_types: Some("embeddings.token_type_embeddings.weight"),
    projections: ["attention.self.query", "attention.self.key", "attention.self.value"],
    attention_output: ["attention.output.dense", "attention.output.LayerNorm"],
    offset_bias: None,
};

/// What is absent takes the default of Transformers' `BertConfig`.
#[derive(Deserialize)]
struct Published {
    model_type: Option<String>,
    vocab_size: usize,
    hidden_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    intermediate_size: usize,
    max_position_embeddings: usize,
    type_vocab_size: Option<usize>,
    pad_token_id: Option<usize>,
    layer_norm_eps: Option<f64>,
    hidden_dropout_prob: Option<f64>,
    attention_probs_dropout_prob: Option<f64>,
    classifier_dropout: Option<f64>,
    initializer_range: Option<f64>,
}

impl Family for Bert {
    fn model_types(&self) -> &'static [&'static str] {
        &["bert", "roberta", "xlm-roberta"]
    }

    fn read(&self, json: &Value) -> Result<Config> {
        require_default(json, "hidden_act", "gelu")?;
        require_default(json, "position_embedding_type", "absolute")?;
        require_default(json, "is_decoder", false)?;
        let file: Published = parse(json)?;
        let is_bert = file.model_type.is_none_or(|name| name == "bert");
        let hidden_dropout = file.hidden_dropout_prob.unwrap_or(0.1);
        Ok(Config {
            vocabulary: file.vocab_size,
            width: file.hidden_size,
            layers: file.num_hidden_layers,
            heads: file.num_attention_heads,
            feed_forward: file.intermediate_size,
            positions: file.max_position_embeddings,
            first_position: if is_bert { 0 } else { file.pad_token_id.unwrap_or(1).saturating_add(1) },
            token_types: file.type_vocab_size.unwrap_or(2),
            epsilon: file.layer_norm_eps.unwrap_or(1e-12),
            hidden_dropout,
            attention_dropout: file.attention_probs_dropout_prob.unwrap_or(0.1),
            classifier_dropout: file.classifier_dropout.unwrap_or(hidden_dropout),
            initializer_range: file.initializer_range.unwrap_or(0.02),
            labels: Vec::new(),
            published: None,
            embedding: None,
            pairs: None,
        })
    }

    fn describe(&self, config: &Config, net: &mut Blueprint) -> Result<Heads> {
        Ok(describe_layers(config, net, &NAMES))
    }

    /// RoBERTa's head is a pooler and a linear layer by other names.
    fn own_name(&self, published: &str) -> String {
        let name =
            published.strip_prefix("bert.").or(published.strip_prefix("roberta.")).unwrap_or(published);
        name.replace("cls.predictions.transform.", "head.")
            .replace("cls.predictions.", "head.")
            .replace("lm_head.layer_norm.", "head.LayerNorm.")
            .replace("lm_head.", "head.")
            .replace("head.bias", "head.decoder.bias")
            .replace("classifier.dense.", "pooler.dense.")
            .replace("classifier.out_proj.", "classifier.")
    }

    fn published_name(&self, config: &Config, own: &str) -> String {
        match (own.split_once('.'), config.is_roberta()) {
            (Some((CLASSIFIER, _)), false) => own.into(),
            (_, false) => format!("bert.{own}"),
            (Some((CLASSIFIER, part)), true) => format!("classifier.out_proj.{part}"),
            (Some(("pooler", part)), true) => format!("classifier.{part}"),
            (_, true) => format!("roberta.{own}"),
        }
    }

    fn architecture(&self, config: &Config) -> &'static str {
        if config.is_roberta() { "RobertaForSequenceClassification" } else { "BertForSequenceClassification" }
    }

    fn published_config(&self, config: &Config) -> Value {
        let mut json = json!({
            "model_type": if config.is_roberta() { "roberta" } else { "bert" },
            "vocab_size": config.vocabulary,
            "hidden_size": config.width,
            "num_hidden_layers": config.layers,
            "num_attention_heads": config.heads,
            "intermediate_size": config.feed_forward,
            "max_position_embeddings": config.positions,
            "type_vocab_size": config.token_types,
            "hidden_act": "gelu",
            "layer_norm_eps": config.epsilon,
            "hidden_dropout_prob": config.hidden_dropout,
            "attention_probs_dropout_prob": config.attention_dropout,
            "classifier_dropout": config.classifier_dropout,
            "initializer_range": config.initializer_range,
        });
        if config.is_roberta() {
            json["pad_token_id"] = (config.first_position - 1).into();
        }
        json
    }
}

pub fn describe_layers(config: &Config, net: &mut Blueprint, names: &LayerNames) -> Heads {
    let width = config.width;
    let residual = |net: &mut Blueprint, [dense, norm]: [String; 2], x, skip| {
        let projected = net.dense(&dense, x, width, BIAS);
        let dropped = net.dropout(projected, "hidden", config.hidden_dropout);
        let sum = net.add(dropped, skip);
        net.norm(&norm, sum, BIAS)
    };

    let mut x = net.embed(Tables {
        words: "embeddings.word_embeddings.weight",
        positions: Some("embeddings.position_embeddings.weight"),
        token_types: names.token_types,
    });
    x = net.norm("embeddings.LayerNorm", x, BIAS);
    x = net.dropout(x, "hidden", config.hidden_dropout);
    net.end_layer(x);
    for n in 0..config.layers {
        let name = |part: &str| format!("encoder.layer.{n}.{part}");
        let projected = net.project(names.projections.map(name), x);
        let context = net.attention(projected, None, names.offset_bias);
        x = residual(net, names.attention_output.map(name), context, x);
        let wide = net.dense(&name("intermediate.dense"), x, config.feed_forward, BIAS);
        let wide = net.activate(wide, Activation::Gelu);
        x = residual(net, ["output.dense", "output.LayerNorm"].map(name), wide, x);
        net.end_layer(x);
    }

    let pooled = net.first(x);
    let pooled = net.dense("pooler.dense", pooled, width, BIAS);
    let pooled = net.activate(pooled, Activation::Tanh);
    let masked = net.dense("head.dense", x, width, BIAS);
    let masked = net.activate(masked, Activation::Gelu);
    let masked = net.norm("head.LayerNorm", masked, BIAS);
    Heads { last: x, pooled, masked }
}
