//! What changes a task's result, besides its settings and its inputs.

use serde::{Deserialize, Serialize};

use crate::artifacts::{Axes, Recipe};
use crate::support::device::Device;
use crate::support::precision::Precision;

/// A stage fills in what applies to it while it is prepared. The key hashes each field that is set, under the field's
/// name. The task reads it back when it runs, since the machine that planned it may be another.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Environment {
    pub device: Option<Device>,
    /// The version of duda's own kernels.
    pub cpu_kernels: Option<u32>,
    /// What `precision: auto` tries before f32, on the device that the task gets.
    pub precisions: Option<Vec<Precision>>,
    /// The versions of NVIDIA's libraries.
    pub cuda_libraries: Option<String>,
    /// The version of ONNX Runtime.
    pub onnx_runtime: Option<String>,
    /// A hash of the settings that Sentence Transformers keeps beside a checkpoint.
    pub sentence_settings: Option<String>,
    /// Whether each of the corpus's files has a role.
    pub roles_from_files: bool,
    /// Whether the corpus's files number its classes from 0.
    pub classes_numbered_from_zero: bool,
    /// Whether an imported model is to read pairs of texts.
    pub text_pairs: bool,
    /// Whether the predictions are the user's own tables.
    pub own_tables: bool,
    /// Whether stated answers serve only as the second step of a cascade.
    pub second_step: bool,
    /// How many chat requests have had a response that was not final.
    pub failed_requests: Option<u64>,
    /// How an earlier stage trained, for a stage that trains alike.
    pub training_settings: Option<Recipe>,
    pub sweep: Option<SweptModels>,
}

/// The models of a sweep, which a task's pages name and compare.
#[derive(Clone, Serialize, Deserialize)]
pub struct SweptModels {
    /// Each by its values on the swept axes.
    pub models: Vec<Axes>,
    /// The position of the task's own model.
    pub own: usize,
    /// Whether the models are compared by macro F1, and not by accuracy.
    pub by_macro_f1: bool,
}
