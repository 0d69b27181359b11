//! Figures as SVG that stands alone. plotters draws them, and each point then gets a title with its values.
//!
//! `lines` draws series against two axes, and `ranges` a named row for each value with its interval.

mod lines;
mod names;
mod ranges;

use std::ops::Range;

use anyhow::Result;
use minijinja::HtmlEscape;
use plotters::coord::Shift;
use plotters::prelude::*;
use serde::Serialize;

pub use self::lines::{MOST_SERIES, Mark, Series, lines};
pub use self::ranges::{Row, ranges};
use crate::maths::stats::extent;

/// Narrow enough that the text is still readable on a phone.
const WIDTH: u32 = 380;
const FONT: (&str, u32) = ("sans-serif", 16);
const GRID: RGBColor = RGBColor(228, 232, 236);
const GREY: RGBColor = RGBColor(120, 128, 136);
/// Okabe and Ito's colours, which colour-blind readers can tell apart. Each has its own shape and dashes too.
const COLOURS: [RGBColor; MOST_SERIES] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 138, 100),
    RGBColor(40, 40, 40),
    RGBColor(180, 90, 145),
];

type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Pixel = (i32, i32);

#[derive(Serialize)]
pub struct Figure {
    /// The stem of its file.
    name: String,
    caption: String,
    svg: String,
    /// If it has a row for each name, so that pointing anywhere in a row reads out that row.
    row_height: Option<u32>,
}

impl Figure {
    /// `paint` gives each point's place and its values in words.
    fn paint(
        name: &str,
        caption: &str,
        height: u32,
        paint: impl FnOnce(&Canvas) -> Result<Vec<(Pixel, String)>>,
    ) -> Result<Self> {
        let mut svg = String::new();
        let canvas = SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area();
        canvas.fill(&WHITE)?;
        let points = paint(&canvas)?;
        canvas.present()?;
        drop(canvas);
        let titled = points.into_iter().map(|((x, y), values)| {
            let title = HtmlEscape(&values.replace(is_not_xml, " ")).to_string();
            format!(r#"<circle class="point" cx="{x}" cy="{y}" r="8" fill-opacity="0"><title>{title}</title></circle>"#)
        });
        svg.insert_str(svg.rfind("</svg>").unwrap_or(0), &titled.collect::<String>());
        Ok(Self { name: name.into(), caption: caption.into(), svg, row_height: None })
    }

    /// Its path in the run, and its content.
    pub fn into_file(self) -> (String, String) {
        (format!("report/figures/{}.svg", self.name), self.svg)
    }
}

/// The figures that had something to show.
pub fn drawn(figures: impl IntoIterator<Item = Result<Option<Figure>>>) -> Result<Vec<Figure>> {
    figures.into_iter().filter_map(Result::transpose).collect()
}

/// XML has no escape for these.
fn is_not_xml(character: char) -> bool {
    character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}')
}

#[derive(Clone, Copy)]
pub enum Axis<'a> {
    Plain(&'a str),
    /// Shares, shown as percentages.
    Percent(&'a str),
    /// Only whole numbers are labelled.
    Whole(&'a str),
    /// The points hold a name's position.
    Named(&'a str, &'a [String]),
}

impl Axis<'_> {
    fn title(&self) -> &str {
        let (Self::Plain(title) | Self::Percent(title) | Self::Whole(title) | Self::Named(title, _)) = self;
        title
    }

    fn tick(&self, value: f64) -> String {
        let rounded = |value: f64| ((value * 1e6).round() / 1e6 + 0.0).to_string();
        match self {
            Self::Plain(_) => rounded(value),
            Self::Percent(_) if !(-1e-9..1.0 + 1e-9).contains(&value) => String::new(),
            Self::Percent(_) => rounded(100.0 * value) + "%",
            _ if (value - value.round()).abs() > 1e-6 || value < -0.5 => String::new(),
            Self::Whole(_) => rounded(value),
            Self::Named(_, names) => names.get(value.round() as usize).cloned().unwrap_or_default(),
        }
    }

    fn value(&self, value: f64) -> String {
        match self {
            Self::Plain(_) => super::figure(Some(value)),
            Self::Percent(_) => super::percent(Some(value)),
            _ => self.tick(value),
        }
    }

    fn range(&self, values: &[f64]) -> Range<f64> {
        let (low, high) = extent(values).unwrap_or_default();
        let least = if matches!(self, Self::Plain(_) | Self::Percent(_)) { 0.002 } else { 0.2 };
        let margin = (0.05 * (high - low)).max(least);
        low - margin..high + margin
    }
}

/// What a marker says of its value. Each has one shape on every page.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Emphasis {
    /// A circle.
    #[default]
    None = 0,
    /// A triangle.
    Bad = 1,
    /// A square.
    Good = 2,
}

/// A circle, a triangle, a square, a diamond or a triangle upside down.
fn marker(canvas: &Canvas, (x, y): Pixel, style: usize, size: i32) -> Result<()> {
    let fill = COLOURS[style].filled();
    let reach = size + 1;
    let corners = match style {
        0 => return Ok(canvas.draw(&Circle::new((x, y), size, fill))?),
        1 => vec![(x, y - reach), (x + reach, y + size), (x - reach, y + size)],
        2 => vec![(x - size, y - size), (x + size, y - size), (x + size, y + size), (x - size, y + size)],
        3 => vec![(x, y - reach), (x + reach, y), (x, y + reach), (x - reach, y)],
        _ => vec![(x, y + reach), (x + reach, y - size), (x - reach, y - size)],
    };
    Ok(canvas.draw(&Polygon::new(corners, fill))?)
}
