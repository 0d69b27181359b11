//! Code that several stages need. It is no stage itself.

pub mod answers;
pub mod asking;
pub mod contest;
pub mod corrections;
pub mod inference;
pub mod precision;
mod published;
pub mod ranking;
pub mod recipe;
pub mod rule;
mod runtime;
mod settings;
pub mod sweep;
mod text_file;
pub mod thresholds;

use anyhow::Result;

pub use self::published::Published;
pub use self::runtime::{record_kernels, runtime_options, use_encoder_runtime, use_runtime};
pub use self::settings::{Label, check_count, fetched, find_column, found_or_missing, spelled};
pub use self::text_file::TextFile;
use crate::artifacts::Latents;
use crate::engine::Task;

/// How a score's `config` ends, such as `,layer=12,pooling=cls`. None if there is nothing to fit a score to.
pub fn latent_label(task: &Task, latents: &Latents) -> Result<Option<String>> {
    let Some(row) = latents.first_training_row()? else {
        if latents.has_table() {
            task.note("The scores on latents are left out: there are no training rows to fit them to.");
        }
        return Ok(None);
    };
    let layer = row.layer.map(|layer| format!(",layer={layer}")).unwrap_or_default();
    let pooling = row.pooling.map(|name| format!(",pooling={name}")).unwrap_or_default();
    Ok(Some(layer + &pooling))
}
