//! The decision rule in words, as the report and the model card both give it.

use super::grid::{Grid, line};
use super::page::Answer;
use super::{percent, percent_interval};
use crate::artifacts::Unit;
use crate::artifacts::tables::{CascadeRow, RuleRow};
use crate::support::error::some_of;

/// A study's rules: those of the bundle at the top of the run, and those of any further bundles.
#[derive(Default)]
pub struct Rules {
    /// The first is for whole texts of all classes. Empty if there were no predictions to fit a rule on.
    pub own: Vec<RuleRow>,
    pub others: Vec<RuleRow>,
    /// What the rule belongs to, in a sentence or two.
    pub origin: String,
    pub has_bundle: bool,
    /// Empty unless that bundle was fitted with a second step.
    pub cascade: Vec<CascadeRow>,
}

fn errors_among(row: &RuleRow) -> &'static str {
    row.task_type.unwrap_or_default().about().errors_among
}

/// The report's first screen.
pub fn answer(rules: &Rules) -> Answer {
    let answer =
        |short: &str, detail: &str| Answer::new("How much can it decide alone?", "#deciding", short, detail);
    let Some(row) = rules.own.first() else { return answer("Nothing", &rules.origin) };
    let [decided, error, target, confidence] =
        [row.decided, row.error, Some(row.target_error), Some(row.confidence)].map(percent);
    if row.error.is_none() {
        return answer(
            "Nothing",
            row.reason.as_deref().unwrap_or("No test text is sure enough for its thresholds."),
        );
    }
    let whose = match (rules.has_bundle, row.estimate) {
        (true, true) => "This estimates the run's bundle, which",
        (true, false) => "This is the run's bundle, which",
        (false, _) => "The rule",
    };
    let detail = format!(
        "With {error} of {}those wrong (likely {}), on {} test texts. {whose} promises at most {target} with a confidence \
         of {confidence}. A person reviews the rest.",
        errors_among(row),
        percent_interval(row.error_low, row.error_high),
        row.n
    );
    Answer { is_bad: row.missed, ..answer(&format!("{decided} of the texts"), &detail) }
}

/// What is promised of one unit and what the test rows show, or why nothing is.
pub fn promise(row: &RuleRow) -> String {
    let unit = &row.unit;
    let reason = row.reason.as_deref().map(|reason| format!(" {reason}")).unwrap_or_default();
    if row.error.is_none() && row.reason.is_some() {
        return format!("Of {unit} it decides nothing, so all go to review.{reason}");
    }
    let [decided, error, target, confidence] =
        [row.decided, row.error, Some(row.target_error), Some(row.confidence)].map(percent);
    let among = errors_among(row);
    let errors = row.error.map(|_| format!(", with {error} of {among}those wrong")).unwrap_or_default();
    format!(
        "With a confidence of {confidence}, at most {target} of {among}the {unit} that it decides are wrong. That promise \
         rests on {} calibration {unit}. It decides {decided} of {} test {unit}{errors}.{reason}",
        row.calibration_n, row.n
    )
}

pub fn alarms(rows: &[RuleRow]) -> Vec<String> {
    let miss = |row: &RuleRow| {
        let given = row.class.as_ref().map(|class| format!(" as {}", some_of(&[class]))).unwrap_or_default();
        let whose = if row.estimate { "On the model that stands in for the final one, the" } else { "The" };
        format!(
            "{whose} rule misses its target of {} by more than sampling error: {} of {}the test {} that it decides{given} are \
             wrong (likely {}).",
            percent(Some(row.target_error)),
            percent(row.error),
            errors_among(row),
            row.unit,
            percent_interval(row.error_low, row.error_high)
        )
    };
    // The sentences come from the texts, so their drift would only repeat the texts'.
    let of_texts = rows.iter().find(|row| row.unit == Unit::Texts.name() && row.error.is_some());
    let drift = of_texts.and_then(|row| row.drift.as_ref()).map(|difference| {
        format!(
            "The promise does not hold for texts like the test set. Beside the texts that set the thresholds, the test \
             set {difference}."
        )
    });
    rows.iter().filter(|row| row.missed).map(miss).chain(drift).collect()
}

pub fn table<'a>(rows: impl IntoIterator<Item = &'a RuleRow>) -> Grid {
    table_named("rules", "Each promise, and how it did on the test rows", rows)
}

pub fn other_bundles(rules: &Rules) -> Grid {
    table_named("other_rules", "The same for the run's other bundles", &rules.others)
}

fn table_named<'a>(name: &str, caption: &str, rows: impl IntoIterator<Item = &'a RuleRow>) -> Grid {
    let row = |row: &RuleRow| {
        let given = row.class.as_ref().map(|class| format!(" given {class}")).unwrap_or_default();
        let fold = row.fold.map(|fold| format!(", fold {fold}")).unwrap_or_default();
        let reading = match &row.reason {
            _ if row.missed => "misses the target".into(),
            Some(reason) => reason.clone(),
            None if row.error > Some(row.target_error) => "over the target, within sampling error".into(),
            None if row.error.is_some() => "within the target".into(),
            None => "no test row is decided".into(),
        };
        let figures =
            [percent(Some(row.target_error)), row.n.to_string(), percent(row.decided), percent(row.error)];
        let rest = [percent_interval(row.error_low, row.error_high), reading];
        line(format!("{}{given}{fold}", row.unit), figures.into_iter().chain(rest))
    };
    let header = ["Promise for", "Target", "Test rows", "Decided", "Wrong", "95% interval", "Reading"];
    Grid::new(name, caption, header, rows.into_iter().map(row))
}
