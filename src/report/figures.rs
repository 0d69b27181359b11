//! What each of the report's figures shows.

use anyhow::Result;
use indexmap::IndexMap;

use super::ReportData;
use super::chart::Axis::{Doubling, Plain, Rows, Whole};
use super::chart::{Figure, Mark, Series, draw};
use super::thesis::sweeps;
use crate::artifacts::tables::TrainingRow;
use crate::maths::stats::{extent, histogram, mean_sd};

const BINS: usize = 20;
const MEASURES: [(&str, &str); 2] = [("js_distance", "JS distance"), ("auroc", "AUROC")];

fn drawn(figures: impl IntoIterator<Item = Result<Option<Figure>>>) -> Result<Vec<Figure>> {
    figures.into_iter().filter_map(Result::transpose).collect()
}

/// Quality against cost, and the risk-coverage curves.
pub fn trade_offs(findings: &ReportData) -> Result<Vec<Figure>> {
    let methods = findings.methods();
    let cost = |(style, method): (usize, &&str)| {
        let mean = |metric| findings.spread(method, "auroc", metric).0;
        let place = |passes: f64| {
            if passes > 1.0 { passes.log2() } else { 0.6 * (style as f64 / methods.len() as f64 - 0.5) }
        };
        Series::new(style, Mark::Dots, mean("forward_passes").map(place).zip(mean("auroc"))).named(method)
    };
    let risk = |(style, method): (usize, &&str)| {
        // The first few points rest on a handful of texts.
        let curve = findings.risks.iter().filter(|row| row.method == *method && row.coverage >= 0.05);
        Series::new(style, Mark::Line, curve.map(|row| (row.coverage, row.risk))).named(method)
    };
    let costs = methods.iter().enumerate().map(cost);
    let risks = methods.iter().enumerate().map(risk);
    drawn([
        draw(
            "quality_and_cost",
            "Quality against cost; the one-pass scores are spread sideways",
            [Doubling("passes a text"), Plain("AUROC")],
            costs.collect(),
        ),
        draw(
            "risk_coverage",
            "Errors left after setting the least sure texts aside",
            [Plain("share of texts kept"), Plain("error rate")],
            risks.collect(),
        ),
    ])
}

/// For each method, the scores of correct and wrong predictions, standardised within each fold.
pub fn histograms(findings: &ReportData) -> Result<Vec<Figure>> {
    drawn(findings.methods().into_iter().map(|method| {
        let mut sets = [Vec::new(), Vec::new()];
        for series in findings.series.iter().filter(|series| series.method == method) {
            let (mean, deviation) = mean_sd(&series.scores);
            let mean = mean.unwrap_or(0.0);
            let deviation = deviation.filter(|&sd| sd > 0.0).unwrap_or(1.0);
            for (score, &wrong) in series.scores.iter().zip(&series.wrong) {
                sets[usize::from(wrong)].push(((score - mean) / deviation).clamp(-4.0, 4.0));
            }
        }
        let (low, high) = extent(&sets.concat()).filter(|(low, high)| low < high).unwrap_or((-1.0, 1.0));
        let width = (high - low) / BINS as f64;
        let bars = sets.iter().zip(["correct", "wrong"]).enumerate().filter(|(_, (set, _))| !set.is_empty());
        let bars = bars.map(|(style, (set, name))| {
            let shares =
                histogram(set, low, high, BINS).into_iter().map(|count| count as f64 / set.len() as f64);
            Series::new(style, Mark::Bars(width), (0..).map(|bin| low + f64::from(bin) * width).zip(shares))
                .named(name)
        });
        let axes = [Plain("score (standard deviations)"), Plain("share of texts")];
        draw(&format!("histogram_{method}"), method, axes, bars.collect())
    }))
}

/// The thesis's figures: the distance by fold, by rate and passes, and by ensemble size. Each has its AUROC beside it.
pub fn thesis(findings: &ReportData) -> Result<Vec<Figure>> {
    let methods = findings.methods();
    let mut figures = Vec::from(MEASURES.map(|(metric, title)| {
        let mut folds = Vec::new();
        let mut means = Vec::new();
        for (row, method) in (0..).map(|row| -f64::from(row)).zip(&methods) {
            folds
                .extend(findings.values(method, "js_distance", metric).into_iter().map(|value| (value, row)));
            means.extend(findings.spread(method, "js_distance", metric).0.map(|mean| (mean, row)));
        }
        let series = vec![
            Series::new(0, Mark::Dots, folds).named("a fold"),
            Series::new(1, Mark::Dots, means).named("the mean"),
        ];
        draw(
            &format!("{metric}_by_fold"),
            &format!("{title} by fold"),
            [Plain(title), Rows(&methods)],
            series,
        )
    }));
    for ((method, reduction), lines) in sweeps(findings) {
        let counted = if method == "deb" { "members" } else { "passes" };
        for (place, (metric, title)) in MEASURES.into_iter().enumerate() {
            let series = lines.iter().enumerate().map(|(style, (name, sizes))| {
                let points =
                    sizes.iter().filter_map(|(&n, values)| Some((n as f64, mean_sd(&values[place]).0?)));
                Series::new(style, Mark::DottedLine, points).named(name)
            });
            let caption = format!("{method} with {reduction}: {title} by {counted}");
            let name = format!("{method}_{reduction}_{metric}");
            figures.push(draw(&name, &caption, [Whole(counted), Plain(title)], series.collect()));
        }
    }
    drawn(figures)
}

pub fn reliability(findings: &ReportData) -> Result<Vec<Figure>> {
    let least = findings.reliability.iter().map(|row| row.confidence).fold(1.0, f64::min);
    let mut series = vec![Series::new(0, Mark::Guide, [(least, least), (1.0, 1.0)])];
    for (style, (method, name)) in
        [("classifier", "as predicted"), ("calibrated", "after scaling")].into_iter().enumerate()
    {
        let levels = findings.reliability.iter().filter(|row| row.method == method);
        series.push(
            Series::new(style, Mark::DottedLine, levels.map(|row| (row.confidence, row.accuracy)))
                .named(name),
        );
    }
    let caption = "Reliability: on the grey line, confidence equals accuracy";
    drawn([draw("reliability", caption, [Plain("confidence"), Plain("accuracy")], series)])
}

/// The latents in two dimensions, and the loss curves.
pub fn model(findings: &ReportData) -> Result<Vec<Figure>> {
    let mut clouds: IndexMap<&str, Vec<(f64, f64)>> = IndexMap::new();
    findings.view.iter().for_each(|(kind, point)| clouds.entry(kind).or_default().push(*point));
    let clouds = clouds
        .into_iter()
        .enumerate()
        .map(|(style, (kind, points))| Series::new(style, Mark::Cloud, points).named(kind));

    let mut curves = Vec::new();
    for (index, member) in findings.training.iter().enumerate() {
        for (style, name) in ["training", "validation"].into_iter().enumerate() {
            let point = |row: &TrainingRow| {
                Some((row.epoch as f64, [Some(row.train_loss), row.validation_loss][style]?))
            };
            let curve = Series::new(style, Mark::Line, member.iter().filter_map(point));
            curves.push(if index == 0 { curve.named(name) } else { curve });
            curves.push(Series::new(
                style,
                Mark::Dots,
                member.iter().filter(|row| row.best).filter_map(point),
            ));
        }
    }
    drawn([
        draw(
            "latents",
            "One fold's latents on their two principal components",
            [Plain("first component"), Plain("second component")],
            clouds.collect(),
        ),
        draw(
            "loss",
            "Loss of every fold and member; dots mark the epochs kept",
            [Whole("epoch"), Plain("loss")],
            curves,
        ),
    ])
}
