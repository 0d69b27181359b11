//! What the model's tests share: a tiny random classifier, and published ones with Transformers' outputs.

use rand::RngExt;
use serde::Deserialize;
use tempfile::TempDir;

use super::checkpoint::{Checkpoint, Config, Head, Needs, Parameter, Source};
use super::onnx::{BertGraph, Output, Precision};
use super::runtime::Engine;
use super::training::initial_parameters;
use super::{Activations, Array, Model, Parameters, Text, Weights};
use crate::engine::Device;
use crate::random::Seed;
use crate::stats::testing::{assert_close, section};

pub const REFERENCE: &str = include_str!("../../tests/reference/model_reference.json");
pub const ENGINE: Engine = Engine { device: Device::Cpu, threads: 1 };
const HEAD: &str = "head.safetensors";

/// A two-class classifier in a temporary folder, and texts for it.
pub struct Specimen {
    pub checkpoint: Checkpoint,
    pub texts: Vec<Text>,
    dir: TempDir,
}

/// One section of what `tests/reference/model_reference.py` writes.
#[derive(Deserialize)]
pub struct Published {
    name: String,
    commit: String,
    pub ids: Vec<Vec<u32>>,
    pub logits: Vec<f32>,
    pub last_cls: Vec<f32>,
    pub sixth_mean: Vec<f32>,
    pub all_layers_losses: Vec<f64>,
    pub top_layers_losses: Vec<f64>,
}

impl Published {
    pub fn named(key: &str) -> Self {
        section(REFERENCE, key)
    }

    pub fn folder(&self) -> std::path::PathBuf {
        Source::fetch(&self.name, &self.commit, Needs::Everything).unwrap()
    }

    /// The checkpoint under the head that the reference script gives it.
    pub fn specimen(&self) -> Specimen {
        let dir = tempfile::tempdir().unwrap();
        let config = Checkpoint::convert(&self.folder(), dir.path(), Head::Dropped).unwrap().config;
        let weight = (0..2 * config.width).map(|cell| (0.05 * (0.37 * cell as f64 + 1.0).sin()) as f32);
        let head = Parameters::from([
            ("classifier.weight".into(), Array { shape: vec![2, config.width], values: weight.collect() }),
            ("classifier.bias".into(), Array { shape: vec![2], values: vec![0.0; 2] }),
        ]);
        Weights::save(&head, &dir.path().join(HEAD)).unwrap();
        let weights = Weights::open(dir.path(), &[Checkpoint::WEIGHTS, HEAD]).unwrap();
        let texts = self.ids.iter().cloned().enumerate().map(|(id, tokens)| Text { id, tokens }).collect();
        Specimen { checkpoint: Checkpoint { config, weights }, texts, dir }
    }
}

impl Specimen {
    /// Three random layers, and twelve texts of which several share a length.
    pub fn tiny() -> Self {
        let config = Config {
            vocabulary: 50,
            width: 32,
            layers: 3,
            heads: 4,
            feed_forward: 40,
            positions: 24,
            first_position: 2,
            token_types: 2,
            epsilon: 1e-12,
            hidden_dropout: 0.1,
            attention_dropout: 0.2,
            classifier_dropout: 0.3,
            initializer_range: 0.02,
            labels: Vec::new(),
        };
        let mut rng = Seed::new(5).rng();
        let wanted = [
            config.embedding_parameters(),
            config.layer_parameters(0..config.layers),
            config.pooler_parameters().into(),
            config.classifier_parameters(2).into(),
        ];
        let mut parameters = Parameters::new();
        for Parameter { name, shape } in wanted.into_iter().flatten() {
            let centre = f32::from(name.ends_with("LayerNorm.weight"));
            let values = (0..shape.iter().product()).map(|_| centre + rng.random_range(-0.3..0.3)).collect();
            parameters.insert(name, Array { shape, values });
        }
        let dir = tempfile::tempdir().unwrap();
        Weights::save(&parameters, &dir.path().join(Checkpoint::WEIGHTS)).unwrap();
        let weights = Weights::open(dir.path(), &[Checkpoint::WEIGHTS]).unwrap();
        let lengths = [7, 3, 7, 22, 2, 7, 19, 3, 12, 7, 17, 5].into_iter().enumerate();
        let texts = lengths
            .map(|(id, length)| Text { id, tokens: (0..length).map(|_| rng.random_range(0..40)).collect() })
            .collect();
        Self { checkpoint: Checkpoint { config, weights }, texts, dir }
    }

    pub fn graph(&self, output: Output) -> BertGraph<'_> {
        let Checkpoint { config, weights } = &self.checkpoint;
        BertGraph { config, weights, frozen: None, dropout: None, output, precision: Precision::F32 }
    }

    pub fn parameters(&self, frozen: Option<usize>) -> Parameters {
        initial_parameters(&self.checkpoint, frozen, 2, Seed::new(0)).unwrap()
    }

    /// The texts' activations below the top two layers.
    pub fn freeze(&self) -> Activations {
        let layer = self.checkpoint.config.layers - 2;
        let mut model = Model::bert(&self.graph(Output::Tokens { layer }), None, ENGINE).unwrap();
        Activations::write(self.dir.path(), layer, |append| {
            model.each(&self.texts, 1, |_, values| append(values))
        })
        .unwrap();
        Activations::open(self.dir.path()).unwrap()
    }
}

/// Each text's output, one after another.
pub fn outputs(
    graph: &BertGraph,
    activations: Option<Activations>,
    texts: &[Text],
    passes: usize,
) -> Vec<f32> {
    let mut all = Vec::new();
    let take = |_: &Text, values: &[f32]| {
        all.extend(values);
        Ok(())
    };
    Model::bert(graph, activations, ENGINE).unwrap().each(texts, passes, take).unwrap();
    all
}

#[track_caller]
pub fn assert_all_close(what: &str, found: &[f32], expected: &[f32], tolerance: f64) {
    assert_eq!(found.len(), expected.len(), "{what}");
    for (&found, &expected) in found.iter().zip(expected) {
        assert_close(what, found.into(), expected.into(), tolerance);
    }
}
