//! Compares the models of a sweep, for the stages whose pages only the winner puts at the top of a run.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::artifacts::tables::{ExampleRow, PredictionRow};
use crate::artifacts::{Axes, Examples, FoldId, Predictions, Role, TextId};
use crate::engine::{Setup, SweptModels, Task, describe_value};
use crate::maths::stats::{Answer, Figure, Metric, PairedText, Pairs};
use crate::report::sweep::{AgainstWinner, Answers, Criterion, Sweep, best};
use crate::support::random::{SEED, Seed};

const RESAMPLES: usize = 4000;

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
    let folds = by_fold(task, &models)?;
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

/// Every model's predictions in each fold.
fn by_fold(task: &Task, models: &[Axes]) -> Result<BTreeMap<FoldId, Vec<Predictions>>> {
    let mut folds: BTreeMap<FoldId, Vec<Predictions>> = BTreeMap::new();
    for (index, model) in models.iter().enumerate() {
        for input in task.rivals().filter(|input| is_at(model, &input.axes)) {
            let predictions = Predictions::of_rival(input);
            let rivals = folds.entry(predictions.fold()?).or_default();
            rivals.extend((rivals.len() == index).then_some(predictions));
        }
    }
    Ok(folds)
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

/// Each model of the sweep against its winner, on the test rows of all folds.
pub fn against_winner(task: &Task, sweep: &Sweep) -> Result<Vec<AgainstWinner>> {
    let folds = by_fold(task, task.environment().sweep.as_ref().map_or(&[], |swept| &swept.models))?;
    let winner = sweep.winner();
    let examples: Vec<ExampleRow> = task.one::<Examples>()?.rows()?.collect::<Result<_>>()?;
    let mut models: Vec<BTreeMap<(FoldId, TextId), PredictionRow>> = Vec::new();
    for rivals in folds.values() {
        models.resize(rivals.len(), BTreeMap::new());
        for (rows, predictions) in models.iter_mut().zip(rivals) {
            for row in predictions.rows_in(&[Role::Test])? {
                let row = row?;
                rows.insert((row.fold, row.id), row);
            }
        }
    }
    let pairs_of_models = (models.len() * (models.len() - 1) / 2) as f64;
    let compare = |(model, rows): (usize, &BTreeMap<_, PredictionRow>)| {
        let pair = |(place, own): (_, &PredictionRow)| {
            let answers = [models[winner].get(place)?, own]
                .map(|row| Answer { predicted: row.answer(), log_loss: 0.0 });
            Some(PairedText { group: examples[own.id.0].group, labels: own.true_indices.clone()?, answers })
        };
        let classes = rows.values().next()?.probs.len();
        let mut texts = Vec::from_iter(rows.iter().filter_map(pair));
        let [winners, own] = [0, 1].map(|side| {
            texts.iter().filter(|text| text.answers[side].predicted == text.labels).count() as f64
                / texts.len() as f64
        });
        // Texts that both get right, or both wrong, have no say in the test.
        texts.retain(|text| text.is_right_only_in(0) || text.is_right_only_in(1));
        let p =
            Pairs::new(&texts, classes, Figure::Accuracy).p_value(RESAMPLES, Seed::new(SEED)).unwrap_or(1.0);
        Some(AgainstWinner {
            accuracy: own,
            difference: own - winners,
            p_value: (model != winner).then_some((p * pairs_of_models).min(1.0)),
        })
    };
    Ok(models.iter().enumerate().map(compare).collect::<Option<_>>().unwrap_or_default())
}
