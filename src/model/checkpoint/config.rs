//! An encoder's architecture, from `config.json`, and the parameters that it implies.

use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::support::error::{bad_input, require};
use crate::support::files;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    pub vocabulary: usize,
    pub width: usize,
    pub layers: usize,
    pub heads: usize,
    pub feed_forward: usize,
    pub positions: usize,
    /// RoBERTa numbers its positions from just past the padding id; BERT from 0.
    pub first_position: usize,
    pub token_types: usize,
    pub epsilon: f64,
    pub hidden_dropout: f64,
    pub attention_dropout: f64,
    pub classifier_dropout: f64,
    pub initializer_range: f64,
    /// The names of a fine-tuned checkpoint's outputs, if it gives any.
    pub labels: Vec<String>,
}

/// The file's own keys. What is absent takes the default of Transformers' `BertConfig`.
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
    hidden_act: Option<String>,
    position_embedding_type: Option<String>,
    hidden_dropout_prob: Option<f64>,
    attention_probs_dropout_prob: Option<f64>,
    classifier_dropout: Option<f64>,
    initializer_range: Option<f64>,
    id2label: Option<std::collections::BTreeMap<usize, String>>,
}

pub struct Parameter {
    pub name: String,
    pub shape: Vec<usize>,
}

impl Config {
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join("config.json");
        let place = path.display();
        let json: serde_json::Value = files::read_json(&path).map_err(|error| bad_input!("{error:#}"))?;
        let family = json["model_type"].as_str().unwrap_or("bert");
        require!(
            ["bert", "xlm-roberta", "roberta"].contains(&family),
            "{place}: the model is of type `{family}`; duda reads BERT, RoBERTa and XLM-RoBERTa. \
             A classifier of another type can come as an ONNX graph, through the `import` stage"
        );
        let file: Published =
            serde_path_to_error::deserialize(json).map_err(|error| bad_input!("{place}: {error}"))?;
        for (key, value, supported) in [
            ("hidden_act", &file.hidden_act, "gelu"),
            ("position_embedding_type", &file.position_embedding_type, "absolute"),
        ] {
            let value = value.as_deref().unwrap_or(supported);
            require!(
                value == supported,
                "{place}: `{key}` is `{value}`, and duda supports only `{supported}`"
            );
        }
        let is_bert = file.model_type.is_none_or(|family| family == "bert");
        let hidden_dropout = file.hidden_dropout_prob.unwrap_or(0.1);
        let config = Self {
            vocabulary: file.vocab_size,
            width: file.hidden_size,
            layers: file.num_hidden_layers,
            heads: file.num_attention_heads,
            feed_forward: file.intermediate_size,
            positions: file.max_position_embeddings,
            first_position: if is_bert { 0 } else { file.pad_token_id.unwrap_or(1) + 1 },
            token_types: file.type_vocab_size.unwrap_or(2),
            epsilon: file.layer_norm_eps.unwrap_or(1e-12),
            hidden_dropout,
            attention_dropout: file.attention_probs_dropout_prob.unwrap_or(0.1),
            classifier_dropout: file.classifier_dropout.unwrap_or(hidden_dropout),
            initializer_range: file.initializer_range.unwrap_or(0.02),
            labels: file.id2label.unwrap_or_default().into_values().collect(),
        };
        let sizes =
            [config.width, config.heads, config.feed_forward, config.token_types, config.max_tokens()];
        require!(
            !sizes.contains(&0)
                && (1..=1000).contains(&config.layers)
                && config.width.is_multiple_of(config.heads),
            "{place}: the sizes describe no encoder; `hidden_size` must be a multiple of `num_attention_heads`, and none may be 0"
        );
        let rates = [config.hidden_dropout, config.attention_dropout, config.classifier_dropout];
        require!(
            rates.iter().all(|rate| (0.0..1.0).contains(rate)),
            "{place}: a dropout rate is outside 0 to 1"
        );
        Ok(config)
    }

    pub fn max_tokens(&self) -> usize {
        self.positions.saturating_sub(self.first_position)
    }

    /// How many numbers the layers from `first_layer` up hold, with or without the embeddings.
    pub fn size(&self, first_layer: usize, embeddings: bool) -> usize {
        let mut parameters = self.layer_parameters(first_layer..self.layers);
        parameters.extend(self.embedding_parameters().into_iter().filter(|_| embeddings));
        parameters.iter().map(|parameter| parameter.shape.iter().product::<usize>()).sum()
    }

    pub fn head_width(&self) -> usize {
        self.width / self.heads
    }

    pub fn embedding_parameters(&self) -> Vec<Parameter> {
        let tables =
            [("word", self.vocabulary), ("position", self.positions), ("token_type", self.token_types)];
        let table = |(name, rows)| Parameter {
            name: format!("embeddings.{name}_embeddings.weight"),
            shape: vec![rows, self.width],
        };
        tables.map(table).into_iter().chain(pair("embeddings.LayerNorm", &[self.width])).collect()
    }

    pub fn layer_parameters(&self, layers: Range<usize>) -> Vec<Parameter> {
        let width = self.width;
        let wide = self.feed_forward;
        let parts: [(&str, &[usize]); 8] = [
            ("attention.self.query", &[width, width]),
            ("attention.self.key", &[width, width]),
            ("attention.self.value", &[width, width]),
            ("attention.output.dense", &[width, width]),
            ("attention.output.LayerNorm", &[width]),
            ("intermediate.dense", &[wide, width]),
            ("output.dense", &[width, wide]),
            ("output.LayerNorm", &[width]),
        ];
        layers
            .flat_map(|n| parts.map(|(part, shape)| pair(&format!("encoder.layer.{n}.{part}"), shape)))
            .flatten()
            .collect()
    }

    pub fn pooler_parameters(&self) -> [Parameter; 2] {
        pair("pooler.dense", &[self.width, self.width])
    }

    pub fn masked_head_parameters(&self) -> impl Iterator<Item = Parameter> {
        let width = self.width;
        let dense = pair("head.dense", &[width, width]);
        let decoder = pair("head.decoder", &[self.vocabulary, width]);
        [dense, pair("head.LayerNorm", &[width]), decoder].into_iter().flatten()
    }

    pub fn classifier_parameters(&self, classes: usize) -> [Parameter; 2] {
        pair("classifier", &[classes, self.width])
    }
}

fn pair(module: &str, weight: &[usize]) -> [Parameter; 2] {
    [
        Parameter { name: format!("{module}.weight"), shape: weight.to_vec() },
        Parameter { name: format!("{module}.bias"), shape: vec![weight[0]] },
    ]
}
