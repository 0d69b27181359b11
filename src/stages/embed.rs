//! The `embed` stage.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::shared::{runtime_options, use_encoder_runtime};
use crate::artifacts::{Artifact, Embeddings, Tokens};
use crate::engine::{Port, Setup, Stage, Task};
use crate::model::checkpoint::{Checkpoint, SentenceSettings};
use crate::model::onnx::{EncoderGraph, Output};
use crate::model::{Activations, KnownOutputs, Model, Precision};

/// Gives every text one vector from the untrained checkpoint, with the pooling and normalising that it was published
/// with. If it states none, that is the mean of the last layer, scaled to a length of 1. A pair whose texts
/// have the vectors u and v gets u, v, |u − v| and their product.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Embed {}

impl Stage for Embed {
    const KIND: &str = "embed";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &[Embeddings::PORT];
    const HEAVY: bool = true;

    fn ports(&self) -> Vec<Port> {
        vec![Port::one::<Checkpoint>(), Port::one::<Tokens>(), Port::optional::<Activations>()]
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        use_encoder_runtime(setup)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let checkpoint = task.one::<Checkpoint>()?;
        let SentenceSettings { is_stated, unsupported, .. } = checkpoint.sentence_settings()?;
        if !is_stated {
            task.note("No pooling was found among the checkpoint's files, so an embedding is the mean of its last layer.");
        }
        if !unsupported.is_empty() {
            task.note(format!(
                "The checkpoint asks for {}, which duda does not do, so its embeddings differ from those of Sentence \
                 Transformers.",
                unsupported.join(" and ")
            ));
        }
        let texts = task.one::<Tokens>()?.texts(|_| true)?;
        let config = &checkpoint.embedding_config()?.for_texts(&texts);
        let activations = task.optional::<Activations>()?;
        let graph = EncoderGraph {
            config,
            weights: &checkpoint.weights,
            frozen: activations.as_ref().map(Activations::layers),
            dropout: None,
            output: Output::usual_latent(config),
            precision: Precision::F32,
        };
        let model = Model::encoder(&graph, activations, runtime_options(task))?;
        KnownOutputs::write(task.dir, &texts, model.all(&texts, |done, total| task.progress(done, total))?)
    }
}
