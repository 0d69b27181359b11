//! What a stage already knows of its result while the pipeline is checked.

use super::tables::ExchangeRow;
use super::{FurtherColumns, ItemSet, Recipe};

/// Only the stages that read a stage directly see its preview. [`Facts`](super::Facts) reach every later stage.
pub enum Preview {
    /// From `corpus`: the other columns of the user's file.
    Columns(FurtherColumns),
    /// From `freeze`: how many layers are left to train.
    Frozen { top_layers: usize },
    /// From a stage that trains layers: how, and how many if the others are frozen.
    Training { recipe: Recipe, top_layers: Option<usize> },
    /// From `probe`, which trains no layer.
    Probe,
    /// From `items`.
    Items(ItemSet),
    /// From `prompt`: each item's prompt, with no reply yet.
    Prompts(Vec<ExchangeRow>),
}
