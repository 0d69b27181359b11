//! A corpus's texts as token ids.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::tables::{self, TokenRow, Writer};
use super::{Ancestor, Artifact, Input, TextId};
use crate::model::Text;
use crate::model::checkpoint::{RawText, TextTokenizer, TokenAudit, TokenLimit};
use crate::support::error::require;
use crate::support::files;

const AUDIT: &str = "audit.json";

pub struct Tokens {
    pub(super) dir: PathBuf,
}

impl Artifact for Tokens {
    const PORT: &str = "tokens";
    const ANCESTORS: &[Ancestor] = &[Ancestor::Corpus, Ancestor::Tokenizer, Ancestor::Tokenization];

    fn open(input: &Input) -> Result<Self> {
        Ok(Self { dir: input.dir.clone() })
    }
}

impl Tokens {
    /// Tokenizes texts or pairs into a folder, with ids from `first_id`.
    pub fn write(
        dir: &Path,
        tokenizer: &mut TextTokenizer,
        texts: impl Iterator<Item = Result<impl Into<RawText>>>,
        limit: TokenLimit,
        first_id: usize,
    ) -> Result<TokenAudit> {
        let mut writer = Writer::new(dir);
        let mut id = first_id;
        let audit = tokenizer.encode(texts, limit, |tokens| {
            require!(
                !tokens.is_empty(),
                "the tokenizer gives no token for the text with id {id}; remove that row"
            );
            writer.push(TokenRow { id: TextId(id), tokens: tokens.to_vec() })?;
            id += 1;
            Ok(())
        })?;
        writer.finish()?;
        files::write_json(&dir.join(AUDIT), &audit)?;
        Ok(audit)
    }

    /// The texts whose ids `keep` accepts, in the order of their ids.
    pub fn texts(&self, keep: impl Fn(TextId) -> bool) -> Result<Vec<Text>> {
        let window = self.audit()?.limit.max_tokens;
        let mut texts = Vec::new();
        for row in tables::stream(&self.dir)? {
            let TokenRow { id, tokens } = row?;
            if keep(id) {
                texts.push(Text { id: id.0, tokens, window });
            }
        }
        Ok(texts)
    }

    pub fn audit(&self) -> Result<TokenAudit> {
        files::read_json(&self.dir.join(AUDIT))
    }
}
