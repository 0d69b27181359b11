//! A cascade in words, a table and a plot, as the report and the model card both give it.

use anyhow::Result;

use super::chart::{self, Axis, Figure, Mark, Series};
use super::grid::{Grid, line};
use super::page::Answer;
use super::{percent, percent_interval};
use crate::artifacts::tables::CascadeRow;

/// Who decides a text before a person does.
#[derive(Clone, Copy)]
pub enum Route {
    First,
    Second,
    Cascade,
}

impl Route {
    pub const ALL: [Self; 3] = [Self::First, Self::Second, Self::Cascade];

    /// In the table `cascade`.
    pub fn name(self) -> &'static str {
        ["first", "second", "cascade"][self as usize]
    }

    fn title(self) -> &'static str {
        ["The small model alone", "The chat model alone", "The cascade"][self as usize]
    }

    /// Its row at the bundle's target.
    pub fn chosen_row(self, rows: &[CascadeRow]) -> Option<&CascadeRow> {
        rows.iter().find(|row| row.is_chosen && row.route == self.name())
    }
}

/// With three significant digits, since a call may cost a ten-thousandth.
fn amount(value: f64) -> String {
    let decimals = if value == 0.0 { 0.0 } else { (2.0 - value.abs().log10().floor()).clamp(0.0, 12.0) };
    format!("{value:.*}", decimals as usize).replace('-', "−")
}

/// Whether the second step is worth its calls. None without a cascade.
pub fn answer(rows: &[CascadeRow]) -> Option<Answer> {
    let [first, cascade] = [Route::First.chosen_row(rows)?, Route::Cascade.chosen_row(rows)?];
    let answer =
        |short: &str, detail: String| Answer::new("Is the chat model worth it?", "#cascade", short, detail);
    let [target, alone, decided, calls] =
        [first.target_error, first.decided, cascade.decided, cascade.calls].map(Some).map(percent);
    if cascade.calls == 0.0 {
        let of_second = percent(Route::Second.chosen_row(rows).map(|row| row.decided));
        let detail = format!(
            "No cascade that asks it is shown to keep a promise of {target}. Alone, the small model decides {alone} and the chat model {of_second}.{}",
            laxer_target(rows, first.target_error).unwrap_or_default()
        );
        return Some(answer("Not at this target", detail));
    }
    let short = match (cascade.saving_low, cascade.saving_high) {
        _ if misses(cascade) => "No",
        (Some(low), _) if low > 0.0 => "Yes",
        (_, Some(high)) if high < 0.0 => "No",
        _ => "Not shown",
    };
    let gain = (cascade.decided - first.decided) / cascade.calls;
    let break_even = match gain > 0.0 {
        true => {
            format!("On these texts it pays while a call costs under {} of a review.", percent(Some(gain)))
        }
        false => "On these texts it would not pay even if calls were free.".into(),
    };
    let detail = format!(
        "Asked about {calls} of the test texts, it takes the share decided from {alone} to {decided}, with {} of those wrong. \
         {break_even} {}",
        percent(cascade.error),
        costs(cascade)
    );
    Some(answer(short, detail))
}

/// The strictest of the laxer targets at which a cascade could be made.
fn laxer_target(rows: &[CascadeRow], own: f64) -> Option<String> {
    let made = rows
        .iter()
        .filter(|row| row.route == Route::Cascade.name() && row.calls > 0.0 && row.target_error > own);
    let cascade = made.min_by(|a, b| a.target_error.total_cmp(&b.target_error))?;
    let first = rows
        .iter()
        .find(|row| row.route == Route::First.name() && row.target_error == cascade.target_error)?;
    let [target, decided, alone] =
        [cascade.target_error, cascade.decided, first.decided].map(Some).map(percent);
    Some(format!(
        " At a target of {target}, a cascade decides {decided}, against {alone} for the small model."
    ))
}

fn costs(row: &CascadeRow) -> String {
    match row.review_cost {
        Some(review) => format!("A call costs {}, and a review {}.", amount(row.call_cost), amount(review)),
        None => format!(
            "A call is taken to cost {} of one, since `bundle.review_cost` is not set.",
            percent(Some(row.call_cost))
        ),
    }
}

fn misses(row: &CascadeRow) -> bool {
    row.calls > 0.0 && row.error_low.is_some_and(|low| low > row.target_error)
}

pub fn alarm(rows: &[CascadeRow]) -> Option<String> {
    let row = Route::Cascade.chosen_row(rows).filter(|row| misses(row))?;
    Some(format!(
        "The cascade misses its target of {} by more than sampling error: {} of the test texts that it decides are wrong (likely {}).",
        percent(Some(row.target_error)),
        percent(row.error),
        percent_interval(row.error_low, row.error_high)
    ))
}

fn cost_title(rows: &[CascadeRow]) -> &'static str {
    if rows.iter().any(|row| row.review_cost.is_some()) { "Cost of a text" } else { "Cost, in reviews" }
}

pub fn table(rows: &[CascadeRow]) -> Grid {
    let row = |route: Route| {
        let row = route.chosen_row(rows)?;
        let saving = row.saving_low.zip(row.saving_high).filter(|_| row.calls > 0.0);
        let shares = [Some(row.calls), Some(row.decided), row.error].map(percent);
        let rest = [
            percent_interval(row.error_low, row.error_high),
            amount(row.cost),
            saving.map_or(percent(None), |(low, high)| format!("{} to {}", amount(low), amount(high))),
        ];
        Some(line(route.title(), shares.into_iter().chain(rest)))
    };
    let header =
        ["Who decides", "Calls", "Decided", "Wrong", "95% interval", cost_title(rows), "Likely saving"];
    let target = percent(Route::First.chosen_row(rows).map(|row| row.target_error));
    Grid::new(
        "cascade",
        format!("Each under its own promise of {target}, on the test texts"),
        header,
        Route::ALL.into_iter().filter_map(row),
    )
}

pub(super) fn figures(rows: &[CascadeRow]) -> Result<Vec<Figure>> {
    let mut series = Vec::new();
    for route in Route::ALL {
        let mut own =
            Vec::from_iter(rows.iter().filter(|row| row.route == route.name() && row.error.is_some()));
        own.sort_by(|a, b| a.target_error.total_cmp(&b.target_error));
        let point = |row: &&CascadeRow| (row.error.unwrap_or_default(), row.cost);
        let label =
            |row: &&CascadeRow| format!("{}, promising {}", route.title(), percent(Some(row.target_error)));
        series.push(
            Series::new(route.title(), route as usize, Mark::Line, own.iter().map(point))
                .with_labels(own.iter().map(label).collect()),
        );
        series.push(Series::new(
            "",
            route as usize,
            Mark::Flag,
            own.iter().filter(|row| row.is_chosen).map(point),
        ));
    }
    let caption = "Cost against error, with a point for each target at which a text is decided. The large ones are at the bundle's target.";
    chart::drawn([chart::lines(
        "cascade",
        caption,
        [Axis::Percent("Wrong, of the decided"), Axis::Plain(cost_title(rows))],
        series,
    )])
}
