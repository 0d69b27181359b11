//! The `extract` stage.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::tables::{LatentRow, Vector, Writer};
use crate::artifacts::{Ancestor, Artifact, Input, Latents, Role};
use crate::engine::{Port, Setup, Stage, Task};
use crate::model::encoder::Pooling;
use crate::model::onnx::Output;
use crate::model::{Activations, Model, ModelFormat, Precision};
use crate::stages::shared::inference::{self, Inference};
use crate::stages::shared::{runtime_options, spelled, use_runtime};
use crate::support::error::require;

/// Streams the single model's latent vectors for every text of a fold, without dropout.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Extract {
    /// The layer whose output is taken, from 0 (the embeddings); the last unless given.
    layer: Option<usize>,
    /// How a text's tokens become one vector. Unless given, `cls`, or `pooler` for the last layer of a classifier that reads embeddings.
    pooling: Option<Pooling>,
    /// As in the `infer` stage. Densities and Mahalanobis scores magnify rounding.
    precision: Precision,
}

impl Extract {
    fn layer(&self, layers: usize) -> Result<usize> {
        let layer = self.layer.unwrap_or(layers);
        require!(layer <= layers, "`layer` is {layer}, but the model has {layers} layers");
        require!(
            layer == layers || self.pooling != Some(Pooling::Pooler),
            "the pooler follows the last layer, so leave `layer` out"
        );
        Ok(layer)
    }
}

impl Stage for Extract {
    const KIND: &str = "extract";
    const VERSION: u32 = 2;
    const PROVIDES: &[&str] = &[Latents::PORT];
    const HEAVY: bool = true;

    fn ports(&self) -> Vec<Port> {
        [&inference::PORTS[..], &[Port::optional::<Activations>()]].concat()
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        require!(
            setup.axes["member"] == 0,
            "latents are the single model's, so add `member: [0]` to the stage's `matrix`"
        );
        setup.facts.layers.map(|layers| self.layer(layers)).transpose()?;
        setup.originate(Ancestor::Extraction, self)?;
        use_runtime(setup, self.precision)
    }

    fn gpu_memory(&self, inputs: &[Input]) -> Option<u64> {
        inference::gpu_memory(inputs)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let fold = task.fold()?;
        let member = task.member()?;
        let mut pooling = self.pooling.unwrap_or_default();
        let inference = Inference::new(
            task,
            &[Role::Train, Role::Validation, Role::Calibration, Role::Test],
            self.precision,
            "latents",
        )?;
        if !matches!(self.precision, Precision::Auto | Precision::F32) {
            task.note(
                "Densities and Mahalanobis scores magnify the latents' rounding. For those, extract in f32.",
            );
        }
        let (model, layer) = match &inference.classifier.form {
            ModelFormat::Encoder { config, .. } => {
                let layer = self.layer(config.layers)?;
                if layer == config.layers {
                    pooling = self.pooling.unwrap_or(config.usual_pooling());
                }
                (inference.encoder_model(Output::Latent { layer, pooling }, None, 1)?, Some(layer))
            }
            ModelFormat::Onnx { latent: Some(output), .. } => {
                require!(
                    self.layer.is_none() && pooling != Pooling::Pooler,
                    "an ONNX graph's latent is one of its tensors: name it with `latent` in the `import` stage, \
                     and leave out `layer` and `pooling: pooler`"
                );
                (Model::foreign(&inference.classifier, output, pooling, None, runtime_options(task))?, None)
            }
            ModelFormat::Onnx { latent: None, .. } => {
                task.note("The scores on latents are left out: no latent was found in the imported graph.");
                return Ok(());
            }
        };
        let mut writer = Writer::new(task.dir);
        let mut width = None;
        let pooling = spelled(&pooling);
        inference.each(model, 1, |id, role, latent| {
            require!(
                *width.get_or_insert(latent.len()) == latent.len(),
                "the latent output changes size from text to text"
            );
            writer.push(LatentRow {
                id,
                fold,
                role,
                member,
                layer,
                pooling: Some(pooling.clone()),
                latent: Vector(latent.to_vec()),
            })
        })?;
        writer.finish()
    }
}
