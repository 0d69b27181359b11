//! The decision rule, and what it decided. The columns are a public contract: add to them, and never rename or remove.

use super::io::table;
use super::{Cell, Column, Table};
use crate::artifacts::{FoldId, Role, TextId};
use crate::maths::task::TaskType;

table! {
    /// The decision rule's promises, and how each did on test rows.
    RuleRow in "tables/" "rules" {
        /// The fold whose model it is for; null for own tables whose folds are taken together.
        fold: Option<FoldId>,
        /// What is judged: whole `texts`, or their `sentences`, which inherit the text's label.
        unit: String,
        /// The answer that has a promise of its own; null for all answers together.
        class: Option<String>,
        /// The error rate to allow among those that are decided.
        target_error: f64,
        /// The probability that the true error rate is within the target, for all of a unit's rows at once.
        confidence: f64,
        /// The calibration texts or sentences that set the thresholds.
        calibration_n: usize,
        /// The test texts or sentences. For a class, those that are given it.
        n: usize,
        /// The share of them that is decided without a person; null if there are none.
        decided: Option<f64>,
        /// The mean `loss` of the decided ones, which with one class a text is the share that is wrong; null if none is decided.
        error: Option<f64>,
        /// The low end of its 95% interval, which allows for groups.
        error_low: Option<f64>,
        /// Its high end.
        error_high: Option<f64>,
        /// Whether the whole interval is above the target.
        missed: bool,
        /// Why a promise could not be made, and what would change that.
        reason: Option<String>,
        /// How the test rows differ from the held-out ones, if they plainly do.
        drift: Option<String>,
        /// Whether the rule is a final model's, so that the figures are of the fold's model deciding as many held-out texts.
        estimate: bool,
        /// As in `predictions`.
        task_type: Option<TaskType>,
    }
}

table! {
    ThresholdRow in "tables/" "thresholds" {
        /// As in `rules`.
        fold: Option<FoldId>,
        /// `texts` or `sentences`.
        unit: String,
        /// The answer, or with several labels the one that is furthest past its own threshold.
        class: String,
        /// The greatest `uncertainty` at which that answer is decided; null if it always goes to review.
        threshold: Option<f64>,
    }
}

table! {
    DecisionRow in "tables/" "decisions" {
        /// The text.
        id: TextId,
        /// The fold whose model answered.
        fold: FoldId,
        /// Its role for the rule: `validation`, `calibration` or `test`.
        role: Role,
        /// The answer.
        predicted: String,
        /// Its probability, which a bundle calibrates.
        probability: f64,
        /// From 0 to 1: the bundle's score, or with no bundle one minus the largest probability.
        uncertainty: f64,
        /// Whether it is flagged as far from the training texts.
        out_of_domain: bool,
        /// Whether the model read only its start.
        too_long: bool,
        /// `keep`, `simplify` or `review`.
        decision: String,
        /// Whether `predicted` is the label.
        correct: bool,
        /// As in `predictions`.
        loss: f64,
    }
}

table! {
    /// A row of `duda predict`.
    JudgedRow in "" "judged" {
        line: usize,
        start: usize,
        end: usize,
        text: String,
        /// Only the output of a bundle of pairs has this column.
        second_text: Option<String>,
        label: String,
        probability: f64,
        uncertainty: f64,
        out_of_domain: bool,
        too_long: bool,
        decision: String,
        reason: Option<String>,
        /// Only the output of a cascade has this column.
        answered_by: Option<String>,
    }
}
