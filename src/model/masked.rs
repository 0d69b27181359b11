//! A masked language model: how likely each piece of its vocabulary is in a gap.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use faer::{Mat, MatRef};
use rayon::prelude::*;
use tokenizers::Tokenizer;

use super::checkpoint::{Checkpoint, DECODER_BIAS, DECODER_WEIGHT, PairReading, TextTokenizer};
use super::encoder::{Encoder, Wanted};
use super::onnx::{EncoderGraph, Output};
use super::runtime::RuntimeOptions;
use super::{Choice, Model, Sample, Settled, Text, tokens_in};
use crate::support::error::bad_input;

/// Gaps decoded together, so that the decoder's weights are read once for all of them.
const BLOCK: usize = 64;
/// Pieces of the vocabulary that a thread decodes at a time.
const PIECES: usize = 4096;

/// A text with a word to hide, after any first sentence that stays whole.
pub struct Cloze {
    pub first: Option<String>,
    pub text: String,
    /// The word's bytes in `text`.
    pub gap: Range<usize>,
    /// How many masks take its place.
    pub masks: usize,
}

pub struct MaskedLanguageModel {
    checkpoint: Checkpoint,
    tokenizer: Tokenizer,
    model: Model,
    mask: u32,
    separator: u32,
}

impl MaskedLanguageModel {
    /// `dir` holds a checkpoint that was converted with its head, and its tokenizer.
    pub fn open(dir: &Path, options: RuntimeOptions) -> Result<Self> {
        let mut checkpoint = Checkpoint::open(dir)?;
        let mut tokenizer = TextTokenizer::read(dir)?.take_inner();
        // A `[MASK]` in a user's sentence is text.
        tokenizer.set_encode_special_tokens(true);
        let special = |names: [&str; 2]| {
            let id = names.iter().find_map(|name| tokenizer.token_to_id(name));
            id.ok_or_else(|| {
                bad_input!("the tokenizer has neither {} nor {}; use another model", names[0], names[1])
            })
        };
        let mask = special(["[MASK]", "<mask>"])?;
        let separator = special(["[SEP]", "</s>"])?;
        // A cloze is read as a pair, whether or not it has a first sentence.
        checkpoint.config.pairs = Some(PairReading::Jointly);
        let graph = EncoderGraph::plain(&checkpoint.config, &checkpoint.weights, Output::Masked);
        let model = Model::encoder(&graph, None, options)?;
        Ok(Self { checkpoint, tokenizer, model, mask, separator })
    }

    /// Goes on in the chosen precision, for clozes like these, of which it will read `times` as many.
    pub fn round(
        &mut self,
        choice: Choice,
        clozes: &[Cloze],
        times: usize,
        options: RuntimeOptions,
    ) -> Result<Settled> {
        let (texts, _) = self.encode_all(clozes)?;
        let graph = EncoderGraph::plain(&self.checkpoint.config, &self.checkpoint.weights, Output::Masked);
        let settled = graph.settle(choice, &Sample::of(&texts, times * tokens_in(&texts)), options)?;
        if !settled.rounding.is_empty() {
            self.model =
                Model::encoder(&EncoderGraph { rounding: &settled.rounding, ..graph }, None, options)?;
        }
        Ok(settled)
    }

    /// Each word's pieces in the middle of a sentence. A word that the vocabulary cannot spell has none.
    pub fn pieces(&self, words: &[impl AsRef<str>]) -> Result<Vec<Vec<u32>>> {
        let spaced: Vec<String> = words.iter().map(|word| format!(" {}", word.as_ref())).collect();
        let unknown = ["[UNK]", "<unk>"].iter().find_map(|token| self.tokenizer.token_to_id(token));
        let is_known = |&id: &u32| Some(id) != unknown && (id as usize) < self.checkpoint.config.vocabulary;
        let encoded = self.tokenizer.encode_batch_fast(spaced, false).map_err(|error| anyhow!(error))?;
        let ids = encoded.iter().map(|encoding| encoding.get_ids());
        Ok(ids.map(|ids| if ids.iter().all(is_known) { ids.into() } else { Vec::new() }).collect())
    }

    /// The words that pass `keep` and are one piece of the vocabulary.
    pub fn whole_words(&self, keep: impl Fn(&str) -> bool) -> Result<Vec<String>> {
        let spelled = (0..self.tokenizer.get_vocab_size(true) as u32)
            .filter_map(|id| self.tokenizer.decode(&[id], true).ok());
        let words: BTreeSet<String> =
            spelled.map(|word| word.trim().to_owned()).filter(|word| keep(word)).collect();
        let words = Vec::from_iter(words);
        let pieces = self.pieces(&words)?;
        Ok(words
            .into_iter()
            .zip(pieces)
            .filter(|(_, pieces)| pieces.len() == 1)
            .map(|(word, _)| word)
            .collect())
    }

    /// Hands `take` each cloze's number and, for each of its masks, every piece's log-probability.
    pub fn predict(
        &mut self,
        clozes: &[Cloze],
        mut take: impl FnMut(usize, &[Vec<f32>]) -> Result<()>,
    ) -> Result<()> {
        let (texts, gaps) = self.encode_all(clozes)?;
        let checkpoint = &self.checkpoint;
        let width = self.checkpoint.config.width;
        let mut vectors = Vec::new();
        let mut first = 0;
        self.model.each(&texts, 1, |text, tokens| {
            vectors.extend(&tokens[gaps[text.id].start * width..gaps[text.id].end * width]);
            if vectors.len() >= BLOCK * width || text.id + 1 == texts.len() {
                let decoded = decode(checkpoint, &std::mem::take(&mut vectors))?;
                let mut rest = &decoded[..];
                for (id, gap) in gaps[..=text.id].iter().enumerate().skip(first) {
                    take(id, rest.split_off(..gap.len()).context("a mask was not decoded")?)?;
                }
                first = text.id + 1;
            }
            Ok(())
        })
    }

    fn encode_all(&self, clozes: &[Cloze]) -> Result<(Vec<Text>, Vec<Range<usize>>)> {
        let mut texts = Vec::new();
        let mut gaps = Vec::new();
        for (id, cloze) in clozes.iter().enumerate() {
            let (tokens, gap) = self.encode(cloze)?;
            let first_end = tokens.iter().position(|&token| token == self.separator).unwrap_or(tokens.len());
            let types = Vec::from_iter((0..tokens.len()).map(|token| u32::from(token > first_end)));
            texts.push(Text::pair(id, &tokens, &types, [&[], &[]]));
            gaps.push(gap);
        }
        Ok((texts, gaps))
    }

    /// The tokens, and where the masks are. A text too long for the model loses the ends furthest from them.
    fn encode(&self, Cloze { first, text, gap, masks }: &Cloze) -> Result<(Vec<u32>, Range<usize>)> {
        let encoding = match first {
            Some(first) => self.tokenizer.encode((first.as_str(), text.as_str()), true),
            None => self.tokenizer.encode(text.as_str(), true),
        };
        let encoding = encoding.map_err(|error| anyhow!(error))?;
        let sequences = encoding.get_sequence_ids();
        let offsets = encoding.get_offsets();
        // The space before a word belongs to its first piece, or is a piece of its own.
        let from = text[..gap.start].trim_end().len();
        let own = |&token: &usize| sequences[token] == Some(first.is_some().into());
        let start = (0..encoding.len())
            .filter(own)
            .find(|&token| offsets[token].1 > from)
            .unwrap_or(encoding.len().saturating_sub(1));
        let hidden =
            (start..encoding.len()).take_while(|token| own(token) && offsets[*token].0 < gap.end).count();
        let mut tokens = encoding.get_ids().to_vec();
        tokens.splice(start..start + hidden, vec![self.mask; *masks]);
        let most = self.checkpoint.config.max_tokens();
        let cut = tokens.len().saturating_sub(most).min(start.saturating_sub(most / 2));
        tokens.drain(..cut);
        tokens.truncate(most);
        anyhow::ensure!(start - cut + masks <= tokens.len(), "the model reads only {most} tokens");
        Ok((tokens, start - cut..start - cut + masks))
    }
}

/// The log-softmax of each vector's logits. It is done here because ONNX Runtime would copy the
/// decoder, which is most of a multilingual model.
fn decode(Checkpoint { config, weights }: &Checkpoint, vectors: &[f32]) -> Result<Vec<Vec<f32>>> {
    let words = Encoder::new(config, None, &[Wanted::Masked])?.words().context("there are no embeddings")?;
    let decoder = weights.get(DECODER_WEIGHT).or_else(|_| weights.get(words))?;
    let bias = weights.get(DECODER_BIAS)?.values;
    let matrix =
        |values| MatRef::from_row_major_slice(values, <[f32]>::len(values) / config.width, config.width);
    let parts: Vec<Mat<f32>> = decoder
        .values
        .par_chunks(PIECES * config.width)
        .map(|rows| matrix(rows) * matrix(vectors).transpose())
        .collect();
    let normalised = |gap: usize| {
        let products = parts.iter().flat_map(|part| part.col_as_slice(gap));
        let mut logits: Vec<f32> = products.zip(bias).map(|(product, bias)| product + bias).collect();
        let top = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        let total = top + logits.iter().map(|logit| f64::from((logit - top).exp())).sum::<f64>().ln() as f32;
        logits.iter_mut().for_each(|logit| *logit -= total);
        logits
    };
    Ok((0..vectors.len() / config.width).into_par_iter().map(normalised).collect())
}
