//! Scores, metrics and statistical tests, as pure functions that know no file.

pub mod choice;
pub mod labels;
mod lbfgs;
pub mod near_duplicates;
pub mod ngrams;
pub mod prevalence;
pub mod probability;
pub mod probe;
pub mod rule;
pub mod stats;
pub mod task;
pub mod uncertainty;
pub mod worth;
