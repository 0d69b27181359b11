//! Orders substitutes by a weighted sum of `features`, with weights that `fit` finds from gold.

mod features;
mod fit;
mod similarity;

use std::path::Path;

use anyhow::Result;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

pub use self::features::{Candidates, Feature, Sources};
pub use self::fit::{FOLDS, cross_validated, fitted};
use super::MOST_SUBSTITUTES;
use super::artifacts::Ranked;
use super::weights::read_weights;
use crate::maths::choice::{dot, log_sum_exp};
use crate::maths::probability::sigmoid;

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ranker {
    pub format: u32,
    /// The shape of the masked model that it was fitted for.
    pub model: String,
    /// A hash of the items that it was fitted on.
    pub items: String,
    pub weights: IndexMap<Feature, f64>,
    /// Without it, a confidence is the substitute's softmax share.
    pub confidence: Option<Confidence>,
}

/// The weights of a logistic regression for whether a substitute is in the gold.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Confidence {
    constant: f64,
    log_share: f64,
    score: f64,
}

/// A candidate with its weighted sum, and the logarithm of its softmax share.
struct Scored<'a> {
    word: &'a str,
    score: f64,
    log_share: f64,
}

impl Ranker {
    pub const FORMAT: u32 = 1;

    pub fn read(path: &Path) -> Result<Self> {
        read_weights(path, Self::FORMAT, "ranker.yaml")
    }

    /// The features that have a weight, in the order that `rank` takes them.
    pub fn features(&self) -> Vec<Feature> {
        self.weights.keys().copied().collect()
    }

    pub fn rank(&self, candidates: &Candidates) -> Vec<Ranked> {
        let ranked = |Scored { word, score, log_share }| {
            let calibrated =
                |own: &Confidence| sigmoid(own.constant + own.log_share * log_share + own.score * score);
            (word.into(), Some(score), Some(self.confidence.as_ref().map_or(log_share.exp(), calibrated)))
        };
        self.best(candidates).into_iter().map(ranked).collect()
    }

    fn best<'a>(&self, candidates: &'a Candidates) -> Vec<Scored<'a>> {
        let weights: Vec<f64> = self.weights.values().copied().collect();
        let scores: Vec<f64> = candidates.features.iter().map(|features| dot(features, &weights)).collect();
        let total = log_sum_exp(&scores);
        let scored = |(word, score): (&'a String, f64)| Scored { word, score, log_share: score - total };
        let mut best: Vec<Scored> = candidates.words.iter().zip(scores).map(scored).collect();
        best.sort_by(|a, b| b.score.total_cmp(&a.score));
        best.truncate(MOST_SUBSTITUTES);
        best
    }
}
