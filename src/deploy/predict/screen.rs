//! Judged passages as a table for a terminal. Its widths are fixed, since rows are written before later ones are read.

use super::Passage;
use crate::deploy::bundle::{Bundle, Judgement};
use crate::maths::stats::Labels;

const WIDEST_LABEL: usize = 32;

pub struct Screen {
    /// Whether the bundle decides `keep` or `simplify`. Any other's answer is its label, unless there is a reason.
    has_decisions: bool,
    label_width: usize,
    is_cascade: bool,
}

impl Screen {
    pub fn of(bundle: &Bundle) -> Self {
        let longest = bundle.manifest.classes.iter().map(|class| class.chars().count()).max().unwrap_or(0);
        let longest = if bundle.task().about().is_exclusive { longest } else { 2 * longest + 1 };
        Self {
            has_decisions: !bundle.manifest.simplify.is_empty(),
            is_cascade: bundle.is_connected(),
            label_width: longest.clamp(8, WIDEST_LABEL),
        }
    }

    pub fn header(&self) -> String {
        let reason = if self.has_decisions { "reason" } else { "review reason" };
        let names = [
            "line",
            "start",
            "end",
            "decision",
            "label",
            "probability",
            "uncertainty",
            "answered by",
            reason,
            "text",
        ];
        self.aligned(names.map(String::from))
    }

    /// Any likeliest classes follow on lines of their own, but for a first that is the answer.
    pub fn row(&self, passage: &Passage, judgement: &Judgement) -> String {
        let mut lines = self.aligned([
            passage.line.to_string(),
            passage.start.to_string(),
            passage.end.to_string(),
            judgement.decision.to_string(),
            Labels::shown(&judgement.label).into(),
            format!("{:.3}", judgement.probability),
            format!("{:.3}", judgement.uncertainty),
            judgement.answered_by.unwrap_or_default().into(),
            judgement.reason.unwrap_or_default().into(),
            passage.text_or_pair().shown_by(str::to_owned),
        ]);
        let is_shown = |class: &String| judgement.likeliest[0].0 == *class && judgement.label == *class;
        for (class, probability) in judgement.likeliest.iter().filter(|(class, _)| !is_shown(class)) {
            let mut cells: [String; 10] = Default::default();
            cells[4] = class.clone();
            cells[5] = format!("{probability:.3}");
            lines += &self.aligned(cells);
        }
        lines
    }

    fn aligned(
        &self,
        [line, start, end, decision, label, probability, uncertainty, step, reason, text]: [String; 10],
    ) -> String {
        let decision = if self.has_decisions { format!("{decision:8}  ") } else { String::new() };
        let step = if self.is_cascade { format!("{step:11}  ") } else { String::new() };
        let width = self.label_width;
        let row = format!(
            "{line:>4} {start:>6} {end:>6}  {decision}{label:width$}  {probability:>11}  {uncertainty:>11}  {step}{reason:13}  {text}"
        );
        // A document's control characters must not reach the terminal.
        row.trim_end().replace(char::is_control, "\u{fffd}") + "\n"
    }
}
