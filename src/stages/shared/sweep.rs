//! Compares the models of a sweep, for the stages whose pages only the winner puts at the top of a run.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::artifacts::{Axes, FoldId, Predictions, Role};
use crate::engine::{Setup, SweptModels, Task, describe_value};
use crate::maths::stats::Metric;
use crate::report::sweep::{Answers, Criterion, Sweep, best};

fn is_at(model: &Axes, axes: &Axes) -> bool {
    model.iter().all(|(axis, value)| axes.get(axis) == Some(value))
}

/// Puts the sweep in the task's key, since its pages name the models.
pub fn declare(setup: &mut Setup) {
    if let Some(own) = setup.sweep.iter().position(|model| is_at(model, setup.axes)) {
        let headline = setup.facts.task.unwrap_or_default().about().headline;
        let by_macro_f1 = setup.facts.weighs_classes || headline == Metric::MacroF1;
        setup.environment.sweep = Some(SweptModels { models: setup.sweep.to_vec(), own, by_macro_f1 });
    }
}

/// Chooses on the validation rows of the task's first fold, and notes the outcome. None without a sweep.
pub fn choose(task: &Task) -> Result<Option<Sweep>> {
    let Some(SweptModels { models, own, by_macro_f1 }) = task.environment().sweep.clone() else {
        return Ok(None);
    };
    let criterion = if by_macro_f1 { Criterion::MacroF1 } else { Criterion::Accuracy };
    let mut folds: BTreeMap<FoldId, Vec<Predictions>> = BTreeMap::new();
    for (index, model) in models.iter().enumerate() {
        for input in task.rivals().filter(|input| is_at(model, &input.axes)) {
            let predictions = Predictions::of_rival(input);
            let rivals = folds.entry(predictions.fold()?).or_default();
            rivals.extend((rivals.len() == index).then_some(predictions));
        }
    }
    let mut first = None;
    let mut right = 0;
    let mut tested = 0;
    for (&fold, rivals) in &folds {
        let validation: Vec<Answers> =
            rivals.iter().map(|own| answers(own, Role::Validation)).collect::<Result<_>>()?;
        if folds.len() > 1 {
            let test = answers(&rivals[best(&validation, criterion, None)], Role::Test)?;
            right += test.right();
            tested += test.texts.len();
        }
        first.get_or_insert((fold, validation));
    }
    let Some((fold, validation)) = first else { return Ok(None) };
    let name = |model: &Axes| {
        let parts = model.iter().map(|(axis, value)| format!("{axis}={}", describe_value(value)));
        parts.collect::<Vec<_>>().join(", ").replace('`', "'")
    };
    let nested_accuracy = (tested > 0).then(|| right as f64 / tested as f64);
    let sweep =
        Sweep { names: models.iter().map(name).collect(), fold, validation, criterion, own, nested_accuracy };
    task.note(sweep.outcome());
    if !sweep.is_won() {
        task.concede()?;
    }
    Ok(Some(sweep))
}

fn answers(predictions: &Predictions, role: Role) -> Result<Answers> {
    let mut answers = Answers::default();
    for row in predictions.rows_in(&[role])? {
        let row = row?;
        let Some(labels) = row.true_indices.clone() else { continue };
        answers.classes = row.probs.len();
        answers.loss += row.task().log_loss(&row.probs, &labels);
        answers.texts.push((labels, row.answer()));
    }
    Ok(answers)
}
