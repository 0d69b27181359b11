//! The `ood` stage.

use std::collections::HashSet;

use anyhow::Result;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::shared::TextFile;
use crate::artifacts::tables::ExampleRow;
use crate::artifacts::{Ancestor, Artifact, Examples, OodTexts, TextId, Tokens};
use crate::engine::{Port, Setup, Stage, Task};
use crate::input::corpus::UnlabelledText;
use crate::model::checkpoint::{Checkpoint, TextTokenizer};
use crate::model::{Activations, Precision};
use crate::stages::shared::{runtime_options, use_encoder_runtime};
use crate::support::error::require;

/// Prepares texts from other domains. `infer`, `dropout` and `extract` run on them too if they read
/// this stage, and `evaluate` then measures how well each score tells them from the test texts.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ood {
    /// The corpora by name, each with `path` and, if needed, `text`, `limit`, `encoding`, `separator` and `sheet`.
    corpora: IndexMap<String, TextFile>,
}

impl Stage for Ood {
    const KIND: &str = "ood";
    const VERSION: u32 = 3;
    const PROVIDES: &[&str] = &[OodTexts::PORT];
    const HEAVY: bool = true;

    fn ports(&self) -> Vec<Port> {
        let frozen = [Port::optional::<Checkpoint>(), Port::optional::<Activations>()];
        [
            &[
                Port::one::<Examples>(),
                Port::one::<TextTokenizer>().gathering(&["fold", "member"]),
                Port::one::<Tokens>(),
            ],
            &frozen[..],
        ]
        .concat()
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        require!(!self.corpora.is_empty(), "`corpora` is empty; name one, as in `news: {{path: news.txt}}`");
        TextFile::resolve_all(setup, "corpora", &mut self.corpora)?;
        setup.originate(Ancestor::OutOfDomain, self)?;
        // The texts go through the encoder here only if its lower layers are frozen, and are then rounded alike.
        if setup.frozen_input().is_some() { use_encoder_runtime(setup, Precision::F32) } else { Ok(()) }
    }

    fn run(&self, task: &Task) -> Result<()> {
        let corpus = task.one::<Examples>()?;
        let rows = self.examples(task, &corpus)?;
        let frozen = task.inputs::<Activations>().next();
        let ood =
            OodTexts::write(task.dir, &rows, &corpus, &mut task.one()?, task.input::<Tokens>()?, frozen)?;
        let Some(frozen) = task.optional::<Activations>()? else { return Ok(()) };
        let progress = |done, total| task.progress(done, total);
        Activations::compute(
            task.dir,
            &task.one()?,
            (frozen.layers(), &frozen.rounding),
            &ood.texts()?,
            runtime_options(task),
            progress,
        )
    }
}

impl Ood {
    /// Their ids follow the corpus's.
    fn examples(&self, task: &Task, corpus: &Examples) -> Result<Vec<ExampleRow>> {
        let mut known = HashSet::new();
        let mut first = 0;
        for example in corpus.rows()? {
            let example = example?;
            require!(
                !self.corpora.contains_key(&example.corpus),
                "`{}` names the main corpus; pick another name",
                example.corpus
            );
            known.insert(blake3::hash(example.text_or_pair().identity().as_bytes()));
            first += 1;
        }
        let mut rows = Vec::new();
        for (name, source) in &self.corpora {
            let mut texts = source.read()?;
            let read = texts.len();
            texts.retain(|text| !known.contains(&blake3::hash(text.text_or_pair().identity().as_bytes())));
            require!(!texts.is_empty(), "every text of `{name}` is in the main corpus; name another file");
            if texts.len() < read {
                task.note(format!(
                    "{} texts of {name} are left out, since the main corpus has them too.",
                    read - texts.len()
                ));
            }
            for UnlabelledText { row: source_row, text, second_text } in texts {
                let id = first + rows.len();
                let corpus = name.clone();
                let label = None;
                let label_index = None;
                rows.push(ExampleRow {
                    id: TextId(id),
                    corpus,
                    text,
                    label,
                    label_index,
                    label_indices: None,
                    group: id,
                    pair: None,
                    source_row,
                    second_text,
                });
            }
        }
        Ok(rows)
    }
}
