//! What was found in a corpus when it was read.

use crate::maths::task::TaskType;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Audit {
    pub texts: usize,
    #[serde(default)]
    pub task: TaskType,
    /// Texts per label.
    pub labels: IndexMap<String, usize>,
    /// Each class's number in the files, if they hold numbers and state their names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub class_numbers: Option<Vec<usize>>,
    /// The names of the two columns of texts, if the corpus is of pairs. A pair counts as one text here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pair_columns: Option<[String; 2]>,
    pub groups: usize,
    /// Rows of a user's own tables that come without their text, and so escape the checks below.
    pub without_text: usize,
    #[serde(flatten)]
    pub row_counts: RowCounts,
    /// Texts that repeat an earlier one, but perhaps for case, accents and spacing.
    pub repeats: usize,
    /// Distinct texts that stand under several labels.
    pub conflicting_labels: usize,
    /// Strongest first.
    pub leaks: Vec<Leak>,
}

/// A character, other than a letter or a space, whose presence gives a label away.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Leak {
    /// The character itself, or its code point (`U+0093`) if it would not show.
    pub character: String,
    /// Per label, the texts that hold it.
    pub texts: IndexMap<String, usize>,
}

impl Leak {
    pub fn is_invisible(&self) -> bool {
        self.character.starts_with("U+")
    }

    pub fn mark(&self) -> Option<char> {
        match self.character.strip_prefix("U+") {
            Some(code) => char::from_u32(u32::from_str_radix(code, 16).ok()?),
            None => self.character.chars().next(),
        }
    }
}

/// The rows read, and those dropped by cause.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RowCounts {
    pub rows: usize,
    pub identical_sides: usize,
    pub empty: usize,
    pub unlabelled: usize,
}
