//! duda says how far a text classifier can be trusted.
//!
//! ```text
//! corpus → split ─┐
//!    └→ tokenize ─┴→ finetune → export ─┬→ infer ─────────────┐
//!                                       ├→ dropout ───────────┼→ score → evaluate → compare → report
//!                                       └→ extract → density ─┘
//! ```
//!
//! Imports point one way: `cli` → `stages` → the rest. `pipeline` turns YAML into tasks, `engine`
//! runs them, and both see stages only through a trait. `stats` and `uncertainty` are pure maths.
//!
//! The public contract is the command line, the YAML keys and the tables' columns.

mod cli;
mod comparison;
mod corpus;
mod engine;
mod error;
mod files;
mod health;
mod lexical;
mod model;
mod own;
mod pipeline;
mod query;
mod random;
mod report;
mod runs;
mod spreadsheet;
mod stages;
mod stats;
mod tables;
mod uncertainty;

pub use cli::main;
