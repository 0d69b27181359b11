//! Streams a user's document through a bundle: `passages` reads it, and `output` writes the rows.

mod destination;
mod output;
mod passages;
mod screen;
mod watch;

use anyhow::Result;

pub use destination::Destination;
pub use output::{Layout, Output, record};
pub use passages::{Passage, Passages};

use self::watch::Watch;
use crate::artifacts::Unit;
use crate::deploy::bundle::{Bundle, Judgement};
use crate::support::log::log;

const FIRST_BATCH: usize = 4;
const LARGEST_BATCH: usize = 1024;
/// A batch ends early once its rows have this many bytes.
const BATCH_BYTES: usize = 1 << 20;

/// Hands on a batch at a time. Batches start small for a quick first result, and grow for speed. It gives any
/// warning on the bundle's promise, which it has logged.
pub fn judge_in_batches(
    bundle: &mut Bundle,
    unit: Unit,
    mut rows: impl Iterator<Item = Result<Passage>>,
    mut take: impl FnMut(Vec<(Passage, Judgement)>) -> Result<()>,
) -> Result<Option<String>> {
    let mut watch = Watch::default();
    let mut size = FIRST_BATCH;
    let mut too_long = 0;
    loop {
        let batch = next_batch(&mut rows, size)?;
        if batch.is_empty() {
            break;
        }
        let judgements =
            bundle.judge_as(unit, &batch.iter().map(|passage| &passage.text).collect::<Vec<_>>())?;
        too_long += judgements.iter().filter(|judgement| judgement.too_long).count();
        for (passage, judgement) in batch.iter().zip(&judgements) {
            watch.add(&passage.text, judgement, bundle.manifest.thresholds(unit));
        }
        take(batch.into_iter().zip(judgements).collect())?;
        size = LARGEST_BATCH.min(4 * size);
    }
    if too_long > 0 {
        log(format!(
            "warning: texts over {} are marked too_long and sent to review. There are {too_long}",
            bundle.manifest.limit()
        ));
    }
    let thresholds = bundle.manifest.thresholds(unit);
    let no_threshold = thresholds.decides_nothing().then(|| {
        format!(
            "this bundle has no threshold for {}, so all go to review. Its README.md says why",
            unit.name()
        )
    });
    let warning = no_threshold.or_else(|| watch.warning(thresholds));
    warning.iter().for_each(|warning| log(format!("warning: {warning}")));
    Ok(warning)
}

fn next_batch(rows: impl Iterator<Item = Result<Passage>>, size: usize) -> Result<Vec<Passage>> {
    let mut batch = Vec::new();
    let mut bytes = 0;
    for passage in rows.take(size) {
        let passage = passage?;
        bytes += passage.text.len() + passage.cells.iter().map(String::len).sum::<usize>();
        batch.push(passage);
        if bytes >= BATCH_BYTES {
            break;
        }
    }
    Ok(batch)
}
