//! The lock file beside a pipeline, which pins each hub model to a commit.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::engine::Pins;
use crate::support::error::{bad_input, require};
use crate::support::files;

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct LockFile {
    format: u32,
    models: Pins,
}

fn lock_file(pipeline: &Path) -> PathBuf {
    pipeline.with_extension("lock")
}

pub fn load_pins(pipeline: &Path) -> Result<Pins> {
    let path = lock_file(pipeline);
    if !path.exists() {
        return Ok(Pins::new());
    }
    let lock: LockFile =
        files::read_json(&path).map_err(|error| bad_input!("{error:#}. Delete it to pin the models anew"))?;
    require!(lock.format <= FORMAT, "{} was written by a newer duda; upgrade", path.display());
    Ok(lock.models)
}

pub fn save_pins(pipeline: &Path, pins: &Pins) -> Result<()> {
    files::write_json(&lock_file(pipeline), &LockFile { format: FORMAT, models: pins.clone() })
}
