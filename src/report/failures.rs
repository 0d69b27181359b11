//! Where the classifier fails: its classes, the pairs that it confuses, and the slices of the corpus.

use std::collections::HashSet;

use anyhow::Result;

use super::chart::Axis::Percent;
use super::chart::{Emphasis, Figure, Row, drawn, ranges};
use super::grid::{Grid, line};
use super::{ReportData, p_value, percent, percent_interval};
use crate::artifacts::TextId;
use crate::artifacts::tables::{ClassRow, MistakeRow, SliceRow};
use crate::maths::stats::{FEWEST_IN_SLICE, Metric};

const ROWS_DRAWN: usize = 10;
const MOST_CLASSES: usize = 2000;
const MOST_SLICES: usize = 500;
const MOST_MISTAKES: usize = 600;

impl ReportData {
    /// By the high end of the recall's interval, so that a class of one missed text does not lead.
    pub(super) fn worst_classes(&self) -> Vec<&ClassRow> {
        let mut classes = Vec::from_iter(&self.classes);
        classes.sort_by(|a, b| a.recall_high.unwrap_or(2.0).total_cmp(&b.recall_high.unwrap_or(2.0)));
        classes
    }

    /// The weak ones, then the others that were judged, each from the least accurate.
    pub(super) fn worst_slices(&self) -> Vec<&SliceRow> {
        let mut slices = Vec::from_iter(&self.slices);
        let kind = |slice: &SliceRow| (!slice.weak, slice.p_holm.is_none());
        slices.sort_by(|a, b| kind(a).cmp(&kind(b)).then(a.accuracy.total_cmp(&b.accuracy)));
        slices
    }
}

fn scope(what: &str, shown: usize, all: usize) -> String {
    if all > shown { format!("The worst {shown} of {all} {what}") } else { format!("All {all} {what}") }
}

pub fn classes(findings: &ReportData) -> Grid {
    let row = |class: &ClassRow| {
        let recall = [percent(class.recall), percent_interval(class.recall_low, class.recall_high)];
        let rest = [class.precision, class.f1].map(percent);
        line(&class.class, [class.n.to_string()].into_iter().chain(recall).chain(rest))
    };
    let scope = scope("classes", MOST_CLASSES, findings.classes.len());
    Grid::new(
        "classes",
        scope,
        ["Class", "Texts", "Recall", "95% interval", "Precision", "F1"],
        findings.worst_classes().into_iter().take(MOST_CLASSES).map(row),
    )
    .ordered("first those whose recall is most surely low")
}

/// The kinds of mistake to list, and how many there are. Of very many, it takes the commonest, and then each class's own
/// commonest, so that any class can be looked up.
pub fn findable_mistakes(commonest_first: Vec<MistakeRow>) -> (Vec<MistakeRow>, usize) {
    let all = commonest_first.len();
    let mut labels = HashSet::new();
    let is_listed = |(place, row): &(usize, MistakeRow)| {
        (labels.len() < MOST_CLASSES && labels.insert(row.label.clone())) || *place < MOST_MISTAKES
    };
    (commonest_first.into_iter().enumerate().filter(is_listed).map(|(_, row)| row).collect(), all)
}

pub fn confused_pairs(findings: &ReportData) -> Grid {
    let (listed, all) = &findings.mistakes;
    let caption = match listed.len() {
        shown if shown < *all => format!(
            "The commonest mistakes and each class's own commonest, which are {shown} of the {all} kinds in the table confusion"
        ),
        _ => format!("All {all} kinds of mistake"),
    };
    let rows = listed.iter().map(|mistake| {
        let of_label = findings.classes.iter().find(|class| class.class == mistake.label);
        let share = percent(of_label.map(|class| mistake.count as f64 / class.n as f64));
        let example = |id: TextId| match findings.quote(id) {
            none if none.is_empty() => findings.place(id),
            text => format!("“{text}” ({})", findings.place(id)),
        };
        let examples = Vec::from_iter(mistake.examples.iter().map(|&id| example(TextId(id as usize))));
        line(
            &mistake.label,
            [mistake.predicted.clone(), mistake.count.to_string(), share, examples.join(" · ")],
        )
    });
    let header = ["Label", "Predicted", "Texts", "Share of the label's texts", "Surest examples"];
    Grid::new("confused_pairs", caption, header, rows).ordered("the commonest first")
}

pub fn slices(findings: &ReportData) -> Grid {
    let row = |slice: &SliceRow| {
        let reading = match slice.p_holm {
            None if slice.n < FEWEST_IN_SLICE => "too small to judge",
            None => "too few independent texts in it or outside it",
            Some(_) if slice.weak => "weak",
            Some(_) => "not shown to be weak",
        };
        let cells = [
            slice.value.clone(),
            slice.n.to_string(),
            percent(Some(slice.accuracy)),
            percent_interval(Some(slice.low), Some(slice.high)),
            percent(slice.rest_accuracy),
            p_value(slice.p_holm),
            reading.into(),
        ];
        line(&slice.column, cells)
    };
    Grid::new(
        "slices",
        scope("slices", MOST_SLICES, findings.slices.len()),
        ["Column", "Value", "Texts", "Accuracy", "95% interval", "The rest", "Corrected p", "Reading"],
        findings.worst_slices().into_iter().take(MOST_SLICES).map(row),
    )
    .ordered("the worst first")
}

pub fn figures(findings: &ReportData) -> Result<Vec<Figure>> {
    let accuracy = findings.overall("classifier", Metric::Accuracy);
    let class = |class: &ClassRow| {
        let interval = class.recall_low.zip(class.recall_high);
        Some(Row { name: class.class.clone(), value: class.recall?, interval, ..Row::default() })
    };
    let classes = Vec::from_iter(findings.worst_classes().into_iter().filter_map(class).take(ROWS_DRAWN));
    let slice = |slice: &SliceRow| Row {
        name: format!("{}: {}", slice.column, slice.value),
        value: slice.accuracy,
        interval: Some((slice.low, slice.high)),
        emphasis: if slice.weak { Emphasis::Bad } else { Emphasis::None },
        ..Row::default()
    };
    let judged = findings.worst_slices().into_iter().filter(|slice| slice.p_holm.is_some());
    let slices = Vec::from_iter(judged.map(slice).take(ROWS_DRAWN));
    // Only where a text has one class is the accuracy a mean of the recalls.
    let mean_recall = accuracy.filter(|_| findings.audit.task.about().is_exclusive);
    let of_line = if mean_recall.is_some() { ". The dashed line is the overall accuracy" } else { "" };
    let captions = [
        &format!("The classes that are missed most, with 95% intervals{of_line}"),
        "The least accurate slices, with 95% intervals. A triangle marks a weak one",
    ];
    drawn([
        ranges("classes", captions[0], Percent("recall"), &classes, mean_recall),
        ranges("slices", captions[1], Percent("accuracy"), &slices, accuracy),
    ])
}
