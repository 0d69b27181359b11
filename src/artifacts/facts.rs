//! What is known of an artifact before it is made, so that later stages can check their settings early.

use super::Estimator;
use crate::maths::task::TaskType;

/// A stage adds what it knows, and hands all of it down. `None` means that no earlier stage knows.
#[derive(Clone, Copy, Default)]
pub struct Facts {
    pub task: Option<TaskType>,
    pub texts: Option<usize>,
    pub groups: Option<usize>,
    pub folds: Option<usize>,
    /// Whether the corpus's files say which rows are for training and which for testing.
    pub has_roles: bool,
    /// Whether the corpus's files number its classes from 0, in their order.
    pub labels_are_positions: bool,
    /// Whether each example is a pair of texts.
    pub has_pairs: bool,
    /// Whether the predictions are the user's own tables.
    pub is_own_tables: bool,
    /// Whether the corpus has labels and no texts.
    pub lacks_texts: bool,
    /// Whether a model states answers, and gives no probabilities.
    pub states_answers: bool,
    /// Whether each of those answers has a price.
    pub prices_answers: bool,
    /// Whether a final model learns from the test rows too.
    pub has_final_model: bool,
    /// The encoder's layers.
    pub layers: Option<usize>,
    /// How many of them are trained, if the others are frozen.
    pub top_layers: Option<usize>,
    /// Whether the model is a pre-trained one, which is trained here.
    pub has_checkpoint: bool,
    /// Whether the model is a user's ONNX graph, which needs ONNX Runtime on any device.
    pub has_own_graph: bool,
    /// The tokens in a window, and the windows in a text.
    pub token_limit: Option<(usize, usize)>,
    /// Whether training weighs the classes.
    pub weighs_classes: bool,
    pub members: Option<usize>,
    /// The epochs of a training that keeps the model of each.
    pub kept_epochs: Option<usize>,
    /// How often a chat model is asked each lexical prompt, if more than once.
    pub draws: Option<usize>,
    /// Dropout passes a text.
    pub passes: Option<usize>,
    pub estimator: Option<Estimator>,
    /// Whether the free score, which the others are judged against, has been computed.
    pub has_baseline: bool,
}

impl Facts {
    /// What two inputs know between them. Of two counts, the greater holds.
    pub fn merge(self, other: Self) -> Self {
        Self {
            task: self.task.or(other.task),
            texts: self.texts.max(other.texts),
            groups: self.groups.max(other.groups),
            folds: self.folds.max(other.folds),
            has_roles: self.has_roles || other.has_roles,
            labels_are_positions: self.labels_are_positions || other.labels_are_positions,
            has_pairs: self.has_pairs || other.has_pairs,
            is_own_tables: self.is_own_tables || other.is_own_tables,
            lacks_texts: self.lacks_texts || other.lacks_texts,
            states_answers: self.states_answers || other.states_answers,
            prices_answers: self.prices_answers || other.prices_answers,
            has_final_model: self.has_final_model || other.has_final_model,
            layers: self.layers.max(other.layers),
            top_layers: self.top_layers.max(other.top_layers),
            has_checkpoint: self.has_checkpoint || other.has_checkpoint,
            has_own_graph: self.has_own_graph || other.has_own_graph,
            token_limit: self.token_limit.max(other.token_limit),
            weighs_classes: self.weighs_classes || other.weighs_classes,
            members: self.members.max(other.members),
            kept_epochs: self.kept_epochs.max(other.kept_epochs),
            draws: self.draws.max(other.draws),
            passes: self.passes.max(other.passes),
            estimator: self.estimator.or(other.estimator),
            has_baseline: self.has_baseline || other.has_baseline,
        }
    }
}
