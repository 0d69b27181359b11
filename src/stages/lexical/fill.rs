//! The `fill` stage.

use std::collections::BTreeSet;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::{Artifact, MaskedCheckpoint};
use crate::engine::{Port, Setup, Stage, Task};
use crate::lexical::Frequencies;
use crate::lexical::artifacts::{ItemSet, Substitutes, check_system_name};
use crate::lexical::cloze::{View, Viewer};
use crate::model::MaskedLanguageModel;
use crate::model::onnx::Precision;
use crate::stages::shared::{check_count, runtime_options, use_runtime};
use crate::support::error::require;

/// Shorter words are nearly all articles, prepositions and fragments.
const FEWEST_LETTERS: usize = 3;

/// Has a masked language model propose substitutes: its own whole words, and those of `words` if it reads any.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Fill {
    /// How the model is shown an item. A word's score is its mean log-probability over these.
    views: Vec<View>,
    /// How many words of the sentence it sees on each side of the hard one.
    window: usize,
    /// The most pieces in a substitute. Each further one costs a pass a view.
    pieces: usize,
    /// How many substitutes to keep for each item.
    count: usize,
    /// The arithmetic of the encoder's dense layers.
    precision: Precision,
    /// The system's name.
    name: String,
}

impl Default for Fill {
    fn default() -> Self {
        Self {
            views: vec![View::Pair, View::Or],
            window: Viewer::USUAL_WINDOW,
            pieces: 2,
            count: 50,
            precision: Precision::F32,
            name: "masked".into(),
        }
    }
}

impl Stage for Fill {
    const KIND: &str = "fill";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &[Substitutes::PORT];
    const HEAVY: bool = true;

    fn ports(&self) -> Vec<Port> {
        vec![Port::one::<ItemSet>(), Port::one::<MaskedCheckpoint>(), Port::optional::<Frequencies>()]
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        require!(!self.views.is_empty(), "`views` is empty; list `pair`, `or` or `alone`");
        require!((1..=6).contains(&self.pieces), "`pieces` is {}; it must be from 1 to 6", self.pieces);
        check_count("count", self.count, 1)?;
        check_system_name(&self.name)?;
        use_runtime(setup, self.precision)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let ItemSet { language, items, .. } = task.one::<ItemSet>()?;
        let mut model = MaskedLanguageModel::open(
            &task.one::<MaskedCheckpoint>()?.dir,
            self.precision,
            runtime_options(task),
        )?;
        let is_word = |word: &str| word.chars().count() >= FEWEST_LETTERS && language.spells(word);
        let mut words = BTreeSet::from_iter(model.whole_words(is_word)?);
        words.extend(
            task.optional::<Frequencies>()?.unwrap_or_default().words().filter(|word| is_word(word)).cloned(),
        );
        let words = Vec::from_iter(words);
        let pieces = model.pieces(&words)?;
        let lexicon: Vec<_> = words
            .into_iter()
            .zip(pieces)
            .filter(|(_, pieces)| (1..=self.pieces).contains(&pieces.len()))
            .collect();

        let viewer = Viewer { language, window: self.window };
        let lists = viewer.propose(&mut model, &items, &lexicon, &self.views, self.count, |done| {
            task.progress(done, items.len())
        })?;
        let ranked = |list: Vec<(String, f64)>| {
            list.into_iter().map(|(word, score)| (word, Some(score), None)).collect()
        };
        Substitutes::write(
            task.dir,
            task.input::<ItemSet>()?,
            [(self.name.clone(), lists.into_iter().map(ranked).collect())],
        )
    }
}
