//! The `corrections` setting, which `corpus` and `tables` share.

use std::path::PathBuf;

use anyhow::Result;

use crate::artifacts::tables;
use crate::engine::{Setup, Task};
use crate::input::review::Corrections;
use crate::support::error::require;

/// Puts the sheet's content in the key.
pub fn resolve(setup: &mut Setup, sheet: &mut Option<PathBuf>, encoding: Option<&String>) -> Result<()> {
    require!(
        sheet.is_some() || encoding.is_none(),
        "`corrections_encoding` is for the file in `corrections`. Name one, or remove the key"
    );
    sheet.iter_mut().try_for_each(|path| setup.file("corrections", path))
}

/// Keeps them in the artifact, and tells the user of them.
pub fn record(task: &Task, corrections: Option<Corrections>) -> Result<()> {
    let Some(Corrections { rows, note, .. }) = corrections else { return Ok(()) };
    task.note(note);
    tables::write(task.dir, rows)
}
