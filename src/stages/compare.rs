//! The `compare` stage.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::score::BASELINE;
use super::{SEED, spelled};
use crate::comparison::{self, Picked, Selection};
use crate::engine::{Port, Setup, Stage, Task};
use crate::error::require;
use crate::random::Seed;
use crate::stats::{PairedFold, bootstrap_auroc_difference};
use crate::tables::{self, ComparisonRow, MetricRow, SeriesRow};

/// Picks each method's configuration, tests all pairs of methods, and tests each against `softmax`.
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
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &["comparisons"];

    fn ports(&self) -> Vec<Port> {
        vec![Port::one("metrics")]
    }

    fn prepare(&mut self, _: &mut Setup) -> Result<()> {
        require!((100..=1_000_000).contains(&self.resamples), "`resamples` must be from 100 to 1000000");
        self.metrics.extend([Metric::JsDistance, Metric::Auroc]);
        self.metrics.sort();
        self.metrics.dedup();
        Ok(())
    }

    fn run(&self, task: &Task) -> Result<()> {
        let source = &task.input("metrics")?.dir;
        let metrics: Vec<MetricRow> = tables::read(source)?;
        if self.selection == Selection::SameFolds {
            task.note("Each method's configuration was picked on the folds that it is tested on, which favours the methods with most configurations.");
        } else if metrics.iter().filter_map(|row| row.fold).min()
            == metrics.iter().filter_map(|row| row.fold).max()
        {
            task.note("With one fold there is no other to pick a configuration on, so each method stands for its first.");
        }
        let (mut selections, mut comparisons) = (Vec::new(), Vec::new());
        for &metric in &self.metrics {
            let name = spelled(&metric);
            let methods = comparison::pick(&metrics, &name, metric != Metric::Aurc, self.selection);
            comparisons.extend(comparison::test_family("pairs", &name, comparison::all_pairs(&methods)));
            if metric == Metric::Auroc {
                comparisons.extend(self.verdict(&methods, &tables::read(source)?));
            }
            selections.extend(methods.into_iter().flat_map(|method| method.folds));
        }
        tables::write(task.dir, selections)?;
        tables::write(task.dir, comparisons)
    }
}

impl Compare {
    fn verdict(&self, methods: &[Picked], series: &[SeriesRow]) -> Vec<ComparisonRow> {
        let Some(baseline) = methods.iter().find(|method| method.name == BASELINE) else { return Vec::new() };
        let pairs: Vec<_> = methods
            .iter()
            .filter(|method| method.name != BASELINE)
            .map(|method| (method, baseline))
            .collect();
        let mut rows = comparison::test_family("verdict", "auroc", pairs.clone());
        for (row, (a, b)) in rows.iter_mut().zip(pairs) {
            let paired = comparison::shared_folds(a, b).filter_map(|(a, b)| {
                let [a, b] = [a, b].map(|picked| {
                    series.iter().find(|found| {
                        (&found.method, &found.config, found.fold)
                            == (&picked.method, &picked.config, picked.fold)
                    })
                });
                let (a, b) = (a?.clone(), b?.clone());
                Some(PairedFold {
                    groups: a.groups.iter().map(|&group| group as usize).collect(),
                    a: a.scores,
                    a_wrong: a.wrong,
                    b: b.scores,
                    b_wrong: b.wrong,
                })
            });
            let interval =
                bootstrap_auroc_difference(&paired.collect::<Vec<_>>(), self.resamples, Seed::new(self.seed));
            (row.low, row.high) = interval.ok().unzip();
        }
        rows
    }
}
