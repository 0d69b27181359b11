//! The `compare` stage.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::tables::{self, ComparisonRow, RiskRow, SeriesRow};
use crate::artifacts::{Artifact, Comparisons, Evaluation};
use crate::engine::{Port, Setup, Stage, Task};
use crate::maths::stats::{PairedFold, bootstrap_auroc_difference, risks};
use crate::maths::uncertainty::BASELINE;
use crate::report::comparison::{self, Picked, Selection};
use crate::stages::shared::spelled;
use crate::support::error::require;
use crate::support::random::{SEED, Seed};

/// Picks each method's configuration, tests all pairs of methods, tests each against `softmax`, and
/// traces the risk-coverage curves.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Compare {
    /// The metrics on which all pairs are tested. `js_distance` and `auroc` always are.
    metrics: Vec<Metric>,
    /// Which folds pick the configuration that a fold is tested with.
    selection: Selection,
    /// Bootstrap resamples behind the verdict's intervals.
    resamples: usize,
    /// Seeds the bootstrap.
    seed: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Metric {
    JsDistance,
    Auroc,
    JsDivergence,
    Emd,
    Aupr,
    Aurc,
}

impl Default for Compare {
    fn default() -> Self {
        Self { metrics: Vec::new(), selection: Selection::OtherFolds, resamples: 2000, seed: SEED }
    }
}

impl Stage for Compare {
    const KIND: &str = "compare";
    const VERSION: u32 = 2;
    const PROVIDES: &[&str] = &[Comparisons::PORT];

    fn ports(&self) -> Vec<Port> {
        vec![Port::one::<Evaluation>()]
    }

    fn prepare(&mut self, _: &mut Setup) -> Result<()> {
        require!((100..=1_000_000).contains(&self.resamples), "`resamples` must be from 100 to 1000000");
        self.metrics.extend([Metric::JsDistance, Metric::Auroc]);
        self.metrics.sort();
        self.metrics.dedup();
        Ok(())
    }

    fn run(&self, task: &Task) -> Result<()> {
        let evaluation = task.one::<Evaluation>()?;
        let metrics = evaluation.metrics()?;
        if self.selection == Selection::SameFolds {
            task.note("Each method's configuration was picked on the folds that it is tested on, which favours the methods with most configurations.");
        } else if metrics.iter().filter_map(|row| row.fold).min()
            == metrics.iter().filter_map(|row| row.fold).max()
        {
            task.note("With one fold there is no other to pick a configuration on, so each method stands for its first.");
        }
        let mut selections = Vec::new();
        let mut comparisons = Vec::new();
        for &metric in &self.metrics {
            let name = spelled(&metric);
            let methods = comparison::pick(&metrics, &name, metric != Metric::Aurc, self.selection);
            comparisons.extend(comparison::test_family("pairs", &name, comparison::all_pairs(&methods)));
            if metric == Metric::Auroc {
                let series = evaluation.picked_series(methods.iter().flat_map(|method| &method.folds))?;
                comparisons
                    .extend(self.family("verdict", &methods, &series, |a, b| a != BASELINE && b == BASELINE));
                comparisons.extend(self.family("one_pass", &methods, &series, |a, b| {
                    ["chosen", "hybrid"].contains(&a) && ["mcd", "deb"].contains(&b)
                }));
                tables::write(task.dir, methods.iter().flat_map(|method| risk_curve(method, &series)))?;
            }
            selections.extend(methods.into_iter().flat_map(|method| method.folds));
        }
        tables::write(task.dir, selections)?;
        tables::write(task.dir, comparisons)
    }
}

impl Compare {
    /// Tests on AUROC, with bootstrap intervals, of the pairs of methods that `is_pair` accepts.
    fn family(
        &self,
        name: &str,
        methods: &[Picked],
        series: &[SeriesRow],
        is_pair: impl Fn(&str, &str) -> bool,
    ) -> Vec<ComparisonRow> {
        let pairs = methods.iter().flat_map(|a| methods.iter().map(move |b| (a, b)));
        let pairs: Vec<_> = pairs.filter(|(a, b)| is_pair(&a.name, &b.name)).collect();
        let mut rows = comparison::test_family(name, "auroc", pairs.clone());
        let tested = rows.iter().filter(|row| row.difference.is_some()).count().max(1);
        for (row, (a, b)) in rows.iter_mut().zip(pairs) {
            let paired = series.iter().filter(|found| found.method == a.name).filter_map(|of_a| {
                let of_b = series.iter().find(|found| found.fold == of_a.fold && found.method == b.name)?;
                Some(PairedFold {
                    groups: of_a.groups.iter().map(|&group| group as usize).collect(),
                    a: of_a.scores.clone(),
                    a_wrong: of_a.wrong.clone(),
                    b: of_b.scores.clone(),
                    b_wrong: of_b.wrong.clone(),
                })
            });
            let seed = Seed::new(self.seed);
            let resampled =
                bootstrap_auroc_difference(&paired.collect::<Vec<_>>(), self.resamples, seed).ok();
            let interval = |left_out: f64| resampled.as_ref().map(|found| found.interval(left_out)).unzip();
            (row.low, row.high) = interval(0.05);
            (row.low_corrected, row.high_corrected) = interval(0.05 / tested as f64);
        }
        rows
    }
}

/// The error rate as the least sure texts are set aside, a hundredth at a time.
fn risk_curve(method: &Picked, series: &[SeriesRow]) -> Vec<RiskRow> {
    let (ranks, wrong) = SeriesRow::pooled(series.iter().filter(|found| found.method == method.name));
    let risks = risks(&ranks, &wrong);
    let point = |hundredths: usize| {
        let risk = risks[(risks.len() * hundredths).div_ceil(100).checked_sub(1)?];
        Some(RiskRow { method: method.name.clone(), coverage: hundredths as f64 / 100.0, risk })
    };
    (1..=100).filter_map(point).collect()
}
