//! duda says how far a text classifier can be trusted.
//!
//! ```text
//! corpus → split ─┐
//!    └→ tokenize ─┴→ finetune → export ─┬→ infer ─────────────┐
//!                                       ├→ dropout ───────────┼→ score → evaluate → compare → report
//!                                       └→ extract → density ─┘
//! ```
//!
//! Imports point down: `cli` and `api`; `stages`; `deploy`, `report`, `lexical`, `chat` and `gpu`; `engine`, `input`,
//! `artifacts` and `model`; `maths` and `support`. `docs/reference/architecture.md` says what each holds.
//!
//! The public contract is the command line, the YAML keys, the tables' columns, and this small library:
//! [`Bundle`] judges texts, [`Score`] fits and applies an uncertainty score, and [`Metrics`] measures one.

// These macros panic when the stream is full or closed.
#![cfg_attr(not(test), deny(clippy::print_stdout, clippy::print_stderr))]

mod api;
mod artifacts;
mod chat;
mod cli;
mod deploy;
mod engine;
mod gpu;
mod input;
mod lexical;
mod maths;
mod model;
mod report;
mod stages;
mod support;

pub use api::{Metrics, Score};
pub use cli::main;
pub use deploy::bundle::{Bundle, Decision, Judgement};
pub use maths::uncertainty::Method;
