//! The stages of lexical simplification.
//!
//! ```text
//! items ─┬→ prompt → generate → parse ────────────┬→ fuse → rerank ─┬→ tsar → lexical_report
//!        └→ fill (masked_model, words, thesaurus) ┘                 └→ offer
//! ```
//!
//! `import_substitutes` reads a system from a file.
//! `fit_ranker` and `fit_hardness` fit the weights that `rerank` and `duda simplify` use.

mod fill;
mod fit_hardness;
mod fit_ranker;
mod fuse;
mod generate;
mod import;
mod items;
mod offer;
mod parse;
mod prompt;
mod report;
mod rerank;
mod thesaurus;
mod tsar;
mod words;

pub use fill::Fill;
pub use fit_hardness::FitHardness;
pub use fit_ranker::FitRanker;
pub use fuse::Fuse;
pub use generate::Generate;
pub use import::ImportSubstitutes;
pub use items::Items;
pub use offer::Offer;
pub use parse::Parse;
pub use prompt::Prompt;
pub use report::LexicalReport;
pub use rerank::Rerank;
pub use thesaurus::ThesaurusStage;
pub use tsar::Tsar;
pub use words::Words;
