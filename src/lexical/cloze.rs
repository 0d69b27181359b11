//! Asks a masked language model which words could stand in for an item's hard word.
//!
//! A word of k pieces is scored in a gap of k masks, as the sum of its pieces' log-probabilities.

use std::collections::BTreeSet;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Language;
use super::forms::is_variant;
use super::items::{Item, locate};
use crate::model::{Cloze, MaskedLanguageModel};

/// A longer substitute is scored by its first pieces.
const MOST_MASKS: usize = 6;
/// The log-probability of a substitute that the vocabulary cannot spell.
const UNSPELLED: f64 = -50.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum View {
    /// LSBert's: the sentence, then a copy with the word masked.
    Pair,
    /// The sentence with "or" and the gap after the word.
    Or,
    /// The sentence with the word masked.
    Alone,
}

/// How items are shown to the model.
pub struct Viewer {
    pub language: Language,
    /// Words kept on each side of the hard one.
    pub window: usize,
}

impl Viewer {
    pub const USUAL_WINDOW: usize = 12;

    fn cloze(&self, Item { sentence, word, .. }: &Item, view: View, masks: usize) -> Cloze {
        let (before, word, after) = match locate(sentence, word) {
            Some(span) => (&sentence[..span.start], &sentence[span.clone()], &sentence[span.end..]),
            None => ("", word.as_str(), ""),
        };
        let start = before.rmatch_indices(' ').nth(self.window).map_or(0, |(at, _)| at + 1);
        let end = after.match_indices(' ').nth(self.window).map_or(after.len(), |(at, _)| at);
        let before = &before[start..];
        let after = &after[..end];
        let or = match self.language {
            Language::Es => "o",
            Language::En => "or",
            Language::Pt => "ou",
        };
        // A space makes the gap start a word, even after an opening quote mark.
        let lead = if view == View::Or {
            format!("{before}{word} {or} ")
        } else {
            format!("{} ", before.trim_end())
        };
        let lead = lead.trim_start();
        Cloze {
            first: (view == View::Pair).then(|| format!("{before}{word}{after}")),
            text: format!("{lead}{word}{after}"),
            gap: lead.len()..lead.len() + word.len(),
            masks,
        }
    }

    /// For each item, the `count` words of the lexicon with the best mean log-probability over the
    /// views. The hard word's own forms are left out.
    pub fn propose(
        &self,
        model: &mut MaskedLanguageModel,
        items: &[Item],
        lexicon: &[(String, Vec<u32>)],
        views: &[View],
        count: usize,
        progress: impl Fn(usize),
    ) -> Result<Vec<Vec<(String, f64)>>> {
        let sizes: BTreeSet<usize> = lexicon.iter().map(|(_, pieces)| pieces.len()).collect();
        let shown: Vec<(View, usize)> =
            views.iter().flat_map(|&view| sizes.iter().map(move |&size| (view, size))).collect();
        let clozes =
            items.iter().flat_map(|item| shown.iter().map(|&(view, masks)| self.cloze(item, view, masks)));
        let mut lists = Vec::new();
        let mut sums = vec![0.0; lexicon.len()];
        model.predict(&clozes.collect::<Vec<_>>(), |cloze, masks| {
            for (sum, (_, pieces)) in
                sums.iter_mut().zip(lexicon).filter(|(_, (_, pieces))| pieces.len() == masks.len())
            {
                *sum += log_probability(pieces, masks) / views.len() as f64;
            }
            if (cloze + 1) % shown.len() == 0 {
                let mut order: Vec<usize> = (0..lexicon.len()).collect();
                order.sort_by(|&a, &b| sums[b].total_cmp(&sums[a]));
                let target = items[lists.len()].word.to_lowercase();
                let best =
                    order.into_iter().filter(|&word| !is_variant(&target, &lexicon[word].0, self.language));
                lists.push(best.take(count).map(|word| (lexicon[word].0.clone(), sums[word])).collect());
                sums.fill(0.0);
                progress(lists.len());
            }
            Ok(())
        })?;
        lists.resize(items.len(), Vec::new());
        Ok(lists)
    }

    /// Each substitute's log-probability in its sentence, with the hard word out of sight.
    pub fn fit(
        &self,
        model: &mut MaskedLanguageModel,
        items: &[Item],
        lists: &[Vec<String>],
    ) -> Result<Vec<Vec<f64>>> {
        let mut pieces = lists.iter().map(|list| model.pieces(list)).collect::<Result<Vec<_>>>()?;
        pieces.iter_mut().flatten().for_each(|word| word.truncate(MOST_MASKS));
        let sizes = pieces
            .iter()
            .enumerate()
            .flat_map(|(item, list)| list.iter().map(move |word| (item, word.len())));
        let shown = Vec::from_iter(sizes.filter(|(_, size)| *size > 0).collect::<BTreeSet<_>>());
        let clozes: Vec<Cloze> =
            shown.iter().map(|&(item, masks)| self.cloze(&items[item], View::Alone, masks)).collect();
        let mut fits: Vec<Vec<f64>> = lists.iter().map(|list| vec![UNSPELLED; list.len()]).collect();
        model.predict(&clozes, |cloze, masks| {
            let item = shown[cloze].0;
            for (fit, word) in
                fits[item].iter_mut().zip(&pieces[item]).filter(|(_, word)| word.len() == masks.len())
            {
                *fit = log_probability(word, masks);
            }
            Ok(())
        })?;
        Ok(fits)
    }
}

fn log_probability(pieces: &[u32], masks: &[Vec<f32>]) -> f64 {
    pieces.iter().zip(masks).map(|(&piece, mask)| f64::from(mask[piece as usize])).sum()
}
