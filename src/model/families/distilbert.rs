//! DistilBERT: BERT without token types, with less dropout, and with a ReLU in its head.

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::{Family, kept, parse, require_default};
use crate::model::architecture::Config;
use crate::model::blueprint::{Activation, Bias, Blueprint, Heads, Tables};

const BIAS: Bias = Bias(true);

pub struct DistilBert;

/// What is absent takes the default of Transformers' `DistilBertConfig`. Sinusoidal positions need no
/// setting, since a checkpoint holds their table.
#[derive(Deserialize)]
struct Published {
    vocab_size: usize,
    dim: usize,
    n_layers: usize,
    n_heads: usize,
    hidden_dim: usize,
    max_position_embeddings: usize,
    dropout: Option<f64>,
    attention_dropout: Option<f64>,
    seq_classif_dropout: Option<f64>,
    initializer_range: Option<f64>,
}

impl Family for DistilBert {
    fn model_types(&self) -> &'static [&'static str] {
        &["distilbert"]
    }

    fn read(&self, json: &Value) -> Result<Config> {
        require_default(json, "activation", "gelu")?;
        let file: Published = parse(json)?;
        Ok(Config {
            vocabulary: file.vocab_size,
            width: file.dim,
            layers: file.n_layers,
            heads: file.n_heads,
            feed_forward: file.hidden_dim,
            positions: file.max_position_embeddings,
            first_position: 0,
            token_types: 1,
            epsilon: 1e-12,
            hidden_dropout: file.dropout.unwrap_or(0.1),
            attention_dropout: file.attention_dropout.unwrap_or(0.1),
            classifier_dropout: file.seq_classif_dropout.unwrap_or(0.2),
            initializer_range: file.initializer_range.unwrap_or(0.02),
            labels: Vec::new(),
            published: kept(json),
            embedding: None,
            pairs: None,
        })
    }

    fn describe(&self, config: &Config, net: &mut Blueprint) -> Result<Heads> {
        let width = config.width;
        let mut x = net.embed(Tables {
            words: "embeddings.word_embeddings.weight",
            positions: Some("embeddings.position_embeddings.weight"),
            token_types: None,
        });
        x = net.norm("embeddings.LayerNorm", x, BIAS);
        x = net.dropout(x, "hidden", config.hidden_dropout);
        net.end_layer(x);
        for n in 0..config.layers {
            let name = |part: &str| format!("transformer.layer.{n}.{part}");
            let projected =
                net.project(["attention.q_lin", "attention.k_lin", "attention.v_lin"].map(name), x);
            let context = net.attention(projected, None, None);
            let mixed = net.dense(&name("attention.out_lin"), context, width, BIAS);
            x = net.add(mixed, x);
            x = net.norm(&name("sa_layer_norm"), x, BIAS);

            let wide = net.dense(&name("ffn.lin1"), x, config.feed_forward, BIAS);
            let wide = net.activate(wide, Activation::Gelu);
            let narrow = net.dense(&name("ffn.lin2"), wide, width, BIAS);
            let narrow = net.dropout(narrow, "hidden", config.hidden_dropout);
            x = net.add(narrow, x);
            x = net.norm(&name("output_layer_norm"), x, BIAS);
            net.end_layer(x);
        }

        let pooled = net.first(x);
        let pooled = net.dense("pre_classifier", pooled, width, BIAS);
        let pooled = net.activate(pooled, Activation::Relu);
        let masked = net.dense("vocab_transform", x, width, BIAS);
        let masked = net.activate(masked, Activation::Gelu);
        let masked = net.norm("vocab_layer_norm", masked, BIAS);
        Ok(Heads { last: x, pooled, masked })
    }

    fn own_name(&self, published: &str) -> String {
        published.trim_start_matches("distilbert.").replace("vocab_projector.", "head.decoder.")
    }

    fn published_name(&self, _: &Config, own: &str) -> String {
        if own.contains("classifier.") { own.into() } else { format!("distilbert.{own}") }
    }

    fn architecture(&self, _: &Config) -> &'static str {
        "DistilBertForSequenceClassification"
    }
}
