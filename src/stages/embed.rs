//! The `embed` stage.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::shared::{precision, runtime_options, use_encoder_runtime};
use crate::artifacts::{Artifact, Embeddings, Tokens};
use crate::engine::{Port, Setup, Stage, Task};
use crate::model::checkpoint::{Checkpoint, SentenceSettings};
use crate::model::onnx::{EncoderGraph, Output};
use crate::model::{Activations, KnownOutputs, Model, Precision, Rounding, Sample};

/// Gives every text one vector from the untrained checkpoint, with the pooling and normalising that it was published
/// with. If it states none, that is the mean of the last layer, scaled to a length of 1. A pair whose texts
/// have the vectors u and v gets u, v, |u − v| and their product.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Embed {
    /// The arithmetic of the layers above any frozen ones. A probe keeps it, and so does its bundle.
    precision: Precision,
}

impl Default for Embed {
    fn default() -> Self {
        Self { precision: Precision::Auto }
    }
}

impl Stage for Embed {
    const KIND: &str = "embed";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &[Embeddings::PORT];
    const HEAVY: bool = true;
    const SHAPES_MODEL: bool = true;

    fn ports(&self) -> Vec<Port> {
        vec![Port::one::<Checkpoint>(), Port::one::<Tokens>(), Port::optional::<Activations>()]
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        use_encoder_runtime(setup, self.precision)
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
        // Frozen activations are those of a pair's joint encoding, and each side is embedded alone.
        let activations = task.optional::<Activations>()?.filter(|_| !config.is_pair_probe());
        let frozen = activations.as_ref().map(Activations::layers);
        let below = activations.as_ref().map_or(Rounding::NONE, |activations| &activations.rounding);
        let plain = EncoderGraph::plain(config, &checkpoint.weights, Output::usual_latent(config));
        let choice = precision::choice(task, self.precision);
        let graph = EncoderGraph { frozen, rounding: below, ..plain };
        let settled = graph.settle(choice, &Sample::of_all(&texts), runtime_options(task))?;
        precision::note(task, "The embeddings were computed", self.precision, &settled);
        settled.rounding.write(task.dir)?;
        let graph = EncoderGraph { frozen, rounding: &settled.rounding, ..plain };
        let model = Model::encoder(&graph, activations, runtime_options(task))?;
        KnownOutputs::write(task.dir, &texts, model.all(&texts, |done, total| task.progress(done, total))?)
    }
}
