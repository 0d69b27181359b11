//! A training's state after an epoch, in one file that is replaced whole.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::model::{Array, Parameters, Weights};
use crate::support::files;

const FILE: &str = "epoch.safetensors";
const PARTIAL: &str = "epoch.partial";
const PARTS: [&str; 4] = ["value", "first", "second", "best"];

/// What a trainer holds: the parameters, and AdamW's two moments of each.
#[derive(Clone, Copy)]
pub enum Part {
    Values,
    First,
    Second,
}

/// Every [`Part`], in order.
pub type OptimizerState = [Parameters; 3];

/// The mean losses of one pass over the training rows.
#[derive(Serialize, Deserialize)]
pub struct Epoch {
    pub train_loss: f64,
    pub validation_loss: Option<f64>,
}

#[derive(Serialize, Deserialize)]
pub struct TrainingState {
    pub epochs: Vec<Epoch>,
    pub step: usize,
    /// What weight decay has multiplied an unused word by: so far, and up to the best epoch.
    pub decay: f64,
    pub best_decay: f64,
    pub best: usize,
}

/// Whether the work that a stop would lose is worth far more than the writing: a second for each 10 MB, past
/// the first 10.
pub fn is_worth_saving(parameters: &Parameters, unsaved: Duration) -> bool {
    let bytes: usize = parameters.values().map(|array| PARTS.len() * size_of_val(&array.values[..])).sum();
    bytes as f64 / 1e7 <= 1.0 + unsaved.as_secs_f64()
}

pub fn save(
    dir: &Path,
    state: &TrainingState,
    [values, first, second]: &OptimizerState,
    best: &Parameters,
) -> Result<()> {
    let parts = PARTS.iter().zip([values, first, second, best]);
    let arrays = parts.flat_map(|(part, parameters)| {
        parameters.iter().map(move |(name, array)| (format!("{part}.{name}"), array))
    });
    files::create_dir(dir)?;
    Weights::save_with(arrays, Some(serde_json::to_string(state)?), &dir.join(PARTIAL))?;
    std::fs::File::open(dir.join(PARTIAL))?.sync_all()?;
    Ok(std::fs::rename(dir.join(PARTIAL), dir.join(FILE))?)
}

/// The training's state, the optimizer's and the best parameters, in the order and the shapes of `like`.
/// With no file or a damaged one, training starts again.
pub fn load(dir: &Path, like: &Parameters) -> Option<(TrainingState, OptimizerState, Parameters)> {
    let saved = Weights::open(dir, &[FILE]).ok()?;
    let part = |part: &str| -> Option<Parameters> {
        let array = |(name, own): (&String, &Array)| {
            let stored =
                saved.get(&format!("{part}.{name}")).ok().filter(|stored| stored.shape == own.shape)?;
            Some((name.clone(), Array { shape: own.shape.clone(), values: stored.values.into() }))
        };
        like.iter().map(array).collect()
    };
    let [values, first, second, best] = PARTS.map(part);
    Some((serde_json::from_str(saved.note.as_ref()?).ok()?, [values?, first?, second?], best?))
}
