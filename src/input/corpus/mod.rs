//! From a user's file to labelled, grouped examples, their folds, and what gives their labels away.
//!
//! `files` joins the files, `examples` cleans the texts, and `groups` puts them with their `twins`. `row_labels` and
//! `classes` read the labels, of which `doubtful` refuses some. `split` or `stable` deals the groups into folds and roles, and
//! `audit` and `cue` look for shortcuts. `slices` divides the texts by their columns.

mod audit;
mod classes;
mod cue;
mod doubtful;
mod examples;
mod files;
mod groups;
mod pair_warnings;
mod row_labels;
mod settings;
pub mod slices;
mod split;
mod stable;
#[cfg(test)]
mod tests;
mod twins;
mod unlabelled;

pub use audit::without_marks;
pub use classes::{StatedNames, is_missing_marker, without_point};
pub use cue::{Cue, cross_validated, cue_hits, threshold_rule};
pub use examples::{Corpus, Example};
pub use files::{CorpusFile, FILE_COLUMN, ROLE_COLUMN, short_names};
pub use groups::{Member, group};
pub use settings::{Columns, CorpusSettings};
pub use split::{roles, test_folds};
pub use stable::GroupSeeds;
pub use twins::{KnownSides, twin_key, twins_identity};
pub use unlabelled::{UnlabelledText, unlabelled_texts};
