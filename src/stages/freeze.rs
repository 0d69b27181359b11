//! The `freeze` stage.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{serving, tokenize};
use crate::engine::{Port, Setup, Stage, Task};
use crate::model::checkpoint::Checkpoint;
use crate::model::onnx::{BertGraph, Output, Precision};
use crate::model::{Activations, Model, Text};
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
    const PROVIDES: &[&str] = &["activations"];
    const HEAVY: bool = true;

    fn ports(&self) -> Vec<Port> {
        vec![Port::one("checkpoint"), Port::one("tokens")]
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        self.check(setup.facts.get("layers").copied().unwrap_or(usize::MAX))?;
        serving::use_runtime(setup, Precision::F32)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let checkpoint = Checkpoint::open(&task.input("checkpoint")?.dir)?;
        let layers = checkpoint.config.layers;
        self.check(layers)?;
        write(
            task,
            &checkpoint,
            layers - self.top_layers,
            &tokenize::texts(&task.input("tokens")?.dir, |_| true)?,
        )
    }
}

/// Writes the output of `layer` for the texts into the task's folder.
pub fn write(
    task: &Task,
    Checkpoint { config, weights }: &Checkpoint,
    layer: usize,
    texts: &[Text],
) -> Result<()> {
    let (output, precision) = (Output::Tokens { layer }, Precision::F32);
    let graph = BertGraph { config, weights, frozen: None, dropout: None, output, precision };
    let (mut model, mut done) = (Model::bert(&graph, None, serving::engine(task))?, 0);
    Activations::write(task.dir, layer, |append| {
        model.each(texts, 1, |_, values| {
            done += 1;
            task.progress(done, texts.len());
            append(values)
        })
    })
}
