//! The opening of `duda diff`: what changed on the texts that both runs tested.

use anyhow::Result;

use super::{print, print_table, printable};
use crate::artifacts::tables::LexicalComparisonRow;
use crate::maths::stats::{Labels, Metric};
use crate::report::nights::{ChangedText, PairedFigure, PairedRuns, PairedSystem};
use crate::report::{figure, interval, lexical, p_value, percent};
use crate::support::text_or_pair::TextOrPair;

/// Of the fixed texts, and of the broken ones.
const FIRST_TEXTS: usize = 5;

pub fn print_runs(runs: &PairedRuns, all: bool) -> Result<()> {
    // Each classifier's figures start with its accuracy, and then its figure over the classes.
    let starts = runs.paired.windows(2).filter(|rows| rows[0].metric == Metric::Accuracy);
    let (accuracies, over_classes): (Vec<_>, Vec<_>) = starts.map(|rows| (&rows[0], &rows[1])).unzip();
    for (&accuracy, over_classes) in accuracies.iter().zip(over_classes) {
        let classifier = &accuracy.classifier;
        let prefix = if accuracies.len() > 1 { format!("{classifier}: ") } else { String::new() };
        let (reading, detail) = PairedFigure::telling(accuracy, over_classes).reading();
        print(format!("{prefix}{reading}: {detail}"))?;
        if accuracy.n == 0 {
            continue;
        }
        let header = ["metric", "before", "after", "change", "95% interval", "p"].map(String::from).to_vec();
        let rows = runs.paired.iter().filter(|row| row.classifier == *classifier).map(cells);
        print("")?;
        print_table(&Vec::from_iter([header].into_iter().chain(rows)))?;
        for (title, texts) in [("broken", &runs.broken), ("fixed", &runs.fixed)] {
            print_texts(
                title,
                &Vec::from_iter(texts.iter().filter(|text| text.classifier == *classifier)),
                all,
            )?;
        }
        print("")?;
    }
    if accuracies.iter().any(|accuracy| accuracy.n > 0) {
        print("The intervals and tests cover the choice of test texts, and not retraining.")?;
    }
    print_systems(&runs.lexical, all)?;
    runs.notes.iter().try_for_each(|note| print(printable(note)))?;
    if accuracies.is_empty() && runs.lexical.is_empty() && runs.notes.is_empty() { Ok(()) } else { print("") }
}

/// A line for each lexical system. Of several, only those that changed beyond chance get their table.
fn print_systems(systems: &[PairedSystem], all: bool) -> Result<()> {
    for PairedSystem { stage, rows } in systems {
        let first = &rows[0];
        let (reading, detail) = lexical::reading(rows);
        let place = if systems.iter().any(|other| other.stage != *stage) {
            format!(" in {stage}")
        } else {
            String::new()
        };
        let [before, after] = [first.value_b, first.value_a].map(|value| percent(Some(value)));
        print(printable(&format!(
            "{}{place}: {reading}: ACC@1 went from {before} to {after} on the {} items that both runs scored. It is {detail}.",
            first.a, first.items
        )))?;
        if all || systems.len() == 1 || rows.iter().any(|row| row.is_better().is_some()) {
            let header = ["metric", "before", "after", "change", "95% interval", "corrected p"]
                .map(String::from)
                .to_vec();
            let cells = |row: &LexicalComparisonRow| {
                let [before, after, change] =
                    [row.value_b, row.value_a, row.difference].map(|value| figure(Some(value)));
                vec![
                    row.metric.to_string(),
                    before,
                    after,
                    change,
                    interval(row.low, row.high),
                    p_value(Some(row.p_corrected)),
                ]
            };
            print("")?;
            print_table(&Vec::from_iter([header].into_iter().chain(rows.iter().map(cells))))?;
            print("")?;
        }
    }
    if !systems.is_empty() {
        print("The tests are corrected for every system and metric, and the intervals are not.")?;
    }
    Ok(())
}

fn cells(row: &PairedFigure) -> Vec<String> {
    let name = if row.method == "classifier" {
        row.metric.to_string()
    } else {
        format!("{} of {}", row.metric, row.method)
    };
    let interval = interval(row.low, row.high);
    let reason = row.reason.unwrap_or_default().into();
    vec![name, figure(row.a), figure(row.b), figure(row.difference), interval, row.shown_p(), reason]
}

fn print_texts(title: &str, texts: &[&ChangedText], all: bool) -> Result<()> {
    if texts.is_empty() {
        return print(format!("\n0 {title}"));
    }
    let shown = if all { texts.len() } else { texts.len().min(FIRST_TEXTS) };
    let rest = if shown < texts.len() {
        format!(", of which these are {shown}; --all lists the rest")
    } else {
        String::new()
    };
    print(format!("\n{} {title}{rest}", texts.len()))?;
    let row = |text: &&ChangedText| {
        let shown = TextOrPair::new(&text.text, &text.second_text).shown_by(str::to_owned);
        [Labels::shown(&text.a), "→", Labels::shown(&text.b), &shown].map(printable).to_vec()
    };
    print_table(&Vec::from_iter(texts[..shown].iter().map(row)))
}
