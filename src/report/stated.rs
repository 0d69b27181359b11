//! What a model's stated confidence is worth, and its answers that are no class.

use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeMap, HashMap};

use indexmap::IndexMap;

use super::grid::{Grid, line};
use super::{ReportData, percent, quoted};
use crate::artifacts::TextId;
use crate::artifacts::tables::AnswerRow;
use crate::input::answers::stated_confidence;
use crate::maths::stats::mean_sd;
use crate::maths::worth::Signal;
use crate::support::error::some_of;

const NO_CLASS_SHOWN: usize = 20;
/// Neighbouring confidences share a row of the table until it has this many texts, or a twelfth of the answer's.
const FEWEST_IN_ROW: usize = 20;
const MOST_ROWS_OF_AN_ANSWER: usize = 12;
const NOTHING: &str = "(none)";

/// Each answer that is no class with its count, the commonest first.
fn no_class(tested: &[AnswerRow]) -> Vec<(&str, usize)> {
    let mut counts: IndexMap<&str, usize> = IndexMap::new();
    for row in tested.iter().filter(|row| row.class_index.is_none()) {
        *counts
            .entry(Some(row.answer.trim()).filter(|answer| !answer.is_empty()).unwrap_or(NOTHING))
            .or_default() += 1;
    }
    counts.sort_by_key(|_, count| Reverse(*count));
    Vec::from_iter(counts)
}

/// It quotes no answer, since a reply may repeat its text.
pub fn no_class_warning(tested: &[AnswerRow]) -> Option<String> {
    let count = tested.iter().filter(|row| row.class_index.is_none()).count();
    (count > 0).then(|| format!("{count} of {} answers on test texts are no class, and count as wrong. The table `answers` has them.", tested.len()))
}

/// What a model that states answers said.
#[derive(Default)]
pub struct StatedFindings {
    /// Of all folds.
    pub tested: Vec<AnswerRow>,
    /// The calibration and test rows of the rule's fold.
    pub ruled: Vec<AnswerRow>,
    /// Whether the rule decides each of those. Empty if that depends on more than the answer and its stated confidence.
    pub is_decided: HashMap<TextId, bool>,
    pub may_quote: bool,
}

/// An answer's texts with one confidence, or with a range of them.
struct Level<'a> {
    signal: Signal,
    rows: Vec<&'a AnswerRow>,
}

/// Numbers rising, and then words.
fn in_order(a: &Signal, b: &Signal) -> Ordering {
    match (a, b) {
        (Signal::Number(a), Signal::Number(b)) => a.total_cmp(b),
        (Signal::Word(a), Signal::Word(b)) => a.cmp(b),
        _ => matches!(a, Signal::Word(_)).cmp(&matches!(b, Signal::Word(_))),
    }
}

impl StatedFindings {
    pub fn alarm(&self) -> Option<String> {
        let warning = no_class_warning(&self.tested)?;
        let commonest = no_class(&self.tested)
            .into_iter()
            .take(3)
            .map(|(answer, _)| answer.chars().take(40).collect::<String>());
        Some(if self.may_quote {
            format!("{warning} The commonest: {}.", some_of(&Vec::from_iter(commonest)))
        } else {
            warning
        })
    }

    pub fn no_class_table(&self) -> Grid {
        let counts = no_class(&self.tested).into_iter().filter(|_| self.may_quote).take(NO_CLASS_SHOWN);
        let rows = counts.map(|(answer, count)| line(quoted(answer.into()), [count.to_string()]));
        Grid::new("no_class", "The commonest answers that are no class", ["Answer", "Test texts"], rows)
    }

    fn decision(&self, row: &AnswerRow) -> &'static str {
        match self.is_decided.get(&row.id) {
            None => "",
            Some(true) => "keep",
            Some(false) => "review",
        }
    }

    /// An answer's confidences, merged into ranges that the rule decides alike.
    fn levels<'a>(&self, rows: Vec<&'a AnswerRow>) -> Vec<Level<'a>> {
        let enough = FEWEST_IN_ROW.max(rows.len() / MOST_ROWS_OF_AN_ANSWER);
        let mut rows = Vec::from_iter(
            rows.into_iter()
                .map(|row| (stated_confidence(row.stated_confidence.as_deref().unwrap_or_default()), row)),
        );
        rows.sort_by(|a, b| in_order(&a.0, &b.0));
        let mut levels: Vec<Level> = Vec::new();
        for tie in rows.chunk_by(|a, b| a.0 == b.0) {
            let (signal, first) = tie[0].clone();
            let own = tie.iter().map(|(_, row)| *row);
            let joins = |last: &&mut Level| {
                matches!((&last.signal, &signal), (Signal::Number(_), Signal::Number(_)))
                    && last.rows.len().max(tie.len()) < enough
                    && self.decision(last.rows[0]) == self.decision(first)
            };
            match levels.last_mut().filter(joins) {
                Some(last) => last.rows.extend(own),
                None => levels.push(Level { signal, rows: own.collect() }),
            }
        }
        levels
    }
}

/// The rule as a user can apply it to a column of answers.
pub fn worth_table(findings: &ReportData) -> Grid {
    let stated = &findings.stated;
    let mut by_answer: BTreeMap<usize, Vec<&AnswerRow>> = BTreeMap::new();
    for row in &stated.ruled {
        row.class_index.into_iter().for_each(|class| by_answer.entry(class).or_default().push(row));
    }
    let classes = Vec::from_iter(findings.audit.labels.keys());
    let mut lines = Vec::new();
    for (class, rows) in by_answer {
        for Level { rows, .. } in stated.levels(rows) {
            let cell = |row: &AnswerRow| match row.stated_confidence.as_deref().map(str::trim) {
                Some("") => NOTHING.into(),
                cell => cell.unwrap_or_default().chars().take(40).collect::<String>(),
            };
            let [low, high] = [rows[0], rows[rows.len() - 1]].map(cell);
            let range = if stated_confidence(&low) == stated_confidence(&high) {
                low
            } else {
                format!("{low} to {high}")
            };
            let mean = |of: fn(&AnswerRow) -> f64| {
                percent(mean_sd(&Vec::from_iter(rows.iter().map(|row| of(row)))).0)
            };
            let figures = [mean(|row| row.chance), mean(|row| row.correct.into())];
            lines.push(line(
                classes[class],
                [range, rows.len().to_string()]
                    .into_iter()
                    .chain(figures)
                    .chain([stated.decision(rows[0]).into()]),
            ));
        }
    }
    let header = ["Answer", "Stated confidence", "Texts", "Learnt chance", "Right", "Decision"];
    Grid::new(
        "worth",
        "What each answer is worth, on the calibration and test texts of the rule's fold",
        header,
        lines,
    )
    .without_empty_columns()
}

/// What the answers on the test texts took, if duda asked for them.
pub fn bill(stated: &StatedFindings) -> Option<String> {
    let mean =
        |of: fn(&AnswerRow) -> Option<f64>| mean_sd(&Vec::from_iter(stated.tested.iter().filter_map(of))).0;
    let requests = mean(|row| Some(row.requests? as f64))?;
    let tokens =
        mean(|row| Some(row.prompt_tokens? as f64)).zip(mean(|row| Some(row.reply_tokens? as f64)))?;
    let cost = mean(|row| row.cost)
        .map(|cost| format!(" At your prices, a thousand texts cost {:.4}.", 1000.0 * cost));
    Some(format!(
        "A text takes {requests:.0} {}, with {:.0} tokens of prompt and {:.0} of reply.{}",
        if requests > 1.0 { "requests" } else { "request" },
        tokens.0,
        tokens.1,
        cost.unwrap_or_default()
    ))
}
