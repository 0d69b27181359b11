//! Runs a model over texts: an encoder on a CPU with duda's own kernels, and anything else in ONNX Runtime.

use anyhow::Result;

use super::cpu::Engine;
use super::encoder::Pooling;
use super::onnx::{Dropout, EncoderGraph};
use super::runtime::{LoadedGraph, RuntimeOptions};
use super::{Activations, Classifier};
use crate::support::device::Device;
use crate::support::error::require;

#[derive(Clone)]
pub struct Text {
    pub id: usize,
    pub tokens: Vec<u32>,
}

pub enum Model {
    Cpu(Box<Engine>),
    Graph(Box<LoadedGraph>),
}

impl Model {
    /// `activations` are those that the graph starts from, if it starts above frozen layers.
    pub fn encoder(
        graph: &EncoderGraph,
        activations: Option<Activations>,
        options: RuntimeOptions,
    ) -> Result<Self> {
        Ok(match options.device {
            Device::Cpu => Self::Cpu(Engine::new(graph, activations)?.into()),
            Device::Cuda => Self::Graph(LoadedGraph::encoder(graph, activations, options)?.into()),
        })
    }

    /// A user's graph. `pooling` reduces an output that has a vector a token.
    pub fn foreign(
        classifier: &Classifier,
        output: &str,
        pooling: Pooling,
        dropout: Option<Dropout>,
        options: RuntimeOptions,
    ) -> Result<Self> {
        Ok(Self::Graph(LoadedGraph::foreign(classifier, output, pooling, dropout, options)?.into()))
    }

    /// Hands each text's output to `take`, in the order of `texts`. With dropout, that is the output of
    /// `passes` passes, one after another; without, `passes` must be 1.
    pub fn each(
        &mut self,
        texts: &[Text],
        passes: usize,
        mut take: impl FnMut(&Text, &[f32]) -> Result<()>,
    ) -> Result<()> {
        match self {
            Self::Cpu(engine) => engine.each(texts, passes, &mut |text, values| {
                text.check_output(values)?;
                take(text, values)
            }),
            Self::Graph(graph) => graph.each(texts, passes, &mut take),
        }
    }
}

impl Text {
    /// Whether a model of these sizes can read the text.
    pub fn check(&self, vocabulary: usize, max_tokens: usize) -> Result<()> {
        let id = self.id;
        let length = self.tokens.len();
        require!(
            length <= max_tokens,
            "the text with id {id} has {length} tokens and the model takes {max_tokens}; lower `max_tokens` in the `tokenize` stage"
        );
        require!(
            self.tokens.iter().all(|&token| (token as usize) < vocabulary),
            "the text with id {id} has a token outside the model's vocabulary; use the model's own tokenizer"
        );
        Ok(())
    }

    pub fn check_output(&self, values: &[f32]) -> Result<()> {
        require!(
            !values.is_empty() && values.iter().all(|value| value.is_finite()),
            "the model's output for the text with id {} is not a finite number; check its weights",
            self.id
        );
        Ok(())
    }
}
