//! The `parse` stage.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::tables::{self, ExchangeRow, ReplyRow};
use crate::artifacts::{Artifact, DRAW, Facts};
use crate::chat::{Completion, Status, without_reasoning};
use crate::engine::{Port, Stage, Task};
use crate::lexical::artifacts::{Exchanges, ItemSet, Ranked, Substitutes};
use crate::lexical::{MOST_SUBSTITUTES, reply};
use crate::stages::shared::spelled;

const METHOD: &str = "A chat model's reply to one prompt, in the reply's own order.";

/// Finds the first ten substitutes in each reply, and counts the replies that went wrong.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Parse {}

impl Stage for Parse {
    const KIND: &str = "parse";
    const VERSION: u32 = 4;
    const PROVIDES: &[&str] = &[Substitutes::PORT];

    fn ports(&self) -> Vec<Port> {
        vec![Port::one::<ItemSet>(), Port::one::<Exchanges>()]
    }

    fn axis(&self, surveyed: &Facts) -> Option<(&'static str, usize)> {
        surveyed.draws.map(|draws| (DRAW, draws))
    }

    fn run(&self, task: &Task) -> Result<()> {
        let items = task.one::<ItemSet>()?.items;
        let mut systems: IndexMap<String, Vec<Vec<Ranked>>> = IndexMap::new();
        let mut replies = Vec::new();
        let mut faults = BTreeMap::<String, usize>::new();
        let draw = task.index_on(DRAW);
        let mut exchanges = task.one::<Exchanges>()?.0;
        exchanges.retain(|row| draw.is_none() || row.draw == draw);
        for ExchangeRow { item, system, prompt, temperature, request, response, .. } in exchanges {
            let word = &items.get(item).context("a reply is for an item that is not there")?.word;
            let Completion { status, text, prompt_tokens, reply_tokens, .. } =
                Completion::of(&response.unwrap_or_default());
            let said = text
                .as_deref()
                .filter(|_| matches!(status, Status::Ok | Status::Truncated))
                .unwrap_or_default();
            let list = reply::substitutes(said, word, status == Status::Truncated);
            let status = match status {
                Status::Ok if list.is_empty() && reply::is_refusal(&without_reasoning(said)) => {
                    Status::Refused
                }
                Status::Ok if list.is_empty() => Status::Unparsed,
                status => status,
            };
            if status != Status::Ok {
                *faults.entry(spelled(&status)).or_default() += 1;
            }
            systems.entry(system.clone()).or_insert_with(|| vec![Vec::new(); items.len()])[item] =
                list.into_iter().take(MOST_SUBSTITUTES).map(|substitute| (substitute, None, None)).collect();
            let request = request.unwrap_or_default();
            let status = spelled(&status);
            replies.push(ReplyRow {
                item,
                system,
                temperature,
                request,
                prompt,
                reply: text,
                status,
                prompt_tokens,
                reply_tokens,
            });
        }
        if !faults.is_empty() {
            let counts: Vec<String> =
                faults.iter().map(|(status, count)| format!("{count} {status}")).collect();
            task.note(format!(
                "Of {} replies{}: {}. The `replies` table has them.",
                replies.len(),
                draw.map_or(String::new(), |draw| format!(" in sample {draw}")),
                counts.join(", ")
            ));
        }
        tables::write(task.dir, replies)?;
        Substitutes::write(task.dir, task.input::<ItemSet>()?, METHOD, systems)
    }
}
