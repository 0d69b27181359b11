//! A text or a pair of texts as token ids, and the windows that a model reads it in.

use anyhow::Result;

use crate::support::error::require;

/// Stands between the lists that a pair is made of. No vocabulary has so large an id.
const BREAK: u32 = u32::MAX;

#[derive(Clone)]
pub struct Text {
    pub id: usize,
    /// Its windows end to end, each with its own special tokens. A pair holds the lists that [`Text::pair`] was
    /// given, so that it is stored, hashed and compared as one text is. Read them through [`Text::windows`].
    pub tokens: Vec<u32>,
    /// The tokens in each window but the last.
    pub window: usize,
}

/// The part of a text that a model reads at once. A pair has one window: its two texts encoded together.
#[derive(Clone, Copy)]
pub struct Window<'a> {
    /// The text's id.
    pub id: usize,
    /// Where it starts among the text's tokens.
    pub start: usize,
    pub is_last: bool,
    pub tokens: &'a [u32],
    /// Each token's type. If it is empty, every token has type 0.
    types: &'a [u32],
    /// The two texts of a pair, each encoded alone.
    sides: Option<[&'a [u32]; 2]>,
    /// How much it counts in the text's output: its share of the tokens.
    pub share: f32,
}

impl Text {
    /// A text of one window.
    pub fn whole(id: usize, tokens: Vec<u32>) -> Self {
        Self { id, tokens, window: usize::MAX }
    }

    /// `joint` encodes both texts together, and `sides` each alone. `types` is empty, or has each joint token's type.
    pub fn pair(id: usize, joint: &[u32], types: &[u32], [first, second]: [&[u32]; 2]) -> Self {
        Self::whole(id, [joint, types, first, second].join(&BREAK))
    }

    pub fn is_pair(&self) -> bool {
        self.tokens.contains(&BREAK)
    }

    pub fn windows(&self) -> impl Iterator<Item = Window<'_>> {
        let mut lists = self.tokens.split(|&token| token == BREAK);
        let tokens = lists.next().unwrap_or_default();
        let types = lists.next().unwrap_or_default();
        let sides = lists.next().zip(lists.next()).map(<[_; 2]>::from);
        let length = if sides.is_some() { usize::MAX } else { self.window };
        tokens.chunks(length).enumerate().map(move |(index, own)| Window {
            id: self.id,
            start: index * length,
            is_last: index * length + own.len() == tokens.len(),
            tokens: own,
            types,
            sides,
            share: own.len() as f32 / tokens.len() as f32,
        })
    }

    /// Refuses a text that gives a model nothing to read.
    pub fn check_has_tokens(&self) -> Result<()> {
        require!(
            self.windows().next().is_some(),
            "the tokenizer gives no token for the text with id {}; remove it",
            self.id
        );
        Ok(())
    }

    /// Refuses a pair for a model of single texts, and the reverse.
    pub fn check_kind(&self, model_reads_pairs: bool) -> Result<()> {
        let kind = |is_pair| if is_pair { "a pair of texts" } else { "one text" };
        require!(
            self.is_pair() == model_reads_pairs,
            "the model reads {}, and the row with id {} is {}. Give it rows like those that it was trained on",
            kind(model_reads_pairs),
            self.id,
            kind(self.is_pair())
        );
        Ok(())
    }
}

impl Window<'_> {
    /// Each token's type, as the tokenizer gave it.
    pub fn types(&self) -> impl Iterator<Item = u32> {
        self.types.iter().copied().chain(std::iter::repeat(0)).take(self.tokens.len())
    }

    /// Each token's row in a model's table of `count` token types. A model with one type tells no tokens apart.
    pub fn type_rows(&self, count: usize) -> Result<Vec<usize>> {
        let rows = Vec::from_iter(self.types().map(|kind| if count > 1 { kind as usize } else { 0 }));
        require!(
            rows.iter().all(|&row| row < count),
            "the pair with id {} has a token type that the model lacks; use the model's own tokenizer",
            self.id
        );
        Ok(rows)
    }

    /// The two texts of a pair, each as a window of its own.
    pub fn sides(&self) -> Option<[Self; 2]> {
        Some(self.sides?.map(|tokens| Self { tokens, types: &[], sides: None, ..*self }))
    }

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
