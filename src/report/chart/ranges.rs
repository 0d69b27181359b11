//! A named row for each value, with its interval.

use anyhow::Result;
use plotters::element::DashedPathElement;
use plotters::prelude::*;

use super::names::write_name;
use super::{Axis, COLOURS, Canvas, Emphasis, FONT, Figure, GREY, GRID, WIDTH, marker};

const ROW_HEIGHT: u32 = 36;
const AXIS_HEIGHT: u32 = 44;

#[derive(Default)]
pub struct Row {
    pub name: String,
    pub value: f64,
    pub interval: Option<(f64, f64)>,
    /// Further values, drawn as small ticks, each with its name.
    pub ticks: Vec<(String, f64)>,
    pub emphasis: Emphasis,
}

/// `guide` is a value to read the rows against, drawn as a dashed line. None if there is only one value to show.
pub fn ranges(
    name: &str,
    caption: &str,
    axis: Axis,
    rows: &[Row],
    guide: Option<f64>,
) -> Result<Option<Figure>> {
    if rows.iter().map(|row| 1 + row.ticks.len()).sum::<usize>() < 2 {
        return Ok(None);
    }
    let values = |row: &Row| {
        let ends = row.interval.into_iter().flat_map(|(low, high)| [low, high]);
        ends.chain([row.value]).chain(row.ticks.iter().map(|tick| tick.1)).collect::<Vec<_>>()
    };
    let range = axis.range(&Vec::from_iter(rows.iter().flat_map(values).chain(guide)));
    let bottom = rows.len() as u32 * ROW_HEIGHT + 4;
    let names = Vec::from_iter(rows.iter().map(|row| row.name.as_str()));
    let paint = |canvas: &Canvas| {
        let mut chart = ChartBuilder::on(canvas)
            .margin_left(20)
            .margin_right(24)
            .x_label_area_size(AXIS_HEIGHT)
            .build_cartesian_2d(range, 0.0..1.0)?;
        let tick = |value: &f64| axis.tick(*value);
        let mut axes = chart.configure_mesh();
        axes.disable_y_mesh().max_light_lines(0).bold_line_style(GRID).label_style(FONT);
        axes.x_labels(6).x_label_formatter(&tick).x_desc(axis.title()).draw()?;
        let across = |value: f64| chart.backend_coord(&(value, 0.0)).0;
        if let Some(guide) = guide.map(across) {
            canvas.draw(&DashedPathElement::new(vec![(guide, 0), (guide, bottom as i32)], 3, 4, GREY))?;
        }
        let mut titles = Vec::new();
        for (index, row) in (0..).zip(rows) {
            let top = (index * ROW_HEIGHT) as i32;
            let level = top + 27;
            let style = row.emphasis as usize;
            let mut title = format!("{}: {} {}", row.name, axis.title(), axis.value(row.value));
            canvas.draw(&PathElement::new([(4, level), (WIDTH as i32 - 4, level)], GRID))?;
            write_name(canvas, &row.name, &names, (4, top + 13))?;
            if let Some((low, high)) = row.interval {
                let ends = [(across(low), level), (across(high), level)];
                canvas.draw(&PathElement::new(ends, COLOURS[style].stroke_width(2)))?;
                title += &format!(" ({} to {})", axis.value(low), axis.value(high));
            }
            titles.push(((across(row.value), level), title));
            for (tick, value) in &row.ticks {
                let at = across(*value);
                canvas.draw(&PathElement::new([(at, level - 5), (at, level + 5)], COLOURS[3]))?;
                titles.push(((at, level), format!("{}, {tick}: {}", row.name, axis.value(*value))));
            }
            marker(canvas, (across(row.value), level), style, 4)?;
        }
        Ok(titles)
    };
    let figure = Figure::paint(name, caption, bottom + AXIS_HEIGHT, paint)?;
    Ok(Some(Figure { row_height: Some(ROW_HEIGHT), ..figure }))
}
