//! The `evaluate` stage.

mod classifiers;
mod domains;
mod metrics;
mod scores;

use anyhow::Result;
use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::metrics::Metrics;
use super::score::BASELINE;
use super::{check_count, corpus, gathered};
use crate::artifacts::tables::{self, ChoiceRow, ExampleRow};
use crate::engine::{Port, Setup, Stage, Task};
use crate::input::corpus::Cue;
use crate::support::error::require;
use crate::support::random::SEED;

/// A folder with a copy of the scores' `choices`, so that the report need not read every score.
pub const CHOICES: &str = "choices";

/// Measures the classifier and every score on the test rows, for each fold and for the folds pooled.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Evaluate {
    /// Bins of the histograms that Jensen-Shannon compares.
    bins: usize,
    /// How many subsamples of the larger set Jensen-Shannon is averaged over.
    draws: usize,
    /// Equal-width bins of the expected calibration error.
    ece_bins: usize,
    /// Seeds the subsamples.
    seed: u64,
}

impl Default for Evaluate {
    fn default() -> Self {
        let crate::maths::stats::Separation { bins, draws } = crate::maths::stats::Separation::USUAL;
        Self { bins, draws, ece_bins: 15, seed: SEED }
    }
}

/// What the metrics need to know of the texts.
#[derive(Default)]
struct Texts {
    /// By id.
    all: Vec<Text>,
    /// The out-of-domain corpora's names.
    domains: IndexSet<String>,
}

struct Text {
    label: Option<usize>,
    group: u32,
    /// An index into the out-of-domain corpora.
    domain: Option<usize>,
    /// The measure of each of [`Cue::ALL`]; none in a user's tables that have no texts.
    cues: Option<[usize; Cue::ALL.len()]>,
}

impl Texts {
    fn read(task: &Task) -> Result<Self> {
        let mut texts = Self::default();
        for input in task.inputs("examples").chain(task.inputs("ood")) {
            tables::for_each(&input.dir, |ExampleRow { corpus, text, label_index, group, .. }| {
                texts.all.push(Text {
                    label: label_index,
                    group: group as u32,
                    domain: label_index.is_none().then(|| texts.domains.insert_full(corpus).0),
                    cues: (!text.is_empty()).then(|| Cue::ALL.map(|cue| cue.measure(&text))),
                });
                Ok(())
            })?;
        }
        Ok(texts)
    }

    fn get(&self, id: usize) -> Result<&Text> {
        require!(id < self.all.len(), "out-of-domain texts were scored, so add their `ood` stage to `reads`");
        Ok(&self.all[id])
    }
}

impl Stage for Evaluate {
    const KIND: &str = "evaluate";
    const VERSION: u32 = 2;
    const PROVIDES: &[&str] = &["metrics"];

    fn ports(&self) -> Vec<Port> {
        vec![
            Port::one("examples"),
            Port::optional("ood"),
            Port::one("predictions").gathering(&["fold", "member"]),
            // These axes are part of a score's `config`.
            Port::many("scores").gathering(&["fold", "bins", "bandwidth", "layer", "pooling"]),
        ]
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        for (key, count) in [("bins", self.bins), ("draws", self.draws), ("ece_bins", self.ece_bins)] {
            check_count(key, count, 1)?;
        }
        require!(
            setup.facts.contains_key(BASELINE),
            "every score is judged against the free one, so add a `score` stage with `method: {BASELINE}` to `reads`"
        );
        Ok(())
    }

    fn run(&self, task: &Task) -> Result<()> {
        let (texts, classes) = (Texts::read(task)?, corpus::classes(&task.input("examples")?.dir)?);
        let mut metrics = Metrics::new(task.dir);
        let tested = classifiers::judge(task, &classes, &texts, self.ece_bins, &mut metrics)?;
        classifiers::judge_cues(&texts, &tested, &mut metrics)?;
        domains::judge_length(&texts, &tested, &mut metrics)?;
        scores::judge(self, task, &texts, &mut metrics)?;
        tables::write(&task.dir.join(CHOICES), gathered::<ChoiceRow>(task, "scores")?)?;
        metrics.finish()
    }
}
