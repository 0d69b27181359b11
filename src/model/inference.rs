//! Runs a model over texts: an encoder on a CPU with duda's own kernels, and anything else in ONNX Runtime.

use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use super::cpu::Engine;
use super::encoder::Pooling;
use super::onnx::{Dropout, EncoderGraph, Output};
use super::pair_probe::{PairProbe, Take};
use super::runtime::{LoadedGraph, RuntimeOptions};
use super::{Activations, Classifier, KnownOutputs, Rounding, Text, Window};
use crate::support::device::Device;

pub struct Model {
    backend: Backend,
    /// None for a user's graph, which does not say.
    reads_pairs: Option<bool>,
    /// Whether it gives a vector for each token, so that a text's windows follow each other and are not averaged.
    is_by_token: bool,
    /// What it has given already, and which of those columns are its own.
    known: Option<(KnownOutputs, Range<usize>)>,
}

pub enum Backend {
    Cpu(Box<Engine>),
    Graph(Box<Mutex<LoadedGraph>>),
    /// A probe on pairs, and what runs its encoder.
    EachSide(Box<Backend>, Box<PairProbe>),
}

impl Model {
    /// `activations` are those that the graph starts from, if it starts above frozen layers.
    pub fn encoder(
        graph: &EncoderGraph,
        activations: Option<Activations>,
        options: RuntimeOptions,
    ) -> Result<Self> {
        Self::on(graph, activations, |graph, activations| {
            Ok(match options.device {
                Device::Cuda if !graph.rounding.needs_cpu(&graph.encoder()?) => {
                    LoadedGraph::encoder(graph, activations, options)?.into()
                }
                _ => Backend::Cpu(Engine::new(graph, activations)?.into()),
            })
        })
    }

    /// `load` gives the backend that runs the encoder.
    pub(super) fn on(
        graph: &EncoderGraph,
        activations: Option<Activations>,
        load: impl FnOnce(&EncoderGraph, Option<Activations>) -> Result<Backend>,
    ) -> Result<Self> {
        let backend = if graph.config.is_pair_probe() {
            let probe = PairProbe::new(graph)?;
            // Frozen activations are those of a pair's joint encoding, so each side starts from its tokens.
            let side = EncoderGraph {
                config: &graph.config.of_one_side(),
                frozen: None,
                output: probe.side_output,
                ..*graph
            };
            Backend::EachSide(load(&side, None)?.into(), probe.into())
        } else {
            load(graph, activations)?
        };
        Ok(Self {
            backend,
            reads_pairs: Some(graph.config.pairs.is_some()),
            is_by_token: matches!(graph.output, Output::Tokens { .. } | Output::Masked),
            known: None,
        })
    }

    /// Takes the logits and latents that the classifier in `dir` has kept, if they are what the graph would give.
    pub fn recalling(self, graph: &EncoderGraph, dir: &Path) -> Result<Self> {
        let Some(known) = KnownOutputs::open_if_any(dir)? else { return Ok(self) };
        if graph.dropout.is_some() || *graph.rounding != Rounding::read(dir)? {
            return Ok(self);
        }
        let classes = known.width - graph.config.latent_width();
        let columns = match graph.output {
            Output::Logits => 0..classes,
            Output::LogitsAndLatent => 0..known.width,
            output if output == Output::usual_latent(graph.config) => classes..known.width,
            _ => return Ok(self),
        };
        Ok(Self { known: Some((known, columns)), ..self })
    }

    /// A user's graph. `pooling` reduces an output that has a vector a token.
    pub fn foreign(
        classifier: &Classifier,
        output: &str,
        pooling: Pooling,
        dropout: Option<Dropout>,
        options: RuntimeOptions,
    ) -> Result<Self> {
        let graph = LoadedGraph::foreign(classifier, output, pooling, dropout, options)?;
        Ok(Self { backend: graph.into(), reads_pairs: None, is_by_token: false, known: None })
    }

    /// Hands each text's output to `take`, in the order of `texts`. With dropout, that is the output of
    /// `passes` passes, one after another; without, `passes` must be 1.
    ///
    /// A long text's output is the mean of its windows'. The classifier is linear, so the mean of their logits is
    /// what it would give for the mean of the vectors that it reads.
    pub fn each(
        &self,
        texts: &[Text],
        passes: usize,
        mut take: impl FnMut(&Text, &[f32]) -> Result<()>,
    ) -> Result<()> {
        let Self { backend, reads_pairs, is_by_token, known } = self;
        for text in texts {
            text.check_has_tokens()?;
            reads_pairs.map(|reads_pairs| text.check_kind(reads_pairs)).transpose()?;
        }
        let recall =
            |text| known.as_ref().and_then(|(known, columns)| Some(&known.get(text)?[columns.clone()]));
        let recalled = Vec::from_iter(texts.iter().map(|text| (text, recall(text))));
        let unknown = recalled.iter().filter(|(_, output)| output.is_none());
        let windows = Vec::from_iter(unknown.flat_map(|(text, _)| text.windows()));
        let mut waiting = recalled.into_iter().peekable();
        let mut output = Vec::new();
        backend.each(&windows, passes, &mut |window, values| {
            while let Some((text, Some(output))) = waiting.next_if(|(_, output)| output.is_some()) {
                take(text, output)?;
            }
            if *is_by_token {
                output.extend(values)
            } else {
                window.add_to(&mut output, values)
            }
            match waiting.next_if(|_| window.is_last) {
                Some((text, _)) => take(text, &std::mem::take(&mut output)),
                None => Ok(()),
            }
        })?;
        waiting.try_for_each(|(text, output)| take(text, output.unwrap_or_default()))
    }

    /// Every text's output, one after another.
    pub fn all(&self, texts: &[Text], progress: impl Fn(usize, usize)) -> Result<Vec<f32>> {
        let mut all = Vec::new();
        let mut done = 0;
        self.each(texts, 1, |_, output| {
            all.extend(output);
            done += 1;
            progress(done, texts.len());
            Ok(())
        })?;
        Ok(all)
    }
}

impl From<LoadedGraph> for Backend {
    fn from(graph: LoadedGraph) -> Self {
        Self::Graph(Mutex::new(graph).into())
    }
}

impl Backend {
    fn each(&self, windows: &[Window], passes: usize, take: Take) -> Result<()> {
        match self {
            Self::Cpu(engine) => engine.each(windows, passes, &mut |window, values| {
                window.check_output(values)?;
                take(window, values)
            }),
            Self::EachSide(encoder, probe) => {
                probe.each(windows, |sides, take| encoder.each(sides, 1, take), take)
            }
            Self::Graph(graph) => {
                graph.lock().unwrap_or_else(PoisonError::into_inner).each(windows, passes, take)
            }
        }
    }
}
