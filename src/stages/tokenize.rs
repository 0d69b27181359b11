//! The `tokenize` stage.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::{Ancestor, Artifact, Examples, Tokens};
use crate::engine::{Port, Setup, Stage, Task};
use crate::model::checkpoint::{TextTokenizer, TokenLimit};
use crate::support::error::require;

/// Turns texts into token ids by the checkpoint's own rules.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Tokenize {
    /// The most tokens that the model reads at once. Special tokens count.
    max_tokens: usize,
    /// A longer text is read in up to this many windows, whose outputs are averaged, and then loses its end. It is 16 unless given, or 1 for an imported model. A pair of texts has one window, and its longer side is cut first.
    windows: Option<usize>,
}

impl Default for Tokenize {
    fn default() -> Self {
        Self { max_tokens: TokenLimit::USUAL_TOKENS, windows: None }
    }
}

impl Stage for Tokenize {
    const KIND: &str = "tokenize";
    const VERSION: u32 = 2;
    const PROVIDES: &[&str] = &[Tokens::PORT];
    const SHAPES_MODEL: bool = true;

    fn ports(&self) -> Vec<Port> {
        vec![Port::one::<Examples>(), Port::one::<TextTokenizer>().gathering(&["fold", "member"])]
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        require!(!setup.facts.lacks_texts, "the corpus has no texts. Name their column in its `text`");
        require!(self.max_tokens >= 3, "`max_tokens` must be at least 3: two special tokens and a word");
        require!(
            setup.lineage.get(Ancestor::Tokenizer).is_some(),
            "the imported model has no tokenizer beside it. Save one there, or add a `tokenizer` stage to `reads`"
        );
        // An imported model is judged as it is served elsewhere, where a long text is cut.
        let windows = *self.windows.get_or_insert(if setup.facts.has_checkpoint && !setup.facts.has_pairs {
            TokenLimit::USUAL_WINDOWS
        } else {
            1
        });
        let most = TokenLimit::MOST_WINDOWS;
        require!((1..=most).contains(&windows), "`windows` is {windows}; it must be from 1 to {most}");
        require!(
            windows == 1 || !setup.facts.has_pairs,
            "`windows` is {windows}, but a pair of texts is read in one window. Remove it, or raise `max_tokens`"
        );
        setup.facts.token_limit = Some((self.max_tokens, windows));
        setup.originate(Ancestor::Tokenization, self)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let corpus = task.one::<Examples>()?;
        let texts = corpus.rows()?.map(|row| row.map(|row| (row.text, row.second_text)));
        let limit = TokenLimit { max_tokens: self.max_tokens, windows: self.windows.unwrap_or(1) };
        let audit = Tokens::write(task.dir, &mut task.one()?, texts, limit, 0)?;
        if audit.truncated > 0 {
            let setting = if corpus.audit()?.pair_columns.is_some() { "max_tokens" } else { "windows" };
            task.note(format!(
                "{} of {} texts were cut to {limit}. Raise `tokenize.{setting}` to read them whole.",
                audit.truncated, audit.texts
            ));
        }
        Ok(())
    }
}
