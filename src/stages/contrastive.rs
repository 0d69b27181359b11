//! The `contrastive` stage.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::shared::contest::{Candidate, Contest, USUAL_BATCH, USUAL_TEMPERATURE};
use super::shared::recipe::{self, ClassWeights};
use crate::artifacts::{Artifact, Facts, Fold, Input, Tokens};
use crate::engine::{Port, Setup, Stage, Task};
use crate::model::checkpoint::Checkpoint;
use crate::model::{Activations, Classifier, Precision};
use crate::support::random::SEED;

/// Trains the encoder to give texts of one class alike embeddings, and then fits a probe to them. It trains the layers
/// above any `freeze` stage that it reads.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Contrastive {
    /// AdamW's rate. Unless given, as in the `race` stage.
    learning_rate: Option<f64>,
    /// The passes over the training rows. Unless given, from 2 to 9: more where the rows are few or the classes many.
    epochs: Option<usize>,
    /// Texts a step.
    batch_size: usize,
    /// Of the contrastive loss. A lower one attends more to the most alike texts of other classes.
    temperature: f64,
    /// `balanced` makes a rare class count as much in the answer as a common one.
    class_weights: ClassWeights,
    /// Whether each class's name is one more training text for the encoder, where there are under 50 rows a class.
    class_names: bool,
    /// Seeds the order, the dropout and any cross-validation.
    seed: u64,
    /// As in the `finetune` stage.
    precision: Precision,
}

impl Default for Contrastive {
    fn default() -> Self {
        Self {
            learning_rate: None,
            epochs: None,
            batch_size: USUAL_BATCH,
            temperature: USUAL_TEMPERATURE,
            class_weights: ClassWeights::None,
            class_names: true,
            seed: SEED,
            precision: Precision::Auto,
        }
    }
}

impl Contrastive {
    fn contest(&self) -> Contest {
        let mut contest =
            Contest::new(vec![Candidate::Contrastive], self.batch_size, self.precision, self.seed);
        contest.recipe.class_weights = self.class_weights;
        Contest {
            learning_rates: Vec::from_iter(self.learning_rate),
            epochs: self.epochs,
            temperature: self.temperature,
            reads_names: self.class_names,
            ..contest
        }
    }
}

impl Stage for Contrastive {
    const KIND: &str = "contrastive";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &[Classifier::PORT];
    const HEAVY: bool = true;
    const SHAPES_MODEL: bool = true;

    fn ports(&self) -> Vec<Port> {
        vec![
            Port::one::<Checkpoint>(),
            Port::one::<Tokens>(),
            Port::one::<Fold>(),
            Port::optional::<Activations>(),
        ]
    }

    fn axis(&self, _: &Facts) -> Option<(&'static str, usize)> {
        Some(("member", 1))
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        self.contest().prepare(setup, self)
    }

    fn gpu_memory(&self, inputs: &[Input]) -> Option<u64> {
        recipe::gpu_memory(inputs)
    }

    fn run(&self, task: &Task) -> Result<()> {
        self.contest().run(task).map(drop)
    }
}
