//! The `fill` stage.

use std::collections::BTreeSet;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::{Artifact, MaskedCheckpoint};
use crate::engine::{Port, Setup, Stage, Task};
use crate::lexical::artifacts::{ItemSet, Substitutes, check_system_name};
use crate::lexical::cloze::{Proposable, Spelled, View, Viewer};
use crate::lexical::items::Item;
use crate::lexical::spanish::Context;
use crate::lexical::{Frequencies, Language, Thesaurus};
use crate::model::{MaskedLanguageModel, Precision};
use crate::stages::shared::ranking::lexicon;
use crate::stages::shared::{check_count, precision, runtime_options, use_runtime};
use crate::support::error::require;

/// Shorter words are nearly all articles, prepositions and fragments.
const FEWEST_LETTERS: usize = 3;

const METHOD: &str =
    "A masked language model's likeliest words for the hard word's place, and any listed synonyms.";

/// Has a masked language model propose substitutes: its own whole words, and those of `words` if it reads any.
/// If it reads a `thesaurus`, it scores the hard word's synonyms too, and keeps them all.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Fill {
    /// How the model is shown an item. A word's score is its mean log-probability over these.
    views: Vec<View>,
    /// How many words of the sentence it sees on each side of the hard one.
    window: usize,
    /// The most pieces in a substitute. Each further one costs a pass a view.
    pieces: usize,
    /// The least Zipf frequency of a word that is no synonym; 3 is once in a million.
    rarest: Option<f64>,
    /// How many substitutes to keep for each item, besides its synonyms.
    count: usize,
    /// The arithmetic of the encoder's dense layers.
    precision: Precision,
    /// The system's name.
    name: String,
}

impl Default for Fill {
    fn default() -> Self {
        Self {
            views: vec![View::Pair, View::Or],
            window: Viewer::USUAL_WINDOW,
            pieces: 2,
            rarest: None,
            count: 50,
            precision: Precision::F32,
            name: "masked".into(),
        }
    }
}

impl Stage for Fill {
    const KIND: &str = "fill";
    const VERSION: u32 = 2;
    const PROVIDES: &[&str] = &[Substitutes::PORT];
    const HEAVY: bool = true;

    fn ports(&self) -> Vec<Port> {
        vec![
            Port::one::<ItemSet>(),
            Port::one::<MaskedCheckpoint>(),
            Port::optional::<Frequencies>().required_if(self.rarest.is_some()),
            Port::optional::<Thesaurus>(),
        ]
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        require!(!self.views.is_empty(), "`views` is empty; list `pair`, `or` or `alone`");
        require!((1..=6).contains(&self.pieces), "`pieces` is {}; it must be from 1 to 6", self.pieces);
        require!(self.rarest.is_none_or(|zipf| (0.0..=7.0).contains(&zipf)), "`rarest` must be from 0 to 7");
        check_count("count", self.count, 1)?;
        check_system_name(&self.name)?;
        use_runtime(setup, self.precision)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let ItemSet { language, items, .. } = task.one::<ItemSet>()?;
        let options = runtime_options(task);
        let mut model = MaskedLanguageModel::open(&task.one::<MaskedCheckpoint>()?.dir, options)?;
        let viewer = Viewer { language, window: self.window };
        let clozes = items.iter().flat_map(|item| self.views.iter().map(|&view| viewer.cloze(item, view, 1)));
        let choice = precision::choice(task, self.precision);
        let settled = model.round(choice, &Vec::from_iter(clozes), self.pieces, options)?;
        precision::note(task, "The masked model's words were computed", self.precision, &settled);
        let lexicon = lexicon(task, language)?;
        let synonyms = |item: &Item| {
            let context = Context::of(&item.sentence, &item.word);
            let mut own =
                spelled(&model, lexicon.synonyms(&item.word.to_lowercase(), &context).into_keys().collect())?;
            own.iter_mut().for_each(|(_, pieces)| pieces.truncate(self.pieces.max(Viewer::SYNONYM_MASKS)));
            Ok(own)
        };
        let proposable = Proposable {
            words: self.words(&model, &lexicon.frequencies, language)?,
            synonyms: items.iter().map(synonyms).collect::<Result<_>>()?,
            count: self.count,
        };

        let progress = |done| task.progress(done, items.len());
        let lists = viewer.propose(&mut model, &items, &proposable, &self.views, progress)?;
        let ranked = |list: Vec<(String, f64)>| {
            list.into_iter().map(|(word, score)| (word, Some(score), None)).collect()
        };
        Substitutes::write(
            task.dir,
            task.input::<ItemSet>()?,
            METHOD,
            [(self.name.clone(), lists.into_iter().map(ranked).collect())],
        )
    }
}

impl Fill {
    /// The model's own whole words, and those of the frequency list.
    fn words(
        &self,
        model: &MaskedLanguageModel,
        listed: &Frequencies,
        language: Language,
    ) -> Result<Vec<Spelled>> {
        let is_word = |word: &str| {
            let is_common = listed.is_empty() || self.rarest.is_none_or(|rarest| listed.zipf(word) >= rarest);
            word.chars().count() >= FEWEST_LETTERS && language.spells(word) && is_common
        };
        let mut words = BTreeSet::from_iter(model.whole_words(is_word)?);
        words.extend(listed.words().filter(|word| is_word(word)).cloned());
        let mut words = spelled(model, Vec::from_iter(words))?;
        words.retain(|(_, pieces)| pieces.len() <= self.pieces);
        Ok(words)
    }
}

/// The words that the model's vocabulary can spell.
fn spelled(model: &MaskedLanguageModel, words: Vec<String>) -> Result<Vec<Spelled>> {
    let pieces = model.pieces(&words)?;
    Ok(words.into_iter().zip(pieces).filter(|(_, pieces)| !pieces.is_empty()).collect())
}
