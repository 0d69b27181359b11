//! The reference values that `tests/reference/scores_reference.py` writes.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::stats::testing::section;

pub fn reference<T: DeserializeOwned>(name: &str) -> T {
    section(include_str!("../../tests/reference/scores_reference.json"), name)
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
