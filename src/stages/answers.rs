//! The `answers` stage.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::shared::answers::{self, Answered};
use super::shared::find_column;
use crate::artifacts::{Artifact, Examples, Fold, Predictions, StatedAnswers, TextId};
use crate::engine::{Port, Setup, Stage, Task};
use crate::input::answers::{ClassFinder, ModelAnswer};
use crate::support::error::require;

/// Takes a model's answers from a column of the corpus, and learns what they are worth on the fold's training and
/// validation rows. It stands in place of `infer`. Beside a trained classifier, it is the second step of a cascade.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Answers {
    /// The column of answers: each a class's name, or its number where the labels are numbers. Any other counts as wrong.
    predicted: String,
    /// The column of the model's confidence in each answer: numbers on any scale, or words such as `high`.
    #[serde(default)]
    confidence: Option<String>,
}

impl Stage for Answers {
    const KIND: &str = "answers";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &[Predictions::PORT, StatedAnswers::PORT];
    const YIELDS: &[&str] = &[Predictions::PORT];
    const SHAPES_MODEL: bool = true;

    fn ports(&self) -> Vec<Port> {
        vec![Port::one::<Examples>(), Port::one::<Fold>()]
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        answers::declare(setup, self)?;
        answers::previewed(setup).map_or(Ok(()), |(corpus, _)| self.read(corpus).map(drop))
    }

    fn run(&self, task: &Task) -> Result<()> {
        let (answered, columns) = self.read(&task.one()?)?;
        task.note("The answers come from your own file. duda cannot check that the model, or whoever wrote its prompt, never saw these texts.");
        answers::write(task, &task.one()?, answered, columns)
    }
}

impl Answers {
    /// Every text's answer, and the names of the columns that were read.
    fn read(&self, corpus: &Examples) -> Result<(Vec<Answered>, Vec<String>)> {
        require!(
            corpus.rows()?.next().transpose()?.is_none_or(|row| row.pair.is_none()),
            "a row of rewrites has two texts, and `predicted` gives it one answer. Give each text a row, with `text` and `label`"
        );
        let further = corpus.further_columns()?;
        let mut columns = Vec::new();
        let mut column = |key: &str, name: &str| {
            let name = find_column(&further, key, name)?;
            require!(
                !columns.contains(name),
                "`predicted` and `confidence` are both `{name}`. Name two different columns"
            );
            columns.push(name.clone());
            Ok(corpus.column_named(name)?.unwrap_or_default())
        };
        let cells = column("predicted", &self.predicted)?;
        let confidences = self.confidence.as_ref().map(|name| column("confidence", name)).transpose()?;
        let classes = corpus.classes()?;
        let finder = ClassFinder::new(&classes, corpus.audit()?.class_numbers.as_deref());
        finder.check_column(&self.predicted, cells.iter().map(String::as_str))?;
        let answered = |(id, answer): (usize, String)| Answered {
            id: TextId(id),
            answer: ModelAnswer {
                class: finder.class_of(&answer),
                answer,
                stated_confidence: confidences.as_ref().map(|cells| cells[id].clone()),
                ..ModelAnswer::default()
            },
            usage: None,
            cost: None,
        };
        Ok((cells.into_iter().enumerate().map(answered).collect(), columns))
    }
}
