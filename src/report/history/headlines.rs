//! A run's headline figures, from its predictions, scores and metrics, so that any release's run has them.

use anyhow::Result;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::artifacts::tables::{self, LexicalMetricRow, MetricRow, RuleRow, Table};
use crate::artifacts::{FoldId, Unit};
use crate::engine::runs::Run;
use crate::maths::stats::{Figure, Gain, Metric, Outcome, PairedFold, Scope, Share, bootstrap};
use crate::maths::uncertainty::BASELINES;
use crate::report::nights::{TestText, Tested};
use crate::support::random::{SEED, Seed};

const RESAMPLES: usize = 399;

/// Each headline's metric, its heading in everyday words, and what it means. `DecidedByFreeScore` is what `decided`
/// means in a record of format 1.
pub const HEADLINES: [(Metric, &str, &str); 8] = [
    (Metric::Accuracy, "Accuracy", "The share of test texts that the single model predicts right."),
    (
        Metric::BalancedAccuracy,
        "Mean recall",
        "The share of a class's texts that are found, averaged over the classes.",
    ),
    (
        Metric::MacroF1,
        "Macro F1",
        "Each label's F1, which is low if it is often missed or wrongly given, averaged over the labels.",
    ),
    (
        Metric::Auroc,
        "Errors found",
        "The chance that the free score doubts a wrong prediction more than a right one (AUROC).",
    ),
    (
        Metric::Decided,
        "Decided alone",
        "The share of test texts that the run's rule decides without a person.",
    ),
    (Metric::DecidedError, "Wrong among those", "The share of the decided test texts that is wrong."),
    (
        Metric::DecidedByFreeScore,
        "Decided by the free score",
        "What an earlier duda recorded: the share that the free score would decide, aiming at 5% errors. No bundle applied that.",
    ),
    (
        Metric::AccAt1,
        "First substitute right",
        "The share of items whose first substitute is in the gold (ACC@1).",
    ),
];

#[derive(Clone, Serialize, Deserialize)]
pub struct Headline {
    pub metric: Metric,
    /// `the classifier`; or, of several, its stage of predictions with its own axes; or a lexical system.
    pub subject: String,
    pub value: f64,
    /// At 95%.
    pub interval: Option<(f64, f64)>,
}

type Estimate = Option<(f64, Option<(f64, f64)>)>;

pub fn headlines(run: &Run, classifiers: &[Tested]) -> Result<Vec<Headline>> {
    let mut all = Vec::new();
    for tested in classifiers {
        let outcome = |text: &TestText| Outcome::of_match(text.group, text.label == text.predicted);
        let outcomes = Vec::from_iter(tested.texts.iter().map(outcome));
        let [decided, error] = of_rule(tested)?;
        let estimates = [
            (Metric::Accuracy, of_share(&outcomes)),
            (tested.task.about().over_classes, over_classes(tested)),
            (Metric::Auroc, free_auroc(tested)?),
            (Metric::Decided, decided),
            (Metric::DecidedError, error),
        ];
        for (metric, estimate) in estimates {
            let subject = if classifiers.len() > 1 { tested.name.clone() } else { "the classifier".into() };
            all.extend(estimate.map(|(value, interval)| Headline { metric, subject, value, interval }));
        }
    }
    for part in run.parts(LexicalMetricRow::NAME) {
        for row in tables::stream_file(&part.path, None)? {
            let LexicalMetricRow { system, metric, value, low, high, .. } = row?;
            let subject = if part.variant.is_empty() { system } else { format!("{system}, {}", part.name()) };
            let value = value.filter(|_| metric == Metric::AccAt1);
            all.extend(value.map(|value| Headline { metric, subject, value, interval: low.zip(high) }));
        }
    }
    Ok(all)
}

fn of_share(outcomes: &[Outcome]) -> Estimate {
    Share::of(outcomes).map(|share| (share.value(), Some(share.interval())))
}

fn over_classes(tested: &Tested) -> Estimate {
    let figure = Figure::of_metric(tested.task.about().over_classes, Scope::Macro)?;
    let mut groups: IndexMap<usize, Vec<_>> = IndexMap::new();
    for (text, answer) in tested.texts.iter().zip(tested.answers()) {
        groups.entry(text.group).or_default().push(answer);
    }
    let of_groups = |drawn: &[usize]| {
        let texts = drawn.iter().flat_map(|&group| &groups[group]);
        figure.of(tested.classes.len(), texts.map(|(labels, answer)| (labels, answer, 1)))
    };
    let resampled = bootstrap(groups.len(), RESAMPLES, Seed::new(SEED), of_groups);
    let value = of_groups(&Vec::from_iter(0..groups.len())).ok()?;
    Some((value, resampled.map(|resampled| resampled.interval(0.05)).filter(|(low, high)| low < high)))
}

/// The AUROC of the run's baseline score.
fn free_auroc(tested: &Tested) -> Result<Estimate> {
    let mut found = BASELINES
        .into_iter()
        .filter_map(|method| tested.scores(method).map(|mut configs| configs.pop()).transpose());
    let scores = found.next().transpose()?;
    let Some((_, ranked)) = scores else { return Ok(None) };
    let mut folds: IndexMap<FoldId, PairedFold> = IndexMap::new();
    for text in &tested.texts {
        let Some(&(rank, is_wrong)) = ranked.get(&(text.fold, text.id)) else { continue };
        let against_guessing = folds.entry(text.fold).or_default();
        against_guessing.groups.push(text.group);
        against_guessing.a.push(rank);
        against_guessing.b.push(0.0);
        against_guessing.a_wrong.push(is_wrong);
        against_guessing.b_wrong.push(is_wrong);
    }
    let folds = Vec::from_iter(folds.into_values());
    Ok(Gain::of(&folds).ok().map(|gain| (0.5 + gain.plain_difference, gain.auroc_interval())))
}

/// The share that the classifier's first rule decides, and the error among those. It is the bundle's at the top of the run.
fn of_rule(tested: &Tested) -> Result<[Estimate; 2]> {
    for part in tested.later_parts(MetricRow::NAME) {
        let mut rows = tables::stream_file::<MetricRow>(&part.path, None)?.peekable();
        // A rule's figures have a file to themselves.
        if !matches!(rows.peek(), Some(Ok(first)) if first.config == Unit::Texts.name()) {
            continue;
        }
        let rows: Vec<MetricRow> = rows.collect::<Result<_>>()?;
        let value = |metric: Metric| rows.iter().find(|row| row.metric == metric)?.value;
        let interval = value(Metric::DecidedErrorLow).zip(value(Metric::DecidedErrorHigh));
        // Where the thresholds fall varies far more than a share of fixed texts would, so the share has no interval.
        return Ok([
            value(Metric::Decided).map(|share| (share, None)),
            value(Metric::DecidedError).map(|error| (error, interval)),
        ]);
    }
    Ok([None, None])
}

/// The rows of that rule.
pub fn rule_rows(tested: &Tested) -> Result<Vec<RuleRow>> {
    let first = tested.later_parts(RuleRow::NAME).into_iter().next();
    first.map_or(Ok(Vec::new()), |part| tables::stream_file(&part.path, None)?.collect())
}
