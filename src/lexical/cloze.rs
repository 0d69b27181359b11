//! Asks a masked language model which words could stand in for an item's hard word.
//!
//! A word of k pieces is scored in a gap of k masks, as the sum of its pieces' log-probabilities.

use std::collections::BTreeSet;

use anyhow::Result;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Language;
use super::forms::is_variant;
use super::items::{Item, locate};
use crate::model::{Cloze, MaskedLanguageModel};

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

/// A word, and the pieces that it is scored by. It has at least one.
pub type Spelled = (String, Vec<u32>);
type Scored<'a> = (&'a String, f64);

/// The words that the model chooses among.
pub struct Proposable {
    /// For any item.
    pub words: Vec<Spelled>,
    /// Each item's own, which are all kept.
    pub synonyms: Vec<Vec<Spelled>>,
    /// How many of `words` to keep.
    pub count: usize,
}

/// How items are shown to the model.
pub struct Viewer {
    pub language: Language,
    /// Words kept on each side of the hard one.
    pub window: usize,
}

impl Viewer {
    pub const USUAL_WINDOW: usize = 12;
    /// A longer substitute is scored by its first pieces.
    pub const MOST_MASKS: usize = 6;
    pub const SYNONYM_MASKS: usize = 3;

    /// The window's text before the hard word, the word, and the text after it.
    pub fn around<'a>(&self, Item { sentence, word, .. }: &'a Item) -> [&'a str; 3] {
        let (before, word, after) = match locate(sentence, word) {
            Some(span) => (&sentence[..span.start], &sentence[span.clone()], &sentence[span.end..]),
            None => ("", word.as_str(), ""),
        };
        let start = before.rmatch_indices(' ').nth(self.window).map_or(0, |(at, _)| at + 1);
        let end = after.match_indices(' ').nth(self.window).map_or(after.len(), |(at, _)| at);
        [&before[start..], word, &after[..end]]
    }

    pub fn cloze(&self, item: &Item, view: View, masks: usize) -> Cloze {
        let [before, word, after] = self.around(item);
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

    /// For each item, its synonyms and the `count` other words with the best mean log-probability over the
    /// views, best first. The hard word's own forms are not among those others.
    pub fn propose(
        &self,
        model: &mut MaskedLanguageModel,
        items: &[Item],
        Proposable { words, synonyms, count }: &Proposable,
        views: &[View],
        progress: impl Fn(usize),
    ) -> Result<Vec<Vec<(String, f64)>>> {
        let usual_sizes: BTreeSet<usize> = words.iter().map(|(_, pieces)| pieces.len()).collect();
        let mut shown = Vec::new();
        for (item, own) in synonyms.iter().enumerate() {
            let sizes = &usual_sizes | &own.iter().map(|(_, pieces)| pieces.len()).collect();
            shown.extend(views.iter().flat_map(|&view| sizes.iter().map(move |&masks| (item, view, masks))));
        }
        let clozes: Vec<Cloze> =
            shown.iter().map(|&(item, view, masks)| self.cloze(&items[item], view, masks)).collect();
        let mut lists = vec![Vec::new(); items.len()];
        let mut sums = Vec::new();
        model.predict(&clozes, |cloze, masks| {
            let item = shown[cloze].0;
            let all = || words.iter().chain(&synonyms[item]);
            sums.resize(all().count(), 0.0);
            for (sum, (_, pieces)) in
                sums.iter_mut().zip(all()).filter(|(_, (_, pieces))| pieces.len() == masks.len())
            {
                *sum += log_probability(pieces, masks) / views.len() as f64;
            }
            if shown.get(cloze + 1).is_none_or(|next| next.0 != item) {
                let mut scored: Vec<(&String, f64)> =
                    all().map(|(word, _)| word).zip(sums.drain(..)).collect();
                let listed = scored.split_off(words.len());
                lists[item] = self.best(&items[item], scored, listed, *count);
                progress(item + 1);
            }
            Ok(())
        })?;
        Ok(lists)
    }

    fn best(
        &self,
        item: &Item,
        mut others: Vec<Scored>,
        synonyms: Vec<Scored>,
        count: usize,
    ) -> Vec<(String, f64)> {
        let target = item.word.to_lowercase();
        others.sort_by(|a, b| b.1.total_cmp(&a.1));
        let others =
            others.into_iter().filter(|(word, _)| !is_variant(&target, word, self.language)).take(count);
        let mut best: IndexMap<&String, f64> = others.chain(synonyms).collect();
        best.sort_by(|_, a, _, b| b.total_cmp(a));
        best.into_iter().map(|(word, score)| (word.clone(), score)).collect()
    }

    /// The log-probability in one view of each item's substitutes, by their first `most_masks` pieces.
    pub fn fit(
        &self,
        model: &mut MaskedLanguageModel,
        items: &[Item],
        pieces: &[Vec<Vec<u32>>],
        view: View,
        most_masks: usize,
    ) -> Result<Vec<Vec<f64>>> {
        let size = |word: &Vec<u32>| word.len().min(most_masks);
        let sizes = pieces
            .iter()
            .enumerate()
            .flat_map(|(item, list)| list.iter().map(move |word| (item, size(word))));
        let shown = Vec::from_iter(sizes.filter(|(_, size)| *size > 0).collect::<BTreeSet<_>>());
        let clozes: Vec<Cloze> =
            shown.iter().map(|&(item, masks)| self.cloze(&items[item], view, masks)).collect();
        let mut fits: Vec<Vec<f64>> = pieces.iter().map(|list| vec![UNSPELLED; list.len()]).collect();
        model.predict(&clozes, |cloze, masks| {
            let item = shown[cloze].0;
            for (fit, word) in
                fits[item].iter_mut().zip(&pieces[item]).filter(|(_, word)| size(word) == masks.len())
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
