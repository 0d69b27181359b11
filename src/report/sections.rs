//! The tables on the classifier, its calibration, its errors, other domains and the corpus.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};

use super::comparison::evidence::series_of;
use super::grid::{Grid, line};
use super::{ReportData, audit_lines, figure, interval, percent, shown};
use crate::artifacts::FoldId;
use crate::artifacts::tables::{LabelRow, MetricRow, SeriesRow};
use crate::input::corpus::Cue;
use crate::maths::stats::{Labels, Metric, Scope, decided_share, extent, mean_sd};
use crate::maths::task::CLASSIFIER_METRICS;

pub fn classifier(findings: &ReportData) -> Grid {
    let task = findings.audit.task;
    let metrics = [task.about().further_metrics, &CLASSIFIER_METRICS].concat();
    let methods = ["classifier", "ensemble"].into_iter().chain(Cue::ALL.map(Cue::name));
    let rows = methods.filter(|method| findings.overall(method, Metric::Accuracy).is_some());
    let rows = rows
        .map(|method| line(method, metrics.iter().map(|&metric| figure(findings.overall(method, metric)))));
    let classes: Vec<&String> = findings.audit.labels.keys().collect();
    let scope = if let ([_, class], Scope::Positive) = (&classes[..], task.overall_scope(classes.len())) {
        format!("are for the class {class}")
    } else {
        "are means over the classes".into()
    };

    Grid::new(
        "classifier",
        format!("All test texts. Precision, recall and F1 {scope}"),
        line("Method", metrics.iter().map(|metric| metric.title().into())),
        rows,
    )
}

pub fn confusion(findings: &ReportData) -> Grid {
    const MOST_CLASSES: usize = 100;
    const MISTAKES_SHOWN: usize = 30;
    let named = findings.confusion.iter().map(|row| &row.label);
    let classes: IndexSet<&String> = findings.audit.labels.keys().chain(named).collect();
    let cells = findings.confusion.iter();
    if classes.len() > MOST_CLASSES {
        let mut mistakes: Vec<_> = cells.filter(|row| row.count > 0 && row.label != row.predicted).collect();
        mistakes.sort_by_key(|row| std::cmp::Reverse(row.count));
        let rows =
            mistakes.iter().map(|row| line(&row.label, [row.predicted.clone(), row.count.to_string()]));
        let caption = "The commonest mistakes. The `confusion` table has them all";
        return Grid::new(
            "confusion",
            caption,
            ["True class", "Predicted", "Texts"],
            rows.take(MISTAKES_SHOWN),
        );
    }
    let counts: Vec<String> = cells.map(|row| row.count.to_string()).collect();
    Grid::new(
        "confusion",
        "The classifier's confusion matrix",
        line("True class", classes.iter().map(|class| format!("Predicted {class}"))),
        classes.iter().zip(counts.chunks(classes.len())).map(|(class, counts)| line(class, counts.to_vec())),
    )
    .with_users_header()
}

pub fn abstention(findings: &ReportData) -> Grid {
    let kept = [1.0, 0.9, 0.8, 0.5];
    let row = |method: &str| {
        let at = |coverage: f64| {
            findings.risks.iter().find(|row| row.method == method && row.coverage == coverage)
        };
        line(method, kept.map(|coverage| percent(at(coverage).map(|row| row.risk))))
    };
    let header = line("Score", kept.map(|coverage| format!("{:.0}% kept", 100.0 * coverage)));
    Grid::new(
        "abstention",
        "In hindsight, the error rate among the surest test texts",
        header,
        findings.best_first().into_iter().map(row),
    )
}

pub fn decided(findings: &ReportData) -> Grid {
    let targets = [0.01, 0.02, 0.05, 0.1, 0.2];
    let row = |method: &str| {
        let (ranks, losses) = SeriesRow::pooled(series_of(method, &findings.series).into_iter());
        line(
            method,
            targets
                .map(|target| percent((!ranks.is_empty()).then(|| decided_share(&ranks, &losses, target)))),
        )
    };
    Grid::new(
        "decided",
        "In hindsight, the most test texts that each score could decide at each error rate",
        line("Score", targets.map(|target| format!("{:.0}% error", 100.0 * target))),
        findings.best_first().into_iter().map(row),
    )
}

pub fn calibration(findings: &ReportData) -> Vec<Grid> {
    let temperatures =
        findings.metrics.iter().filter(|row| row.metric == Metric::Temperature).filter_map(|row| row.value);
    let scaled = mean_sd(&temperatures.collect::<Vec<_>>()).0.map(|temperature| {
        let row = |method, name, temperature| {
            line(
                name,
                [Some(temperature)]
                    .into_iter()
                    .chain(Metric::OF_PROBABILITIES.map(|metric| findings.overall(method, metric)))
                    .map(figure),
            )
        };
        [row("classifier", "As predicted", 1.0), row("calibrated", "After scaling", temperature)]
    });
    let of_sets = |metric| findings.overall("conformal", metric);
    let set_metrics = [
        Metric::TargetCoverage,
        Metric::Coverage,
        Metric::SingleShare,
        Metric::SingleAccuracy,
        Metric::SetSize,
    ];
    let sets =
        of_sets(Metric::Coverage).map(|_| set_metrics.map(|metric| shown(metric, of_sets(metric))).into());
    vec![
        Grid::new(
            "temperature",
            "Temperature scaling, fitted on each fold's validation rows",
            ["Probabilities", "Mean temperature", "ECE", "NLL", "Brier"],
            scaled.into_iter().flatten(),
        ),
        each_label(findings),
        Grid::new(
            "conformal",
            "Split conformal sets, with thresholds from each fold's calibration rows",
            set_metrics.map(Metric::title),
            sets,
        ),
    ]
}

fn each_label(findings: &ReportData) -> Grid {
    let row = |row: &LabelRow| {
        let shares = [row.share, row.mean_probability].map(Some).map(percent);
        let figures = [Some(row.threshold), Some(row.ece), row.calibrated_ece, row.auroc].map(figure);
        let cells = [row.n.to_string()].into_iter().chain(shares).chain(figures);
        line(&row.class, cells.chain([interval(row.auroc_low, row.auroc_high)]))
    };
    let header = [
        "Label",
        "Texts",
        "Share",
        "Mean probability",
        "Threshold",
        "ECE",
        "ECE, calibrated",
        "Label's AUROC",
        "95% interval",
    ];
    let caption = "Each label's threshold, and how honest and how telling its probability is";
    Grid::new("label_calibration", caption, header, findings.label_calibration.iter().map(row))
}

/// Means over the folds, for the configurations that were picked to find errors.
pub fn domains(findings: &ReportData) -> Vec<Grid> {
    let corpora: IndexSet<&String> = findings.metrics.iter().filter_map(|row| row.corpus.as_ref()).collect();
    let grid = |(index, corpus): (usize, &String)| {
        let measured: Vec<&MetricRow> = findings
            .metrics
            .iter()
            .filter(|row| row.corpus.as_ref() == Some(corpus) && row.fold.is_some())
            .collect();
        let mean = |method: &str, metric: Metric, keep: &dyn Fn(&MetricRow) -> bool| {
            let rows =
                measured.iter().filter(|row| row.method == method && row.metric == metric && keep(row));
            mean_sd(&rows.filter_map(|row| row.value).collect::<Vec<_>>()).0
        };
        let row = |name: &str, method: &str, keep: &dyn Fn(&MetricRow) -> bool| {
            line(name, [Metric::OodAuroc, Metric::OodFpr95].map(|metric| figure(mean(method, metric, keep))))
        };
        let of_score = |method: &str| {
            let picked = findings.picked(method, Metric::Auroc);
            let mut cells = row(method, method, &|row| {
                picked.iter().any(|pick| Some(pick.fold) == row.fold && pick.config == row.config)
            });
            let configs: BTreeSet<&String> =
                measured.iter().filter(|row| row.method == method).map(|row| &row.config).collect();
            let all: Vec<f64> = configs
                .iter()
                .filter_map(|&config| mean(method, Metric::OodAuroc, &|row| row.config == *config))
                .collect();
            let (low, high) = extent(&all).filter(|_| all.len() > 1).unzip();
            cells.extend([low, high].map(figure));
            cells
        };
        let lengths =
            ["longer", "shorter"].into_iter().filter(|_| measured.iter().any(|row| row.method == "length"));
        let lengths = lengths.map(|config| {
            [
                row(&format!("length alone ({config})"), "length", &|row| row.config == config),
                vec![figure(None); 2],
            ]
            .concat()
        });
        Grid::new(
            format!("out_of_domain_{}", index + 1),
            format!("Telling {corpus} from the test texts"),
            ["Score", "AUROC", "FPR at 95% TPR", "Lowest AUROC of any configuration", "Highest"],
            findings.methods().into_iter().map(of_score).chain(lengths),
        )
    };
    corpora.into_iter().enumerate().map(grid).collect()
}

pub fn choices(findings: &ReportData) -> Grid {
    let rows = findings.choices.iter().map(|row| {
        let choice = format!("{}: {}", row.chosen_method, row.chosen_config.replace(',', ", "));
        line(
            &row.method,
            [row.fold.to_string(), format!("{:.2}", row.weight), figure(Some(row.validation_auroc)), choice],
        )
    });
    let header = ["Score", "Fold", "Weight", "Validation AUROC", "Choice"];
    Grid::new("choices", "What the validation rows chose", header, rows)
}

pub fn errors(findings: &ReportData) -> Grid {
    let classes = Vec::from_iter(findings.audit.labels.keys().cloned());
    let rows = findings.errors.iter().map(|error| {
        let confidence = Some(error.confidence());

        let label = error.true_indices.clone().unwrap_or_default().names(&classes);
        line(
            findings.place(error.id),
            [
                Labels::shown(&label).into(),
                Labels::shown(&error.predicted).into(),
                percent(confidence),
                findings.quote(error.id),
            ],
        )
    });
    Grid::new(
        "confident_errors",
        "The single model's most confident errors",
        ["Where", "Label", "Predicted", "Confidence", "Text"],
        rows,
    )
    .without_empty_columns()
}

/// Why each missing figure is missing.
pub fn undefined(findings: &ReportData) -> Vec<String> {
    let mut reasons: IndexMap<(&str, &str), BTreeSet<FoldId>> = IndexMap::new();
    for row in &findings.metrics {
        if let Some(reason) = &row.reason {
            reasons.entry((&row.method, reason)).or_default().extend(row.fold);
        }
    }
    let explain = |((method, reason), folds): ((&str, &str), BTreeSet<FoldId>)| {
        let listed = folds.iter().map(FoldId::to_string).collect::<Vec<_>>().join(", ");
        let place = ["the folds pooled", "fold ", "folds "][folds.len().min(2)];
        format!("{method}, {place}{listed}: {reason}.")
    };
    reasons.into_iter().map(explain).collect()
}

pub fn audit(findings: &ReportData) -> Grid {
    let cues = Cue::ALL.map(|cue| (cue.name(), findings.overall(cue.name(), Metric::Accuracy)));
    let lines = audit_lines(&findings.audit, findings.tokens.as_ref(), &cues.into());
    Grid::new("audit", "The audit", ["Check", "Found"], lines)
}
