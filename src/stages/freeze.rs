//! The `freeze` stage.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::{Artifact, Preview, Tokens};
use crate::engine::{Port, Setup, Stage, Task};
use crate::model::checkpoint::Checkpoint;
use crate::model::onnx::{EncoderGraph, Output};
use crate::model::{Activations, Precision, Sample};
use crate::stages::shared::{precision, runtime_options, use_encoder_runtime};
use crate::support::error::require;

/// Runs the lower layers once over the whole corpus. A `finetune` stage that reads this trains
/// only the layers above, and `infer` and `extract` can start from it too.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Freeze {
    /// How many layers are left to train. 0 trains the head alone; all of them freezes only the embeddings.
    top_layers: usize,
    /// The arithmetic of the frozen layers. A classifier that learns from them keeps it, and so does its bundle.
    precision: Precision,
}

impl Default for Freeze {
    fn default() -> Self {
        Self { top_layers: 2, precision: Precision::Auto }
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
        use_encoder_runtime(setup, self.precision)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let checkpoint = task.one::<Checkpoint>()?;
        let layers = checkpoint.config.layers;
        self.check(layers)?;
        let texts = task.one::<Tokens>()?.texts(|_| true)?;
        let frozen = layers - self.top_layers;
        let options = runtime_options(task);
        let config = &checkpoint.config.for_texts(&texts);
        let graph = EncoderGraph::plain(config, &checkpoint.weights, Output::Tokens { layer: frozen });
        let choice = precision::choice(task, self.precision).for_learning(config, options.device);
        let settled = graph.settle(choice, &Sample::of_all(&texts), options)?;
        precision::note(task, "The frozen layers were computed", self.precision, &settled);
        let progress = |done, total| task.progress(done, total);
        Activations::compute(task.dir, &checkpoint, (frozen, &settled.rounding), &texts, options, progress)
    }
}
