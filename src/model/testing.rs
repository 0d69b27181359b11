//! What the model's tests share: a tiny random classifier, and published ones with Transformers' outputs.

use serde::Deserialize;
use serde_json::json;

use super::checkpoint::{Checkpoint, Config, Embedding, Head, ModelFiles, hub};
use super::encoder::{Encoder, Parameter};
use super::inference::Backend;
use super::onnx::{EncoderGraph, Output};
use super::runtime::{LoadedGraph, RuntimeOptions};
pub use super::sample_model::SampleModel;
use super::training::initial_parameters;
use super::{Activations, Array, Choice, Model, Parameters, Precision, Rounding, Sample, Text, Weights};
use crate::maths::stats::testing::{assert_close, section};
use crate::support::device::Device;
use crate::support::random::Seed;

pub const REFERENCE: &str = include_str!("../../tests/reference/model_reference.json");
pub const ENGINE: RuntimeOptions = RuntimeOptions::new(Device::Cpu, 1);
const HEAD: &str = "head.safetensors";

/// One section of what `tests/reference/model_reference.py` writes.
#[derive(Deserialize)]
pub struct Published {
    name: String,
    commit: String,
    pub max_tokens: usize,
    pub ids: Vec<Vec<u32>>,
    pub logits: Vec<f32>,
    pub last_cls: Vec<f32>,
    pub middle_mean: Vec<f32>,
    pub all_layers_losses: Vec<f64>,
    pub top_layers_losses: Vec<f64>,
    pub weighted_losses: Vec<f64>,
}

impl Published {
    pub fn named(key: &str) -> Self {
        section(REFERENCE, key)
    }

    pub fn folder(&self) -> std::path::PathBuf {
        hub::fetch(&self.name, &self.commit, ModelFiles::Everything).unwrap()
    }

    /// The checkpoint under the head that the reference script gives it.
    pub fn sample_model(&self) -> SampleModel {
        let dir = tempfile::tempdir().unwrap();
        let Checkpoint { config, weights } =
            Checkpoint::convert(&self.folder(), dir.path(), Head::Dropped).unwrap();
        let mut head = Parameters::new();
        for Parameter { name, shape, .. } in Encoder::classifier(&config, None, 2).unwrap().parameters {
            let scale = if shape.len() == 1 { 0.0 } else { 0.05 };
            let values = (0..shape.iter().product())
                .map(|cell: usize| (scale * (0.37 * cell as f64 + 1.0).sin()) as f32);
            if !weights.has(&name) {
                head.insert(name, Array { shape, values: values.collect() });
            }
        }
        Weights::save(&head, &dir.path().join(HEAD)).unwrap();
        let weights = Weights::open(dir.path(), &[Checkpoint::WEIGHTS, HEAD]).unwrap();
        let texts =
            self.ids.iter().cloned().enumerate().map(|(id, tokens)| Text::whole(id, tokens)).collect();
        SampleModel { checkpoint: Checkpoint { config, weights }, texts, dir }
    }
}

impl SampleModel {
    pub fn tiny() -> Self {
        Self::random().unwrap()
    }

    /// One of each family, of ModernBERT's two poolings, and one that reads embeddings. ModernBERT's window
    /// is shorter than most of the texts.
    pub fn of_each_family() -> [Self; 6] {
        let distilbert = json!({
            "model_type": "distilbert", "vocab_size": 50, "dim": 32, "n_layers": 3, "n_heads": 4,
            "hidden_dim": 40, "max_position_embeddings": 24,
        });
        let modernbert = |pooling: &str, has_biases: bool| {
            json!({
                "model_type": "modernbert", "vocab_size": 50, "hidden_size": 32, "num_hidden_layers": 3,
                "num_attention_heads": 4, "intermediate_size": 40, "max_position_embeddings": 24,
                "local_attention": 6, "classifier_pooling": pooling, "norm_bias": has_biases,
                "mlp_bias": has_biases, "classifier_bias": has_biases, "embedding_dropout": 0.1,
                "attention_dropout": 0.2, "mlp_dropout": 0.15, "classifier_dropout": 0.3,
            })
        };
        let mpnet = json!({
            "model_type": "mpnet", "vocab_size": 50, "hidden_size": 32, "num_hidden_layers": 3,
            "num_attention_heads": 4, "intermediate_size": 40, "max_position_embeddings": 24,
        });
        let random = |json| Self::of(Config::parse(&json).unwrap()).unwrap();
        let embedding = Some(Embedding { is_first_token: false, is_normalised: true });
        let probe = Self::of(Config { embedding, ..Self::tiny().checkpoint.config }).unwrap();
        [
            Self::tiny(),
            probe,
            random(distilbert),
            random(mpnet),
            random(modernbert("mean", false)),
            random(modernbert("cls", true)),
        ]
    }

    pub fn parameters(&self, frozen: Option<usize>) -> Parameters {
        initial_parameters(&self.checkpoint, frozen, 2, Seed::new(0)).unwrap()
    }

    /// The texts' activations below the top two layers.
    pub fn freeze(&self) -> Activations {
        let layer = self.checkpoint.config.layers - 2;
        let model = Model::encoder(&self.graph(Output::Tokens { layer }), None, ENGINE).unwrap();
        Activations::write(self.dir.path(), layer, |append| {
            model.each(&self.texts, 1, |_, values| append(values))
        })
        .unwrap();
        Activations::open(self.dir.path()).unwrap()
    }
}

/// The rounding that a stage takes when it is given this precision.
pub fn rounded(graph: &EncoderGraph, precision: Precision, texts: &[Text]) -> Rounding {
    graph.settle(Choice::Given(precision), &Sample::of_all(texts), ENGINE).unwrap().rounding
}

/// Each text's output, one after another.
pub fn outputs(
    graph: &EncoderGraph,
    activations: Option<Activations>,
    texts: &[Text],
    passes: usize,
) -> Vec<f32> {
    all_outputs(Model::encoder(graph, activations, ENGINE).unwrap(), texts, passes)
}

/// The same from the graph that a GPU runs, in ONNX Runtime on the CPU.
pub fn graph_outputs(
    graph: &EncoderGraph,
    activations: Option<Activations>,
    texts: &[Text],
    passes: usize,
) -> Vec<f32> {
    let model = Model::on(graph, activations, |graph, activations| {
        Ok(Backend::from(LoadedGraph::encoder(graph, activations, ENGINE)?))
    });
    all_outputs(model.unwrap(), texts, passes)
}

fn all_outputs(model: Model, texts: &[Text], passes: usize) -> Vec<f32> {
    let mut all = Vec::new();
    let take = |_: &Text, values: &[f32]| {
        all.extend(values);
        Ok(())
    };
    model.each(texts, passes, take).unwrap();
    all
}

#[track_caller]
pub fn assert_all_close(what: &str, found: &[f32], expected: &[f32], tolerance: f64) {
    assert_eq!(found.len(), expected.len(), "{what}");
    for (&found, &expected) in found.iter().zip(expected) {
        assert_close(what, found.into(), expected.into(), tolerance);
    }
}
