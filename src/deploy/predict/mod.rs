//! Streams a user's document through a bundle: `passages` reads it, and `output` writes the rows.

mod destination;
mod output;
mod passages;
mod screen;

use anyhow::Result;

pub use destination::Destination;
pub use output::{Layout, Output, record};
pub use passages::{Passage, Passages};

use crate::deploy::bundle::{Bundle, Judgement};
use crate::support::log::log;

const FIRST_BATCH: usize = 4;
const LARGEST_BATCH: usize = 1024;

/// Hands on a batch at a time. Batches start small for a quick first result, and grow for speed.
pub fn judge_in_batches(
    bundle: &mut Bundle,
    mut rows: impl Iterator<Item = Result<Passage>>,
    mut take: impl FnMut(Vec<(Passage, Judgement)>) -> Result<()>,
) -> Result<()> {
    let mut size = FIRST_BATCH;
    let mut too_long = 0;
    loop {
        let batch: Vec<Passage> = rows.by_ref().take(size).collect::<Result<_>>()?;
        if batch.is_empty() {
            break;
        }
        let judgements = bundle.judge(&batch.iter().map(|passage| &passage.text).collect::<Vec<_>>())?;
        too_long += judgements.iter().filter(|judgement| judgement.too_long).count();
        take(batch.into_iter().zip(judgements).collect())?;
        size = LARGEST_BATCH.min(4 * size);
    }
    if too_long > 0 {
        log(format!(
            "warning: texts over {} tokens are marked too_long and sent to review. There are {too_long}",
            bundle.manifest.max_tokens
        ));
    }
    if bundle.manifest.threshold.is_none() {
        log("warning: this bundle has no threshold, so every text goes to review. Its README.md says why");
    }
    Ok(())
}
