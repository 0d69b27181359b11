//! The review of labels: a sheet that a run writes, and the corrections that the next run reads from it.

mod corrections;
mod key;
mod sheet;

pub use corrections::{Corrections, Labelled, read_corrections};
pub use key::keys;
pub use sheet::{SHEET_FILE, SheetRow, sheet};

/// The sheet's columns that are read back.
const KEY: &str = "key";
const LABEL: &str = "label";
const CORRECTED: &str = "corrected";
