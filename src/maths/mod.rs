//! Scores, metrics and statistical tests, as pure functions that know no file.

pub mod stats;
pub mod uncertainty;
