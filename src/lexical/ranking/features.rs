//! What is known of each candidate for a hard word's place.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::similarity::{Similarity, similarities};
use crate::artifacts::tables::SubstituteRow;
use crate::lexical::Language;
use crate::lexical::artifacts::words_of;
use crate::lexical::cloze::{View, Viewer};
use crate::lexical::forms::clash;
use crate::lexical::items::Item;
use crate::lexical::lexicon::{Lexicon, Listing};
use crate::lexical::spanish::Context;
use crate::maths::choice::log_sum_exp;
use crate::model::MaskedLanguageModel;
use crate::model::runtime::RuntimeOptions;

/// docs/reference/lexical.md says what each is.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Feature {
    Source,
    SourceRank,
    Fit,
    Pieces,
    OpeningAlone,
    OpeningInPair,
    Similarity,
    PlainSimilarity,
    Topic,
    Frequency,
    Rarer,
    Inflection,
    WrongForm,
    Listed,
    Listings,
    Position,
    Sense,
    Overlap,
    Breadth,
    ListedSource,
    ListedSimilarity,
    Plain,
    Exact,
}

impl Feature {
    /// All but `Fit`, which takes a pass of the model for each length, and adds little to the openings.
    pub const FITTED: [Self; 22] = [
        Self::Source,
        Self::SourceRank,
        Self::Pieces,
        Self::OpeningAlone,
        Self::OpeningInPair,
        Self::Similarity,
        Self::PlainSimilarity,
        Self::Topic,
        Self::Frequency,
        Self::Rarer,
        Self::Inflection,
        Self::WrongForm,
        Self::Listed,
        Self::Listings,
        Self::Position,
        Self::Sense,
        Self::Overlap,
        Self::Breadth,
        Self::ListedSource,
        Self::ListedSimilarity,
        Self::Plain,
        Self::Exact,
    ];
}

/// One item's candidates, each with the value of every feature that was asked for.
pub struct Candidates {
    pub words: Vec<String>,
    pub features: Vec<Vec<f64>>,
}

/// Where the features come from. One whose source is missing is 0.
pub struct Sources<'a> {
    pub language: Language,
    pub lexicon: Lexicon,
    /// The folders of a Sentence Transformers model and of a masked one.
    pub embeddings: Option<&'a Path>,
    pub masked: Option<&'a Path>,
    pub options: RuntimeOptions,
}

/// What the models say of one candidate.
#[derive(Clone, Default)]
struct Scores {
    source: f64,
    similarity: Similarity,
    fit: f64,
    pieces: usize,
    opening_alone: f64,
    opening_in_pair: f64,
}

impl Sources<'_> {
    /// With a thesaurus, the hard word's opposites and its own forms are left out.
    pub fn candidates(
        &self,
        items: &[Item],
        mut rows: Vec<Vec<SubstituteRow>>,
        wanted: &[Feature],
    ) -> Result<Vec<Candidates>> {
        if self.lexicon.has_entries() {
            for (item, rows) in items.iter().zip(&mut rows) {
                rows.retain(|row| !self.lexicon.rules_out(&item.word.to_lowercase(), &row.substitute));
            }
        }
        let scores = self.scores(items, &rows, wanted)?;
        let each = |((item, rows), scores): ((&Item, &Vec<SubstituteRow>), Vec<Scores>)| {
            let words = words_of(rows);
            Candidates { features: self.features(item, &words, &scores, wanted), words }
        };
        Ok(items.iter().zip(&rows).zip(scores).map(each).collect())
    }

    /// Runs only the models that a wanted feature needs, and holds one at a time.
    fn scores(
        &self,
        items: &[Item],
        rows: &[Vec<SubstituteRow>],
        wanted: &[Feature],
    ) -> Result<Vec<Vec<Scores>>> {
        use Feature::*;
        let wants = |features: &[Feature]| features.iter().any(|feature| wanted.contains(feature));
        let lists: Vec<Vec<String>> = rows.iter().map(|rows| words_of(rows)).collect();
        let viewer = Viewer { language: self.language, window: Viewer::USUAL_WINDOW };
        let own = |row: &SubstituteRow| Scores {
            source: row.score.unwrap_or(-(row.rank as f64)),
            ..Scores::default()
        };
        let mut scores: Vec<Vec<Scores>> = rows.iter().map(|rows| rows.iter().map(own).collect()).collect();

        if let Some(dir) =
            self.embeddings.filter(|_| wants(&[Similarity, PlainSimilarity, Topic, ListedSimilarity]))
        {
            let found = similarities(dir, self.options, &viewer, items, &lists)?;
            set(&mut scores, found, |scores| &mut scores.similarity);
        }
        if let Some(dir) = self.masked.filter(|_| wants(&[Fit, Pieces, OpeningAlone, OpeningInPair])) {
            let mut model = MaskedLanguageModel::open(dir, self.options)?;
            let pieces = lists.iter().map(|list| model.pieces(list)).collect::<Result<Vec<_>>>()?;
            let counts = pieces.iter().map(|list| list.iter().map(Vec::len).collect()).collect();
            set(&mut scores, counts, |scores| &mut scores.pieces);
            let mut fit = |view, most_masks| viewer.fit(&mut model, items, &pieces, view, most_masks);
            if wants(&[Fit]) {
                set(&mut scores, fit(View::Alone, Viewer::MOST_MASKS)?, |scores| &mut scores.fit);
            }
            if wants(&[OpeningAlone]) {
                set(&mut scores, fit(View::Alone, 1)?, |scores| &mut scores.opening_alone);
            }
            if wants(&[OpeningInPair]) {
                set(&mut scores, fit(View::Pair, 1)?, |scores| &mut scores.opening_in_pair);
            }
        }
        Ok(scores)
    }

    fn features(
        &self,
        item: &Item,
        words: &[String],
        scores: &[Scores],
        wanted: &[Feature],
    ) -> Vec<Vec<f64>> {
        let lexicon = &self.lexicon;
        let target = item.word.to_lowercase();
        let context = Context::of(&item.sentence, &item.word);
        let readings = lexicon.readings_in(&target, &context);
        let neighbours = lexicon.neighbours(&readings);
        let synonyms = lexicon.synonyms(&target, &context);
        let listings: Vec<&[Listing]> =
            words.iter().map(|word| synonyms.get(word).map_or(&[][..], Vec::as_slice)).collect();
        let senses = sense_shares(&listings, scores);
        let zipf = |word: &str| lexicon.frequencies.zipf(word);

        let row = |((word, own), listings): ((&String, &Scores), &[Listing])| {
            let own_readings = lexicon.readings_in(word, &context);
            let own_neighbours = lexicon.neighbours(&own_readings);
            let listed = f64::from(!listings.is_empty());
            let best = |value: &dyn Fn(&Listing) -> f64| listings.iter().map(value).fold(0.0, f64::max);
            let value = |feature: &Feature| match feature {
                Feature::Source => own.source,
                Feature::SourceRank => {
                    -(scores.iter().filter(|other| other.source > own.source).count() as f64).ln_1p()
                }
                Feature::Fit => own.fit,
                Feature::Pieces => own.pieces.min(Viewer::SYNONYM_MASKS) as f64,
                Feature::OpeningAlone => own.opening_alone,
                Feature::OpeningInPair => own.opening_in_pair,
                Feature::Similarity => own.similarity.centred,
                Feature::PlainSimilarity => own.similarity.plain,
                Feature::Topic => own.similarity.to_sentence,
                Feature::Frequency => zipf(word),
                Feature::Rarer => (zipf(&target) - zipf(word)).max(0.0),
                Feature::Inflection => -clash(&target, word, self.language),
                Feature::WrongForm => {
                    (listings.is_empty() && lexicon.differ_in_form(&readings, &own_readings)).into()
                }
                Feature::Listed => listed,
                Feature::Listings => (listings.len() as f64).ln_1p(),
                Feature::Position => best(&|listing| 1.0 / (1 + listing.position) as f64),
                Feature::Sense => best(&|listing| senses[&listing.sense]),
                Feature::Overlap => {
                    let shared = own_neighbours.intersection(&neighbours).count();
                    (shared as f64 / (own_neighbours.len() + neighbours.len() - shared).max(1) as f64).sqrt()
                }
                Feature::Breadth => (own_neighbours.len() as f64).ln_1p(),
                Feature::ListedSource => listed * own.source,
                Feature::ListedSimilarity => listed * own.similarity.centred,
                Feature::Plain => best(&|listing| listing.is_plain.into()),
                Feature::Exact => best(&|listing| (listing.is_chosen && listing.is_exact).into()),
            };
            wanted.iter().map(value).collect()
        };
        words.iter().zip(scores).zip(listings).map(row).collect()
    }
}

fn set<T>(scores: &mut [Vec<Scores>], values: Vec<Vec<T>>, field: impl Fn(&mut Scores) -> &mut T) {
    for (scores, value) in scores.iter_mut().flatten().zip(values.into_iter().flatten()) {
        *field(scores) = value;
    }
}

/// How likely each of the hard word's senses is here: its synonyms' share of the source's probability.
fn sense_shares(listings: &[&[Listing]], scores: &[Scores]) -> BTreeMap<usize, f64> {
    let mut senses: BTreeMap<usize, Vec<f64>> = BTreeMap::new();
    for (listings, own) in listings.iter().zip(scores) {
        listings.iter().for_each(|listing| senses.entry(listing.sense).or_default().push(own.source));
    }
    let total = log_sum_exp(&senses.values().flatten().copied().collect::<Vec<_>>());
    senses.into_iter().map(|(sense, sources)| (sense, (log_sum_exp(&sources) - total).exp())).collect()
}
