//! What Transformers 5 takes from the files beside a vocabulary, over whatever `tokenizer.json` says.
//!
//! A model's own class keeps the vocabulary, and rebuilds the rest from the settings. The generic class takes
//! `tokenizer.json` as it is. Any other class is refused, since it would split texts in a way of its own.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tokenizers::models::ModelWrapper;
use tokenizers::normalizers::{BertNormalizer, NormalizerWrapper};
use tokenizers::pre_tokenizers::bert::BertPreTokenizer;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::pre_tokenizers::metaspace::{Metaspace, PrependScheme};
use tokenizers::pre_tokenizers::sequence::Sequence;
use tokenizers::pre_tokenizers::whitespace::WhitespaceSplit;
use tokenizers::processors::bert::BertProcessing;
use tokenizers::processors::roberta::RobertaProcessing;
use tokenizers::{AddedToken, AddedVocabulary, Tokenizer, TruncationDirection};

use super::CONFIG_FILE;
use crate::support::error::bad_input;
use crate::support::files;

pub const SETTINGS_FILE: &str = "tokenizer_config.json";
/// Where older versions of Transformers kept the tokens that were added, and the special ones.
pub const ADDED_FILE: &str = "added_tokens.json";
pub const SPECIAL_FILE: &str = "special_tokens_map.json";

const SAVE_AGAIN: &str = "Load it with Transformers 5's AutoTokenizer, and save it with `save_pretrained`";

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Generic,
    Bert,
    MpNet,
    Roberta,
    XlmRoberta,
}

#[derive(Default, Deserialize)]
pub struct Settings {
    tokenizer_class: Option<String>,
    /// Transformers 5 writes it, and saves the `tokenizer.json` that the class has built.
    backend: Option<String>,
    do_lower_case: Option<bool>,
    strip_accents: Option<bool>,
    tokenize_chinese_chars: Option<bool>,
    add_prefix_space: Option<bool>,
    split_special_tokens: Option<bool>,
    truncation_side: Option<Side>,
    model_input_names: Option<Vec<String>>,
    added_tokens_decoder: Option<BTreeMap<u32, Value>>,
    /// The whole file, and then the older file of special tokens.
    #[serde(skip)]
    keys: Map<String, Value>,
    #[serde(skip)]
    older_added: BTreeMap<String, u32>,
    #[serde(skip)]
    model_type: Option<String>,
    #[serde(skip)]
    has_file: bool,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Side {
    Left,
    Right,
}

fn optional<T: Default + DeserializeOwned>(path: &Path) -> Result<T> {
    if path.exists() {
        files::read_json(path).map_err(|error| bad_input!("{error:#}"))
    } else {
        Ok(T::default())
    }
}

impl Settings {
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(SETTINGS_FILE);
        let mut settings = Self { keys: optional(&path)?, has_file: path.exists(), ..optional(&path)? };
        if settings.added_tokens_decoder.is_none() {
            settings.keys.extend(optional::<Map<_, _>>(&folder.join(SPECIAL_FILE))?);
            settings.older_added = optional(&folder.join(ADDED_FILE))?;
        }
        let config: Value = optional(&folder.join(CONFIG_FILE))?;
        let text = |key: &str| config[key].as_str().map(String::from);
        settings.tokenizer_class = settings.tokenizer_class.or(text("tokenizer_class"));
        settings.model_type = text("model_type");
        Ok(settings)
    }

    /// The end that a long text loses, if the file says.
    pub fn direction(&self) -> Option<TruncationDirection> {
        self.truncation_side.map(|side| match side {
            Side::Left => TruncationDirection::Left,
            Side::Right => TruncationDirection::Right,
        })
    }

    /// Whether Transformers hands a model `token_type_ids`. A vocabulary that duda saved has no other file, and keeps them.
    pub fn passes_token_types(&self, is_bare: bool) -> bool {
        if let Some(names) = &self.model_input_names {
            return names.iter().any(|name| name == "token_type_ids");
        }
        let is_distilbert =
            self.tokenizer_class.as_ref().is_some_and(|class| class.starts_with("DistilBert"));
        let is_alone = !self.has_file && self.class_name().is_empty();
        is_alone || (matches!(self.class(is_bare), Ok(Class::Bert)) && !is_distilbert)
    }

    /// `is_bare` says that the tokenizer is only the words of a `vocab.txt`.
    pub fn apply(&self, tokenizer: &mut Tokenizer, is_bare: bool) -> tokenizers::Result<()> {
        if self.split_special_tokens == Some(true) {
            return Err(format!("`split_special_tokens` in {SETTINGS_FILE} is not supported").into());
        }
        let class = self.class(is_bare)?;
        let special = self.special_tokens();
        let added = self.added_tokens(tokenizer, &special);
        if class != Class::Generic {
            tokenizer.with_added_vocabulary(AddedVocabulary::new());
            self.rebuild(tokenizer, class)?;
        }
        if matches!(tokenizer.get_model(), ModelWrapper::BPE(model) if model.dropout.is_some_and(|rate| rate > 0.0))
        {
            return Err("its `dropout` gives a text other ids each time. Set that to null".into());
        }
        tokenizer.add_tokens(added.into_values())?;
        for token in special {
            if tokenizer.token_to_id(&token.content).is_none() {
                return Err(format!("it lacks the special token `{}`. {SAVE_AGAIN}", token.content).into());
            }
            if !tokenizer.get_added_vocabulary().get_vocab().contains_key(&token.content) {
                tokenizer.add_tokens([token])?;
            }
        }
        // A vocabulary may do without the class's other tokens.
        let usual = class.tokens().into_iter().filter(|(key, _)| !self.keys.contains_key(*key));
        let is_new = |token: &&str| !tokenizer.get_added_vocabulary().get_vocab().contains_key(*token);
        let usual = usual
            .map(|(_, token)| token)
            .filter(is_new)
            .filter(|token| tokenizer.token_to_id(token).is_some());
        let strips = |token| class == Class::MpNet && token == "<mask>";
        let usual: Vec<_> = usual.map(|token| AddedToken::from(token, true).lstrip(strips(token))).collect();
        tokenizer.add_tokens(usual)?;
        self.enclose(tokenizer, class)
    }

    /// The class that the files name, or else the model's type. Empty if they have neither.
    fn class_name(&self) -> &str {
        self.tokenizer_class.as_ref().or(self.model_type.as_ref()).map_or("", String::as_str)
    }

    fn class(&self, is_bare: bool) -> tokenizers::Result<Class> {
        let named = self.class_name();
        if self.keys.get("auto_map").is_some_and(|code| code.is_array() || !code["AutoTokenizer"].is_null()) {
            return Err(format!(
                "`auto_map` in {SETTINGS_FILE} names code of its own, which duda cannot run"
            )
            .into());
        }
        let name = named.to_lowercase().replace('-', "");
        let name = name.trim_end_matches("fast").trim_end_matches("tokenizer");
        let is_guessed = self.tokenizer_class.is_none();
        Ok(match (name, is_bare) {
            // Transformers overrules the class that such a model names.
            (_, false) if self.model_type.as_deref() == Some("modernbert") => Class::Generic,
            ("" | "pretrained" | "tokenizersbackend", false) => Class::Generic,
            ("bert" | "distilbert" | "electra" | "mobilebert", _) => Class::Bert,
            ("mpnet", _) => Class::MpNet,
            ("roberta", false) => Class::Roberta,
            ("xlmroberta", false) => Class::XlmRoberta,
            // Only BERT's class could read the one vocabulary that there is.
            ("" | "roberta" | "xlmroberta" | "modernbert", true) if is_guessed => Class::Bert,
            (_, false) if self.backend.as_deref() == Some("tokenizers") => Class::Generic,
            _ => {
                return Err(format!(
                    "duda cannot build the tokenizer of `{named}` from these files. {SAVE_AGAIN}. If that \
                     writes no tokenizer.json, duda cannot use the model"
                )
                .into());
            }
        })
    }

    /// Those that the files name.
    fn special_tokens(&self) -> Vec<AddedToken> {
        let mut found = Vec::new();
        for (key, value) in &self.keys {
            match value {
                _ if key.ends_with("_token") => found.push(value),
                Value::Array(tokens) if key.ends_with("_special_tokens") => found.extend(tokens),
                Value::Object(tokens) if key.ends_with("_special_tokens") => found.extend(tokens.values()),
                _ => {}
            }
        }
        found.into_iter().filter_map(|value| token(value, true)).collect()
    }

    /// By id. The settings' own list comes before all others.
    fn added_tokens(&self, tokenizer: &Tokenizer, special: &[AddedToken]) -> BTreeMap<u32, AddedToken> {
        if let Some(listed) = &self.added_tokens_decoder {
            return listed.iter().filter_map(|(id, value)| Some((*id, token(value, false)?))).collect();
        }
        let is_special = |content: &str| special.iter().any(|token| token.content == content);
        let older = self
            .older_added
            .iter()
            .map(|(content, id)| (*id, AddedToken::from(content, is_special(content))));
        older.chain(tokenizer.get_added_tokens_decoder()).collect()
    }

    fn rebuild(&self, tokenizer: &mut Tokenizer, class: Class) -> tokenizers::Result<()> {
        match (class, tokenizer.get_model()) {
            (Class::Bert | Class::MpNet, ModelWrapper::WordPiece(model)) => {
                let mut model = model.clone();
                model.unk_token = self.named(tokenizer, class, "unk_token")?.0;
                (model.continuing_subword_prefix, model.max_input_chars_per_word) = ("##".into(), 100);
                let lowers = self.do_lower_case.unwrap_or(self.has_file || !keeps_case(tokenizer));
                let splits_chinese = self.tokenize_chinese_chars.unwrap_or(true);
                tokenizer.with_normalizer(Some(BertNormalizer::new(
                    true,
                    splits_chinese,
                    self.strip_accents,
                    lowers,
                )))?;
                tokenizer.with_model(model).with_pre_tokenizer(Some(BertPreTokenizer));
            }
            (Class::Roberta, ModelWrapper::BPE(model))
                if [&model.continuing_subword_prefix, &model.end_of_word_suffix]
                    .iter()
                    .all(|mark| mark.as_ref().is_none_or(String::is_empty)) =>
            {
                let mut model = model.clone();
                (model.dropout, model.unk_token, model.byte_fallback, model.ignore_merges) =
                    (None, None, false, false);
                let bytes = ByteLevel::default().add_prefix_space(self.add_prefix_space.unwrap_or(false));
                tokenizer.with_normalizer(None::<NormalizerWrapper>)?;
                tokenizer.with_model(model).with_pre_tokenizer(Some(bytes));
            }
            (Class::XlmRoberta, ModelWrapper::Unigram(model))
                if !model.byte_fallback() && self.named(tokenizer, class, "unk_token")?.1 == 3 =>
            {
                let steps = match tokenizer.get_normalizer() {
                    Some(NormalizerWrapper::Sequence(steps)) => steps.as_ref(),
                    step => step.map(std::slice::from_ref).unwrap_or_default(),
                };
                let compiled =
                    steps.iter().find(|step| matches!(step, NormalizerWrapper::Precompiled(_))).cloned();
                let prefix = if self.add_prefix_space == Some(false) {
                    PrependScheme::Never
                } else {
                    PrependScheme::Always
                };
                let spaces = vec![WhitespaceSplit.into(), Metaspace::new('▁', prefix, true).into()];
                tokenizer.with_normalizer(compiled)?;
                tokenizer.with_pre_tokenizer(Some(Sequence::new(spaces)));
            }
            _ => {
                let class = self.class_name();
                return Err(format!(
                    "it is not of the kind that `{class}` has, so Transformers would misread it. To take it as it is, \
                     set `tokenizer_class` to `PreTrainedTokenizerFast` in {SETTINGS_FILE}"
                )
                .into());
            }
        }
        Ok(())
    }

    /// Puts the class's tokens around every text. Their ids are looked up: BETO's are not BERT's.
    fn enclose(&self, tokenizer: &mut Tokenizer, class: Class) -> tokenizers::Result<()> {
        let [first, last] = match class {
            Class::Generic => return Ok(()),
            Class::XlmRoberta => ["bos_token", "eos_token"],
            _ => ["cls_token", "sep_token"],
        };
        let (first, last) = (self.named(tokenizer, class, first)?, self.named(tokenizer, class, last)?);
        match class {
            Class::Bert => tokenizer.with_post_processor(Some(BertProcessing::new(last, first))),
            _ => tokenizer.with_post_processor(Some(RobertaProcessing::new(last, first))),
        };
        Ok(())
    }

    /// The token that a key such as `cls_token` names, and its id.
    fn named(&self, tokenizer: &Tokenizer, class: Class, key: &str) -> tokenizers::Result<(String, u32)> {
        let usual = || class.tokens().iter().find(|(own, _)| *own == key).map(|(_, token)| token.to_string());
        let named = self.keys.get(key).map_or_else(usual, |value| Some(token(value, true)?.content));
        let named = named.ok_or_else(|| format!("`{key}` names no token"))?;
        let id = tokenizer.token_to_id(&named).ok_or_else(|| format!("it has no {named} token"))?;
        Ok((named, id))
    }
}

impl Class {
    /// The special tokens that it has unless the files name others.
    fn tokens(self) -> Vec<(&'static str, &'static str)> {
        let tokens: &[&str] = match self {
            Self::Generic => &[],
            Self::Bert => &["[UNK]", "[CLS]", "[SEP]", "[PAD]", "[MASK]"],
            Self::MpNet => &["[UNK]", "<s>", "</s>", "<pad>", "<mask>", "<s>", "</s>"],
            Self::Roberta | Self::XlmRoberta => &["<unk>", "<s>", "</s>", "<pad>", "<mask>", "<s>", "</s>"],
        };
        let keys =
            ["unk_token", "cls_token", "sep_token", "pad_token", "mask_token", "bos_token", "eos_token"];
        keys.into_iter().zip(tokens.iter().copied()).collect()
    }
}

/// A token is written as its text, or as an object with its flags.
fn token(value: &Value, is_special: bool) -> Option<AddedToken> {
    let flag = |name: &str| value[name].as_bool();
    let is_special = is_special || flag("special") == Some(true);
    let token = AddedToken::from(value.as_str().or(value["content"].as_str())?, is_special);
    let token = token.normalized(flag("normalized").unwrap_or(!is_special));
    let [left, right, whole] = ["lstrip", "rstrip", "single_word"].map(|name| flag(name) == Some(true));
    Some(token.lstrip(left).rstrip(right).single_word(whole))
}

/// With no file of settings, Transformers would lower-case, and so ruin a cased model.
fn keeps_case(tokenizer: &Tokenizer) -> bool {
    let lowers =
        matches!(tokenizer.get_normalizer(), Some(NormalizerWrapper::BertNormalizer(own)) if own.lowercase);
    let has_capital =
        |token: &String| !token.starts_with(['[', '<']) && token.contains(|c: char| c.is_ascii_uppercase());
    !lowers && tokenizer.get_vocab(false).keys().any(has_capital)
}
