//! The `freeze` stage.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::{Artifact, Preview, Tokens};
use crate::engine::{Port, Setup, Stage, Task};
use crate::model::Activations;
use crate::model::checkpoint::Checkpoint;
use crate::stages::shared::{runtime_options, use_encoder_runtime};
use crate::support::error::require;

/// Runs the lower layers once over the whole corpus. A `finetune` stage that reads this trains
/// only the layers above, and `infer` and `extract` can start from it too.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Freeze {
    /// How many layers are left to train. 0 trains the head alone; all of them freezes only the embeddings.
    top_layers: usize,
}

impl Default for Freeze {
    fn default() -> Self {
        Self { top_layers: 2 }
    }
}

impl Freeze {
    fn check(&self, layers: usize) -> Result<()> {
        require!(
            self.top_layers <= layers,
            "`top_layers` is {}, but the model has {layers} layers",
            self.top_layers
        );
        Ok(())
    }
}

impl Stage for Freeze {
    const KIND: &str = "freeze";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &[Activations::PORT];
    const HEAVY: bool = true;
    const SHAPES_MODEL: bool = true;

    fn ports(&self) -> Vec<Port> {
        vec![Port::one::<Checkpoint>(), Port::one::<Tokens>()]
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        self.check(setup.facts.layers.unwrap_or(usize::MAX))?;
        setup.facts.top_layers = Some(self.top_layers);
        setup.preview = Some(Preview::Frozen { top_layers: self.top_layers });
        use_encoder_runtime(setup)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let checkpoint = task.one::<Checkpoint>()?;
        let layers = checkpoint.config.layers;
        self.check(layers)?;
        let texts = task.one::<Tokens>()?.texts(|_| true)?;
        let frozen = layers - self.top_layers;
        Activations::compute(task.dir, &checkpoint, frozen, &texts, runtime_options(task), |done, total| {
            task.progress(done, total)
        })
    }
}
