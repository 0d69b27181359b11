//! The classes' names as further training texts. Beside a handful of examples, `card_arrival` says much of its class.

use anyhow::Result;

use crate::artifacts::Tokens;
use crate::engine::Task;
use crate::model::checkpoint::{Checkpoint, Config, TextTokenizer};
use crate::model::onnx::{EncoderGraph, Output};
use crate::model::runtime::RuntimeOptions;
use crate::model::{Activations, Model, Rounding, Text};
use crate::support::device::Device;

/// With more training rows a class, on average, one more text makes no difference.
pub const MOST_ROWS_A_CLASS: usize = 50;
/// A name with fewer, such as `3` or `B2`, is a code.
const FEWEST_LETTERS: usize = 3;

#[derive(Default)]
pub struct Names {
    /// Their ids count from 0.
    pub texts: Vec<Text>,
    pub labels: Vec<usize>,
    /// The checkpoint's own, one after another.
    pub embeddings: Vec<f32>,
    pub activations: Option<Activations>,
}

impl Names {
    /// They are rounded as the corpus is, in its embeddings and in any `frozen` layers. The texts are few, so a CPU reads them.
    pub fn read(
        task: &Task,
        classes: &[String],
        checkpoint: &Checkpoint,
        (config, rounding): (&Config, &Rounding),
        frozen: Option<&Activations>,
    ) -> Result<Self> {
        let is_wording = |name: &String| name.chars().filter(|c| c.is_alphabetic()).count() >= FEWEST_LETTERS;
        let named = classes.iter().enumerate().filter(|(_, name)| is_wording(name));
        let (labels, wordings): (Vec<usize>, Vec<String>) =
            named.map(|(label, name)| (label, name.replace(['_', '-'], " "))).unzip();
        if labels.is_empty() {
            return Ok(Self::default());
        }
        let limit = task.one::<Tokens>()?.audit()?.limit;
        let (texts, _) = TextTokenizer::read(&checkpoint.weights.dir)?.encode_batch(wordings, limit)?;
        let options = RuntimeOptions::new(Device::Cpu, task.threads);
        let output = Output::usual_latent(config);
        let weights = &checkpoint.weights;
        let graph = EncoderGraph { rounding, ..EncoderGraph::plain(config, weights, output) };
        let embeddings = Model::encoder(&graph, None, options)?.all(&texts, |_, _| ())?;
        let freeze = |frozen: &Activations| {
            let layers = (frozen.layers(), &frozen.rounding);
            // The open file outlives its folder.
            let dir = tempfile::tempdir()?;
            Activations::compute(dir.path(), checkpoint, layers, &texts, options, |_, _| ())?;
            Activations::open(dir.path())
        };
        Ok(Self { activations: frozen.map(freeze).transpose()?, texts, labels, embeddings })
    }
}
