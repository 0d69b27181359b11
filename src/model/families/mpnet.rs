//! MPNet: RoBERTa with no token types, whose attention has a bias for how far a key lies from its query.

use anyhow::Result;
use serde_json::Value;

use super::bert::{Bert, LayerNames, describe_layers};
use super::{Family, kept, require_default};
use crate::model::architecture::Config;
use crate::model::blueprint::{Blueprint, CLASSIFIER, Heads, OFFSET_BUCKETS};

pub struct MpNet;

const NAMES: LayerNames = LayerNames {
    token_types: None,
    projections: ["attention.attn.q", "attention.attn.k", "attention.attn.v"],
    attention_output: ["attention.attn.o", "attention.LayerNorm"],
    offset_bias: Some("encoder.relative_attention_bias.weight"),
};

impl Family for MpNet {
    fn model_types(&self) -> &'static [&'static str] {
        &["mpnet"]
    }

    fn read(&self, json: &Value) -> Result<Config> {
        require_default(json, "relative_attention_num_buckets", OFFSET_BUCKETS)?;
        let config = Bert.read(json)?;
        // Transformers fixes the padding id at 1, and gives the head the hidden layers' dropout.
        Ok(Config {
            first_position: 2,
            token_types: 1,
            classifier_dropout: config.hidden_dropout,
            published: kept(json),
            ..config
        })
    }

    fn describe(&self, config: &Config, net: &mut Blueprint) -> Result<Heads> {
        Ok(describe_layers(config, net, &NAMES))
    }

    fn own_name(&self, published: &str) -> String {
        Bert.own_name(published.trim_start_matches("mpnet."))
    }

    fn published_name(&self, _: &Config, own: &str) -> String {
        match own.split_once('.') {
            Some((CLASSIFIER, part)) => format!("classifier.out_proj.{part}"),
            Some(("pooler", part)) => format!("classifier.{part}"),
            _ => format!("mpnet.{own}"),
        }
    }

    fn architecture(&self, _: &Config) -> &'static str {
        "MPNetForSequenceClassification"
    }
}
