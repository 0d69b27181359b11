//! How well each configuration of each score finds the errors.

use std::collections::HashMap;

use anyhow::Result;
use indexmap::IndexMap;

use super::domains::{self, Contrast};
use super::{Evaluate, Texts, free};
use crate::artifacts::tables::{self, ChoiceRow, MetricRow, ScoreRow, SeriesRow, Writer};
use crate::artifacts::{FoldId, MetricWriter, Role, ScoredConfig, Scores, TextId, single_model};
use crate::engine::Task;
use crate::maths::stats::{Metric, Separation, judge_score, undefined_score};
use crate::maths::uncertainty::SOFTMAX;
use crate::support::error::require;
use crate::support::random::Seed;

/// One configuration in one fold.
struct Scored {
    described: ScoredConfig,
    series: SeriesRow,
    /// For each out-of-domain corpus.
    outside: Vec<Vec<f64>>,
}

/// It returns what the validation rows chose for `free`.
pub fn judge(
    settings: &Evaluate,
    task: &Task,
    texts: &Texts,
    metrics: &mut MetricWriter,
) -> Result<Vec<ChoiceRow>> {
    // One method's scores are held at a time.
    let mut methods: IndexMap<String, Vec<Scores>> = IndexMap::new();
    for scores in task.all::<Scores>()? {
        if let Some(described) = scores.configs()?.pop() {
            methods.entry(described.method).or_default().push(scores);
        }
    }
    let mut kept = Writer::new(task.dir);
    let mut scored_folds = Vec::new();
    for (method, all) in methods {
        let mut configs: IndexMap<String, Vec<Scored>> = IndexMap::new();
        for scores in all {
            for scored in read(scores.rows_in(&[Role::Test, Role::Ood])?, scores.configs()?, texts)? {
                let ScoredConfig { config, fold, .. } = &scored.described;
                let folds = configs.entry(config.clone()).or_default();
                require!(
                    folds.iter().all(|known| known.described.fold != *fold),
                    "two stages give `{method}` the configuration `{config}`; read only one of them"
                );
                folds.push(scored);
            }
        }
        for folds in configs.into_values() {
            if method == SOFTMAX {
                scored_folds.extend(folds.iter().map(|scored| scored.described.fold));
            }
            judge_config(settings, &folds, texts, metrics)?;
            let defined = folds.into_iter().filter(|scored| scored.described.reason.is_none());
            defined.into_iter().try_for_each(|scored| kept.push(scored.series))?;
        }
    }
    let choices = judge_free(settings, task, &scored_folds, texts, metrics, &mut kept)?;
    kept.finish()?;
    Ok(choices)
}

/// No stage makes `free`, so that every pipeline has it. Its rows and choices join the run's tables from here.
fn judge_free(
    settings: &Evaluate,
    task: &Task,
    folds: &[FoldId],
    texts: &Texts,
    metrics: &mut MetricWriter,
    kept: &mut Writer<SeriesRow>,
) -> Result<Vec<ChoiceRow>> {
    let predictions = task.all()?;
    let mut rows = Writer::new(task.dir);
    let mut scored = Vec::new();
    let mut choices = Vec::new();
    let mut candidates = Vec::new();
    for &fold in folds {
        let Some(free) = free::score(fold, single_model(&predictions, fold)?, texts)? else { continue };
        let judged = free.rows.iter().filter(|row| matches!(row.role, Role::Test | Role::Ood));
        scored.extend(read(judged.cloned().map(Ok), vec![free.described], texts)?);
        free.rows.into_iter().try_for_each(|row| rows.push(row))?;
        choices.extend(free.choice);
        candidates.extend(free.candidates);
    }
    if !scored.is_empty() {
        rows.finish()?;
        tables::write(task.dir, choices.clone())?;
        judge_config(settings, &scored, texts, metrics)?;
        candidates.sort_by(|a, b| a.config.cmp(&b.config));
        let series = scored.into_iter().map(|scored| scored.series);
        series.chain(candidates).try_for_each(|series| kept.push(series))?;
    }
    Ok(choices)
}

/// `rows` are those of the test texts and of other domains.
fn read(
    rows: impl Iterator<Item = Result<ScoreRow>>,
    described: Vec<ScoredConfig>,
    texts: &Texts,
) -> Result<Vec<Scored>> {
    type Rows = (Vec<(TextId, f64, f64)>, Vec<Vec<f64>>);
    let empty = || (Vec::new(), vec![Vec::new(); texts.domains.len()]);
    let mut configs: HashMap<String, Rows> = HashMap::new();
    for row in rows {
        let row = row?;
        let (test, outside) = configs.entry(row.config).or_insert_with(empty);
        match texts.get(row.id)?.domain {
            Some(domain) => outside[domain].push(row.score),
            None => test.push((row.id, row.score, row.loss.unwrap_or_default())),
        }
    }
    let scored = |described: ScoredConfig| {
        let (mut test, outside) = configs.remove(&described.config).unwrap_or_else(empty);
        test.sort_by_key(|&(id, ..)| id);
        let (groups, scores, losses) =
            test.into_iter().map(|(id, score, losses)| (texts.all[id].group, score, losses)).collect();
        let ScoredConfig { method, config, fold, .. } = described.clone();
        Scored { described, series: SeriesRow { method, config, fold, groups, scores, losses }, outside }
    };
    Ok(described.into_iter().map(scored).collect())
}

fn judge_config(
    settings: &Evaluate,
    folds: &[Scored],
    texts: &Texts,
    metrics: &mut MetricWriter,
) -> Result<()> {
    let ScoredConfig { method, config, rate, n, reduction, .. } = folds[0].described.clone();
    let row = MetricRow { config, rate, n, reduction, ..MetricRow::blank(&method, None) };
    let how = Separation { bins: settings.bins, draws: settings.draws };
    let mut judge = |fold: Option<FoldId>, described: &ScoredConfig, scores: &[f64], losses: &[f64]| {
        let seed = Seed::new(settings.seed).at("fold", fold.map_or(usize::MAX, |fold| fold.0));
        let mut figures = match &described.reason {
            Some(reason) if scores.is_empty() => undefined_score(reason),
            _ => judge_score(scores, losses, &how, seed),
        };
        figures.push((Metric::ForwardPasses, Ok(described.cost as f64)));
        metrics.add(&MetricRow { fold, ..row.clone() }, figures)
    };
    for Scored { described, series, .. } in folds {
        judge(Some(described.fold), described, &series.scores, &series.losses)?;
    }
    let (ranks, losses) = SeriesRow::pooled(folds.iter().map(|scored| &scored.series));
    judge(None, &folds[0].described, &ranks, &losses)?;

    let contrasts = folds.iter().map(|Scored { series, outside, .. }| Contrast {
        fold: series.fold,
        test: &series.scores,
        outside,
    });
    domains::judge(&row, &contrasts.collect::<Vec<_>>(), texts, metrics)
}
