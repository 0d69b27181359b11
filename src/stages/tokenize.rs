//! The `tokenize` stage.

use std::path::Path;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::tables::{self, ExampleRow, TokenRow, Writer};
use crate::engine::{Port, Setup, Stage, Task};
use crate::model::Text;
use crate::model::checkpoint::{TextTokenizer, TokenAudit};
use crate::support::error::require;
use crate::support::files;

const AUDIT: &str = "audit.json";

/// Turns texts into token ids by the checkpoint's own rules.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Tokenize {
    /// Longer texts lose their end. Special tokens count. The report says how many were cut.
    max_tokens: usize,
}

impl Default for Tokenize {
    fn default() -> Self {
        Self { max_tokens: 256 }
    }
}

impl Stage for Tokenize {
    const KIND: &str = "tokenize";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &["tokens"];

    fn ports(&self) -> Vec<Port> {
        vec![Port::one("examples"), Port::one("tokenizer")]
    }

    fn prepare(&mut self, _: &mut Setup) -> Result<()> {
        require!(self.max_tokens >= 3, "`max_tokens` must be at least 3: two special tokens and a word");
        Ok(())
    }

    fn run(&self, task: &Task) -> Result<()> {
        let examples = tables::stream::<ExampleRow>(&task.input("examples")?.dir)?;
        let audit = write(task, examples.map(|example| Ok(example?.text)), 0, self.max_tokens)?;
        if audit.truncated > 0 {
            task.note(format!(
                "{} of {} texts were cut to {} tokens.",
                audit.truncated, audit.texts, self.max_tokens
            ));
        }
        files::write_json(&task.dir.join(AUDIT), &audit)
    }
}

/// Tokenizes texts into the task's folder, with ids from `first`.
pub fn write(
    task: &Task,
    texts: impl Iterator<Item = Result<String>>,
    first: usize,
    max_tokens: usize,
) -> Result<TokenAudit> {
    let (mut writer, mut ids) = (Writer::new(task.dir), first..);
    let audit = TextTokenizer::read(&task.input("tokenizer")?.dir)?.encode(texts, max_tokens, |tokens| {
        let id = ids.next().unwrap_or_default();
        require!(
            !tokens.is_empty(),
            "the tokenizer gives no token for the text with id {id}; remove that row"
        );
        writer.push(TokenRow { id, tokens: tokens.to_vec() })
    })?;
    writer.finish()?;
    Ok(audit)
}

/// An artifact's texts that `keep` accepts, in the order of their ids.
pub fn texts(dir: &Path, keep: impl Fn(usize) -> bool) -> Result<Vec<Text>> {
    let mut texts = Vec::new();
    tables::for_each(dir, |TokenRow { id, tokens }| {
        texts.extend(keep(id).then_some(Text { id, tokens }));
        Ok(())
    })?;
    Ok(texts)
}

pub fn audit(dir: &Path) -> Result<TokenAudit> {
    files::read_json(&dir.join(AUDIT))
}
