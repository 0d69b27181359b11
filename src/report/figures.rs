//! The report's figures, as inline SVG. They hold numbers and fixed words, never a user's text.

use anyhow::Result;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use serde::Serialize;

use super::Findings;
use crate::stats::{extent, histogram, mean_sd};
use crate::tables::TrainingRow;

/// Colours that colour-blind readers can tell apart. The page's legend uses the same two.
const FIRST: RGBColor = RGBColor(0, 114, 178);
const SECOND: RGBColor = RGBColor(213, 94, 0);
const BINS: usize = 20;

#[derive(Serialize)]
pub struct Figure {
    name: String,
    svg: String,
}

type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

fn chart(
    (x_name, x): (&str, std::ops::Range<f64>),
    (y_name, y): (&str, std::ops::Range<f64>),
    draw: impl FnOnce(&mut Chart) -> Result<()>,
) -> Result<String> {
    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, (440, 270)).into_drawing_area();
        let mut chart = ChartBuilder::on(&area)
            .margin(12)
            .x_label_area_size(42)
            .y_label_area_size(56)
            .build_cartesian_2d(x, y)?;
        let mut axes = chart.configure_mesh();
        axes.disable_mesh()
            .x_labels(6)
            .y_labels(5)
            .x_desc(x_name)
            .y_desc(y_name)
            .label_style(("sans-serif", 16))
            .draw()?;
        draw(&mut chart)?;
        area.present()?;
    }
    Ok(svg)
}

/// For each method, the scores of correct and wrong predictions, standardised within each fold.
pub fn histograms(findings: &Findings) -> Result<Vec<Figure>> {
    let figure = |method: &str| {
        let mut sets = [Vec::new(), Vec::new()];
        for picked in findings.picked(method, "auroc") {
            let found = findings
                .series
                .iter()
                .filter(|row| row.method == method && row.config == picked.config && row.fold == picked.fold);
            for series in found {
                let (mean, deviation) = mean_sd(&series.scores);
                let (mean, deviation) =
                    (mean.unwrap_or(0.0), deviation.filter(|&deviation| deviation > 0.0).unwrap_or(1.0));
                series
                    .scores
                    .iter()
                    .zip(&series.wrong)
                    .for_each(|(score, &wrong)| sets[usize::from(wrong)].push((score - mean) / deviation));
            }
        }
        let (low, high) = extent(&sets.concat()).filter(|(low, high)| low < high).unwrap_or((-1.0, 1.0));
        let shares = sets.map(|set| {
            histogram(&set, low, high, BINS)
                .iter()
                .map(|&count| count as f64 / set.len().max(1) as f64)
                .collect::<Vec<_>>()
        });
        let top = shares.iter().flatten().copied().fold(0.01, f64::max);
        let edge = |bin: usize| low + (high - low) * bin as f64 / BINS as f64;
        let svg = chart(
            ("score (standard deviations)", low..high),
            ("share of texts", 0.0..top * 1.05),
            |chart| {
                for (shares, colour) in shares.iter().zip([FIRST, SECOND]) {
                    let bar = |(bin, &share): (usize, &f64)| {
                        Rectangle::new([(edge(bin), 0.0), (edge(bin + 1), share)], colour.mix(0.5).filled())
                    };
                    chart.draw_series(shares.iter().enumerate().map(bar))?;
                }
                Ok(())
            },
        )?;
        Ok(Figure { name: method.into(), svg })
    };
    findings.methods().into_iter().map(figure).collect()
}

/// Every member's training and validation loss, with a dot at the epoch that was kept.
pub fn losses(members: &[Vec<TrainingRow>]) -> Result<Option<String>> {
    let rows = || members.iter().flatten();
    let Some(epochs) = rows().map(|row| row.epoch).max() else { return Ok(None) };
    let top = rows().map(|row| row.train_loss.max(row.validation_loss.unwrap_or(0.0))).fold(0.01, f64::max);
    let svg = chart(("epoch", 0.8..epochs as f64 + 0.2), ("loss", 0.0..top * 1.05), |chart| {
        for member in members {
            for (curve, colour) in [FIRST, SECOND].into_iter().enumerate() {
                let point = |row: &TrainingRow| {
                    Some((row.epoch as f64, [Some(row.train_loss), row.validation_loss][curve]?))
                };
                chart.draw_series(LineSeries::new(member.iter().filter_map(point), colour.mix(0.6)))?;
                let kept = member.iter().filter(|row| row.best).filter_map(point);
                chart.draw_series(kept.map(|point| Circle::new(point, 3, colour.filled())))?;
            }
        }
        Ok(())
    })?;
    Ok(Some(svg))
}
