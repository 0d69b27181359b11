//! Turns the answers of a model that gives no probabilities into predictions, for the `answers` and `chat` stages.

use anyhow::Result;
use serde::Serialize;

use crate::artifacts::tables::{self, AnswerRow, Predicted, PredictionRow};
use crate::artifacts::{
    Ancestor, Artifact, BundleFolder, Evaluation, Examples, Fold, Preview, Role, StatedAnswers, TextId,
};
use crate::chat::Usage;
use crate::engine::{Setup, Task};
use crate::input::answers::ModelAnswer;
use crate::maths::stats::Labels;
use crate::maths::worth::{Checked, Mistakes, Worth};
use crate::support::error::require;

/// With fewer labelled answers to learn from, a note says so.
const FEW_TO_LEARN_FROM: usize = 30;

pub struct Answered {
    pub id: TextId,
    pub answer: ModelAnswer,
    /// None unless duda asked for it.
    pub usage: Option<Usage>,
    pub cost: Option<f64>,
}

/// `settings` tell this model from any other.
pub fn declare(setup: &mut Setup, settings: &impl Serialize) -> Result<()> {
    let task = setup.facts.task.unwrap_or_default();
    require!(
        task.about().is_exclusive,
        "an answer is one class, and the corpus has {}. Study each label as a corpus of its own",
        task.about().title
    );
    setup.facts.states_answers = true;
    setup.environment.second_step =
        setup.read_for.contains(&BundleFolder::PORT) && !setup.read_for.contains(&Evaluation::PORT);
    setup.originate(Ancestor::Models, settings)
}

/// The task's corpus and fold, unless a dry run would have to download the corpus.
pub fn previewed<'a>(setup: &Setup<'a>) -> Option<(&'a Examples, &'a Fold)> {
    let fold = setup.previews.iter().find_map(|preview| match preview {
        Preview::Fold(fold) => Some(fold),
        _ => None,
    });
    setup.corpus_copy().zip(fold)
}

/// Learns what the answers are worth, and writes them with their predictions. `columns` are those of the corpus that gave them.
pub fn write(task: &Task, fold: &Fold, answered: Vec<Answered>, columns: Vec<String>) -> Result<()> {
    let teaches = |row: &&Answered| matches!(fold.roles[row.id], Role::Train | Role::Validation);
    let checked = |row: &Answered| {
        let stated = row.answer.stated()?;
        Some(Checked { is_right: fold.labels[row.id].has(stated.class), stated, group: fold.groups[row.id] })
    };
    let lessons = Vec::from_iter(answered.iter().filter(teaches).filter_map(checked));
    if lessons.len() < FEW_TO_LEARN_FROM {
        task.note(format!(
            "A fold has under {FEW_TO_LEARN_FROM} labelled answers to learn from, so little is known of which ones to trust. \
             Add rows, or raise `split.validation`."
        ));
    }
    let (worth, left_out) = Worth::fit(&lessons);
    let mut left_out = left_out.into_iter();
    let mistakes = Mistakes::of(
        fold.classes.len(),
        answered
            .iter()
            .filter(teaches)
            .flat_map(|row| fold.labels[row.id].iter().map(|label| (row.answer.class, label))),
    );

    let index = task.fold()?;
    let (mut answers, mut predictions) = (Vec::new(), Vec::new());
    for row in &answered {
        let Answered { id, ref answer, usage, cost } = *row;
        let role = fold.roles[id];
        // A row that taught takes the chance that it has without its own label.
        let chance = answer
            .stated()
            .and_then(|stated| if teaches(&row) { left_out.next() } else { Some(worth.chance(&stated)) });
        if role == Role::Train {
            continue;
        }
        let predicted = Predicted {
            task: fold.task,
            classes: &fold.classes,
            probs: mistakes.probs(answer.class.zip(chance)),
            weighted_probs: None,
            labels: Some(fold.labels[id].clone()),
        };
        let prediction =
            PredictionRow::answering(id, index, role, 0, predicted, Some(Labels::from_iter(answer.class)));

        answers.push(AnswerRow {
            id,
            fold: index,
            role,
            answer: answer.answer.clone(),
            class_index: answer.class,
            correct: prediction.correct == Some(true),
            stated_confidence: answer.stated_confidence.clone(),
            token_probability: answer.token_probability,
            agreement: answer.agreement,
            chance: chance.unwrap_or(0.0),
            requests: usage.map(|usage| usage.requests),
            prompt_tokens: usage.map(|usage| usage.prompt_tokens),
            reply_tokens: usage.map(|usage| usage.reply_tokens),
            cost,
        });
        predictions.push(prediction);
    }
    // The run's table of predictions is its classifier's alone.
    let folder = if task.environment().second_step {
        task.dir.join(StatedAnswers::SECOND_STEP)
    } else {
        task.dir.into()
    };
    tables::write(&folder, predictions)?;
    StatedAnswers::write(task.dir, answers, &columns)
}
