//! The `compare` stage.

use std::collections::BTreeMap;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::tables::{self, ComparisonRow, RiskRow, SeriesRow};
use crate::artifacts::{Artifact, Comparisons, Conclusion, Evaluation, Targets};
use crate::engine::{Port, Setup, Stage, Task};
use crate::maths::stats::{Metric, bootstrap_auroc_difference, decided_share, risks};
use crate::maths::uncertainty::{FREE, baseline};
use crate::report::comparison::evidence::{Family, paired, series_of};
use crate::report::comparison::{self, Picked, Selection};
use crate::support::error::require;
use crate::support::random::{SEED, Seed};

/// Picks each method's configuration, tests all pairs of methods, tests each against the free baseline, and
/// traces the risk-coverage curves.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Compare {
    /// The metrics on which all pairs are tested. `js_distance` and `auroc` always are.
    metrics: Vec<ScoreMetric>,
    /// Which folds pick the configuration that a fold is tested with.
    selection: Selection,
    /// As in the `bundle` stage, whose value it takes. With no bundle, this and the next three set the report's rule.
    target_error: f64,
    /// As in the `bundle` stage.
    confidence: f64,
    /// As in the `bundle` stage.
    each_class: bool,
    /// As in the `bundle` stage.
    class_targets: BTreeMap<String, f64>,
    /// Bootstrap resamples behind the verdict's intervals.
    resamples: usize,
    /// Seeds the bootstrap.
    seed: u64,
}

// The metrics that judge a score, which are all that this stage accepts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ScoreMetric {
    JsDistance,
    Auroc,
    JsDivergence,
    Emd,
    Aupr,
    Aurc,
    Augrc,
}

impl From<ScoreMetric> for Metric {
    fn from(metric: ScoreMetric) -> Self {
        match metric {
            ScoreMetric::JsDistance => Self::JsDistance,
            ScoreMetric::Auroc => Self::Auroc,
            ScoreMetric::JsDivergence => Self::JsDivergence,
            ScoreMetric::Emd => Self::Emd,
            ScoreMetric::Aupr => Self::Aupr,
            ScoreMetric::Aurc => Self::Aurc,
            ScoreMetric::Augrc => Self::Augrc,
        }
    }
}

impl Default for Compare {
    fn default() -> Self {
        Self {
            metrics: Vec::new(),
            selection: Selection::OtherFolds,
            target_error: Targets::USUAL_ERROR,
            confidence: Targets::USUAL_CONFIDENCE,
            each_class: false,
            class_targets: BTreeMap::new(),
            resamples: 2000,
            seed: SEED,
        }
    }
}

impl Stage for Compare {
    const KIND: &str = "compare";
    const VERSION: u32 = 5;
    const PROVIDES: &[&str] = &[Comparisons::PORT];
    const SHARES: &[&str] = Targets::SETTINGS;

    fn ports(&self) -> Vec<Port> {
        vec![Port::one::<Evaluation>()]
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        require!((100..=1_000_000).contains(&self.resamples), "`resamples` must be from 100 to 1000000");
        self.targets().check(setup.facts.task.unwrap_or_default())?;
        self.metrics.extend([ScoreMetric::JsDistance, ScoreMetric::Auroc]);
        self.metrics.sort();
        self.metrics.dedup();
        Ok(())
    }

    fn run(&self, task: &Task) -> Result<()> {
        Comparisons::write_targets(task.dir, &self.targets())?;
        let evaluation = task.one::<Evaluation>()?;
        let metrics = evaluation.metrics()?;
        let folds = || metrics.iter().filter_map(|row| row.fold);
        let takes_first = self.selection == Selection::OtherFolds && folds().min() == folds().max();
        if self.selection == Selection::SameFolds {
            task.note("Each method's configuration was picked on the folds that it is tested on, which favours the methods with most configurations.");
        } else if takes_first {
            task.note("With one fold there is no other to pick a configuration on, so each method stands for its first.");
        }
        let mut selections = Vec::new();
        let mut comparisons = Vec::new();
        for metric in self.metrics.iter().copied().map(Metric::from) {
            let methods = comparison::pick(&metrics, metric, self.selection);
            comparisons.extend(comparison::test_family("pairs", metric, comparison::all_pairs(&methods)));
            if metric == Metric::Auroc {
                let series = evaluation.picked_series(methods.iter().flat_map(|method| &method.folds))?;
                comparisons.extend(self.verdict(&evaluation, &methods, &series, takes_first)?);
                comparisons.extend(self.one_pass(&methods, &series));
                tables::write(task.dir, methods.iter().flat_map(|method| risk_curve(method, &series)))?;
            }
            selections.extend(methods.into_iter().flat_map(|method| method.folds));
        }
        tables::write(task.dir, selections)?;
        tables::write(task.dir, comparisons)
    }
}

impl Compare {
    fn targets(&self) -> Targets {
        let Self { target_error, confidence, each_class, .. } = *self;
        Targets { target_error, confidence, each_class, class_targets: self.class_targets.clone() }
    }

    /// Each method against the free baseline.
    fn verdict(
        &self,
        evaluation: &Evaluation,
        methods: &[Picked],
        picked: &[SeriesRow],
        takes_first: bool,
    ) -> Result<Vec<ComparisonRow>> {
        let baseline = baseline(methods.iter().map(|method| method.name.as_str()));
        let of_baseline = series_of(baseline, picked);
        let mut family = Family::default();
        let mut free_scores = Vec::new();
        // A configuration that is lucky in all folds is picked in each, so every one that could be picked counts.
        evaluation.each_series(|folds| {
            if folds[0].method == FREE && folds[0].config != "default" {
                free_scores.push(folds);
            } else if folds[0].method != baseline && (!takes_first || picked.contains(&folds[0])) {
                family.enter(&Vec::from_iter(&folds), &of_baseline);
            }
        })?;
        let rivals: Vec<_> =
            free_scores.iter().map(|folds| (folds[0].config.as_str(), Vec::from_iter(folds))).collect();
        let pairs = pairs(methods, |a, b| a != baseline && b == baseline);
        Ok(self.test("verdict", &family, pairs, picked, &rivals))
    }

    fn one_pass(&self, methods: &[Picked], picked: &[SeriesRow]) -> Vec<ComparisonRow> {
        let pairs = pairs(methods, |a, b| ["chosen", "hybrid"].contains(&a) && ["mcd", "deb"].contains(&b));
        let mut family = Family::default();
        for (a, b) in &pairs {
            family.enter(&series_of(&a.name, picked), &series_of(&b.name, picked));
        }
        self.test("one_pass", &family, pairs, picked, &[])
    }

    /// Tests on AUROC, over the folds and over the texts.
    fn test(
        &self,
        name: &str,
        family: &Family,
        pairs: Vec<(&Picked, &Picked)>,
        picked: &[SeriesRow],
        rivals: &[(&str, Vec<&SeriesRow>)],
    ) -> Vec<ComparisonRow> {
        let mut rows = comparison::test_family(name, Metric::Auroc, pairs);
        let tested = rows.iter().filter(|row| row.difference.is_some()).count().max(1);
        for row in &mut rows {
            let a = series_of(&row.a, picked);
            let b = series_of(&row.b, picked);
            let evidence = match family.weigh(&a, &b, rivals) {
                Ok(evidence) => evidence,
                Err(reason) => {
                    row.reason = Some(reason.into());
                    continue;
                }
            };
            row.conclusion = Some(evidence.conclusion);
            row.p_better = evidence.p_better;
            row.p_worse = evidence.p_worse;
            row.errors = Some(evidence.errors);
            row.errors_needed = evidence.errors_needed;
            row.reason = evidence.reason.or(row.reason.take());
            if evidence.conclusion == Conclusion::TooFewErrors {
                continue;
            }
            let resampled =
                bootstrap_auroc_difference(&paired(&a, &b), self.resamples, Seed::new(self.seed)).ok();
            let interval = |left_out: f64| resampled.as_ref().map(|found| found.interval(left_out)).unzip();
            (row.low, row.high) = interval(0.05);
            (row.low_corrected, row.high_corrected) = interval(0.05 / tested as f64);

            row.target_error = Some(self.target_error);
            [row.decided_a, row.decided_b] = [a, b].map(|series| {
                let (ranks, losses) = SeriesRow::pooled(series.into_iter());
                Some(decided_share(&ranks, &losses, self.target_error))
            });
        }
        rows
    }
}

fn pairs(methods: &[Picked], is_pair: impl Fn(&str, &str) -> bool) -> Vec<(&Picked, &Picked)> {
    let all = methods.iter().flat_map(|a| methods.iter().map(move |b| (a, b)));
    all.filter(|(a, b)| is_pair(&a.name, &b.name)).collect()
}

/// The error rate as the least sure texts are set aside, a hundredth at a time.
fn risk_curve(method: &Picked, series: &[SeriesRow]) -> Vec<RiskRow> {
    let (ranks, losses) = SeriesRow::pooled(series_of(&method.name, series).into_iter());
    let risks = risks(&ranks, &losses);
    let point = |hundredths: usize| {
        let risk = risks[(risks.len() * hundredths).div_ceil(100).checked_sub(1)?];
        Some(RiskRow { method: method.name.clone(), coverage: hundredths as f64 / 100.0, risk })
    };
    (1..=100).filter_map(point).collect()
}
