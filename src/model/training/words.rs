//! The words that some texts use. A network holds only their rows of the word table.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Batch;
use crate::model::checkpoint::Config;
use crate::model::encoder::Encoder;
use crate::model::{Activations, Array, Parameters, Text, Window};

pub struct Words<'a> {
    config: &'a Config,
    frozen: Option<&'a Activations>,
    used: Vec<u32>,
    /// The most tokens in a window.
    pub longest: usize,
}

impl<'a> Words<'a> {
    /// Refuses a text that the model cannot read.
    pub fn of<'t>(
        config: &'a Config,
        frozen: Option<&'a Activations>,
        texts: impl Iterator<Item = &'t Text>,
    ) -> Result<Self> {
        let mut windows = Vec::new();
        for text in texts {
            text.check_has_tokens()?;
            text.check_kind(config.pairs.is_some())?;
            windows.extend(text.windows());
        }
        Self::of_windows(config, frozen, &windows)
    }

    pub fn of_windows(
        config: &'a Config,
        frozen: Option<&'a Activations>,
        windows: &[Window],
    ) -> Result<Self> {
        let mut used = BTreeSet::new();
        let mut longest = 0;
        for window in windows {
            window.check(config.vocabulary, config.max_tokens())?;
            used.extend(window.tokens);
            longest = longest.max(window.tokens.len());
        }
        Ok(Self { config, frozen, used: used.into_iter().collect(), longest })
    }

    pub fn batch(&self, windows: &[Window]) -> Result<Batch> {
        Batch::of(windows, self.config, self.frozen, |token| self.used.partition_point(|&word| word < token))
    }

    /// Copies of those parameters that the encoder reads, with any word table cut down.
    pub fn narrow(&self, encoder: &Encoder, all: &Parameters) -> Parameters {
        let copy = |(name, array): (&String, &Array)| {
            (name.clone(), if encoder.words() == Some(name) { self.used_rows(array) } else { array.clone() })
        };
        all.iter().filter(|(name, _)| encoder.reads(name)).map(copy).collect()
    }

    /// The same in place. It gives any whole word table, with its name.
    pub fn narrow_in_place(&self, encoder: &Encoder, all: &mut Parameters) -> Option<(&'static str, Array)> {
        all.retain(|name, _| encoder.reads(name));
        let name = encoder.words()?;
        let table = all.get_mut(name)?;
        Some((name, std::mem::replace(table, self.used_rows(table))))
    }

    fn used_rows(&self, table: &Array) -> Array {
        let width = table.shape[1];
        let rows = self.used.iter().flat_map(|&word| &table.values[word as usize * width..][..width]);
        Array { shape: vec![self.used.len(), width], values: rows.copied().collect() }
    }

    /// Puts the trained rows back. A word that no text holds never has a gradient, so all that AdamW does to it is
    /// decay, which is applied here.
    pub fn restore(&self, mut whole: Array, decay: f64, trained: &Array) -> Array {
        let width = whole.shape[1];
        whole.values.iter_mut().for_each(|value| *value *= decay as f32);
        for (&word, row) in self.used.iter().zip(trained.values.chunks(width)) {
            whole.values[word as usize * width..][..width].copy_from_slice(row);
        }
        whole
    }
}
