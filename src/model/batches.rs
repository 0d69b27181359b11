//! Batches of texts, and their sorting by length under a budget of tokens, which shrinks when memory runs out.

use anyhow::Result;

use super::Activations;
use super::architecture::Config;
use super::text::Window;

/// Texts laid end to end, with no padding.
pub struct Batch {
    pub lengths: Vec<usize>,
    pub input: Input,
}

pub enum Input {
    /// Each token's row in the table of words, and in that of token types.
    Tokens {
        words: Vec<usize>,
        types: Vec<usize>,
    },
    Activations(Vec<f32>),
}

/// The rows of the windows' tokens, end to end: in the table of words, as `word_row` gives them, and in that of token types.
pub fn token_rows(
    windows: &[Window],
    config: &Config,
    word_row: impl Fn(u32) -> usize,
) -> Result<[Vec<usize>; 2]> {
    let (mut words, mut types) = (Vec::new(), Vec::new());
    for window in windows {
        window.check(config.vocabulary, config.max_tokens())?;
        words.extend(window.tokens.iter().map(|&token| word_row(token)));
        types.extend(window.type_rows(config.token_types)?);
    }
    Ok([words, types])
}

impl Batch {
    /// From the frozen layers' output if there is one, and else from the tokens, as [`token_rows`] gives them.
    pub fn of(
        windows: &[Window],
        config: &Config,
        frozen: Option<&Activations>,
        word_row: impl Fn(u32) -> usize,
    ) -> Result<Self> {
        let input = match frozen {
            Some(frozen) => Input::Activations(frozen.gather(windows.iter().copied(), config.width)?),
            None => {
                let [words, types] = token_rows(windows, config, word_row)?;
                Input::Tokens { words, types }
            }
        };
        Ok(Self { lengths: windows.iter().map(|window| window.tokens.len()).collect(), input })
    }

    pub fn select(&self, texts: &[usize]) -> Self {
        fn spans<T: Copy>(values: &[T], lengths: &[usize], texts: &[usize]) -> Vec<T> {
            let width = values.len() / lengths.iter().sum::<usize>();
            let span = |&text: &usize| {
                &values[width * lengths[..text].iter().sum::<usize>()..][..width * lengths[text]]
            };
            texts.iter().flat_map(span).copied().collect()
        }
        let input = match &self.input {
            Input::Tokens { words, types } => Input::Tokens {
                words: spans(words, &self.lengths, texts),
                types: spans(types, &self.lengths, texts),
            },
            Input::Activations(values) => Input::Activations(spans(values, &self.lengths, texts)),
        };
        Self { lengths: texts.iter().map(|&text| self.lengths[text]).collect(), input }
    }
}

pub struct Budget {
    /// The most tokens in a batch, padding included. A longer item goes alone.
    pub tokens: usize,
    /// Whether items of different lengths may share a batch.
    pub pads: bool,
}

impl Budget {
    /// Hands `work` every index of `lengths` once, shortest first and otherwise in order. A batch
    /// for which it runs out of memory is tried again in smaller ones.
    pub fn run(&mut self, lengths: &[usize], mut work: impl FnMut(&[usize]) -> Result<()>) -> Result<()> {
        let mut order: Vec<usize> = (0..lengths.len()).collect();
        order.sort_by_key(|&item| lengths[item]);
        let mut rest = &order[..];
        while let [first, others @ ..] = rest {
            let fits = |&(&item, count): &(&usize, usize)| {
                count * lengths[item] <= self.tokens && (self.pads || lengths[item] == lengths[*first])
            };
            let batch = &rest[..1 + others.iter().zip(2..).take_while(fits).count()];
            match work(batch) {
                Ok(()) => rest = &rest[batch.len()..],
                Err(error)
                    if batch.len() > 1 && crate::support::error::is_out_of_memory(&format!("{error:#}")) =>
                {
                    self.tokens = batch.len() * lengths[batch[batch.len() - 1]] / 2;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The batches that a device with room for `room` tokens finishes.
    fn batches(lengths: &[usize], tokens: usize, pads: bool, room: usize) -> Result<Vec<Vec<usize>>> {
        let mut done = Vec::new();
        Budget { tokens, pads }.run(lengths, |batch| {
            let tokens: usize = batch.iter().map(|&item| lengths[item]).sum();
            anyhow::ensure!(tokens <= room, "Failed to allocate memory for requested buffer");
            done.push(batch.to_vec());
            Ok(())
        })?;
        Ok(done)
    }

    #[test]
    fn batches_are_sorted_and_within_the_budget() {
        let lengths = [5, 2, 5, 30, 3, 5];
        assert_eq!(batches(&lengths, 10, false, 99).unwrap(), [&[1][..], &[4], &[0, 2], &[5], &[3]]);
        assert_eq!(batches(&lengths, 15, true, 99).unwrap(), [&[1, 4, 0][..], &[2, 5], &[3]]);
    }

    #[test]
    fn running_out_of_memory_halves_the_batch_until_one_item_is_too_much() {
        assert_eq!(batches(&[4; 7], 100, false, 13).unwrap(), [&[0, 1, 2][..], &[3, 4, 5], &[6]]);
        assert!(batches(&[4; 7], 100, false, 3).is_err());
    }
}
