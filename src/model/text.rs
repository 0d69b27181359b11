//! A text as token ids, and the windows that a model reads it in.

use anyhow::Result;

use crate::support::error::require;

#[derive(Clone)]
pub struct Text {
    pub id: usize,
    /// Its windows end to end, each with its own special tokens.
    pub tokens: Vec<u32>,
    /// The tokens in each window but the last.
    pub window: usize,
}

/// The part of a text that a model reads at once.
#[derive(Clone, Copy)]
pub struct Window<'a> {
    /// The text's.
    pub id: usize,
    /// Where it starts among the text's tokens.
    pub start: usize,
    pub tokens: &'a [u32],
    /// How much it counts in the text's output: its share of the tokens.
    pub share: f32,
}

impl Text {
    /// A text of one window.
    pub fn whole(id: usize, tokens: Vec<u32>) -> Self {
        Self { id, tokens, window: usize::MAX }
    }

    pub fn windows(&self) -> impl Iterator<Item = Window<'_>> {
        self.tokens.chunks(self.window).enumerate().map(|(index, tokens)| Window {
            id: self.id,
            start: index * self.window,
            tokens,
            share: tokens.len() as f32 / self.tokens.len() as f32,
        })
    }
}

impl Window<'_> {
    /// Whether a model of these sizes can read it.
    pub fn check(&self, vocabulary: usize, max_tokens: usize) -> Result<()> {
        let id = self.id;
        let length = self.tokens.len();
        require!(
            length <= max_tokens,
            "the text with id {id} has {length} tokens and the model takes {max_tokens}; lower `max_tokens` in the `tokenize` stage"
        );
        require!(
            self.tokens.iter().all(|&token| (token as usize) < vocabulary),
            "the text with id {id} has a token outside the model's vocabulary; use the model's own tokenizer"
        );
        Ok(())
    }

    pub fn check_output(&self, values: &[f32]) -> Result<()> {
        require!(
            !values.is_empty() && values.iter().all(|value| value.is_finite()),
            "the model's output for the text with id {} is not a finite number; check its weights",
            self.id
        );
        Ok(())
    }

    /// Adds its share of its output to the text's, which its first window starts.
    pub fn add_to(&self, mean: &mut Vec<f32>, output: &[f32]) {
        let shares = output.iter().map(|value| value * self.share);
        match self.start {
            0 => *mean = shares.collect(),
            _ => mean.iter_mut().zip(shares).for_each(|(sum, share)| *sum += share),
        }
    }
}
