//! The method `free`: in each fold, the best score that the probabilities give for nothing.

use anyhow::Result;

use super::Texts;
use crate::artifacts::tables::{ChoiceRow, PredictionRow, ScoreRow, SeriesRow};
use crate::artifacts::{FoldId, Role, ScoredConfig, choose_free_score};
use crate::maths::uncertainty::{FREE, FreeScore};

pub struct FreeFold {
    pub described: ScoredConfig,
    pub rows: Vec<ScoreRow>,
    /// None if the validation rows could not choose.
    pub choice: Option<ChoiceRow>,
    /// Every free score on the test texts, under its own name. A winner must beat them all.
    pub candidates: Vec<SeriesRow>,
}

/// `predictions` are the single model's. With two classes there is none, since `softmax` ranks as any would.
pub fn score(fold: FoldId, mut predictions: Vec<PredictionRow>, texts: &Texts) -> Result<Option<FreeFold>> {
    predictions.sort_by_key(|row| row.id);
    let choice = choose_free_score(predictions.iter());
    let Some((name, _)) = choice.candidates.iter().find(|(_, candidate)| *candidate == choice.best) else {
        return Ok(None);
    };
    let described = ScoredConfig {
        method: FREE.into(),
        config: "default".into(),
        fold,
        rate: None,
        n: None,
        reduction: None,
        cost: 1,
        reason: None,
    };
    let row = |prediction: &PredictionRow| {
        described.row(
            prediction.id,
            prediction.role,
            choice.best.of(prediction.task(), prediction.answer_probs()),
            prediction.loss,
        )
    };

    let tested: Vec<&PredictionRow> = predictions.iter().filter(|row| row.role == Role::Test).collect();
    let groups: Vec<u32> = tested.iter().map(|row| Ok(texts.get(row.id)?.group)).collect::<Result<_>>()?;
    let series = |(name, candidate): &(String, FreeScore)| SeriesRow {
        method: FREE.into(),
        config: name.clone(),
        fold,
        groups: groups.clone(),
        scores: tested.iter().map(|row| candidate.of(row.task(), row.answer_probs())).collect(),
        losses: tested.iter().map(|row| row.loss.unwrap_or_default()).collect(),
    };
    Ok(Some(FreeFold {
        rows: predictions.iter().map(row).collect(),
        choice: choice.auroc.map(|validation_auroc| ChoiceRow {
            fold,
            method: FREE.into(),
            chosen_method: name.clone(),
            chosen_config: choice
                .best
                .temperature
                .as_ref()
                .map_or("default".into(), |scaling| format!("temperature={:.3}", scaling.temperature())),
            weight: 1.0,
            validation_auroc,
        }),
        candidates: choice.candidates.iter().map(series).collect(),
        described,
    }))
}
