//! What stages hand each other. Each kind of artifact is one type, which alone knows its files.

mod audit;
mod conclusion;
mod density;
mod examples;
mod facts;
mod fold;
mod ids;
mod items;
mod lineage;
mod metric_writer;
mod models;
mod ood;
mod outputs;
mod own_tables;
mod preview;
mod recipe;
mod results;
mod role;
mod scores;
mod stated_answers;
pub mod tables;
mod targets;
mod tokens;

use std::path::PathBuf;

use anyhow::{Context, Result};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use audit::{Audit, Leak, RowCounts};
pub use conclusion::Conclusion;
pub use density::{Density, Estimator, FittedDensity};
pub use examples::{Examples, FurtherColumns};
pub use facts::Facts;
pub use fold::Fold;
pub use ids::{FoldId, TextId};
pub use items::{Item, ItemSet};
pub use lineage::{Ancestor, Fingerprint, Fingerprints, Lineage, Origin};
pub use metric_writer::MetricWriter;
pub use models::{
    BundleFolder, CLASSIFIER_PORT, Embeddings, FinalModel, MaskedCheckpoint, ProbeAnswers, Student,
    TOKENIZER_REFUSAL, TrainedMember, TrainedModel,
};
pub use ood::OodTexts;
pub use outputs::{
    LabelIssues, Latents, NearDuplicates, Predictions, Rows, Samples, Shortcuts, Standings,
    choose_free_score, single_model,
};
pub use own_tables::OwnTables;
pub use preview::{CorpusCopy, Preview};
pub use recipe::{ClassWeights, Recipe, Resample};
pub use results::{Calibration, Comparisons, Evaluation};
pub use role::Role;
pub use scores::{ScoreConfig, ScoreWriter, ScoredConfig, Scores};
pub use stated_answers::StatedAnswers;
pub use targets::{Targets, Unit};
pub use tokens::Tokens;

/// A kind of result that one stage writes into a folder of the store, and later stages read.
pub trait Artifact: Sized {
    /// Its name in messages and in keys. A stage's port of this name takes it.
    const PORT: &'static str;
    /// Those of its task's ancestors that it depends on. The planner compares them between a task's inputs.
    const ANCESTORS: &'static [Ancestor];

    fn open(input: &Input) -> Result<Self>;
}

/// The ancestors of whatever is computed from a classifier's outputs.
const OF_OUTPUTS: &[Ancestor] = &[
    Ancestor::Corpus,
    Ancestor::Split,
    Ancestor::Checkpoint,
    Ancestor::Tokenizer,
    Ancestor::Models,
    Ancestor::OutOfDomain,
];

/// [`OF_OUTPUTS`], and then one ancestor more.
const fn of_outputs_and(last: Ancestor) -> [Ancestor; OF_OUTPUTS.len() + 1] {
    let mut ancestors = [last; OF_OUTPUTS.len() + 1];
    let (shared, _) = ancestors.split_at_mut(OF_OUTPUTS.len());
    shared.copy_from_slice(OF_OUTPUTS);
    ancestors
}

/// A task's place in its stage's matrix.
pub type Axes = IndexMap<String, Value>;

/// The axis over the models that one training kept. It counts from 1.
pub const EPOCH: &str = "epoch";

/// The axis over the times that a chat model was asked each prompt. `sample` is a setting of `items`, and a word of SQL.
pub const DRAW: &str = "draw";

/// The axes that number tasks. Every other axis gives values to the setting of its name.
pub const INDICES: [&str; 4] = ["fold", "member", EPOCH, DRAW];

/// A task's value on one of the [`INDICES`].
pub fn axis_index(axes: &Axes, axis: &str) -> Result<usize> {
    let value = axes.get(axis).and_then(Value::as_u64);
    Ok(value.with_context(|| format!("the task has no `{axis}` axis"))? as usize)
}

/// An earlier task's folder, before it is opened as an [`Artifact`].
#[derive(Serialize, Deserialize)]
pub struct Input {
    pub port: String,
    pub dir: PathBuf,
    pub digest: String,
    pub axes: Axes,
    pub notes: Vec<String>,
}

/// Opens the first of the inputs that is an `A`, if it is there and sound.
pub fn peek<A: Artifact>(inputs: &[Input]) -> Option<A> {
    A::open(inputs.iter().find(|input| input.port == A::PORT)?).ok()
}
