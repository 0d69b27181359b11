//! The tiny tokenizers and classifiers of `tests/reference/tasks_reference.py`, with what Transformers gives for them.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::checkpoint::{CONFIG_FILE, Checkpoint, Head, RawText, TextTokenizer, TokenLimit, WEIGHT_FILES};
use super::testing::{SampleModel, assert_all_close};
use super::{Array, Parameters, Text, Weights};
use crate::maths::stats::testing::section;

pub const REFERENCE: &str = include_str!("../../tests/reference/tasks_reference.json");

#[derive(Deserialize)]
pub struct TokenizerCase {
    files: BTreeMap<String, Value>,
    /// The pairs under each of two limits.
    pub encoded: Vec<EncodedPairs>,
    /// The two texts of the first pair, each alone.
    pub first_sides: [Vec<u32>; 2],
    /// The second text of each pair, alone.
    singles: Vec<Vec<u32>>,
}

#[derive(Deserialize)]
pub struct EncodedPairs {
    pub max_tokens: usize,
    pub ids: Vec<Vec<u32>>,
    pub types: Vec<Vec<u32>>,
    pub is_cut: Vec<bool>,
}

#[derive(Deserialize)]
pub struct ModelCase {
    config: Value,
    /// Their published names and shapes.
    tensors: Vec<(String, Vec<usize>)>,
    /// On pairs, with one class for each.
    pub pairs: FirstStep,
    /// On single texts, with any number of labels for each.
    pub labels: FirstStep,
}

#[derive(Deserialize)]
pub struct FirstStep {
    pub logits: Vec<f32>,
    pub loss: f64,
    /// For each published tensor, its gradient's products with the first few waves.
    gradients: BTreeMap<String, Vec<f32>>,
}

fn wave(size: usize, phase: usize) -> impl Iterator<Item = f64> {
    (0..size).map(move |cell| (0.37 * cell as f64 * cell as f64 + phase as f64).sin())
}

impl TokenizerCase {
    pub fn all() -> BTreeMap<String, Self> {
        section(REFERENCE, "tokenizers")
    }

    /// The tokenizer as a later stage has it: saved, and read again.
    pub fn tokenizer(&self) -> TextTokenizer {
        let [published, saved] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        for (name, content) in &self.files {
            let text = content.as_str().map_or(content.to_string(), String::from);
            std::fs::write(published.path().join(name), text).unwrap();
        }
        TextTokenizer::read(published.path()).unwrap().save(saved.path()).unwrap();
        TextTokenizer::read(saved.path()).unwrap()
    }

    /// The reference's pairs, and whether each was cut.
    pub fn pairs(&self, max_tokens: usize) -> (Vec<Text>, Vec<bool>) {
        let pairs: Vec<(String, Option<String>)> = section(REFERENCE, "pairs");
        let mut tokenizer = self.tokenizer();
        let frame = tokenizer.set_limit(TokenLimit::one_window(max_tokens)).unwrap();
        tokenizer.encode_in(frame, Vec::from_iter(pairs.into_iter().map(RawText::from))).unwrap()
    }
}

impl ModelCase {
    /// One of each family, with its tokenizer.
    pub fn all() -> Vec<(Self, TokenizerCase)> {
        let mut tokenizers = TokenizerCase::all();
        let models: BTreeMap<String, Self> = section(REFERENCE, "models");
        assert_eq!(models.len(), 5);
        models.into_iter().map(|(name, model)| (model, tokenizers.remove(&name).unwrap())).collect()
    }

    /// The classifier, read from the files that Transformers would have saved.
    fn sample_model(&self, texts: Vec<Text>) -> SampleModel {
        let [published, dir] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let tensor = |(phase, (name, shape)): (usize, &(String, Vec<usize>))| {
            let centre = f64::from(shape.len() == 1 && name.ends_with(".weight"));
            let values = wave(shape.iter().product(), phase).map(|value| (centre + 0.4 * value) as f32);
            (name.clone(), Array { shape: shape.clone(), values: values.collect() })
        };
        let tensors = self.tensors.iter().enumerate().map(tensor).collect();
        Weights::publish(&tensors, &published.path().join(WEIGHT_FILES[0])).unwrap();
        std::fs::write(published.path().join(CONFIG_FILE), self.config.to_string()).unwrap();
        let mut checkpoint = Checkpoint::convert(published.path(), dir.path(), Head::Required).unwrap();
        checkpoint.config = checkpoint.config.for_texts(&texts);
        SampleModel { checkpoint, texts, dir }
    }

    pub fn on_single_texts(&self, tokenizer: &TokenizerCase) -> SampleModel {
        self.sample_model(
            tokenizer.singles.iter().enumerate().map(|(id, ids)| Text::whole(id, ids.clone())).collect(),
        )
    }

    pub fn on_pairs(&self, tokenizer: &TokenizerCase) -> SampleModel {
        self.sample_model(tokenizer.pairs(tokenizer.encoded[0].max_tokens).0)
    }
}

impl FirstStep {
    /// `gradients` has every parameter that learns, by duda's name for it.
    pub fn assert_gradients(&self, model: &SampleModel, gradients: &Parameters) {
        let config = &model.checkpoint.config;
        let encoder = model.graph(super::onnx::Output::Logits).encoder().unwrap();
        let mut published: BTreeMap<String, Vec<f32>> = BTreeMap::new();
        for parameter in
            encoder.parameters.iter().filter(|own| Some(own.name.as_str()) != encoder.offset_bias())
        {
            let name = parameter.slice.as_ref().map_or(&parameter.name, |slice| &slice.of);
            let name = config.family().unwrap().published_name(config, name);
            published.entry(name).or_default().extend(&gradients[&parameter.name].values);
        }
        assert_eq!(published.len() + usize::from(encoder.offset_bias().is_some()), self.gradients.len());
        for (name, gradient) in published {
            let expected = &self.gradients[&name];
            let product =
                |phase| wave(gradient.len(), phase).zip(&gradient).map(|(a, &b)| a as f32 * b).sum();
            assert_all_close(&name, &Vec::from_iter((0..expected.len()).map(product)), expected, 1e-5);
        }
    }
}
