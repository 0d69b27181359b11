//! Fits a ranker to annotators' substitutes.

use super::{Candidates, Confidence, Feature, Ranker};
use crate::lexical::items::Item;
use crate::lexical::tsar::judge;
use crate::lexical::weights::rounded;
use crate::maths::choice::{Choice, fit_choices};

pub const FOLDS: u8 = 5;
const RIDGE: f64 = 1.0;

/// An item with gold, and its candidates with every feature.
pub type Example<'a> = (&'a Item, &'a Candidates);

/// The weights give the gold the largest softmax share, each substitute counted once for each annotator.
pub fn fitted(examples: &[Example]) -> Ranker {
    let choice = |&(item, candidates): &Example| {
        let votes: Vec<f64> = candidates.words.iter().map(|word| votes(item, word) as f64).collect();
        let total: f64 = votes.iter().sum();
        let shares = votes.iter().map(|votes| votes / total).collect();
        (total > 0.0).then(|| Choice { options: candidates.features.clone(), shares })
    };
    let weights = fit_choices(&examples.iter().filter_map(choice).collect::<Vec<_>>(), RIDGE);
    let weights = Feature::FITTED.into_iter().zip(weights.into_iter().map(rounded)).collect();
    let ranker = Ranker { format: Ranker::FORMAT, weights, ..Ranker::default() };

    let mut rows = Vec::new();
    for (item, candidates) in examples {
        let best = ranker.best(candidates).into_iter();
        rows.extend(
            best.map(|own| Choice::yes_or_no(vec![1.0, own.log_share, own.score], votes(item, own.word) > 0)),
        );
    }
    let confidence = match fit_choices(&rows, RIDGE)[..] {
        [constant, log_share, score] => Some(Confidence {
            constant: rounded(constant),
            log_share: rounded(log_share),
            score: rounded(score),
        }),
        _ => None,
    };
    Ranker { confidence, ..ranker }
}

fn votes(item: &Item, word: &str) -> usize {
    item.substitutes.iter().filter(|gold| gold.to_lowercase() == word).count()
}

/// TSAR's metrics, each item ranked by weights from the other folds. The items of one word share a fold.
pub fn cross_validated(examples: &[Example]) -> [f64; 10] {
    let fold_of = |item: &Item| blake3::hash(item.word.to_lowercase().as_bytes()).as_bytes()[0] % FOLDS;
    let mut means = [0.0; 10];
    for fold in 0..FOLDS {
        let (held_out, others): (Vec<Example>, Vec<Example>) =
            examples.iter().partition(|(item, _)| fold_of(item) == fold);
        let ranker = fitted(&others);
        for (item, candidates) in held_out {
            let words: Vec<String> = ranker.best(candidates).iter().map(|own| own.word.into()).collect();
            let parts = judge(&item.word, &item.substitutes, &words);
            means.iter_mut().zip(parts).for_each(|(mean, part)| *mean += part / examples.len() as f64);
        }
    }
    means
}
