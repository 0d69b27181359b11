//! The `evaluate` stage.

use std::collections::BTreeMap;

use anyhow::Result;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::score::{self, BASELINE};
use super::{SEED, corpus};
use crate::corpus::{Cue, Example, Role, cue_hits};
use crate::engine::{Port, Setup, Stage, Task};
use crate::error::require;
use crate::random::Seed;
use crate::stats::{Figure, Separation, confusion, judge_classifier, judge_score, unit_ranks};
use crate::tables::{self, ConfusionRow, ExampleRow, MetricRow, PredictionRow, ScoreRow, SeriesRow, Writer};
use crate::uncertainty::mean_probs;

/// Measures the classifier and every score on the test rows, for each fold and for the folds pooled.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Evaluate {
    /// Bins of the histograms that Jensen-Shannon compares.
    bins: usize,
    /// How many subsamples of the larger set Jensen-Shannon is averaged over.
    draws: usize,
    /// Equal-width bins of the expected calibration error.
    ece_bins: usize,
    /// Seeds the subsamples.
    seed: u64,
}

impl Default for Evaluate {
    fn default() -> Self {
        Self { bins: 20, draws: 100, ece_bins: 15, seed: SEED }
    }
}

/// Test texts' probabilities, by fold and id.
type Predicted<P> = BTreeMap<usize, BTreeMap<usize, P>>;

impl Stage for Evaluate {
    const KIND: &str = "evaluate";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &["metrics"];

    fn ports(&self) -> Vec<Port> {
        vec![
            Port::one("examples"),
            Port::one("predictions").gathering(&["fold", "member"]),
            // These axes are part of a score's `config`.
            Port::many("scores").gathering(&["fold", "bins", "bandwidth", "layer", "pooling"]),
        ]
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        for (key, count) in [("bins", self.bins), ("draws", self.draws), ("ece_bins", self.ece_bins)] {
            require!((1..=10_000).contains(&count), "`{key}` is {count}; it must be from 1 to 10000");
        }
        require!(
            setup.facts.contains_key(BASELINE),
            "every score is judged against the free one, so add a `score` stage with `method: {BASELINE}` to `reads`"
        );
        Ok(())
    }

    fn run(&self, task: &Task) -> Result<()> {
        let source = &task.input("examples")?.dir;
        let mut examples = Vec::new();
        tables::for_each(source, |ExampleRow { text, label_index, group, pair, source_row, .. }| {
            examples.push(Example {
                text,
                label: label_index,
                group,
                pair,
                row: source_row,
                extra: Vec::new(),
            });
            Ok(())
        })?;
        let mut members: Predicted<Vec<Vec<f64>>> = BTreeMap::new();
        for input in task.inputs("predictions") {
            for row in
                tables::read::<PredictionRow>(&input.dir)?.into_iter().filter(|row| row.role == Role::Test)
            {
                let probs = members.entry(row.fold).or_default().entry(row.id).or_default();
                probs.insert(if row.member == 0 { 0 } else { probs.len() }, row.probs);
            }
        }

        let mut metrics = Writer::new(task.dir);
        self.judge_classifiers(task, &corpus::classes(source)?, &examples, &members, &mut metrics)?;
        judge_baselines(&examples, &members, &mut metrics)?;
        self.judge_scores(task, &examples, &mut metrics)?;
        metrics.finish()
    }
}

impl Evaluate {
    fn judge_classifiers(
        &self,
        task: &Task,
        classes: &[String],
        examples: &[Example],
        members: &Predicted<Vec<Vec<f64>>>,
        metrics: &mut Writer<MetricRow>,
    ) -> Result<()> {
        let size = members.values().flat_map(BTreeMap::values).map(Vec::len).max().unwrap_or(0);
        let mut counts = Writer::new(task.dir);
        for (method, n) in [("classifier", 1), ("ensemble", size)].into_iter().take(size.min(2)) {
            for fold in members.keys().copied().map(Some).chain([None]) {
                let texts = members
                    .iter()
                    .filter(|(index, _)| fold.is_none_or(|fold| fold == **index))
                    .flat_map(|(_, texts)| texts);
                let (probs, labels): (Vec<_>, Vec<_>) =
                    texts.map(|(&id, probs)| (mean_probs(&probs[..n]), examples[id].label)).unzip();
                let mut figures = judge_classifier(&probs, &labels, classes.len(), self.ece_bins);
                figures.push(("texts", Ok(labels.len() as f64)));
                add(metrics, &MetricRow { n: Some(n), ..blank(method, fold) }, figures)?;
                for (label, row) in classes.iter().zip(confusion(&probs, &labels, classes.len())) {
                    for (predicted, count) in classes.iter().cloned().zip(row) {
                        counts.push(ConfusionRow {
                            fold,
                            method: method.into(),
                            label: label.clone(),
                            predicted,
                            count,
                        })?;
                    }
                }
            }
        }
        counts.finish()
    }

    fn judge_scores(&self, task: &Task, examples: &[Example], metrics: &mut Writer<MetricRow>) -> Result<()> {
        let mut configs: IndexMap<(String, String), (MetricRow, usize, Vec<SeriesRow>)> = IndexMap::new();
        for input in task.inputs("scores") {
            let costs = score::costs(&input.dir)?;
            let mut found: IndexMap<String, (MetricRow, SeriesRow)> = IndexMap::new();
            tables::for_each(&input.dir, |row: ScoreRow| {
                if row.role == Role::Test {
                    let (_, series) = found.entry(row.config.clone()).or_insert_with(|| start_series(&row));
                    series.groups.push(examples[row.id].group as u32);
                    series.scores.push(row.score);
                    series.wrong.push(!row.correct);
                }
                Ok(())
            })?;
            for (config, (row, series)) in found {
                let (method, cost) = (row.method.clone(), costs[&config]);
                let (.., folds) =
                    configs.entry((method.clone(), config.clone())).or_insert((row, cost, Vec::new()));
                require!(
                    folds.iter().all(|known| known.fold != series.fold),
                    "two stages give `{method}` the configuration `{config}`; read only one of them"
                );
                folds.push(series);
            }
        }

        let (how, mut kept) = (Separation { bins: self.bins, draws: self.draws }, Writer::new(task.dir));
        for (row, cost, folds) in configs.into_values() {
            let mut judge = |fold: Option<usize>, scores: &[f64], wrong: &[bool]| {
                let seed = Seed::new(self.seed).at("fold", fold.unwrap_or(usize::MAX));
                let mut figures = judge_score(scores, wrong, &how, seed);
                figures.push(("forward_passes", Ok(cost as f64)));
                add(metrics, &MetricRow { fold, ..row.clone() }, figures)
            };
            folds.iter().try_for_each(|series| judge(Some(series.fold), &series.scores, &series.wrong))?;
            // Each fold's model has its own scale, so scores are ranked within a fold before pooling.
            let ranks: Vec<f64> = folds.iter().flat_map(|series| unit_ranks(&series.scores)).collect();
            judge(None, &ranks, &folds.iter().flat_map(|series| series.wrong.clone()).collect::<Vec<_>>())?;
            folds.into_iter().try_for_each(|series| kept.push(series))?;
        }
        kept.finish()
    }
}

fn judge_baselines<P>(
    examples: &[Example],
    tested: &Predicted<P>,
    metrics: &mut Writer<MetricRow>,
) -> Result<()> {
    for cue in Cue::ALL {
        let mut add_hits = |fold, (right, rows): (usize, usize)| {
            add(metrics, &blank(cue.name(), fold), vec![("accuracy", Ok(right as f64 / rows as f64))])
        };
        let mut pooled = (0, 0);
        for (&fold, texts) in tested {
            let is_test: Vec<bool> = (0..examples.len()).map(|id| texts.contains_key(&id)).collect();
            let hits = cue_hits(cue, examples, &is_test);
            pooled = (pooled.0 + hits.0, pooled.1 + hits.1);
            add_hits(Some(fold), hits)?;
        }
        add_hits(None, pooled)?;
    }
    Ok(())
}

fn blank(method: &str, fold: Option<usize>) -> MetricRow {
    let (method, config, metric) = (method.into(), "default".into(), String::new());
    MetricRow {
        fold,
        method,
        config,
        rate: None,
        n: None,
        reduction: None,
        metric,
        value: None,
        reason: None,
    }
}

fn start_series(row: &ScoreRow) -> (MetricRow, SeriesRow) {
    let ScoreRow { fold, method, config, rate, n, reduction, .. } = row.clone();
    let metric = MetricRow { config: config.clone(), rate, n, reduction, ..blank(&method, None) };
    (metric, SeriesRow { method, config, fold, groups: Vec::new(), scores: Vec::new(), wrong: Vec::new() })
}

fn add(metrics: &mut Writer<MetricRow>, row: &MetricRow, figures: Vec<(&str, Figure)>) -> Result<()> {
    figures.into_iter().try_for_each(|(metric, figure)| {
        metrics.push(MetricRow {
            metric: metric.into(),
            value: figure.ok(),
            reason: figure.err().map(Into::into),
            ..row.clone()
        })
    })
}
