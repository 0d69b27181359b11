//! How the scores change from epoch to epoch, where a training kept the model of each.

use anyhow::Result;
use indexmap::IndexMap;

use super::chart::Axis::{Plain, Whole};
use super::chart::{Figure, MOST_SERIES, Mark, Series, drawn, lines};
use super::grid::{Grid, line};
use super::{ReportData, figure, percent, value_in};
use crate::artifacts::tables::{MetricRow, SelectionRow};
use crate::maths::stats::{Metric, extent, mean_sd};

/// The metrics of each epoch's model.
pub type ByEpoch = IndexMap<usize, Vec<MetricRow>>;

impl ReportData {
    /// A score's figure in each fold, for one epoch's model. Every epoch takes the configurations that this page picked
    /// by AUROC, so that a curve follows one score, and its distance and its direction belong together.
    fn in_folds(&self, metrics: &[MetricRow], method: &str, metric: Metric) -> Vec<f64> {
        let value = |row: &&SelectionRow| value_in(metrics, method, &row.config, Some(row.fold), metric);
        self.picked(method, Metric::Auroc).iter().filter_map(value).collect()
    }

    /// A figure's mean over the folds in each epoch.
    fn epoch_means(&self, method: &str, metric: Metric) -> impl Iterator<Item = Option<f64>> {
        self.by_epoch.values().map(move |metrics| mean_sd(&self.in_folds(metrics, method, metric)).0)
    }

    fn epoch_curve(&self, name: &str, style: usize, mark: Mark, method: &str, metric: Metric) -> Series {
        let point = |(&epoch, metrics): (&usize, &Vec<MetricRow>)| {
            let folds = self.in_folds(metrics, method, metric);
            let range = extent(&folds).filter(|_| folds.len() > 1 && mark == Mark::Line);
            Some(((epoch as f64, mean_sd(&folds).0?), range))
        };
        let (points, ranges): (Vec<_>, Vec<_>) = self.by_epoch.iter().filter_map(point).unzip();
        Series::new(name, style, mark, points).with_intervals(ranges)
    }
}

/// AUROC and distance against the epoch, each beside what a useless score gets.
pub fn figures(findings: &ReportData) -> Result<Vec<Figure>> {
    let mut figures = Vec::new();
    for (part, methods) in findings.methods().chunks(MOST_SERIES).enumerate() {
        let guessing = findings.by_epoch.keys().map(|&epoch| (epoch as f64, 0.5));
        let floor =
            findings.epoch_curve("a useless score", 0, Mark::Guide, findings.baseline(), Metric::JsFloor);
        for (metric, useless) in [
            (Metric::Auroc, Series::new("a useless score", 0, Mark::Guide, guessing)),
            (Metric::JsDistance, floor),
        ] {
            let curve = |(style, method): (usize, &&str)| {
                findings.epoch_curve(method, style, Mark::Line, method, metric)
            };
            let series = methods.iter().enumerate().map(curve).chain([useless]).collect();
            let suffix = if part == 0 { String::new() } else { format!("_{}", part + 1) };
            let caption = format!("{} after each epoch: the mean and the range of the folds", metric.title());
            let axes = [Whole("epoch"), Plain(metric.title())];
            figures.push(lines(&format!("{metric}_by_epoch{suffix}"), &caption, axes, series));
        }
    }
    drawn(figures)
}

pub fn table(findings: &ReportData) -> Grid {
    let accuracy = |metrics: &Vec<MetricRow>| {
        percent(value_in(metrics, "classifier", "default", None, Metric::Accuracy))
    };
    let row =
        |name: String, method: &str, metric| line(name, findings.epoch_means(method, metric).map(figure));
    let mut rows = vec![line("classifier, accuracy", findings.by_epoch.values().map(accuracy))];
    for method in findings.methods() {
        rows.push(row(format!("{method}, AUROC"), method, Metric::Auroc));
        rows.push(row(format!("{method}, JS"), method, Metric::JsDistance));
    }
    rows.push(row("a useless score, JS".into(), findings.baseline(), Metric::JsFloor));
    rows.retain(|_| !findings.by_epoch.is_empty());
    let header = line("Score", findings.by_epoch.keys().map(|epoch| format!("Epoch {epoch}")));
    Grid::new(
        "by_epoch",
        "Each epoch's model on the test texts, with the scores' means over the folds",
        header,
        rows,
    )
}
