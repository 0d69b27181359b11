//! How well each configuration of each score finds the errors.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use indexmap::IndexMap;

use super::domains::{self, Contrast};
use super::{Evaluate, Metrics, Texts};
use crate::artifacts::Role;
use crate::artifacts::tables::{self, MetricRow, ScoreRow, SeriesRow, Writer};
use crate::engine::{Input, Task};
use crate::maths::stats::{Separation, judge_score, undefined_score};
use crate::stages::score::{ScoredConfig, listings};
use crate::support::error::require;
use crate::support::random::Seed;

/// One configuration in one fold.
struct Scored {
    listing: ScoredConfig,
    series: SeriesRow,
    /// For each out-of-domain corpus.
    outside: Vec<Vec<f64>>,
}

pub fn judge(settings: &Evaluate, task: &Task, texts: &Texts, metrics: &mut Metrics) -> Result<()> {
    // One method's scores are held at a time.
    let mut methods: IndexMap<String, Vec<&Input>> = IndexMap::new();
    for input in task.inputs("scores") {
        if let Some(listing) = listings(&input.dir)?.pop() {
            methods.entry(listing.method).or_default().push(input);
        }
    }
    let mut kept = Writer::new(task.dir);
    for (method, inputs) in methods {
        let mut configs: IndexMap<String, Vec<Scored>> = IndexMap::new();
        for input in inputs {
            for scored in read(&input.dir, texts)? {
                let ScoredConfig { config, fold, .. } = &scored.listing;
                let folds = configs.entry(config.clone()).or_default();
                require!(
                    folds.iter().all(|known| known.listing.fold != *fold),
                    "two stages give `{method}` the configuration `{config}`; read only one of them"
                );
                folds.push(scored);
            }
        }
        for folds in configs.into_values() {
            judge_config(settings, &folds, texts, metrics)?;
            let defined = folds.into_iter().filter(|scored| scored.listing.reason.is_none());
            defined.into_iter().try_for_each(|scored| kept.push(scored.series))?;
        }
    }
    kept.finish()
}

fn read(dir: &Path, texts: &Texts) -> Result<Vec<Scored>> {
    type Rows = (Vec<(usize, f64, bool)>, Vec<Vec<f64>>);
    let empty = || (Vec::new(), vec![Vec::new(); texts.domains.len()]);
    let mut configs: HashMap<String, Rows> = HashMap::new();
    tables::for_each_in(dir, &[Role::Test, Role::Ood], |row: ScoreRow| {
        let (test, outside) = configs.entry(row.config).or_insert_with(empty);
        match texts.get(row.id)?.domain {
            Some(domain) => outside[domain].push(row.score),
            None => test.push((row.id, row.score, row.correct == Some(false))),
        }
        Ok(())
    })?;
    let scored = |listing: ScoredConfig| {
        let (mut test, outside) = configs.remove(&listing.config).unwrap_or_else(empty);
        test.sort_by_key(|&(id, ..)| id);
        let (groups, scores, wrong) =
            test.into_iter().map(|(id, score, wrong)| (texts.all[id].group, score, wrong)).collect();
        let ScoredConfig { method, config, fold, .. } = listing.clone();
        Scored { listing, series: SeriesRow { method, config, fold, groups, scores, wrong }, outside }
    };
    Ok(listings(dir)?.into_iter().map(scored).collect())
}

fn judge_config(settings: &Evaluate, folds: &[Scored], texts: &Texts, metrics: &mut Metrics) -> Result<()> {
    let ScoredConfig { method, config, rate, n, reduction, .. } = folds[0].listing.clone();
    let row = MetricRow { config, rate, n, reduction, ..MetricRow::blank(&method, None) };
    let how = Separation { bins: settings.bins, draws: settings.draws };
    let mut judge = |fold: Option<usize>, listing: &ScoredConfig, scores: &[f64], wrong: &[bool]| {
        let seed = Seed::new(settings.seed).at("fold", fold.unwrap_or(usize::MAX));
        let mut figures = match &listing.reason {
            Some(reason) if scores.is_empty() => undefined_score(reason),
            _ => judge_score(scores, wrong, &how, seed),
        };
        figures.push(("forward_passes", Ok(listing.cost as f64)));
        metrics.add(&MetricRow { fold, ..row.clone() }, figures)
    };
    for Scored { listing, series, .. } in folds {
        judge(Some(listing.fold), listing, &series.scores, &series.wrong)?;
    }
    let (ranks, wrong) = SeriesRow::pooled(folds.iter().map(|scored| &scored.series));
    judge(None, &folds[0].listing, &ranks, &wrong)?;

    let contrasts = folds.iter().map(|Scored { series, outside, .. }| Contrast {
        fold: series.fold,
        test: &series.scores,
        outside,
    });
    domains::judge(&row, &contrasts.collect::<Vec<_>>(), texts, metrics)
}
