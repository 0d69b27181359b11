//! Streams a user's texts through a bundle: `passages` reads them, `output` writes the rows, and `serve` answers
//! another process.

mod destination;
mod output;
mod passages;
mod screen;
pub mod serve;
mod watch;

use std::collections::HashSet;

use anyhow::Result;

pub use destination::Destination;
pub use output::{Layout, Output, record};
pub use passages::{Passage, Passages};

use self::watch::Watch;
use crate::artifacts::Unit;
use crate::deploy::bundle::{Bundle, Judgement};
use crate::deploy::prose::Pause;

const FIRST_BATCH: usize = 4;
const LARGEST_BATCH: usize = 1024;
/// A batch ends early once its rows have this many bytes.
const BATCH_BYTES: usize = 1 << 20;

/// Hands on a batch at a time, with each text's `top` likeliest classes. Batches start small for a quick first result,
/// and grow for speed. A batch does not wait for input that has yet to come.
///
/// `warn` gets each warning as soon as it is known, since a pipe may never end. Any on the bundle's promise is returned too.
pub fn judge_in_batches(
    bundle: &Bundle,
    unit: Unit,
    top: usize,
    mut rows: impl Iterator<Item = Result<Passage>>,
    mut take: impl FnMut(Vec<(Passage, Judgement)>) -> Result<()>,
    mut warn: impl FnMut(&str),
) -> Result<Option<String>> {
    let thresholds = bundle.manifest.thresholds(unit);
    let mut on_promise = (thresholds.decides_nothing() && !bundle.is_connected())
        .then(|| {
            format!(
                "this bundle has no threshold for {}, so all go to review. Its README.md says why",
                unit.name()
            )
        })
        .inspect(|warning| warn(warning));
    let mut watch = Watch::default();
    let mut size = FIRST_BATCH;
    let mut too_long = 0;
    let mut on_replies = HashSet::new();
    loop {
        let batch = next_batch(&mut rows, size)?;
        if batch.is_empty() {
            break;
        }
        let texts = Vec::from_iter(batch.iter().map(Passage::text_or_pair));
        let mut judgements = bundle.judge_listing(unit, top, &texts)?;
        too_long += judgements.iter().filter(|judgement| judgement.too_long).count();
        for (passage, judgement) in batch.iter().zip(&judgements) {
            if on_promise.is_none() {
                on_promise = watch
                    .add(&passage.text_or_pair().identity(), judgement, thresholds)
                    .inspect(|warning| warn(warning));
            }
        }
        if let Some(warning) = bundle
            .ask_second_step(&texts, &mut judgements)?
            .filter(|warning| on_replies.insert(warning.clone()))
        {
            warn(&warning);
        }
        take(batch.into_iter().zip(judgements).collect())?;
        size = LARGEST_BATCH.min(4 * size);
    }
    if too_long > 0 {
        warn(&format!(
            "texts over {} are marked too_long and sent to review. There are {too_long}",
            bundle.manifest.limit()
        ));
    }
    Ok(on_promise.or_else(|| watch.warning(thresholds).inspect(|warning| warn(warning))))
}

/// Empty only at the end of the input.
fn next_batch(rows: impl Iterator<Item = Result<Passage>>, size: usize) -> Result<Vec<Passage>> {
    let mut batch = Vec::new();
    let mut bytes = 0;
    for row in rows {
        if Pause::is(&row) {
            if batch.is_empty() { continue } else { break }
        }
        let passage = row?;
        bytes += passage.text_or_pair().sides().map(str::len).sum::<usize>()
            + passage.cells.iter().map(String::len).sum::<usize>();
        batch.push(passage);
        if batch.len() == size || bytes >= BATCH_BYTES {
            break;
        }
    }
    Ok(batch)
}
