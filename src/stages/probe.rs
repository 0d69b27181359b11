//! The `probe` stage.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::shared::contest::{Candidate, Contest, Learner, USUAL_BATCH};
use super::shared::recipe::ClassWeights;
use super::shared::record_kernels;
use crate::artifacts::{Ancestor, Artifact, Embeddings, Facts, Fold, Preview, ProbeAnswers, Tokens};
use crate::engine::{Placement, Port, Setup, Stage, Task};
use crate::model::checkpoint::Checkpoint;
use crate::model::{Classifier, Parameters, Precision};
use crate::support::device::Work;
use crate::support::error::require;
use crate::support::random::SEED;

/// Fits a logistic regression to a fold's embeddings, to convergence. It is the pipeline's classifier if there is no
/// other, and a baseline for `evaluate`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ProbeStage {
    /// The inverse of the L2 penalty, as scikit-learn's `C`. Unless given, held-out rows choose it as in `race`.
    c: Option<f64>,
    /// `balanced` makes a rare class count as much in the answer as a common one.
    class_weights: ClassWeights,
    /// Seeds any cross-validation.
    seed: u64,
}

impl Default for ProbeStage {
    fn default() -> Self {
        Self { c: None, class_weights: ClassWeights::None, seed: SEED }
    }
}

impl Stage for ProbeStage {
    const KIND: &str = "probe";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &[Classifier::PORT, ProbeAnswers::PORT];
    const YIELDS: &[&str] = &[Classifier::PORT];
    const HEAVY: bool = true;
    const SHAPES_MODEL: bool = true;

    fn ports(&self) -> Vec<Port> {
        vec![Port::one::<Checkpoint>(), Port::one::<Tokens>(), Port::one::<Fold>(), Port::one::<Embeddings>()]
    }

    fn axis(&self, _: &Facts) -> Option<(&'static str, usize)> {
        Some(("member", 1))
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        require!(
            setup.axes["member"] == 0,
            "a probe has one solution, so its members would be alike. Remove `matrix.member`"
        );
        require!(self.c.is_none_or(|c| (1e-6..=1e9).contains(&c)), "`c` must be from 1e-6 to 1e9");
        self.class_weights.declare(setup)?;
        record_kernels(setup, &Placement::default(), Work::Inference);
        setup.preview = Some(Preview::Probe);
        let token_limit = setup.facts.token_limit;
        setup.originate(Ancestor::Models, &(Self::KIND, self, token_limit))
    }

    fn run(&self, task: &Task) -> Result<()> {
        let mut contest = Contest::new(vec![Candidate::Probe], USUAL_BATCH, Precision::F32, self.seed);
        contest.recipe.class_weights = self.class_weights;
        if self.c.is_none() {
            return contest.run(task).map(drop);
        }
        let mut method = contest.method(Candidate::Probe, 0.0, Vec::new());
        method.c = self.c;
        Learner::new(task, &task.one()?, false, contest.recipe.seed())?.write(
            &method,
            Parameters::new(),
            task.dir,
        )
    }
}
