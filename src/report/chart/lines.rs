//! A few series against two axes, with a key.

use anyhow::Result;
use plotters::element::DashedPathElement;
use plotters::prelude::*;

use super::names::write_name;
use super::{Axis, COLOURS, Canvas, FONT, Figure, GREY, GRID, Pixel, marker};

pub const MOST_SERIES: usize = 5;
const HEIGHT: u32 = 260;
const KEY_HEIGHT: u32 = 20;
/// Each style's dash and gap, after the first, which is solid.
const DASHES: [(u32, u32); MOST_SERIES - 1] = [(7, 4), (2, 3), (12, 5), (4, 7)];
/// A longer line has a marker at only some of its points.
const MOST_MARKERS: usize = 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Line,
    /// Small markers, and no line.
    Cloud,
    /// Large markers, which single out some points of another series.
    Flag,
    /// A grey line to read the others against.
    Guide,
}

pub struct Series {
    /// Series of one name share an entry in the key.
    name: String,
    /// Below [`MOST_SERIES`].
    style: usize,
    mark: Mark,
    points: Vec<(f64, f64)>,
    /// For each point, an interval on the vertical axis.
    intervals: Vec<Option<(f64, f64)>>,
    /// For each point, what its title says in place of the series's name.
    labels: Vec<String>,
}

impl Series {
    pub fn new(
        name: impl ToString,
        style: usize,
        mark: Mark,
        points: impl IntoIterator<Item = (f64, f64)>,
    ) -> Self {
        let points = points.into_iter().collect();
        let style = style % MOST_SERIES;
        Self { name: name.to_string(), style, mark, points, intervals: Vec::new(), labels: Vec::new() }
    }

    pub fn with_intervals(self, intervals: Vec<Option<(f64, f64)>>) -> Self {
        Self { intervals, ..self }
    }

    pub fn with_labels(self, labels: Vec<String>) -> Self {
        Self { labels, ..self }
    }

    fn paint(&self, canvas: &Canvas, pixels: &[Pixel]) -> Result<()> {
        let stroke = COLOURS[self.style].stroke_width(2);
        match (self.mark, self.style.checked_sub(1).map(|style| DASHES[style])) {
            (Mark::Guide, _) => return Ok(canvas.draw(&PathElement::new(pixels, GREY))?),
            (Mark::Cloud, _) => return pixels.iter().try_for_each(|&at| marker(canvas, at, self.style, 2)),
            (Mark::Flag, _) => return pixels.iter().try_for_each(|&at| marker(canvas, at, self.style, 5)),
            (Mark::Line, None) => canvas.draw(&PathElement::new(pixels, stroke))?,
            (Mark::Line, Some((dash, gap))) => {
                canvas.draw(&DashedPathElement::new(pixels.to_vec(), dash, gap, stroke))?
            }
        }
        let step = if pixels.len() > MOST_MARKERS { pixels.len() / 8 } else { 1 };
        pixels
            .iter()
            .skip(self.style % step)
            .step_by(step)
            .try_for_each(|&at| marker(canvas, at, self.style, 3))
    }

    /// A cloud's places mean nothing, so only its labelled points have a title.
    fn title(&self, index: usize, [x, y]: [Axis; 2]) -> Option<String> {
        let label = self.labels.get(index);
        if self.mark != Mark::Line {
            return label.cloned();
        }
        let (across, up) = self.points[index];
        let interval = self.intervals.get(index).copied().flatten();
        let interval = interval.map(|(low, high)| format!(" ({} to {})", y.value(low), y.value(high)));
        let place = format!("{} {}, {} {}", x.title(), x.value(across), y.title(), y.value(up));
        Some(format!("{}: {place}{}", label.unwrap_or(&self.name), interval.unwrap_or_default()))
    }
}

/// None unless some series has two points, since a table says one point better.
pub fn lines(
    name: &str,
    caption: &str,
    [x, y]: [Axis; 2],
    mut series: Vec<Series>,
) -> Result<Option<Figure>> {
    series.retain(|series| !series.points.is_empty());
    if series.iter().all(|series| series.mark == Mark::Guide || series.points.len() < 2) {
        return Ok(None);
    }
    let (xs, mut ys): (Vec<f64>, Vec<f64>) =
        series.iter().flat_map(|series| series.points.iter().copied()).unzip();
    ys.extend(
        series
            .iter()
            .flat_map(|series| series.intervals.iter().flatten())
            .flat_map(|&(low, high)| [low, high]),
    );
    let mut keys: Vec<&Series> = Vec::new();
    for own in &series {
        keys.extend((!own.name.is_empty() && keys.iter().all(|key| key.name != own.name)).then_some(own));
    }
    let names = Vec::from_iter(keys.iter().map(|key| key.name.as_str()));
    let paint = |canvas: &Canvas| {
        let (plot, _) = canvas.split_vertically(HEIGHT);
        let mut chart = ChartBuilder::on(&plot)
            .margin(8)
            .margin_right(24)
            .x_label_area_size(42)
            .y_label_area_size(68)
            .build_cartesian_2d(x.range(&xs), y.range(&ys))?;
        let x_tick = |value: &f64| x.tick(*value);
        let y_tick = |value: &f64| y.tick(*value);
        let mut axes = chart.configure_mesh();
        axes.max_light_lines(0).bold_line_style(GRID).label_style(FONT);
        axes.x_labels(if matches!(x, Axis::Named(..)) { 5 } else { 6 })
            .x_label_formatter(&x_tick)
            .x_desc(x.title());
        axes.y_labels(7).y_label_formatter(&y_tick).y_desc(y.title()).draw()?;
        let mut titles = Vec::new();
        for own in &series {
            let pixels: Vec<Pixel> = own.points.iter().map(|point| chart.backend_coord(point)).collect();
            for (&(across, _), interval) in own.points.iter().zip(&own.intervals) {
                let ends = interval.iter().flat_map(|&(low, high)| [low, high]);
                let ends: Vec<Pixel> = ends.map(|end| chart.backend_coord(&(across, end))).collect();
                canvas.draw(&PathElement::new(ends, COLOURS[own.style].mix(0.45).stroke_width(3)))?;
            }
            own.paint(canvas, &pixels)?;
            titles.extend(
                pixels.iter().enumerate().filter_map(|(index, &at)| Some((at, own.title(index, [x, y])?))),
            );
        }
        for (row, key) in (0..).zip(&keys) {
            let middle = (HEIGHT + row * KEY_HEIGHT + KEY_HEIGHT / 2) as i32;
            let sample = [(14, middle), (48, middle)];
            key.paint(canvas, if matches!(key.mark, Mark::Flag) { &sample[1..] } else { &sample })?;
            write_name(canvas, &key.name, &names, (60, middle))?;
        }
        Ok(titles)
    };
    Figure::paint(name, caption, HEIGHT + keys.len() as u32 * KEY_HEIGHT + 4, paint).map(Some)
}
