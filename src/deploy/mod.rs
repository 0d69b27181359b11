//! A trained classifier at work on new texts.
//!
//! `prose` finds a document's sentences, a `bundle` judges them, `predict` writes the judgements, and
//! `simplify` offers substitutes for the hard words.

pub mod bundle;
pub mod export;
pub mod predict;
pub mod prose;
pub mod simplify;
pub mod starter;
