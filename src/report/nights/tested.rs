//! What a finished run's single models said of their test texts.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use anyhow::Result;
use indexmap::IndexMap;

use crate::artifacts::tables::{self, ExampleRow, PredictionRow, ScoreRow, Table};
use crate::artifacts::{Examples, FoldId, Role, TextId};
use crate::engine::runs::{Part, Run};
use crate::maths::stats::{Answer, Labels, unit_ranks};
use crate::maths::task::TaskType;
use crate::support::error::bad_input;
use crate::support::text_or_pair::TextOrPair;

pub struct TestText {
    pub id: TextId,
    pub fold: FoldId,
    /// Empty in a user's tables that have no texts.
    pub text: String,
    pub second_text: Option<String>,
    /// The id that the user's file gives it, if any.
    pub source_id: Option<String>,
    pub group: usize,
    /// As the tables spell them, and then name by name.
    pub label: String,
    pub predicted: String,
    pub label_names: Vec<String>,
    pub predicted_names: Vec<String>,
    pub log_loss: f64,
}

impl TestText {
    pub fn text_or_pair(&self) -> TextOrPair<'_> {
        TextOrPair::new(&self.text, &self.second_text)
    }
}

/// One classifier of a run, over all its folds. A run has several if a `matrix` or a second stage makes them.
pub struct Tested<'a> {
    pub run: &'a Run,
    /// Its predictions.
    parts: Vec<Part>,
    pub name: String,
    /// The file of its corpus's `examples`.
    pub corpus: PathBuf,
    pub task: TaskType,
    pub classes: Vec<String>,
    /// By id, and then by fold.
    pub texts: Vec<TestText>,
}

/// For each test text, its score's rank within its fold, and whether the prediction that it faces is wrong.
pub type Ranked = HashMap<(FoldId, TextId), (f64, bool)>;

impl<'a> Tested<'a> {
    pub fn all(run: &'a Run) -> Result<Vec<Self>> {
        Self::of_parts(run, run.parts(PredictionRow::NAME))
    }

    /// Without the models that lost a sweep, unless every one lost somewhere.
    pub fn winners(run: &'a Run) -> Result<Vec<Self>> {
        let (losers, winners): (Vec<Part>, Vec<Part>) =
            run.parts(PredictionRow::NAME).into_iter().partition(|part| run.is_runner_up(part));
        Self::of_parts(run, if winners.is_empty() { losers } else { winners })
    }

    fn of_parts(run: &'a Run, parts: Vec<Part>) -> Result<Vec<Self>> {
        let mut classifiers: IndexMap<String, Vec<Part>> = IndexMap::new();
        for part in parts {
            classifiers.entry(part.name()).or_default().push(part);
        }
        let mut all: Vec<Self> = classifiers
            .into_iter()
            .map(|(name, parts)| Self::read(run, name, parts))
            .collect::<Result<_>>()?;
        all.retain(|tested| !tested.texts.is_empty());
        Ok(all)
    }

    fn read(run: &'a Run, name: String, parts: Vec<Part>) -> Result<Self> {
        let damaged = || {
            bad_input!("{} lacks the texts that `{name}` predicted. Restore its tables", run.dir.display())
        };
        // The corpus comes before any out-of-domain texts.
        let mut corpora = run.parts(ExampleRow::NAME).into_iter();
        let corpus = corpora.find(|corpus| run.descends(&parts[0], corpus)).ok_or_else(damaged)?.path;
        let examples: Vec<ExampleRow> = tables::stream_file(&corpus, None)?.collect::<Result<_>>()?;
        let source_ids = tables::named_column(&corpus, Examples::SOURCE_ID)?;

        let mut task = TaskType::default();
        let mut classes: BTreeMap<usize, String> = BTreeMap::new();
        let mut learn_names = |labels: &Labels, cell: &str| {
            // One name may hold the joiner, if it is a text's only class.
            let names = Vec::from_iter(cell.splitn(labels.iter().len(), Labels::JOINER).map(String::from));
            for (class, name) in labels.iter().zip(&names) {
                classes.entry(class).or_insert_with(|| name.clone());
            }
            names
        };
        let of_example = |row: &ExampleRow| {
            learn_names(&row.labels().unwrap_or_default(), row.label.as_deref().unwrap_or_default())
        };
        let label_names = Vec::from_iter(examples.iter().map(of_example));
        let mut texts = Vec::new();
        for part in &parts {
            for row in tables::stream_file::<PredictionRow>(&part.path, Some(vec![Role::Test]))? {
                let row = row?;
                let answer = row.answer();
                task = row.task();
                let PredictionRow { id, fold, member, probs, predicted, .. } = row;
                if member != 0 {
                    continue;
                }
                let example = examples.get(id.0).ok_or_else(damaged)?;
                let labels = example
                    .labels()
                    .filter(|labels| labels.iter().all(|label| label < probs.len()))
                    .ok_or_else(damaged)?;
                texts.push(TestText {
                    id,
                    fold,
                    text: example.text.clone(),
                    second_text: example.second_text.clone(),
                    source_id: source_ids.get(id.0).cloned(),
                    group: example.group,
                    label: example.label.clone().unwrap_or_default(),
                    label_names: label_names[id.0].clone(),
                    // A user's tables may predict a class that labels no text.
                    predicted_names: learn_names(&answer, &predicted),
                    predicted,
                    log_loss: task.log_loss(&probs, &labels),
                });
            }
        }
        texts.sort_by_key(|text| (text.id, text.fold));
        Ok(Self { run, parts, name, corpus, task, classes: classes.into_values().collect(), texts })
    }

    /// Each text's labels and answer, by their positions in `classes`.
    pub fn answers(&self) -> Vec<(Labels, Answer)> {
        let positions: HashMap<&String, usize> = self.classes.iter().zip(0..).collect();
        let labels = |names: &[String]| {
            Labels::from_iter(names.iter().filter_map(|name| positions.get(name).copied()))
        };
        let answer =
            |text: &TestText| Answer { predicted: labels(&text.predicted_names), log_loss: text.log_loss };
        self.texts.iter().map(|text| (labels(&text.label_names), answer(text))).collect()
    }

    /// The parts of a table that were made from its predictions.
    pub fn later_parts(&self, table: &str) -> Vec<Part> {
        let mut parts = self.run.parts(table);
        parts.retain(|part| self.run.descends(part, &self.parts[0]));
        parts
    }

    /// Each configuration of one of its uncertainty scores.
    pub fn scores(&self, method: &str) -> Result<IndexMap<String, Ranked>> {
        let mut folds: IndexMap<(String, FoldId), Vec<ScoreRow>> = IndexMap::new();
        for part in self.later_parts(ScoreRow::NAME) {
            for row in tables::stream_file::<ScoreRow>(&part.path, Some(vec![Role::Test]))? {
                let row = row?;
                // A file holds one method.
                if row.method != method {
                    break;
                }
                folds.entry((row.config.clone(), row.fold)).or_default().push(row);
            }
        }
        let mut configs: IndexMap<String, Ranked> = IndexMap::new();
        for ((config, fold), rows) in folds {
            let ranks = unit_ranks(&Vec::from_iter(rows.iter().map(|row| row.score)));
            let ranked = rows
                .iter()
                .zip(ranks)
                .map(|(row, rank)| ((fold, row.id), (rank, row.correct == Some(false))));
            configs.entry(config).or_default().extend(ranked);
        }
        Ok(configs)
    }
}
