//! Which axes of a stage are a sweep: they change the model, and leave the rows as they are.

use super::matrix::Matrix;
use super::wired::{Wired, Wiring, nearest};
use crate::artifacts::{Artifact, EPOCH, Evaluation, INDICES, Predictions};

/// The axes of `stage` that have several values, all of which come from stages that shape the model.
pub fn swept_axes(stage: &Wired, earlier: &Wiring) -> Matrix {
    let reads = || stage.links.iter().map(|(_, read)| &earlier[read]);
    let is_swept = |axis: &String| {
        let mut sources = reads().filter(|read| read.matrix.contains_key(axis)).peekable();
        match sources.peek() {
            Some(_) => sources.all(|source| source.swept.contains_key(axis)),
            None => axis == EPOCH || (stage.kind.shapes_model && !INDICES.contains(&axis.as_str())),
        }
    };
    let axes = stage.matrix.iter().filter(|(axis, values)| values.len() > 1 && is_swept(axis));
    axes.map(|(axis, values)| (axis.clone(), values.clone())).collect()
}

/// The nearest earlier stage whose predictions cover the whole sweep.
pub fn predicting_stage<'a>(stage: &Wired<'a>, earlier: &Wiring<'a>) -> Option<&'a str> {
    nearest(stage, earlier, |read| {
        let covers = stage.swept.keys().all(|axis| read.swept.contains_key(axis));
        covers && read.kind.provides.contains(&Predictions::PORT)
    })
}

/// The evaluation that `stage` reads, if it has several epochs.
pub fn evaluation_by_epoch<'a>(stage: &Wired<'a>, earlier: &Wiring<'a>) -> Option<&'a str> {
    let (_, read) = stage.links.iter().find(|(port, _)| port.name == Evaluation::PORT)?;
    (earlier[read].matrix.get(EPOCH)?.len() > 1).then_some(read)
}
