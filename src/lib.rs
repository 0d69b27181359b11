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
//! The public contract is the command line, the YAML keys, the tables' columns, and this small library:
//! [`Bundle`] judges texts, [`Score`] fits and applies an uncertainty score, and [`Metrics`] measures one.

mod api;
mod bundle;
mod cli;
mod comparison;
mod corpus;
mod engine;
mod error;
mod files;
mod gpu;
mod health;
mod http;
mod launch;
mod lexical;
mod model;
mod own;
mod patterns;
mod pipeline;
mod predict;
mod prose;
mod query;
mod random;
mod report;
mod runs;
mod simplify;
mod spreadsheet;
mod stages;
mod stats;
mod tables;
mod uncertainty;

pub use api::{Metrics, Score};
pub use bundle::{Bundle, Decision, Judgement};
pub use cli::main;
pub use uncertainty::Method;
