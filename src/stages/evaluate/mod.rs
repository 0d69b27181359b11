//! The `evaluate` stage.

mod baselines;
mod classifiers;
mod domains;
mod failures;
mod free;
mod scores;
mod shared_texts;

use anyhow::Result;
use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::failures::Failures;
use crate::artifacts::tables::ExampleRow;
use crate::artifacts::{
    Ancestor, Artifact, Evaluation, Examples, MetricWriter, OodTexts, Predictions, Preview, ProbeAnswers,
    Scores, TextId, tables,
};
use crate::engine::{Port, Setup, Stage, Task};
use crate::input::corpus::Cue;
use crate::maths::stats::Labels;
use crate::maths::task::TaskType;
use crate::maths::uncertainty::{LEARNT, SOFTMAX};
use crate::stages::shared::check_count;
use crate::stages::shared::find_column;
use crate::support::error::require;
use crate::support::random::{SEED, Seed};
use crate::support::text_or_pair::TextOrPair;

/// Measures the classifier and every score on the test rows, for each fold and for the folds pooled, and the classifier
/// by class, by slice and against baselines, which include any `probe` that it reads. With more than two classes it
/// adds the score `free`, the best that the probabilities give for nothing.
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
    /// The corpus's columns to slice by, besides the length. Unless given, all that have from 2 to 100 values.
    slices: Option<Vec<String>>,
}

impl Default for Evaluate {
    fn default() -> Self {
        let crate::maths::stats::Separation { bins, draws } = crate::maths::stats::Separation::USUAL;
        Self { bins, draws, ece_bins: 15, seed: SEED, slices: None }
    }
}

/// What the metrics need to know of the texts.
#[derive(Default)]
struct Texts {
    task: TaskType,
    /// By id.
    all: Vec<Text>,
    /// The out-of-domain corpora's names.
    domains: IndexSet<String>,
    /// The corpus's columns that hold the classifier's own answers.
    answer_columns: Vec<String>,
}

struct Text {
    labels: Option<Labels>,
    group: u32,
    /// An index into the out-of-domain corpora.
    domain: Option<usize>,
    /// The measure of each of [`Cue::ALL`]; none in a user's tables that have no texts.
    cues: Option<[usize; Cue::ALL.len()]>,
}

impl Text {
    /// In characters.
    fn length(&self) -> Option<usize> {
        self.cues.map(|[length, _]| length)
    }
}

impl Texts {
    fn read(task: &Task) -> Result<Self> {
        let mut texts = Self { task: task.one::<Examples>()?.task()?, ..Self::default() };
        if let Some(answers) = task.one::<Predictions>()?.stated_answers() {
            texts.answer_columns = answers.columns()?;
        }
        let outside = task.optional::<OodTexts>()?.map(|ood| ood.rows()).transpose()?;
        for row in task.one::<Examples>()?.rows()?.chain(outside.into_iter().flatten()) {
            let ExampleRow { corpus, text, second_text, label_indices, group, .. } = row?;
            texts.all.push(Text {
                group: group as u32,
                domain: label_indices.is_none().then(|| texts.domains.insert_full(corpus).0),
                labels: label_indices,
                cues: (!text.is_empty())
                    .then(|| Cue::ALL.map(|cue| cue.measure(TextOrPair::new(&text, &second_text)))),
            });
        }
        Ok(texts)
    }

    fn get(&self, id: TextId) -> Result<&Text> {
        require!(
            id.0 < self.all.len(),
            "out-of-domain texts were scored, so add their `ood` stage to `reads`"
        );
        Ok(&self.all[id])
    }
}

impl Stage for Evaluate {
    const KIND: &str = "evaluate";
    const VERSION: u32 = 6;
    const PROVIDES: &[&str] = &[Evaluation::PORT];

    fn ports(&self) -> Vec<Port> {
        vec![
            Port::one::<Examples>(),
            Port::optional::<OodTexts>(),
            Port::one::<Predictions>().gathering(&["fold", "member"]),
            Port::optional::<ProbeAnswers>().gathering(&["fold", "member"]),
            // These axes are part of a score's `config`.
            Port::many::<Scores>().gathering(&["fold", "bins", "bandwidth", "layer", "pooling"]),
        ]
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        for (key, count) in [("bins", self.bins), ("draws", self.draws), ("ece_bins", self.ece_bins)] {
            check_count(key, count, 1)?;
        }
        require!(
            setup.facts.has_baseline,
            "every score is judged against the free one, so add a `score` stage with `method: {}` to `reads`",
            if setup.facts.states_answers { LEARNT } else { SOFTMAX }
        );
        for preview in &setup.previews {
            let Preview::Corpus(columns, _) = preview else { continue };
            self.slices
                .iter()
                .flatten()
                .try_for_each(|name| find_column(columns, "slices", name).map(drop))?;
        }
        // What it measures depends on all that it reads, so no other task stands in for it.
        setup.originate(Ancestor::Evaluation, &(setup.stage, setup.axes))
    }

    fn run(&self, task: &Task) -> Result<()> {
        let texts = Texts::read(task)?;
        let classes = task.one::<Examples>()?.classes()?;
        let mut metrics = MetricWriter::new(task.dir);
        let (tested, answers) = classifiers::judge(task, &classes, &texts, self.ece_bins, &mut metrics)?;
        let failures = Failures::new(task, &classes, &texts, &answers);
        failures.write(self.slices.as_deref(), &mut metrics)?;
        let splits = baselines::splits(task, &tested, &texts)?;
        shared_texts::judge(task, &splits, &failures.outcomes, &mut metrics)?;
        tables::write(task.dir, baselines::judge(task, &texts, &splits, &answers, Seed::new(self.seed))?)?;
        classifiers::judge_cues(&texts, &tested, &mut metrics)?;
        domains::judge_length(&texts, &tested, &mut metrics)?;
        let mut choices = scores::judge(self, task, &texts, &mut metrics)?;
        for scores in task.all::<Scores>()? {
            choices.extend(scores.choices()?);
        }
        Evaluation::write_choices(task.dir, choices)?;
        metrics.finish()
    }
}
