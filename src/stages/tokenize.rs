//! The `tokenize` stage.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::{Ancestor, Artifact, Examples, Tokens};
use crate::engine::{Port, Setup, Stage, Task};
use crate::model::checkpoint::TextTokenizer;
use crate::support::error::require;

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
    const PROVIDES: &[&str] = &[Tokens::PORT];
    const SHAPES_MODEL: bool = true;

    fn ports(&self) -> Vec<Port> {
        vec![Port::one::<Examples>(), Port::one::<TextTokenizer>().gathering(&["fold", "member"])]
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        require!(self.max_tokens >= 3, "`max_tokens` must be at least 3: two special tokens and a word");
        require!(
            setup.lineage.get(Ancestor::Tokenizer).is_some(),
            "the imported model has no tokenizer beside it. Save one there, or add a `tokenizer` stage to `reads`"
        );
        setup.facts.max_tokens = Some(self.max_tokens);
        setup.originate(Ancestor::Tokenization, self)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let texts = task.one::<Examples>()?.rows()?.map(|example| Ok(example?.text));
        let audit = Tokens::write(task.dir, &mut task.one()?, texts, self.max_tokens)?;
        if audit.truncated > 0 {
            task.note(format!(
                "{} of {} texts were cut to {} tokens.",
                audit.truncated, audit.texts, self.max_tokens
            ));
        }
        Ok(())
    }
}
