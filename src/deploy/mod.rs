//! A trained classifier at work on new texts.
//!
//! `documents` reads a document's text, `prose` finds its sentences, a `bundle` judges them, `predict` writes
//! the judgements, and `simplify` offers substitutes for the hard words.

pub mod bundle;
pub mod documents;
pub mod estimate;
pub mod export;
pub mod predict;
pub mod prose;
mod sentence_export;
pub mod simplify;
pub mod starter;
