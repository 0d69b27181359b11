//! How to read a corpus.

use crate::input::TextColumns;
use crate::input::label_cells::LabelSettings;
use crate::input::table::Format;

/// The names of the columns that hold the examples.
#[derive(Clone, Debug)]
pub enum Columns {
    /// Each row is a rewrite: a complex text and its simple version, which are two examples.
    Rewrites { complex: String, simple: String },
    /// Several columns of labels give a text several.
    Labelled { text: TextColumns, labels: Vec<String> },
    /// For auditing a model's answers, where the file lacks the texts.
    LabelsOnly { labels: Vec<String> },
}

#[derive(Clone, Debug)]
pub struct CorpusSettings {
    pub columns: Columns,
    /// A column whose rows stay together when they share a value.
    pub group: Option<String>,
    /// Reads only so many data rows of each file.
    pub limit: Option<usize>,
    /// Keeps the rewrites whose two sides are the same text.
    pub keep_identical: bool,
    pub labels: LabelSettings,
    /// The labels that mark a row as having none.
    pub unlabelled: Option<Vec<String>>,
    /// The names of the classes that the labels number from 0.
    pub classes: Option<Vec<String>>,
    pub format: Format,
}
