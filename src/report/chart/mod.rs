//! Draws points, lines and bars as an SVG that stands alone, legend included.

use std::ops::Range;

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use serde::Serialize;

use crate::maths::stats::extent;

/// Okabe and Ito's colours, which colour-blind readers can tell apart. Past six, they repeat dashed and hollow.
const COLOURS: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(40, 40, 40),
];
const WIDTH: u32 = 460;
const HEIGHT: u32 = 290;
const KEY_HEIGHT: u32 = 20;
const FONT: (&str, u32) = ("sans-serif", 16);

#[derive(Serialize)]
pub struct Figure {
    /// The stem of its file.
    pub name: String,
    caption: String,
    pub svg: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Line,
    Dots,
    DottedLine,
    /// Small, translucent dots.
    Cloud,
    /// Bars of this width, from each point to the right.
    Bars(f64),
    /// A grey line to read the others against.
    Guide,
}

pub struct Series {
    /// Its entry in the legend, if any.
    pub name: Option<String>,
    pub style: usize,
    pub mark: Mark,
    pub points: Vec<(f64, f64)>,
}

impl Series {
    pub fn new(style: usize, mark: Mark, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self { name: None, style, mark, points: points.into_iter().collect() }
    }

    pub fn named(self, name: impl ToString) -> Self {
        Self { name: Some(name.to_string()), ..self }
    }

    fn colour(&self) -> RGBColor {
        if self.mark == Mark::Guide { RGBColor(150, 150, 150) } else { COLOURS[self.style % COLOURS.len()] }
    }

    fn repeats_colour(&self) -> bool {
        self.style / COLOURS.len() % 2 == 1
    }

    fn dot(&self) -> ShapeStyle {
        ShapeStyle { color: self.colour().into(), filled: !self.repeats_colour(), stroke_width: 2 }
    }
}

pub enum Axis<'a> {
    Plain(&'a str),
    /// Only whole numbers are labelled.
    Whole(&'a str),
    /// The points hold the value's logarithm to base 2.
    Doubling(&'a str),
    /// The points hold 0 for the first name, −1 for the second, and so on.
    Rows(&'a [&'a str]),
}

impl Axis<'_> {
    fn title(&self) -> &str {
        if let Self::Plain(title) | Self::Whole(title) | Self::Doubling(title) = self { title } else { "" }
    }

    fn label(&self, value: f64) -> String {
        match self {
            Self::Plain(_) => ((value * 1e6).round() / 1e6 + 0.0).to_string(),
            _ if (value - value.round()).abs() > 1e-6 => String::new(),
            Self::Whole(_) => format!("{:.0}", value.abs()),
            Self::Doubling(_) => format!("{:.0}", value.exp2()),
            Self::Rows(names) => names.get(-value.round() as usize).map_or("", |name| name).into(),
        }
    }

    fn range(&self, values: Vec<f64>) -> Range<f64> {
        let (low, high) = extent(&values).unwrap_or_default();
        match self {
            Self::Rows(names) => 0.5 - names.len() as f64..0.5,
            Self::Plain(_) if low < high => low - (high - low) * 0.04..high + (high - low) * 0.04,
            Self::Plain(_) => low - 0.05..high + 0.05,
            _ => low - (0.2f64).max((high - low) * 0.04)..high + (0.2f64).max((high - low) * 0.04),
        }
    }
}

/// None if there is no point to draw.
pub fn draw(name: &str, caption: &str, [x, y]: [Axis; 2], mut series: Vec<Series>) -> Result<Option<Figure>> {
    series.retain(|series| !series.points.is_empty());
    if series.iter().all(|series| series.mark == Mark::Guide) {
        return Ok(None);
    }
    let corners = |series: &Series| match series.mark {
        Mark::Bars(width) => series.points.iter().flat_map(|&(x, y)| [(x, 0.0), (x + width, y)]).collect(),
        _ => series.points.clone(),
    };
    let (xs, ys) = series.iter().flat_map(corners).unzip();
    let keys: Vec<&Series> = series.iter().filter(|series| series.name.is_some()).collect();
    let (labels, margin) = if let Axis::Rows(names) = y { (names.len() + 1, 150) } else { (6, 60) };
    let mut svg = String::new();
    {
        let size = (WIDTH, HEIGHT + keys.len().div_ceil(2) as u32 * KEY_HEIGHT);
        let whole = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        whole.fill(&WHITE)?;
        let (plot, legend) = whole.split_vertically(HEIGHT);
        let mut chart = ChartBuilder::on(&plot)
            .margin(12)
            .x_label_area_size(42)
            .y_label_area_size(margin)
            .build_cartesian_2d(x.range(xs), y.range(ys))?;
        let x_label = |value: &f64| x.label(*value);
        let y_label = |value: &f64| y.label(*value);
        let mut axes = chart.configure_mesh();
        axes.max_light_lines(0).bold_line_style(RGBColor(232, 235, 238)).label_style(FONT);
        axes.x_labels(8).x_label_formatter(&x_label).x_desc(x.title());
        axes.y_labels(labels).y_label_formatter(&y_label).y_desc(y.title()).draw()?;
        for series in &series {
            let points = series.points.iter().copied();
            let colour = series.colour();
            match series.mark {
                Mark::Dots => continue,
                Mark::Cloud => {
                    chart.draw_series(points.map(|at| Circle::new(at, 2, colour.mix(0.55).filled())))
                }
                Mark::Bars(width) => chart.draw_series(
                    points.map(|(x, y)| Rectangle::new([(x, 0.0), (x + width, y)], colour.mix(0.5).filled())),
                ),
                _ if series.repeats_colour() => {
                    chart.draw_series(DashedLineSeries::new(points, 5, 4, colour.stroke_width(2)))
                }
                _ => chart.draw_series(LineSeries::new(points, colour.mix(0.85).stroke_width(2))),
            }?;
        }
        for series in series.iter().filter(|series| matches!(series.mark, Mark::Dots | Mark::DottedLine)) {
            chart.draw_series(series.points.iter().map(|&at| Circle::new(at, 4, series.dot())))?;
        }
        let style = TextStyle::from(FONT).pos(Pos::new(HPos::Left, VPos::Center));
        for (index, key) in (0..).zip(keys) {
            let left = 40 + index % 2 * 210;
            let middle = 8 + index / 2 * KEY_HEIGHT as i32;
            // A class's name is the user's. plotters escapes it, but XML has no escape for control characters.
            let name: String =
                key.name.iter().flat_map(|name| name.chars()).filter(|c| !c.is_control()).take(28).collect();
            legend.draw(&Circle::new((left, middle), 5, key.dot()))?;
            legend.draw_text(&name, &style, (left + 12, middle))?;
        }
        whole.present()?;
    }
    Ok(Some(Figure { name: name.into(), caption: caption.into(), svg }))
}
