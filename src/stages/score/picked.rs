//! `chosen` and `hybrid`: scores that are made from others, by what does best on the validation rows.

use anyhow::Result;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Method;
use crate::artifacts::tables::{self, ChoiceRow};
use crate::artifacts::{Role, ScoreConfig, ScoreWriter, Scores, TextId, choose_free_score};
use crate::engine::{Port, Task};
use crate::maths::stats::auroc;
use crate::maths::uncertainty::{self, Fit};

/// The axes that are part of a score's `config`.
const PORT: Port = Port::many::<Scores>().gathering(&["bins", "bandwidth", "layer", "pooling"]);

/// One configuration of another score, on the validation rows.
#[derive(Default)]
struct Validation {
    ids: Vec<TextId>,
    scores: Vec<f64>,
    losses: Vec<f64>,
}

/// What a candidate would give: its AUROC on the validation rows, its weight, and the final score
/// of a prediction's free score and the candidate's score.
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

    fn score(&self, task: &Task, writer: &mut ScoreWriter) -> Result<()> {
        score_with_best(task, writer, |_, Validation { scores, losses, .. }| {
            Ok(Trial { auroc: auroc(scores, losses)?, weight: 1.0, score: Box::new(|_, score| score) })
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

    fn score(&self, task: &Task, writer: &mut ScoreWriter) -> Result<()> {
        score_with_best(task, writer, |confidence, Validation { scores, losses, .. }| {
            let mix = uncertainty::Hybrid::fit(confidence, scores, losses)?;
            Ok(Trial { auroc: mix.auroc, weight: mix.weight, score: Box::new(move |c, d| mix.score(c, d)) })
        })
    }
}

/// Ties go to the first candidate.
fn score_with_best(
    task: &Task,
    writer: &mut ScoreWriter,
    try_out: impl Fn(&[f64], &Validation) -> Fit<Trial>,
) -> Result<()> {
    let free = choose_free_score(writer.single.values()).best;
    let confidence = |writer: &ScoreWriter, id: TextId| {
        writer.single.get(&id).map_or(0.0, |row| free.of(row.task(), row.answer_probs()))
    };
    let mut best = None;
    let mut offered = false;
    let mut reason = "there are no scored validation rows to choose on";
    let all = task.all::<Scores>()?;
    for scores in &all {
        let mut candidates = validation_rows(scores, writer)?;
        for candidate in scores.configs()? {
            offered = true;
            let Some(rows) = candidates.swap_remove(&candidate.config) else { continue };
            match try_out(&rows.ids.iter().map(|&id| confidence(writer, id)).collect::<Vec<_>>(), &rows) {
                Ok(trial)
                    if best.as_ref().is_none_or(|(best, ..): &(Trial, _, _)| trial.auroc > best.auroc) =>
                {
                    best = Some((trial, candidate, scores));
                }
                Ok(_) => {}
                Err(_) => reason = "the validation rows do not hold both wrong and correct predictions",
            }
        }
    }
    let mut config = ScoreConfig::one_pass("default".into());
    let Some((trial, candidate, scores)) = best else {
        return if offered { writer.undefined(&config, reason) } else { Ok(()) };
    };
    config.cost = candidate.cost;
    for row in scores.rows()? {
        let row = row?;
        if row.config == candidate.config {
            writer.add(row.id, &config, (trial.score)(confidence(writer, row.id), row.score), None)?;
        }
    }
    let choice = ChoiceRow {
        fold: candidate.fold,
        method: writer.method.into(),
        chosen_method: candidate.method,
        chosen_config: candidate.config,
        weight: trial.weight,
        validation_auroc: trial.auroc,
    };
    tables::write(task.dir, [choice])
}

/// By configuration. Errors are the single model's, whatever the candidate was judged against.
fn validation_rows(scores: &Scores, writer: &ScoreWriter) -> Result<IndexMap<String, Validation>> {
    let mut configs: IndexMap<String, Validation> = IndexMap::new();
    for row in scores.rows_in(&[Role::Validation])? {
        let row = row?;
        if let Some(loss) = writer.single.get(&row.id).and_then(|single| single.loss) {
            let rows = configs.entry(row.config).or_default();
            rows.ids.push(row.id);
            rows.scores.push(row.score);
            rows.losses.push(loss);
        }
    }
    Ok(configs)
}
