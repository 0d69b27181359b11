//! The report's tables.

use indexmap::{IndexMap, IndexSet};

use super::{Findings, Grid, audit_lines, figure, p_value};
use crate::corpus::Cue;
use crate::stats::mean_sd;
use crate::tables::{ComparisonRow, MetricRow};

fn line(first: impl ToString, rest: impl IntoIterator<Item = String>) -> Vec<String> {
    [first.to_string()].into_iter().chain(rest).collect()
}

fn with_deviation((mean, deviation): (Option<f64>, Option<f64>)) -> String {
    if deviation.is_some() { format!("{} ± {}", figure(mean), figure(deviation)) } else { figure(mean) }
}

pub fn classifier(findings: &Findings) -> Vec<Grid> {
    let metrics = ["accuracy", "precision", "recall", "f1", "ece", "nll", "brier"];
    let present = |method: &&str| findings.metrics.iter().any(|row| row.method == *method);
    let methods = ["classifier", "ensemble"].into_iter().chain(Cue::ALL.map(Cue::name)).filter(present);
    let rows = methods.map(|method| {
        line(method, metrics.map(|metric| figure(findings.value(method, "default", None, metric))))
    });
    let classes: Vec<&String> = findings.audit.labels.keys().collect();
    let scope = if classes.len() == 2 {
        format!("are for the class {}", classes[1])
    } else {
        "are macro averages".into()
    };

    let counts = findings.confusion.iter().filter(|row| row.fold.is_none() && row.method == "classifier");
    let counts: Vec<String> = counts.map(|row| row.count.to_string()).collect();
    let confusion =
        classes.iter().zip(counts.chunks(classes.len())).map(|(class, counts)| line(class, counts.to_vec()));
    vec![
        Grid::new(
            format!("All test texts. Precision, recall and F1 {scope}"),
            ["", "Accuracy", "Precision", "Recall", "F1", "ECE", "NLL", "Brier"],
            rows.collect(),
        ),
        Grid::new(
            "The classifier's confusion matrix",
            line("True class", classes.iter().map(|class| format!("Predicted {class}"))),
            confusion.collect(),
        ),
    ]
}

/// The thesis's Table 5.4, with the AUROC and the floor of the same configurations beside it.
pub fn by_fold(findings: &Findings) -> Vec<Grid> {
    let methods = findings.methods();
    let folds: IndexSet<usize> = findings.selections.iter().map(|row| row.fold).collect();
    let cell = |method: &str, fold: usize| {
        let picked = findings.picked(method, "js_distance").into_iter().find(|row| row.fold == fold);
        let auroc = picked.and_then(|row| findings.value(method, &row.config, Some(fold), "auroc"));
        format!("{} ({})", figure(picked.and_then(|row| row.value)), figure(auroc))
    };
    let mut rows: Vec<_> =
        folds.iter().map(|&fold| line(fold, methods.iter().map(|method| cell(method, fold)))).collect();
    for (name, metric) in
        [("Mean JS distance", "js_distance"), ("Mean floor", "js_floor"), ("Mean AUROC", "auroc")]
    {
        rows.push(line(
            name,
            methods.iter().map(|method| with_deviation(findings.spread(method, "js_distance", metric))),
        ));
    }
    let configs = |method: &&str| {
        let configs = |by| {
            let distinct: IndexSet<&str> =
                findings.picked(method, by).iter().map(|row| row.config.as_str()).collect();
            distinct.into_iter().collect::<Vec<_>>().join(" | ")
        };
        line(method, ["js_distance", "auroc"].map(configs))
    };
    vec![
        Grid::new(
            "JS distance (and AUROC) by fold, with configurations picked by JS distance",
            line("Fold", methods.iter().map(|method| method.to_string())),
            rows,
        ),
        Grid::new(
            "The configurations picked",
            ["Score", "By JS distance", "By AUROC"],
            methods.iter().map(configs).collect(),
        ),
    ]
}

pub fn pairwise_tests(findings: &Findings) -> Vec<Grid> {
    let mut by_metric: IndexMap<&str, Vec<Vec<String>>> = IndexMap::new();
    for test in findings.comparisons.iter().filter(|row| row.family == "pairs") {
        let ComparisonRow { a, b, n, w, .. } = test;
        let cells = [n.to_string(), w.map_or(figure(None), |w| w.to_string())].into_iter();
        let cells = cells
            .chain([test.p_value, test.p_smallest].map(p_value))
            .chain([test.difference, test.effect].map(figure));
        by_metric.entry(&test.metric).or_default().push(line(format!("{a} against {b}"), cells));
    }
    let header = ["Pair", "Folds", "W", "Raw p", "Smallest p", "Difference", "Effect"];
    by_metric
        .into_iter()
        .map(|(metric, rows)| Grid::new(format!("Wilcoxon tests on {metric}"), header, rows))
        .collect()
}

/// The thesis's Figures 5.1 and 5.2 as tables: the methods that have a number of passes or members.
pub fn grids(findings: &Findings) -> Vec<Grid> {
    type Cell = [Vec<f64>; 2];
    type Lines = IndexMap<String, IndexMap<usize, Cell>>;
    let mut grids: IndexMap<(&str, &str), Lines> = IndexMap::new();
    for row in findings.metrics.iter().filter(|row| row.fold.is_some()) {
        let place = ["js_distance", "auroc"].iter().position(|metric| row.metric == *metric);
        if let (Some(place), Some(n), Some(reduction)) = (place, row.n, &row.reduction) {
            let rest: Vec<&str> = row
                .config
                .split(',')
                .filter(|part| !part.starts_with("n=") && !part.starts_with("reduction="))
                .collect();
            let line = grids.entry((&row.method, reduction)).or_default().entry(rest.join(", ")).or_default();
            line.entry(n).or_default()[place].extend(row.value);
        }
    }
    let grid = |((method, reduction), lines): ((&str, &str), Lines)| {
        let sizes: IndexSet<usize> = lines.values().flat_map(IndexMap::keys).copied().collect();
        let cell = |cell: Option<&Cell>| {
            let [distance, auroc] = [0, 1].map(|place| figure(cell.and_then(|cell| mean_sd(&cell[place]).0)));
            format!("{distance} ({auroc})")
        };
        let rows = sizes.iter().map(|n| line(n, lines.values().map(|cells| cell(cells.get(n)))));
        let header =
            line("N", lines.keys().map(|rest| if rest.is_empty() { method.into() } else { rest.clone() }));
        Grid::new(format!("{method} with {reduction}: mean JS distance (and AUROC)"), header, rows.collect())
    };
    grids.into_iter().map(grid).collect()
}

pub fn pooled(findings: &Findings) -> Grid {
    let mut configs: IndexMap<(&str, &str), IndexMap<&str, Option<f64>>> = IndexMap::new();
    for row in findings.metrics.iter().filter(|row| row.fold.is_none()) {
        configs.entry((&row.method, &row.config)).or_default().insert(&row.metric, row.value);
    }
    let metrics = ["auroc", "js_distance", "js_floor", "js_divergence", "emd", "aupr", "aurc"];
    let scores = configs.iter().filter(|(_, values)| values.contains_key("auroc"));
    let rows = scores.map(|((method, config), values)| {
        let inverted = if values["auroc"].is_some_and(|auroc| auroc < 0.5) { " (inverted)" } else { "" };
        line(
            format!("{method}: {config}{inverted}"),
            metrics.map(|metric| figure(values.get(metric).copied().flatten())),
        )
    });
    let header =
        ["Configuration", "AUROC", "JS distance", "JS floor", "JS divergence", "EMD", "AUPR", "AURC"];
    Grid::new("The folds pooled, with scores ranked within each fold", header, rows.collect())
}

/// Why each missing figure is missing.
pub fn undefined(findings: &Findings) -> Vec<String> {
    let why = |row: &MetricRow| {
        let place = row.fold.map_or("the folds pooled".into(), |fold| format!("fold {fold}"));
        Some(format!("{}, {place}: {}", row.method, row.reason.as_ref()?))
    };
    findings.metrics.iter().filter_map(why).collect::<IndexSet<_>>().into_iter().collect()
}

pub fn audit(findings: &Findings) -> Grid {
    let cues = Cue::ALL.map(|cue| (cue.name(), findings.value(cue.name(), "default", None, "accuracy")));
    Grid::new(
        "The audit",
        ["Check", "Found"],
        audit_lines(&findings.audit, findings.tokens.as_ref(), &cues.into()),
    )
}
