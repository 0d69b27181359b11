//! The figures on the scores, the calibration and the training.

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};

use super::ReportData;
use super::chart::Axis::{Percent, Plain, Whole};
use super::chart::{Emphasis, Figure, MOST_SERIES, Mark, Row, Series, drawn, lines, ranges};
use super::comparison::evidence::{over_guessing, series_of};
use super::thesis::sweeps;
use crate::artifacts::tables::TrainingRow;
use crate::maths::stats::{Metric, extent, histogram, mean_sd};

const BINS: usize = 20;
const CURVES_SHOWN: usize = 3;
const MEASURES: [Metric; 2] = [Metric::JsDistance, Metric::Auroc];

/// A test or out-of-domain text's latent, in two dimensions.
pub struct LatentPoint {
    pub is_right: Option<bool>,
    pub place: (f64, f64),
    /// What a wrong prediction was.
    pub label: String,
}

/// Each score's AUROC, with its cost.
pub fn quality(findings: &ReportData, has_choice: bool) -> Result<Vec<Figure>> {
    let to_use = has_choice.then(|| findings.recommended());
    let row = |method: &str| {
        let value = findings.auroc(method)?;
        let gain = over_guessing(&series_of(method, &findings.series)).ok();
        let passes = findings.passes(method);
        Some(Row {
            name: if passes > 1.0 { format!("{method}, {passes:.0} passes") } else { method.into() },
            value,
            interval: gain.and_then(|gain| gain.auroc_interval()),
            emphasis: if Some(method) == to_use { Emphasis::Good } else { Emphasis::None },
            ..Row::default()
        })
    };
    let rows: Vec<Row> = findings.best_first().into_iter().filter_map(row).collect();
    let caption = "How well each score finds errors, with 95% intervals. A square marks the one to use, and the dashed line is guessing";
    drawn([ranges("quality_and_cost", caption, Plain("AUROC"), &rows, Some(0.5))])
}

/// The curves of the score to use, of the free one, and of the best of the others.
pub fn risk(findings: &ReportData) -> Result<Vec<Figure>> {
    let methods: IndexSet<&str> =
        [findings.recommended(), findings.baseline()].into_iter().chain(findings.best_first()).collect();
    let curve = |(style, method): (usize, &str)| {
        // The first few points rest on a handful of texts.
        let curve = findings.risks.iter().filter(|row| row.method == method && row.coverage >= 0.05);
        Series::new(method, style, Mark::Line, curve.map(|row| (row.coverage, row.risk)))
    };
    let curves = methods.into_iter().take(CURVES_SHOWN).enumerate().map(curve).collect();
    let caption = "In hindsight, the error rate among the test texts that each score is surest of";
    drawn([lines("risk_coverage", caption, [Percent("texts kept"), Percent("error rate")], curves)])
}

/// For each method, the scores of correct and wrong predictions, standardised within each fold.
pub fn histograms(findings: &ReportData) -> Result<Vec<Figure>> {
    drawn(findings.best_first().into_iter().map(|method| {
        let mut sets = [Vec::new(), Vec::new()];
        for series in series_of(method, &findings.series) {
            let (mean, deviation) = mean_sd(&series.scores);
            let mean = mean.unwrap_or(0.0);
            let deviation = deviation.filter(|&sd| sd > 0.0).unwrap_or(1.0);
            for (score, wrong) in series.scores.iter().zip(series.wrong()) {
                sets[usize::from(wrong)].push(((score - mean) / deviation).clamp(-4.0, 4.0));
            }
        }
        let (low, high) = extent(&sets.concat()).filter(|(low, high)| low < high).unwrap_or((-1.0, 1.0));
        let middles = || (0..).map(|bin| low + (f64::from(bin) + 0.5) * (high - low) / BINS as f64);
        let named = sets.iter().zip(["right", "wrong"]).enumerate().filter(|(_, (set, _))| !set.is_empty());
        let series = named.map(|(style, (set, name))| {
            let shares =
                histogram(set, low, high, BINS).into_iter().map(|count| count as f64 / set.len() as f64);
            Series::new(name, style, Mark::Line, middles().zip(shares))
        });
        let axes = [Plain("standardised score"), Percent("texts")];
        lines(&format!("histogram_{method}"), method, axes, series.collect())
    }))
}

/// The thesis's figures: the distance by fold, by rate and passes, and by ensemble size. Each has its AUROC beside it.
pub fn thesis(findings: &ReportData) -> Result<Vec<Figure>> {
    let mut figures = Vec::from(MEASURES.map(|metric| {
        let title = metric.title();
        let row = |method: &str| {
            let picked = findings.picked(method, Metric::JsDistance);
            let ticks = picked.iter().filter_map(|row| {
                Some((
                    format!("fold {}", row.fold),
                    findings.value(method, &row.config, Some(row.fold), metric)?,
                ))
            });
            let value = findings.spread(method, Metric::JsDistance, metric).0?;
            (picked.len() > 1).then(|| Row {
                name: method.into(),
                value,
                ticks: ticks.collect(),
                ..Row::default()
            })
        };
        let rows: Vec<Row> = findings.methods().into_iter().filter_map(row).collect();
        let caption = format!("{title}: a tick for each fold, and a dot for their mean");
        ranges(&format!("{metric}_by_fold"), &caption, Plain(title), &rows, None)
    }));
    for ((method, reduction), sweep) in sweeps(findings) {
        let counted = if method == "deb" { "members" } else { "passes" };
        for (part, settings) in Vec::from_iter(sweep).chunks(MOST_SERIES).enumerate() {
            for (place, metric) in MEASURES.into_iter().enumerate() {
                let title = metric.title();
                let series = settings.iter().enumerate().map(|(style, (name, sizes))| {
                    let means =
                        sizes.iter().filter_map(|(&n, values)| Some((n as f64, mean_sd(&values[place]).0?)));
                    Series::new(name, style, Mark::Line, means)
                });
                let caption = format!("{method} with {reduction}: {title} by {counted}");
                let suffix = if part == 0 { String::new() } else { format!("_{}", part + 1) };
                let name = format!("{method}_{reduction}_{metric}{suffix}");
                figures.push(lines(&name, &caption, [Whole(counted), Plain(title)], series.collect()));
            }
        }
    }
    drawn(figures)
}

pub fn reliability(findings: &ReportData) -> Result<Vec<Figure>> {
    let least = findings.reliability.iter().map(|row| row.confidence).fold(1.0, f64::min);
    let mut series =
        vec![Series::new("confidence equals accuracy", 0, Mark::Guide, [(least, least), (1.0, 1.0)])];
    for (style, (method, name)) in
        [("classifier", "as predicted"), ("calibrated", "after scaling")].into_iter().enumerate()
    {
        let levels = findings.reliability.iter().filter(|row| row.method == method);
        let labels = levels.clone().map(|row| format!("{name}, {} texts", row.texts)).collect();
        let points = levels.map(|row| (row.confidence, row.accuracy));
        series.push(Series::new(name, style, Mark::Line, points).with_labels(labels));
    }
    let caption = "How often the model is right, by how sure it was";
    drawn([lines("reliability", caption, [Percent("confidence"), Percent("accuracy")], series)])
}

/// The latents in two dimensions, and the loss curves.
pub fn model(findings: &ReportData) -> Result<Vec<Figure>> {
    // In the order of drawing, so that the errors lie on top.
    let kinds = [(Some(true), "right", 0), (None, "out of domain", 2), (Some(false), "wrong", 1)];
    let clouds = kinds.map(|(is_right, name, style)| {
        let points = findings.view.iter().filter(|point| point.is_right == is_right);
        let labels =
            points.clone().filter(|_| is_right == Some(false)).map(|point| point.label.clone()).collect();
        Series::new(name, style, Mark::Cloud, points.map(|point| point.place)).with_labels(labels)
    });
    let curves = ["training", "validation"].into_iter().enumerate().map(|(style, name)| {
        let loss = |row: &TrainingRow| [Some(row.train_loss), row.validation_loss][style];
        let mut epochs: IndexMap<usize, Vec<f64>> = IndexMap::new();
        for row in findings.training.iter().flatten() {
            epochs.entry(row.epoch).or_default().extend(loss(row));
        }
        epochs.retain(|_, losses| mean_sd(losses).0.is_some());
        let means = epochs.iter().filter_map(|(&epoch, losses)| Some((epoch as f64, mean_sd(losses).0?)));
        let labels = epochs.values().map(|losses| format!("{name}, {} models", losses.len())).collect();
        let extents = epochs.values().map(|losses| extent(losses).filter(|_| losses.len() > 1)).collect();
        Series::new(name, style, Mark::Line, means).with_labels(labels).with_intervals(extents)
    });
    drawn([
        lines(
            "latents",
            "One fold's latents, in the two directions in which they vary most",
            [Plain("first direction"), Plain("second direction")],
            clouds.into(),
        ),
        lines(
            "loss",
            "The loss after each epoch: the mean and the range of the models that trained so long",
            [Whole("epoch"), Plain("loss")],
            curves.collect(),
        ),
    ])
}
