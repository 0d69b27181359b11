//! The tables that compare the scores as the thesis does.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::{IndexMap, IndexSet};

use super::grid::{Grid, line};
use super::{ReportData, figure, p_value};
use crate::artifacts::FoldId;
use crate::artifacts::tables::ComparisonRow;
use crate::maths::stats::{Metric, mean_sd};

/// The thesis's methods, and the free one.
const ITS_METHODS: [&str; 5] = ["softmax", "mcd", "deb", "fde_hist", "fde_kde"];

/// The thesis's Table 5.4, with the AUROC of the same configurations under each line.
pub fn by_fold(findings: &ReportData) -> Grid {
    let folds: BTreeSet<FoldId> = findings.selections.iter().map(|row| row.fold).collect();
    let row = |method: &str, metric: Metric, title: &str| {
        let picked = findings.picked(method, Metric::JsDistance);
        let value = |&fold: &FoldId| {
            let config = &picked.iter().find(|row| row.fold == fold)?.config;
            findings.value(method, config, Some(fold), metric)
        };
        let (mean, deviation) = findings.spread(method, Metric::JsDistance, metric);
        let floor = (metric == Metric::JsDistance)
            .then(|| figure(findings.spread(method, Metric::JsDistance, Metric::JsFloor).0));
        let summary = [figure(mean), figure(deviation), floor.unwrap_or_default()];
        line(format!("{method}, {title}"), summary.into_iter().chain(folds.iter().map(value).map(figure)))
    };
    let rows = findings
        .methods()
        .into_iter()
        .flat_map(|method| [row(method, Metric::JsDistance, "JS"), row(method, Metric::Auroc, "AUROC")]);
    let header = ["Score", "Mean", "SD", "Floor"]
        .map(String::from)
        .into_iter()
        .chain(folds.iter().map(|fold| format!("Fold {fold}")));
    Grid::new(
        "by_fold",
        "JS distance and AUROC by fold, with configurations picked by JS distance",
        header,
        rows,
    )
}

/// The tests among the thesis's own methods, or among all of them.
pub fn pairwise_tests(findings: &ReportData, all: bool) -> Vec<Grid> {
    let mut by_metric: IndexMap<Metric, Vec<Vec<String>>> = IndexMap::new();
    for test in findings.comparisons.iter().filter(|row| row.family == "pairs") {
        let ComparisonRow { a, b, n, w, .. } = test;
        if all || [a, b].iter().all(|method| ITS_METHODS.contains(&method.as_str())) {
            let cells = [n.to_string(), w.map_or(figure(None), |w| w.to_string())].into_iter();
            let cells = cells
                .chain([test.p_value, test.p_smallest].map(p_value))
                .chain([test.difference, test.effect].map(figure));
            by_metric.entry(test.metric).or_default().push(line(format!("{a} against {b}"), cells));
        }
    }
    let header = ["Pair", "Folds", "W", "Raw p", "Smallest p", "Difference", "Effect"];
    let (stem, scope) = if all { ("all_tests", ", all pairs") } else { ("tests", "") };
    let grid = |(metric, rows)| {
        Grid::new(format!("{stem}_{metric}"), format!("Wilcoxon tests on {metric}{scope}"), header, rows)
    };
    by_metric.into_iter().map(grid).collect()
}

/// For each rate or other setting, and each number of passes or members: the folds' JS distances and AUROCs.
pub type Sweep = IndexMap<String, BTreeMap<usize, [Vec<f64>; 2]>>;

/// By method and reduction.
pub fn sweeps(findings: &ReportData) -> IndexMap<(&str, &str), Sweep> {
    let mut sweeps: IndexMap<(&str, &str), Sweep> = IndexMap::new();
    for row in findings.metrics.iter().filter(|row| row.fold.is_some()) {
        let place = [Metric::JsDistance, Metric::Auroc].iter().position(|metric| row.metric == *metric);
        if let (Some(place), Some(n), Some(reduction)) = (place, row.n, &row.reduction) {
            let is_own = |part: &&str| {
                !part.starts_with("n=") && !part.starts_with("reduction=") && *part != "sites=all"
            };
            let own: Vec<&str> = row.config.split(',').filter(is_own).collect();
            let name = if own.is_empty() { row.method.clone() } else { own.join(", ") };
            let sizes = sweeps.entry((&row.method, reduction)).or_default().entry(name).or_default();
            sizes.entry(n).or_default()[place].extend(row.value);
        }
    }
    sweeps
}

/// The thesis's Figures 5.1 and 5.2 as tables.
pub fn sweep_tables(findings: &ReportData) -> Vec<Grid> {
    let grid = |((method, reduction), lines): ((&str, &str), Sweep)| {
        let sizes: BTreeSet<usize> = lines.values().flat_map(BTreeMap::keys).copied().collect();
        let cells = |n: usize| {
            let mean =
                move |sizes: &BTreeMap<usize, [Vec<f64>; 2]>, place: usize| mean_sd(&sizes.get(&n)?[place]).0;
            lines.values().flat_map(move |sizes| [0, 1].map(|place| figure(mean(sizes, place))))
        };
        let header = line("N", lines.keys().flat_map(|name| [format!("{name} JS"), format!("{name} AUROC")]));
        let caption = format!("{method} with {reduction}: means over the folds");
        Grid::new(format!("{method}_{reduction}"), caption, header, sizes.iter().map(|&n| line(n, cells(n))))
    };
    sweeps(findings).into_iter().map(grid).collect()
}

pub fn picked(findings: &ReportData) -> Grid {
    let row = |method: &str| {
        let configs = |by| {
            let distinct: IndexSet<&str> =
                findings.picked(method, by).iter().map(|row| row.config.as_str()).collect();
            Vec::from_iter(distinct).join(" | ").replace(',', ", ")
        };
        line(method, [Metric::JsDistance, Metric::Auroc].map(configs))
    };
    let header = ["Score", "By JS distance", "By AUROC"];
    Grid::new("configurations", "The configurations picked", header, findings.methods().into_iter().map(row))
}

pub fn pooled(findings: &ReportData) -> Grid {
    let mut configs: IndexMap<(&str, &str), IndexMap<Metric, Option<f64>>> = IndexMap::new();
    for row in findings.metrics.iter().filter(|row| row.fold.is_none()) {
        configs.entry((&row.method, &row.config)).or_default().insert(row.metric, row.value);
    }
    let metrics = [
        Metric::Auroc,
        Metric::JsDistance,
        Metric::JsFloor,
        Metric::JsDivergence,
        Metric::Emd,
        Metric::Aupr,
        Metric::Aurc,
        Metric::Augrc,
    ];
    let scores = configs.iter().filter(|(_, values)| values.contains_key(&Metric::Auroc));
    let rows = scores.map(|((method, config), values)| {
        let inverted =
            if values[&Metric::Auroc].is_some_and(|auroc| auroc < 0.5) { " (inverted)" } else { "" };
        let figures = metrics.map(|metric| figure(values.get(&metric).copied().flatten()));
        line(format!("{method}: {}{inverted}", config.replace(',', ", ")), figures)
    });
    let header = line("Configuration", metrics.map(|metric| metric.title().into()));
    Grid::new("pooled", "The folds pooled, with scores ranked within each fold", header, rows)
}
