//! A checkpoint's tokenizer, from `tokenizer.json` or from a bare WordPiece `vocab.txt`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};
use tokenizers::models::wordpiece::WordPiece;
use tokenizers::{Tokenizer, TruncationDirection, TruncationParams};

use super::tokenizer_settings::Settings;
use crate::model::Text;
use crate::support::error::{bad_input, require};
use crate::support::files;

pub const VOCABULARY_FILES: [&str; 2] = [TextTokenizer::FILE, "vocab.txt"];

#[derive(Clone)]
pub struct TextTokenizer {
    tokenizer: Tokenizer,
    /// The end that a long text loses.
    direction: TruncationDirection,
    /// What is put before every text.
    pub prompt: String,
}

/// How much of a text is read.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct TokenLimit {
    /// In one window, special tokens included.
    pub max_tokens: usize,
    pub windows: usize,
}

impl TokenLimit {
    pub const USUAL_TOKENS: usize = 256;
    pub const USUAL_WINDOWS: usize = 16;
    pub const MOST_WINDOWS: usize = 256;

    pub fn one_window(max_tokens: usize) -> Self {
        Self { max_tokens, windows: 1 }
    }
}

impl std::fmt::Display for TokenLimit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.windows {
            1 => write!(f, "{} tokens", self.max_tokens),
            windows => write!(f, "{windows} windows of {} tokens", self.max_tokens),
        }
    }
}

/// A window's length, and how many of its tokens stand before and after the text's own.
#[derive(Clone, Copy)]
pub struct WindowFrame {
    max_tokens: usize,
    before: usize,
    after: usize,
}

/// What the tokenizer did to a corpus.
#[derive(Default, Serialize, Deserialize)]
pub struct TokenAudit {
    #[serde(flatten)]
    pub limit: TokenLimit,
    pub texts: usize,
    pub tokens: usize,
    /// Texts that take more than one window.
    pub windowed: usize,
    /// Texts that lost their end.
    pub truncated: usize,
    /// Tokens that stand for something outside the vocabulary.
    pub unknown: usize,
}

impl TextTokenizer {
    pub const FILE: &str = "tokenizer.json";
    const PROMPT: &str = "prompt.json";

    pub fn read(folder: &Path) -> Result<Self> {
        let [json, text] = VOCABULARY_FILES.map(|name| folder.join(name));
        let settings = Settings::read(folder)?;
        let path = if json.is_file() { &json } else { &text };
        let prompt = folder.join(Self::PROMPT);
        let prompt = if prompt.is_file() { files::read_json(&prompt)? } else { String::new() };
        let read = || {
            let mut tokenizer = if json.is_file() {
                Tokenizer::from_file(&json)?
            } else {
                Tokenizer::new(
                    WordPiece::builder().vocab(WordPiece::read_bytes(&std::fs::read(&text)?)?).build()?,
                )
            };
            settings.apply(&mut tokenizer, !json.is_file())?;
            let own_direction = tokenizer.get_truncation().map(|truncation| truncation.direction);
            let direction = settings.direction().or(own_direction).unwrap_or_default();
            // A published file may carry the padding and the length limit of its last use.
            tokenizer.with_padding(None).with_truncation(None)?;
            tokenizers::Result::Ok(Self { tokenizer, direction, prompt })
        };
        read().map_err(|error| bad_input!("cannot read the tokenizer {}: {error}", path.display()))
    }

    /// Leaves an empty tokenizer in its place.
    pub(in crate::model) fn take_inner(&mut self) -> Tokenizer {
        std::mem::replace(&mut self.tokenizer, Tokenizer::new(WordPiece::default()))
    }

    pub fn is_in(folder: &Path) -> bool {
        VOCABULARY_FILES.iter().any(|name| folder.join(name).is_file())
    }

    /// A hash of its vocabulary and of how it treats case, accents, digits and marks. One tokenizer gives
    /// one hash, whichever files it was saved in.
    pub fn fingerprint(&self) -> Result<blake3::Hash> {
        const PROBE: &str = "¿Cuándo llegó EL Niño? It's 3,14 km² (más o menos): pingüino, 東京.";
        let vocabulary = BTreeMap::from_iter(self.tokenizer.get_vocab(true));
        let probe = self.tokenizer.encode_fast(PROBE, true).map_err(|error| anyhow!(error))?;
        Ok(blake3::hash(&serde_json::to_vec(&(vocabulary, probe.get_ids()))?))
    }

    /// Whether a long text loses its start, and not its end.
    pub fn cuts_start(&self) -> bool {
        self.direction == TruncationDirection::Left
    }

    /// The first of these tokens that it has, and the token's id.
    pub fn first_known<'a>(&self, tokens: &[&'a str]) -> Option<(&'a str, u32)> {
        tokens.iter().find_map(|&token| Some((token, self.tokenizer.token_to_id(token)?)))
    }

    pub fn save(&mut self, folder: &Path) -> Result<()> {
        let truncation = TruncationParams { direction: self.direction, ..Default::default() };
        let truncation = self.cuts_start().then_some(truncation);
        self.tokenizer.with_truncation(truncation).map_err(|error| anyhow!(error))?;
        if !self.prompt.is_empty() {
            files::write_json(&folder.join(Self::PROMPT), &self.prompt)?;
        }
        files::write(
            &folder.join(Self::FILE),
            self.tokenizer.to_string(false).map_err(|error| anyhow!(error))?,
        )
    }

    /// Hands each text's ids to `take`, in order: its windows end to end, special tokens included.
    pub fn encode(
        &mut self,
        texts: impl IntoIterator<Item = Result<String>>,
        limit: TokenLimit,
        mut take: impl FnMut(&[u32]) -> Result<()>,
    ) -> Result<TokenAudit> {
        let unknown = self.first_known(&["[UNK]", "<unk>"]).map(|(_, id)| id);
        let mut audit = TokenAudit { limit, ..Default::default() };
        let mut texts = texts.into_iter().peekable();
        while texts.peek().is_some() {
            let chunk: Vec<String> = texts.by_ref().take(1024).collect::<Result<_>>()?;
            audit.texts += chunk.len();
            let (encoded, cut) = self.encode_batch(chunk, limit)?;
            audit.truncated += cut.into_iter().filter(|&is_cut| is_cut).count();
            for Text { tokens, .. } in encoded {
                audit.tokens += tokens.len();
                audit.windowed += usize::from(tokens.len() > limit.max_tokens);
                audit.unknown += tokens.iter().filter(|&&id| Some(id) == unknown).count();
                take(&tokens)?;
            }
        }
        Ok(audit)
    }

    /// The texts' ids, numbered from 0, and whether each lost its end.
    pub fn encode_batch(&mut self, texts: Vec<String>, limit: TokenLimit) -> Result<(Vec<Text>, Vec<bool>)> {
        let frame = self.set_limit(limit)?;
        self.encode_in(frame, texts)
    }

    /// Makes it cut texts at the limit, and gives what [`Self::encode_in`] needs.
    pub fn set_limit(&mut self, limit: TokenLimit) -> Result<WindowFrame> {
        let TokenLimit { max_tokens, windows } = limit;
        let (before, after) = self.tokens_around()?;
        require!(
            before + after < max_tokens,
            "`max_tokens` is {max_tokens}, and the special tokens and any prompt take {}. Raise it",
            before + after
        );
        let max_length = before + (max_tokens - before - after) * windows + after;
        let truncation = TruncationParams { max_length, direction: self.direction, ..Default::default() };
        self.tokenizer.with_truncation(Some(truncation)).map_err(|error| anyhow!(error))?;
        Ok(WindowFrame { max_tokens, before, after })
    }

    /// As [`Self::encode_batch`], under the limit that gave `frame`. Threads can share it.
    pub fn encode_in(&self, frame: WindowFrame, mut texts: Vec<String>) -> Result<(Vec<Text>, Vec<bool>)> {
        let WindowFrame { max_tokens, before, after } = frame;
        let room = max_tokens - before - after;
        texts.iter_mut().for_each(|text| text.insert_str(0, &self.prompt));
        let encoded = super::long_texts::encode(&self.tokenizer, &texts).map_err(|error| anyhow!(error))?;
        let in_windows = |(id, (mut tokens, is_cut)): (usize, (Vec<u32>, bool))| {
            if tokens.len() > max_tokens {
                let (start, rest) = tokens.split_at(before);
                let (words, end) = rest.split_at(rest.len() - after);
                tokens = words.chunks(room).flat_map(|words| [start, words, end].concat()).collect();
            }
            (Text { id, tokens, window: max_tokens }, is_cut)
        };
        Ok(encoded.into_iter().enumerate().map(in_windows).unzip())
    }

    /// How many tokens stand before a text's own, and how many after. Every window repeats them.
    fn tokens_around(&mut self) -> Result<(usize, usize)> {
        self.tokenizer.with_truncation(None).map_err(|error| anyhow!(error))?;
        let encode =
            |text: &str, specials| self.tokenizer.encode_fast(text, specials).map_err(|error| anyhow!(error));
        let sample = encode("a", true)?;
        let is_special = || sample.get_special_tokens_mask().iter().map(|&mark| mark == 1);
        let leading = is_special().take_while(|&is_special| is_special).count();
        let trailing = is_special().skip(leading).filter(|&is_special| is_special).count();
        Ok((leading + encode(self.prompt.trim_end(), false)?.len(), trailing))
    }
}

impl Drop for TextTokenizer {
    /// Freeing a large vocabulary takes half a second, which no command needs to wait for.
    fn drop(&mut self) {
        let tokenizer = self.take_inner();
        // If no thread can start, it is freed here.
        let _ = std::thread::Builder::new().spawn(move || drop(tokenizer));
    }
}
