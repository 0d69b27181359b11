//! `chosen` and `hybrid`: scores that are made from others, by what does best on the validation rows.

use std::path::Path;

use anyhow::Result;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Method;
use super::sheet::{Config, Sheet, listings};
use crate::artifacts::Role;
use crate::artifacts::tables::{self, ChoiceRow, ScoreRow};
use crate::engine::{Port, Task};
use crate::maths::stats::auroc;
use crate::maths::uncertainty::{self, Fit, entropy};

/// The axes that are part of a score's `config`.
const PORT: Port = Port::many("scores").gathering(&["bins", "bandwidth", "layer", "pooling"]);

/// One configuration of another score, on the validation rows.
#[derive(Default)]
struct Validation {
    ids: Vec<usize>,
    scores: Vec<f64>,
    wrong: Vec<bool>,
}

/// What a candidate would give: its AUROC on the validation rows, its weight, and the final score
/// of a prediction's entropy and the candidate's score.
struct Trial {
    auroc: f64,
    weight: f64,
    score: Box<dyn Fn(f64, f64) -> f64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Chosen {}

impl Method for Chosen {
    fn ports(&self) -> Vec<Port> {
        vec![PORT]
    }

    fn score(&self, task: &Task, sheet: &mut Sheet) -> Result<()> {
        score_with_best(task, sheet, |_, Validation { scores, wrong, .. }| {
            Ok(Trial { auroc: auroc(scores, wrong)?, weight: 1.0, score: Box::new(|_, score| score) })
        })
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Hybrid {}

impl Method for Hybrid {
    fn ports(&self) -> Vec<Port> {
        vec![PORT]
    }

    fn score(&self, task: &Task, sheet: &mut Sheet) -> Result<()> {
        score_with_best(task, sheet, |confidence, Validation { scores, wrong, .. }| {
            let mix = uncertainty::Hybrid::fit(confidence, scores, wrong)?;
            Ok(Trial { auroc: mix.auroc, weight: mix.weight, score: Box::new(move |c, d| mix.score(c, d)) })
        })
    }
}

/// Ties go to the first candidate.
fn score_with_best(
    task: &Task,
    sheet: &mut Sheet,
    try_out: impl Fn(&[f64], &Validation) -> Fit<Trial>,
) -> Result<()> {
    let confidence = |sheet: &Sheet, id: usize| sheet.single.get(&id).map_or(0.0, |row| entropy(&row.probs));
    let (mut best, mut offered) = (None, false);
    let mut reason = "there are no scored validation rows to choose on";
    for dir in task.inputs("scores").map(|input| &input.dir) {
        let mut candidates = validation_rows(dir, sheet)?;
        for listing in listings(dir)? {
            offered = true;
            let Some(rows) = candidates.swap_remove(&listing.config) else { continue };
            match try_out(&rows.ids.iter().map(|&id| confidence(sheet, id)).collect::<Vec<_>>(), &rows) {
                Ok(trial)
                    if best.as_ref().is_none_or(|(best, ..): &(Trial, _, _)| trial.auroc > best.auroc) =>
                {
                    best = Some((trial, listing, dir));
                }
                Ok(_) => {}
                Err(_) => reason = "the validation rows do not hold both wrong and correct predictions",
            }
        }
    }
    let mut config = Config::one_pass("default".into());
    let Some((trial, listing, dir)) = best else {
        return if offered { sheet.undefined(&config, reason) } else { Ok(()) };
    };
    config.cost = listing.cost;
    tables::for_each(dir, |row: ScoreRow| {
        if row.config != listing.config {
            return Ok(());
        }
        sheet.add(row.id, &config, (trial.score)(confidence(sheet, row.id), row.score), None)
    })?;
    let choice = ChoiceRow {
        fold: listing.fold,
        method: sheet.method.into(),
        chosen_method: listing.method,
        chosen_config: listing.config,
        weight: trial.weight,
        validation_auroc: trial.auroc,
    };
    tables::write(task.dir, [choice])
}

/// By configuration. Errors are the single model's, whatever the candidate was judged against.
fn validation_rows(dir: &Path, sheet: &Sheet) -> Result<IndexMap<String, Validation>> {
    let mut configs: IndexMap<String, Validation> = IndexMap::new();
    tables::for_each_in(dir, &[Role::Validation], |row: ScoreRow| {
        if let Some(correct) = sheet.single.get(&row.id).and_then(|single| single.correct) {
            let rows = configs.entry(row.config).or_default();
            rows.ids.push(row.id);
            rows.scores.push(row.score);
            rows.wrong.push(!correct);
        }
        Ok(())
    })?;
    Ok(configs)
}
