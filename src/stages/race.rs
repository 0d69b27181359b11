//! The `race` stage.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::shared::contest::{Candidate, Contest, USUAL_BATCH, USUAL_TEMPERATURE};
use super::shared::recipe::{self, ClassWeights};
use crate::artifacts::{Artifact, Embeddings, Facts, Fold, Input, Standings, Tokens, tables};
use crate::engine::{Port, Setup, Stage, Task};
use crate::model::checkpoint::Checkpoint;
use crate::model::{Activations, Classifier, Precision};
use crate::support::error::require;
use crate::support::random::SEED;

/// Has a probe, contrastive training and fine-tuning compete for a fold, and gives the winner as its classifier. The
/// validation rows judge them. With under 100, the training rows are cross-validated, and the winner then trains on all.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Race {
    /// The methods that compete. On pairs of texts, they are `probe` and `finetune` unless given.
    candidates: Vec<Candidate>,
    /// AdamW's rates, each tried with each method that trains the encoder. Unless given, 5e-4 above a `freeze` stage and else 1e-4, for a model 384 wide, and less for a wider one.
    learning_rates: Vec<f64>,
    /// The passes over the training rows for the leader; the others stop after a third. Unless given, from 2 to 9: more where the rows are few or the classes many. On pairs of texts, at least 3, and enough for 400 steps.
    epochs: Option<usize>,
    /// Texts a step.
    batch_size: usize,
    /// Of the contrastive loss. A lower one attends more to the most alike texts of other classes.
    temperature: f64,
    /// `balanced` makes a rare class count as much in the answer as a common one.
    class_weights: ClassWeights,
    /// Whether each class's name is one more training text for the encoder, where there are under 50 rows a class. It never is for pairs of texts.
    class_names: bool,
    /// Seeds the order, the dropout and any cross-validation.
    seed: u64,
    /// As in the `finetune` stage.
    precision: Precision,
}

impl Default for Race {
    fn default() -> Self {
        Self {
            candidates: vec![Candidate::Probe, Candidate::Contrastive, Candidate::Finetune],
            learning_rates: Vec::new(),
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

impl Race {
    fn contest(&self) -> Contest {
        let mut contest = Contest::new(self.candidates.clone(), self.batch_size, self.precision, self.seed);
        contest.recipe.class_weights = self.class_weights;
        Contest {
            learning_rates: self.learning_rates.clone(),
            epochs: self.epochs,
            temperature: self.temperature,
            reads_names: self.class_names,
            ..contest
        }
    }
}

impl Stage for Race {
    const KIND: &str = "race";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &[Classifier::PORT, Standings::PORT];
    const HEAVY: bool = true;
    const SHAPES_MODEL: bool = true;

    fn ports(&self) -> Vec<Port> {
        vec![
            Port::one::<Checkpoint>(),
            Port::one::<Tokens>(),
            Port::one::<Fold>(),
            Port::one::<Embeddings>(),
            Port::optional::<Activations>(),
        ]
    }

    fn axis(&self, _: &Facts) -> Option<(&'static str, usize)> {
        Some(("member", 1))
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        require!(!self.candidates.is_empty(), "`candidates` is empty; name one, such as `probe`");
        self.class_names &= !setup.facts.has_pairs;
        let can_contrast =
            setup.facts.task.unwrap_or_default().about().is_exclusive && !setup.facts.has_pairs;
        if self.candidates == Self::default().candidates && !can_contrast {
            self.candidates.retain(|&candidate| candidate != Candidate::Contrastive);
        }
        self.candidates.sort();
        self.candidates.dedup();
        self.learning_rates.sort_by(f64::total_cmp);
        self.learning_rates.dedup();
        self.contest().prepare(setup, self)
    }

    fn gpu_memory(&self, inputs: &[Input]) -> Option<u64> {
        recipe::gpu_memory(inputs)
    }

    fn run(&self, task: &Task) -> Result<()> {
        tables::write(task.dir, self.contest().run(task)?)
    }
}
