//! A checkpoint's tokenizer, from `tokenizer.json` or from a bare WordPiece `vocab.txt`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};
use tokenizers::models::wordpiece::WordPiece;
use tokenizers::{Tokenizer, TruncationDirection, TruncationParams};

use super::tokenizer_settings::Settings;
use super::{long_texts, pairs};
use crate::model::{Text, Window};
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
    /// Whether Transformers hands a model the token types that the tokenizer gives.
    has_types: bool,
}

/// A text, or a pair of texts, before it is tokenized.
#[derive(Clone)]
pub struct RawText {
    pub first: String,
    pub second: Option<String>,
}

impl RawText {
    fn bytes(&self) -> usize {
        self.first.len() + self.second.as_ref().map_or(0, String::len)
    }
}

impl From<String> for RawText {
    fn from(first: String) -> Self {
        Self { first, second: None }
    }
}

impl From<(String, Option<String>)> for RawText {
    fn from((first, second): (String, Option<String>)) -> Self {
        Self { first, second }
    }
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

/// A limit, and how many of a window's tokens stand before and after the text's own.
#[derive(Clone, Copy)]
pub struct WindowFrame {
    limit: TokenLimit,
    before: usize,
    after: usize,
    /// The special tokens and the prompts of a pair's joint encoding.
    around_pair: usize,
}

impl WindowFrame {
    /// Splits a long text's tokens into windows, and repeats in each what stands before and after the text.
    fn in_windows(self, tokens: Vec<u32>) -> Vec<u32> {
        let Self { limit, before, after, .. } = self;
        if tokens.len() <= limit.max_tokens {
            return tokens;
        }
        let (start, rest) = tokens.split_at(before);
        let (words, end) = rest.split_at(rest.len() - after);
        words
            .chunks(limit.max_tokens - before - after)
            .flat_map(|words| [start, words, end].concat())
            .collect()
    }

    fn check_for_pairs(self) -> Result<()> {
        let Self { limit: TokenLimit { max_tokens, windows }, around_pair, .. } = self;
        require!(
            windows == 1,
            "`windows` is {windows}, and a pair of texts is read in one window. Set it to 1, and raise `max_tokens` to read more"
        );
        require!(
            around_pair + 2 <= max_tokens,
            "`max_tokens` is {max_tokens}, and a pair's special tokens and any prompts take {around_pair}, which leaves \
             no token for each text. Raise it"
        );
        Ok(())
    }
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
    /// Holds `false` if the token types that [`Self::FILE`] gives are withheld from the model.
    const TYPES: &str = "token_types.json";

    pub fn read(folder: &Path) -> Result<Self> {
        let [json, text] = VOCABULARY_FILES.map(|name| folder.join(name));
        let settings = Settings::read(folder)?;
        let path = if json.is_file() { &json } else { &text };
        let prompt = folder.join(Self::PROMPT);
        let prompt = if prompt.is_file() { files::read_json(&prompt)? } else { String::new() };
        let types = folder.join(Self::TYPES);
        let has_types = if types.is_file() {
            files::read_json(&types)?
        } else {
            settings.passes_token_types(!json.is_file())
        };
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
            tokenizers::Result::Ok(Self { tokenizer, direction, prompt, has_types })
        };
        read().map_err(|error| bad_input!("cannot read the tokenizer {}: {error}", path.display()))
    }

    /// Leaves an empty tokenizer in its place.
    pub(in crate::model) fn take_inner(&mut self) -> Tokenizer {
        std::mem::replace(&mut self.tokenizer, Tokenizer::new(WordPiece::default()))
    }

    /// Whether a file of a folder is one that [`Self::save`] may write.
    pub fn is_file(name: &str) -> bool {
        [Self::FILE, Self::PROMPT, Self::TYPES].contains(&name)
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

    /// Whether a model is told, by token types, which text of a pair each token is from.
    pub fn gives_token_types(&self) -> bool {
        self.has_types && self.has_second_type()
    }

    fn has_second_type(&self) -> bool {
        let sample = self.tokenizer.encode(("a", "a"), true);
        sample.is_ok_and(|sample| sample.get_type_ids().iter().any(|&kind| kind > 0))
    }

    /// The first of these tokens that it has, and the token's id.
    pub fn first_known<'a>(&self, tokens: &[&'a str]) -> Option<(&'a str, u32)> {
        tokens.iter().find_map(|&token| Some((token, self.tokenizer.token_to_id(token)?)))
    }

    pub fn save(&mut self, folder: &Path) -> Result<()> {
        let truncation = TruncationParams { direction: self.direction, ..Default::default() };
        let truncation = self.cuts_start().then_some(truncation);
        self.tokenizer.with_truncation(truncation).map_err(|error| anyhow!(error))?;
        if !self.has_types && self.has_second_type() {
            files::write_json(&folder.join(Self::TYPES), &false)?;
        }
        if !self.prompt.is_empty() {
            files::write_json(&folder.join(Self::PROMPT), &self.prompt)?;
        }
        files::write(
            &folder.join(Self::FILE),
            self.tokenizer.to_string(false).map_err(|error| anyhow!(error))?,
        )
    }

    /// Hands the [`Text::tokens`] of each text or pair to `take`, in order.
    pub fn encode(
        &mut self,
        texts: impl IntoIterator<Item = Result<impl Into<RawText>>>,
        limit: TokenLimit,
        mut take: impl FnMut(&[u32]) -> Result<()>,
    ) -> Result<TokenAudit> {
        let unknown = self.first_known(&["[UNK]", "<unk>"]).map(|(_, id)| id);
        let mut audit = TokenAudit { limit, ..Default::default() };
        let frame = self.set_limit(limit)?;
        let mut texts = texts.into_iter().peekable();
        while texts.peek().is_some() {
            let chunk: Vec<_> = texts.by_ref().take(1024).collect::<Result<_>>()?;
            audit.texts += chunk.len();
            let (encoded, cut) = self.encode_in(frame, chunk)?;
            audit.truncated += cut.into_iter().filter(|&is_cut| is_cut).count();
            for text in encoded {
                for Window { tokens, .. } in text.windows() {
                    audit.tokens += tokens.len();
                    audit.unknown += tokens.iter().filter(|&&id| Some(id) == unknown).count();
                }
                audit.windowed += usize::from(text.windows().count() > 1);
                take(&text.tokens)?;
            }
        }
        Ok(audit)
    }

    /// The texts' ids, numbered from 0, and whether each lost its end.
    pub fn encode_batch(
        &mut self,
        texts: Vec<impl Into<RawText>>,
        limit: TokenLimit,
    ) -> Result<(Vec<Text>, Vec<bool>)> {
        let frame = self.set_limit(limit)?;
        self.encode_in(frame, texts)
    }

    /// Makes it cut texts at the limit, and gives what [`Self::encode_in`] needs.
    pub fn set_limit(&mut self, limit: TokenLimit) -> Result<WindowFrame> {
        let TokenLimit { max_tokens, windows } = limit;
        let (leading, prompt, after) = self.tokens_around()?;
        let before = leading + prompt;
        require!(
            before + after < max_tokens,
            "`max_tokens` is {max_tokens}, and the special tokens and any prompt take {}. Raise it",
            before + after
        );
        let max_length = before + (max_tokens - before - after) * windows + after;
        let truncation = TruncationParams { max_length, direction: self.direction, ..Default::default() };
        self.tokenizer.with_truncation(Some(truncation)).map_err(|error| anyhow!(error))?;
        Ok(WindowFrame {
            limit,
            before,
            after,
            around_pair: pairs::special_tokens(&self.tokenizer) + 2 * prompt,
        })
    }

    /// As [`Self::encode_batch`], under the limit that gave `frame`. Threads can share it.
    pub fn encode_in(
        &self,
        frame: WindowFrame,
        texts: Vec<impl Into<RawText>>,
    ) -> Result<(Vec<Text>, Vec<bool>)> {
        let mut texts = Vec::from_iter(texts.into_iter().map(Into::<RawText>::into));
        for RawText { first, second } in &mut texts {
            std::iter::once(first).chain(second).for_each(|text| text.insert_str(0, &self.prompt));
        }
        if texts.iter().any(|text| text.second.is_some()) {
            frame.check_for_pairs()?;
        }
        let encode = |RawText { first, second }: &RawText| match second {
            Some(second) => pairs::encode(&self.tokenizer, [first, second], self.has_types),
            None => long_texts::encode(&self.tokenizer, first)
                .map(|(tokens, is_cut)| (frame.in_windows(tokens), is_cut)),
        };
        let encoded =
            long_texts::encode_each(&texts, RawText::bytes, encode).map_err(|error| anyhow!(error))?;
        let numbered = |(id, (tokens, is_cut))| (Text { id, tokens, window: frame.limit.max_tokens }, is_cut);
        Ok(encoded.into_iter().enumerate().map(numbered).unzip())
    }

    /// The counts of the special tokens before a text, the prompt's tokens, and the special tokens after the text.
    /// Every window repeats them.
    fn tokens_around(&mut self) -> Result<(usize, usize, usize)> {
        self.tokenizer.with_truncation(None).map_err(|error| anyhow!(error))?;
        let encode =
            |text: &str, specials| self.tokenizer.encode_fast(text, specials).map_err(|error| anyhow!(error));
        let sample = encode("a", true)?;
        let is_special = || sample.get_special_tokens_mask().iter().map(|&mark| mark == 1);
        let leading = is_special().take_while(|&is_special| is_special).count();
        let trailing = is_special().skip(leading).filter(|&is_special| is_special).count();
        Ok((leading, encode(self.prompt.trim_end(), false)?.len(), trailing))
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
