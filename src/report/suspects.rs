//! What may make the accuracy mislead: wrong labels, characters that leak the label, and near-duplicates.

use super::grid::{Grid, line};
use super::nights::RESAMPLES;
use super::{ReportData, UNDEFINED, percent, resampled_p};
use crate::artifacts::tables::{LabelIssueRow, NearDuplicateRow, ShortcutRow};
use crate::maths::stats::{Labels, Metric};
use crate::support::error::some_of;

/// The flagged labels are listed up to this many, and the sheet has the rest.
const MOST_LABELS: usize = 300;
pub const DUPLICATES_SHOWN: usize = 30;

impl ReportData {
    /// How many labels are flagged, and how many were checked.
    pub(super) fn flagged(&self) -> Option<(usize, usize)> {
        let issues = self.label_issues.as_ref()?;
        Some((issues.iter().filter(|issue| issue.flagged).count(), issues.len()))
    }

    /// The flagged labels that the page lists, the likeliest to be wrong first.
    pub(super) fn suspect_labels(&self) -> impl Iterator<Item = &LabelIssueRow> {
        self.label_issues.iter().flatten().filter(|issue| issue.flagged).take(MOST_LABELS)
    }

    /// The share of test texts that nearly repeat a training text, and the accuracy on the others.
    pub(super) fn without_duplicates(&self) -> Option<(f64, Option<f64>)> {
        let found = self.near_duplicates.as_ref()?;
        let texts = self.overall("classifier", Metric::Texts)?;
        let right = self.overall("classifier", Metric::Accuracy)? * texts;
        let others = texts - found.len() as f64;
        let right_of_others = right - found.iter().filter(|row| row.correct).count() as f64;
        Some((found.len() as f64 / texts, (others > 0.0).then(|| right_of_others.max(0.0) / others)))
    }
}

pub fn label_summary(findings: &ReportData) -> Vec<String> {
    let Some((flagged, checked)) = findings.flagged() else {
        return vec![
            "The labels were not checked. Add a `label_issues` stage to the report's `reads`.".into(),
        ];
    };
    let mut lines = vec![format!("{flagged} of the {checked} labels that were checked are flagged.")];
    let missed = findings.classes.iter().filter(|class| class.recall.is_some_and(|recall| recall < 0.5));
    let missed = Vec::from_iter(missed.map(|class| &class.class));
    if !missed.is_empty() {
        lines.push(format!(
            "The classifier misses most texts of {}, so those rank high even where their labels are right.",
            some_of(&missed)
        ));
    }
    let unchecked = findings.audit.texts.saturating_sub(checked);
    if unchecked > 0 {
        lines.push(format!(
            "{unchecked} labels were not checked, since no model predicted those texts without training on them. \
             Running all the folds of a split checks every label."
        ));
    }
    lines
}

pub fn labels(findings: &ReportData) -> Grid {
    let row = |issue: &LabelIssueRow| {
        let cells = [
            Labels::shown(&issue.label).into(),
            Labels::shown(&issue.suggested).into(),
            findings.place(issue.id),
        ];
        line(issue.rank, cells.into_iter().chain([findings.quote(issue.id)]))
    };
    let caption = match findings.flagged().map_or(0, |(flagged, _)| flagged) {
        all if all > MOST_LABELS => {
            format!("The {MOST_LABELS} of {all} flagged labels in the sheet that are likeliest to be wrong")
        }
        all => format!("All {all} flagged labels"),
    };
    let header = ["Rank", "Label", "Suggested", "Where", "Text"];
    Grid::new("label_issues", caption, header, findings.suspect_labels().map(row))
        .ordered("by rank")
        .without_empty_columns()
}

/// A change of a share, in percentage points.
pub fn points(change: f64) -> String {
    format!("{:+.2}", 100.0 * change).replace("-0.00", "+0.00").replace("+0.00", "0.00").replace('-', "−")
}

fn points_interval(row: &ShortcutRow) -> String {
    row.low
        .zip(row.high)
        .map_or(UNDEFINED.into(), |(low, high)| format!("{} to {}", points(low), points(high)))
}

pub fn shortcut_sentence(row: &ShortcutRow) -> String {
    let kind = if row.scope == "invisible" { "invisible characters" } else { "characters" };
    format!(
        "Without the {kind} that leak the label, which {} test texts hold, the accuracy changes by {} points{}.",
        row.texts,
        points(row.difference),
        row.low.map(|_| format!(" (likely {})", points_interval(row))).unwrap_or_default()
    )
}

pub fn shortcut_summary(findings: &ReportData) -> Vec<String> {
    let audit = &findings.audit;
    match &findings.shortcuts {
        _ if audit.without_text == audit.texts => {
            vec!["The tables have no `text`, so nothing was checked.".into()]
        }
        _ if audit.leaks.is_empty() => vec!["No character leaks the label.".into()],
        Some(rows) => rows.iter().filter(|row| row.scope != "one").map(shortcut_sentence).collect(),
        None => {
            let leaks = some_of(&Vec::from_iter(audit.leaks.iter().map(|leak| &leak.character)));
            let mut lines = vec![format!("These leak the label: {leaks}.")];
            let [with, without] = [Metric::AccuracyWithLeaks, Metric::AccuracyWithoutLeaks]
                .map(|metric| findings.overall("classifier", metric));
            lines.extend(with.and(without).map(|_| {
                format!(
                    "The classifier is right on {} of the test texts that hold any, and on {} of the others, which may \
                     differ in other ways too.",
                    percent(with),
                    percent(without)
                )
            }));
            lines.push("To remove them and predict again takes the model, and a `shortcuts` stage in the report's `reads`.".into());
            lines
        }
    }
}

pub fn shortcuts(findings: &ReportData) -> Grid {
    let mut rows = Vec::from_iter(findings.shortcuts.iter().flatten());
    rows.sort_by(|a, b| a.difference.total_cmp(&b.difference));
    let row = |row: &ShortcutRow| {
        let name = if row.scope == "one" {
            row.characters.clone()
        } else {
            format!("{}: {}", row.scope, row.characters)
        };
        let counts = [row.texts, row.broken, row.fixed].map(|count| count.to_string());
        line(
            name,
            counts.into_iter().chain([
                points(row.difference),
                points_interval(row),
                resampled_p(row.p_value, RESAMPLES),
            ]),
        )
    };
    let header = ["Removed", "Texts", "Broken", "Fixed", "Change", "95% interval", "p"];
    Grid::new(
        "shortcuts",
        "The same model, on test texts without those characters",
        header,
        rows.into_iter().map(row),
    )
}

pub fn duplicate_summary(findings: &ReportData) -> String {
    let Some((found, (share, accuracy))) =
        findings.near_duplicates.as_ref().zip(findings.without_duplicates())
    else {
        return "Near-duplicates were not looked for. That takes the training texts, and a `near_duplicates` stage in \
                the report's `reads`."
            .into();
    };
    if found.is_empty() {
        return "No test text is nearly the same as a training text.".into();
    }
    let others = accuracy.map(|accuracy| {
        let all = percent(findings.overall("classifier", Metric::Accuracy));
        format!(" The accuracy is {} on the other test texts, against {all} on all.", percent(Some(accuracy)))
    });
    format!(
        "{} test texts ({}) are nearly the same as a training text, {} of them under another label.{}",
        found.len(),
        percent(Some(share)),
        found.iter().filter(|row| !row.same_label).count(),
        others.unwrap_or_default()
    )
}

pub fn near_duplicates(findings: &ReportData) -> Grid {
    let row = |row: &NearDuplicateRow| {
        let labels = if row.same_label { "same" } else { "differ" };
        let cells = [findings.place(row.train_id), percent(Some(row.similarity)), labels.into()];
        line(
            findings.place(row.id),
            cells.into_iter().chain([row.id, row.train_id].map(|id| findings.quote(id))),
        )
    };
    let rows = findings.near_duplicates.iter().flatten().take(DUPLICATES_SHOWN).map(row);
    let header = ["Test text at", "Training text at", "Similarity", "Labels", "Test text", "Training text"];
    let caption = match findings.near_duplicates.as_ref().map_or(0, Vec::len) {
        all if all > DUPLICATES_SHOWN => {
            format!("The {DUPLICATES_SHOWN} most alike of {all} near-duplicates")
        }
        all => format!("All {all} near-duplicates"),
    };
    Grid::new("near_duplicates", caption, header, rows).without_empty_columns()
}
