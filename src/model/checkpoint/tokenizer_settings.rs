//! What Transformers takes from `tokenizer_config.json`, over whatever `tokenizer.json` says.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;
use tokenizers::models::ModelWrapper;
use tokenizers::normalizers::{BertNormalizer, NormalizerWrapper};
use tokenizers::pre_tokenizers::bert::BertPreTokenizer;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::pre_tokenizers::metaspace::{Metaspace, PrependScheme};
use tokenizers::pre_tokenizers::sequence::Sequence;
use tokenizers::pre_tokenizers::whitespace::WhitespaceSplit;
use tokenizers::{AddedToken, Tokenizer, TruncationDirection};

use super::CONFIG_FILE;
use crate::support::error::bad_input;
use crate::support::files;

pub const SETTINGS_FILE: &str = "tokenizer_config.json";

#[derive(Deserialize)]
pub struct Settings {
    tokenizer_class: Option<String>,
    do_lower_case: Option<bool>,
    strip_accents: Option<bool>,
    tokenize_chinese_chars: Option<bool>,
    add_prefix_space: Option<bool>,
    truncation_side: Option<Side>,
    #[serde(default)]
    added_tokens_decoder: BTreeMap<u32, AddedToken>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Side {
    Left,
    Right,
}

impl Settings {
    /// None if the folder has no such file. Its `config.json` names the class, unless the file does.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(SETTINGS_FILE);
        if !path.exists() {
            return Ok(None);
        }
        let mut settings: Self = files::read_json(&path).map_err(|error| bad_input!("{error:#}"))?;
        if let (None, Ok(config)) =
            (&settings.tokenizer_class, files::read_json::<Value>(&folder.join(CONFIG_FILE)))
        {
            let class = config["tokenizer_class"].as_str().or(config["model_type"].as_str());
            settings.tokenizer_class = class.map(String::from);
        }
        Ok(Some(settings))
    }

    /// The end that a long text loses, if the file says.
    pub fn direction(&self) -> Option<TruncationDirection> {
        self.truncation_side.map(|side| match side {
            Side::Left => TruncationDirection::Left,
            Side::Right => TruncationDirection::Right,
        })
    }

    pub fn bert_normalizer(&self) -> BertNormalizer {
        let splits_chinese = self.tokenize_chinese_chars.unwrap_or(true);
        BertNormalizer::new(true, splits_chinese, self.strip_accents, self.do_lower_case.unwrap_or(true))
    }

    /// A model's own class in Transformers keeps the vocabulary, and rebuilds the rest from the settings.
    /// The generic class takes `tokenizer.json` as it is.
    pub fn apply(&self, tokenizer: &mut Tokenizer) -> tokenizers::Result<()> {
        let class = self.tokenizer_class.as_deref().unwrap_or_default().to_lowercase().replace('-', "");
        match (class.trim_end_matches("fast").trim_end_matches("tokenizer"), tokenizer.get_model()) {
            ("bert" | "distilbert" | "electra" | "mobilebert", ModelWrapper::WordPiece(_)) => {
                tokenizer.with_normalizer(Some(self.bert_normalizer()))?;
                tokenizer.with_pre_tokenizer(Some(BertPreTokenizer));
            }
            ("roberta", ModelWrapper::BPE(_)) => {
                let bytes = ByteLevel::default().add_prefix_space(self.add_prefix_space.unwrap_or(false));
                tokenizer.with_normalizer(None::<NormalizerWrapper>)?;
                tokenizer.with_pre_tokenizer(Some(bytes));
            }
            ("xlmroberta", ModelWrapper::Unigram(_)) if self.add_prefix_space == Some(false) => {
                let spaces = Metaspace::new('▁', PrependScheme::Never, true);
                tokenizer
                    .with_pre_tokenizer(Some(Sequence::new(vec![WhitespaceSplit.into(), spaces.into()])));
            }
            _ => {}
        }
        // A bare `vocab.txt` lacks the tokens that were added to it.
        let known = tokenizer.get_added_tokens_decoder();
        let added = self.added_tokens_decoder.iter().filter(|(id, _)| !known.contains_key(id));
        tokenizer.add_tokens(added.map(|(_, token)| token.clone()))?;
        Ok(())
    }
}
