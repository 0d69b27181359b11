//! What a bundle decided. The columns are a public contract: add to them, and never rename or remove.

use super::io::table;
use super::{Cell, Column, Table};
use crate::artifacts::{FoldId, Role, TextId};

table! {
    DecisionRow in "tables/" "decisions" {
        /// The text.
        id: TextId,
        /// The fold that the bundle was made from.
        fold: FoldId,
        /// `validation`, `calibration` or `test`.
        role: Role,
        /// The likeliest class's name.
        predicted: String,
        /// Its calibrated probability.
        probability: f64,
        /// The bundle's score, from 0 to 1.
        uncertainty: f64,
        /// Whether it is flagged as far from the training texts.
        out_of_domain: bool,
        /// Whether the model read only its start.
        too_long: bool,
        /// `keep`, `simplify` or `review`.
        decision: String,
        /// Whether `predicted` is the label.
        correct: bool,
    }
}

table! {
    /// A row of `duda predict`.
    JudgedRow in "" "judged" {
        line: usize,
        start: usize,
        end: usize,
        text: String,
        label: String,
        probability: f64,
        uncertainty: f64,
        out_of_domain: bool,
        too_long: bool,
        decision: String,
        reason: Option<String>,
    }
}
