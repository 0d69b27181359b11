//! Checkpoints as they are published, and the one form that the rest of duda reads.

mod config;
mod convert;
pub mod hub;
mod hub_client;
mod long_texts;
mod pairs;
mod pickle;
mod pytorch;
pub mod sentence;
mod shards;
mod source;
#[cfg(test)]
mod tests;
mod tokenizer;
mod tokenizer_settings;
mod view;

use std::path::Path;

use anyhow::Result;

pub use config::{CONFIG_FILE, classifier_labels, problem_type};
pub use convert::{DECODER_BIAS, DECODER_WEIGHT, Head, WEIGHT_FILES};
pub use sentence::SentenceSettings;
pub use source::{ModelFiles, ModelLocation, fetch_newest};
pub use tokenizer::{RawText, TextTokenizer, TokenAudit, TokenLimit, WindowFrame};
pub use tokenizer_settings::SETTINGS_FILE;

use super::Weights;
pub use super::architecture::{Config, Embedding, PairReading};
use crate::support::files;

/// A converted checkpoint in an artifact's folder: f32 weights under one set of names.
pub struct Checkpoint {
    pub config: Config,
    pub weights: Weights,
}

impl Checkpoint {
    const CONFIG: &str = "architecture.json";
    pub const WEIGHTS: &str = "base.safetensors";
    pub const SENTENCE: &str = "sentence.json";

    /// Converts the published files in `from` into the folder `to`.
    pub fn convert(from: &Path, to: &Path, head: Head) -> Result<Self> {
        let config = Config::read(from)?;
        Weights::save(&convert::read_parameters(from, &config, head)?, &to.join(Self::WEIGHTS))?;
        files::write_json(&to.join(Self::CONFIG), &config)?;
        Self::open(to)
    }

    /// The architecture of a classifier that reads the checkpoint's embeddings.
    pub fn embedding_config(&self) -> Result<Config> {
        Ok(Config { embedding: Some(self.sentence_settings()?.embedding), ..self.config.clone() })
    }

    pub fn sentence_settings(&self) -> Result<SentenceSettings> {
        files::read_json(&self.weights.dir.join(Self::SENTENCE))
    }

    pub fn open(dir: &Path) -> Result<Self> {
        Ok(Self {
            config: files::read_json(&dir.join(Self::CONFIG))?,
            weights: Weights::open(dir, &[Self::WEIGHTS])?,
        })
    }
}
