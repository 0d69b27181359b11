//! What the model's tests share: a tiny random classifier, and published ones with Transformers' outputs.

use serde::Deserialize;

use super::checkpoint::{Checkpoint, Head, ModelFiles, hub};
use super::onnx::{EncoderGraph, Output};
use super::runtime::RuntimeOptions;
pub use super::sample_model::SampleModel;
use super::training::initial_parameters;
use super::{Activations, Array, Model, Parameters, Text, Weights};
use crate::maths::stats::testing::{assert_close, section};
use crate::support::device::Device;
use crate::support::random::Seed;

pub const REFERENCE: &str = include_str!("../../tests/reference/model_reference.json");
pub const ENGINE: RuntimeOptions = RuntimeOptions { device: Device::Cpu, threads: 1, int8_range: None };
const HEAD: &str = "head.safetensors";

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
        hub::fetch(&self.name, &self.commit, ModelFiles::Everything).unwrap()
    }

    /// The checkpoint under the head that the reference script gives it.
    pub fn sample_model(&self) -> SampleModel {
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
        SampleModel { checkpoint: Checkpoint { config, weights }, texts, dir }
    }
}

impl SampleModel {
    pub fn tiny() -> Self {
        Self::random().unwrap()
    }

    pub fn parameters(&self, frozen: Option<usize>) -> Parameters {
        initial_parameters(&self.checkpoint, frozen, 2, Seed::new(0)).unwrap()
    }

    /// The texts' activations below the top two layers.
    pub fn freeze(&self) -> Activations {
        let layer = self.checkpoint.config.layers - 2;
        let mut model = Model::encoder(&self.graph(Output::Tokens { layer }), None, ENGINE).unwrap();
        Activations::write(self.dir.path(), layer, |append| {
            model.each(&self.texts, 1, |_, values| append(values))
        })
        .unwrap();
        Activations::open(self.dir.path()).unwrap()
    }
}

/// Each text's output, one after another.
pub fn outputs(
    graph: &EncoderGraph,
    activations: Option<Activations>,
    texts: &[Text],
    passes: usize,
) -> Vec<f32> {
    let mut all = Vec::new();
    let take = |_: &Text, values: &[f32]| {
        all.extend(values);
        Ok(())
    };
    Model::encoder(graph, activations, ENGINE).unwrap().each(texts, passes, take).unwrap();
    all
}

#[track_caller]
pub fn assert_all_close(what: &str, found: &[f32], expected: &[f32], tolerance: f64) {
    assert_eq!(found.len(), expected.len(), "{what}");
    for (&found, &expected) in found.iter().zip(expected) {
        assert_close(what, found.into(), expected.into(), tolerance);
    }
}
