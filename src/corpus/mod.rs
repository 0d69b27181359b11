//! From a user's file to labelled, grouped examples, their folds, and what gives their labels away.
//!
//! `table` reads a file as cells, `examples` cleans and groups the texts,
//! `split` deals the groups into folds and roles, and `audit` and `cue` look for shortcuts.

mod audit;
mod cue;
mod examples;
mod split;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod unlabelled;

pub use audit::Audit;
pub use cue::{Cue, cross_validated, cue_hits};
pub use examples::{Columns, Corpus, Example, Intake, Reading, without_point};
pub use split::{Role, roles, test_folds};
pub use table::{Format, MOST_FILE_BYTES, Row, Table, parquet as parquet_file, read_text, undecodable};
pub use text::{clean, loose};
pub use unlabelled::unlabelled_texts;
