//! The reference values that the scripts in `tests/reference/` write.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Labelled, LatentScore};
use crate::maths::stats::testing::{assert_close, section};

pub fn reference<T: DeserializeOwned>(name: &str) -> T {
    section(include_str!("../../../tests/reference/scores_reference.json"), name)
}

/// Row-major latents of `width` values a row.
pub fn rows(values: &[f32], width: usize) -> impl super::density::Latents {
    move |visit: &mut dyn FnMut(&[f32])| {
        values.chunks_exact(width).for_each(visit);
        Ok(())
    }
}

/// One text's passes, and its score under each reduction.
#[derive(Deserialize)]
pub struct Passes {
    pub logits: Vec<Vec<f32>>,
    pub samples: Vec<Vec<f64>>,
    pub mean: Vec<f64>,
    pub scores: BTreeMap<String, f64>,
}

/// Latents to fit and to score, and the scores under each look-up and bandwidth.
#[derive(Deserialize)]
pub struct Densities {
    pub width: usize,
    pub bins: usize,
    pub train: Vec<f32>,
    pub queries: Vec<f32>,
    #[serde(flatten)]
    pub scores: BTreeMap<String, Vec<f64>>,
}

/// One section of what `tests/reference/classes_reference.py` writes.
pub fn class_reference<T: DeserializeOwned>(name: &str) -> T {
    section(include_str!("../../../tests/reference/classes_reference.json"), name)
}

/// Row-major latents, one for each label.
pub fn labelled(values: &[f32], labels: &[usize]) -> impl Labelled {
    move |visit: &mut dyn FnMut(&[f32], usize)| {
        values
            .chunks(values.len() / labels.len())
            .zip(labels)
            .for_each(|(latent, &label)| visit(latent, label));
        Ok(())
    }
}

/// Latents of three classes to fit, others to score, and the scores of each method.
#[derive(Deserialize)]
pub struct Classes {
    train: Vec<f32>,
    labels: Vec<usize>,
    queries: Vec<f32>,
    scores: BTreeMap<String, Vec<f64>>,
}

impl Classes {
    pub fn reference() -> Self {
        class_reference("latents")
    }

    pub fn training(&self) -> impl Labelled {
        labelled(&self.train, &self.labels)
    }

    /// Also checks that a latent scores the same alone as among others.
    #[track_caller]
    pub fn check(&self, name: &str, fitted: &dyn LatentScore, tolerance: f64) {
        let found = fitted.scores(&self.queries);
        let expected = &self.scores[name];
        assert_eq!(found.len(), expected.len());
        let queries = self.queries.chunks(self.queries.len() / expected.len());
        for ((found, &expected), query) in found.into_iter().zip(expected).zip(queries) {
            assert_close(name, found, expected, tolerance);
            assert_close(name, fitted.scores(query)[0], expected, tolerance);
        }
    }
}
