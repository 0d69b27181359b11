//! A model's outputs on a corpus, kept so that no later stage runs it on the same texts again.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;

use super::{Array, Parameters, Text, Weights};
use crate::support::files;

const VALUES: &str = "known/outputs.safetensors";
const KEYS: &str = "known/keys";
const TENSOR: &str = "outputs";

type Key = [u8; 16];

/// A text is found by its tokens, so an output cannot be taken for another text's.
pub struct KnownOutputs {
    values: Weights,
    rows: HashMap<Key, usize>,
    pub width: usize,
}

fn key(text: &Text) -> Key {
    let hash = blake3::hash(bytemuck::cast_slice(&text.tokens));
    std::array::from_fn(|byte| hash.as_bytes()[byte])
}

impl KnownOutputs {
    /// `values` has a row for each text.
    pub fn write(dir: &Path, texts: &[Text], values: Vec<f32>) -> Result<()> {
        files::write(&dir.join(KEYS), Vec::from_iter(texts.iter().flat_map(key)))?;
        let array = Array { shape: vec![texts.len(), values.len() / texts.len()], values };
        Weights::save(&Parameters::from([(TENSOR.into(), array)]), &dir.join(VALUES))
    }

    pub fn open(dir: &Path) -> Result<Self> {
        let values = Weights::open(dir, &[VALUES])?;
        let rows = std::fs::read(dir.join(KEYS))?.as_chunks().0.iter().copied().zip(0..).collect();
        Ok(Self { width: values.get(TENSOR)?.shape[1], values, rows })
    }

    pub fn open_if_any(dir: &Path) -> Result<Option<Self>> {
        dir.join(KEYS).exists().then(|| Self::open(dir)).transpose()
    }

    /// Whether a file of an artifact is one of its own.
    pub fn is_file(name: &str) -> bool {
        [VALUES, KEYS].contains(&name)
    }

    /// Every row, in the order of the corpus.
    pub fn all(&self) -> Result<&[f32]> {
        Ok(self.values.get(TENSOR)?.values)
    }

    pub fn get(&self, text: &Text) -> Option<&[f32]> {
        let row = self.rows.get(&key(text))?;
        Some(&self.all().ok()?[row * self.width..][..self.width])
    }
}
