//! Comparing methods over folds: which configuration stands for each, and Wilcoxon tests between them.

use crate::maths::stats::{Metric, holm, mean_sd, wilcoxon};

pub mod evidence;
mod sheet;
#[cfg(test)]
mod simulation;

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::sheet::read_sheet;
use crate::artifacts::FoldId;
use crate::artifacts::tables::{ComparisonRow, MetricRow, SelectionRow};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Selection {
    /// A fold's configuration is the best on the other folds.
    OtherFolds,
    /// One configuration, the best on all folds, as in the thesis. It flatters large grids.
    SameFolds,
}

/// A method, with its configuration and value in each fold.
pub struct Picked {
    pub name: String,
    pub folds: Vec<SelectionRow>,
}

impl Picked {
    fn configs(&self) -> String {
        let distinct: IndexSet<&str> = self.folds.iter().map(|row| row.config.as_str()).collect();
        distinct.into_iter().collect::<Vec<_>>().join(" | ")
    }
}

type ByFold = BTreeMap<FoldId, Option<f64>>;

/// Picks by the mean over folds. Ties, and a lack of figures, go to the first configuration.
pub fn pick(metrics: &[MetricRow], metric: Metric, selection: Selection) -> Vec<Picked> {
    let mut methods: IndexMap<&str, IndexMap<&str, ByFold>> = IndexMap::new();
    for row in metrics.iter().filter(|row| row.metric == metric) {
        let configs = methods.entry(&row.method).or_default();
        configs.entry(&row.config).or_default().extend(row.fold.map(|fold| (fold, row.value)));
    }
    let pick_method = |(method, configs): (&str, IndexMap<&str, ByFold>)| {
        let pick_fold = |&fold: &FoldId| {
            let merit = |values: &ByFold| {
                let judging =
                    values.iter().filter(|(other, _)| selection == Selection::SameFolds || **other != fold);
                let mean = mean_sd(&judging.filter_map(|(_, value)| *value).collect::<Vec<_>>()).0;
                mean.map(|mean| metric.merit(mean))
            };
            let (config, values) = configs
                .iter()
                .reduce(|best, next| if merit(next.1) > merit(best.1) { next } else { best })?;
            let value = values.get(&fold).copied().flatten();
            Some(SelectionRow { metric, method: method.into(), fold, config: config.to_string(), value })
        };
        let folds: std::collections::BTreeSet<&FoldId> = configs.values().flat_map(ByFold::keys).collect();
        Picked { name: method.into(), folds: folds.into_iter().filter_map(pick_fold).collect() }
    };
    methods.into_iter().map(pick_method).collect()
}

pub fn all_pairs(methods: &[Picked]) -> Vec<(&Picked, &Picked)> {
    methods
        .iter()
        .enumerate()
        .flat_map(|(index, a)| methods[index + 1..].iter().map(move |b| (a, b)))
        .collect()
}

/// The folds in which both methods have a value.
fn shared_folds<'a>(
    a: &'a Picked,
    b: &'a Picked,
) -> impl Iterator<Item = (&'a SelectionRow, &'a SelectionRow)> {
    let b: BTreeMap<FoldId, &SelectionRow> =
        b.folds.iter().filter(|row| row.value.is_some()).map(|row| (row.fold, row)).collect();
    a.folds.iter().filter(|row| row.value.is_some()).filter_map(move |a| Some((a, *b.get(&a.fold)?)))
}

/// Tests each pair, with Holm's correction over those that can be tested.
pub fn test_family(family: &str, metric: Metric, pairs: Vec<(&Picked, &Picked)>) -> Vec<ComparisonRow> {
    let test_pair = |(a, b): (&Picked, &Picked)| {
        let (of_a, of_b): (Vec<f64>, Vec<f64>) =
            shared_folds(a, b).filter_map(|(a, b)| a.value.zip(b.value)).unzip();
        let outcome = wilcoxon(&of_a, &of_b);
        let test = outcome.as_ref().ok();
        ComparisonRow {
            family: family.into(),
            metric,
            a: a.name.clone(),
            b: b.name.clone(),
            config_a: a.configs(),
            config_b: b.configs(),
            n: test.map_or(0, |test| test.n),
            // A test also fails when every difference is zero.
            difference: test.map(|test| test.difference).or((!of_a.is_empty()).then_some(0.0)),
            w: test.map(|test| test.w),
            p_value: test.map(|test| test.p_value),
            p_holm: None,
            p_smallest: test.map(|test| test.smallest_p),
            effect: test.map(|test| test.effect),
            low: None,
            high: None,
            low_corrected: None,
            high_corrected: None,
            reason: outcome.as_ref().err().map(|reason| reason.to_string()),
            conclusion: None,
            p_better: None,
            errors: None,
            errors_needed: None,
            target_error: None,
            decided_a: None,
            decided_b: None,
            p_worse: None,
        }
    };
    let mut rows: Vec<ComparisonRow> = pairs.into_iter().map(test_pair).collect();
    let corrected = holm(&rows.iter().filter_map(|row| row.p_value).collect::<Vec<_>>());
    rows.iter_mut()
        .filter(|row| row.p_value.is_some())
        .zip(corrected)
        .for_each(|(row, p)| row.p_holm = Some(p));
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    fn picked(selection: Selection, metric: Metric) -> Vec<String> {
        // `lucky` wins on average only through fold 0.
        let values = [("steady", [0.6, 0.6, 0.6]), ("lucky", [0.9, 0.55, 0.55])];
        let row = |config: &str, fold, value| MetricRow {
            config: config.into(),
            metric,
            value: Some(value),
            ..MetricRow::blank("mcd", Some(FoldId(fold)))
        };
        let rows: Vec<_> = values
            .iter()
            .flat_map(|(config, values)| (0..3).map(|fold| row(config, fold, values[fold])))
            .collect();
        pick(&rows, metric, selection).remove(0).folds.into_iter().map(|row| row.config).collect()
    }

    #[test]
    fn a_fold_has_no_say_in_its_own_configuration() {
        assert_eq!(picked(Selection::OtherFolds, Metric::Auroc), ["steady", "lucky", "lucky"]);
        assert_eq!(picked(Selection::SameFolds, Metric::Auroc), ["lucky"; 3]);
        assert_eq!(picked(Selection::SameFolds, Metric::Aurc), ["steady"; 3]);
    }
}
