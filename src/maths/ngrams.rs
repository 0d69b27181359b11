//! The baseline that needs no model: a linear support vector machine on the TF-IDF of word and character n-grams.
//!
//! Each class is fitted against the rest with the squared hinge loss and C = 1, by coordinate descent on the dual
//! (Hsieh et al., 2008).

use std::collections::BTreeSet;

use rand::seq::SliceRandom;

use super::stats::Labels;
use crate::support::random::Seed;
use crate::support::text_or_pair::TextOrPair;

const WORD_GRAMS: [usize; 2] = [1, 2];
const CHARACTER_GRAMS: [usize; 4] = [2, 3, 4, 5];
/// N-grams are hashed to as many features as this many weights allow, within the bounds that follow.
const MOST_WEIGHTS: usize = 1 << 25;
const FEATURES: (usize, usize) = (1 << 12, 1 << 20);
/// A larger corpus is trained on an even sample, and a longer text is read by its start.
const MOST_BYTES: usize = 10_000_000;
const MOST_WORDS: usize = 5000;
const MOST_EPOCHS: usize = 20;
/// It stops once no row's gradient is larger, as LIBLINEAR does.
const TOLERANCE: f32 = 0.1;

/// Features with their values.
type Sparse = Vec<(u32, f32)>;

/// FNV-1a.
fn hash(start: u64, bytes: impl Iterator<Item = u8>) -> u64 {
    bytes.fold(start ^ 0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

/// The hash of each word, in order.
fn words(text: &str) -> Vec<u64> {
    let text = text.to_lowercase();
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.take(MOST_WORDS).map(|word| hash(0, word.bytes())).collect()
}

/// The hashes of a text's word n-grams, and those of its character n-grams.
fn ngrams(text: &str) -> [Vec<u64>; 2] {
    let words = words(text);
    let runs = WORD_GRAMS.iter().flat_map(|&size| words.windows(size));
    let of_words = runs.map(|run| hash(1, run.iter().flat_map(|word| word.to_le_bytes()))).collect();
    let mut of_characters = Vec::new();
    for word in text.to_lowercase().split_whitespace().take(MOST_WORDS) {
        let padded = Vec::from_iter([' '].into_iter().chain(word.chars()).chain([' ']));
        let runs = CHARACTER_GRAMS.iter().flat_map(|&size| padded.windows(size));
        of_characters.extend(runs.map(|run| hash(2, run.iter().flat_map(|&c| u32::from(c).to_le_bytes()))));
    }
    [of_words, of_characters]
}

/// What a pair has besides its first text's n-grams: those of its second, the words of both sides, the words of only
/// the first and of only the second, and each tenth of a side's words that the other side has.
fn pair_features(first: &str, second: &str) -> Vec<Vec<u64>> {
    let [own, other] = [first, second].map(|side| BTreeSet::from_iter(words(side)));
    let shared = Vec::from_iter(own.intersection(&other).copied());
    let tenths = |side: &BTreeSet<u64>| Vec::from_iter(0..=(10 * shared.len() / side.len().max(1)) as u64);
    let mut kinds = Vec::from(ngrams(second));
    kinds.extend([tenths(&own), tenths(&other)]);
    kinds.extend([
        own.difference(&other).copied().collect(),
        other.difference(&own).copied().collect(),
        shared,
    ]);
    // Each kind is hashed apart, so that a word is another feature in each.
    let apart = |(kind, salt): (Vec<u64>, u64)| {
        kind.into_iter().map(|found| hash(salt, found.to_le_bytes().into_iter())).collect()
    };
    kinds.into_iter().zip(3..).map(apart).collect()
}

/// Each kind of feature of a text or a pair, with 1 + ln of each feature's count. Feature 0 is the intercept's.
fn counts(text: TextOrPair, features: usize) -> Vec<Sparse> {
    let mut kinds = Vec::from(ngrams(text.first));
    kinds.extend(text.second.into_iter().flat_map(|second| pair_features(text.first, second)));
    let counted = |hashes: Vec<u64>| {
        let mut found =
            Vec::from_iter(hashes.into_iter().map(|hash| 1 + (hash % (features as u64 - 1)) as u32));
        found.sort_unstable();
        found.chunk_by(|a, b| a == b).map(|run| (run[0], 1.0 + (run.len() as f32).ln())).collect()
    };
    kinds.into_iter().map(counted).collect()
}

pub struct Ngrams {
    /// Each feature's inverse document frequency, or 0 if no training text has it.
    rarity: Vec<f32>,
    /// The classes' weights for each feature in turn.
    weights: Vec<f32>,
    classes: usize,
}

impl Ngrams {
    pub fn fit(rows: &[(TextOrPair, &Labels)], classes: usize, seed: Seed) -> Self {
        let features = (MOST_WEIGHTS / classes).clamp(FEATURES.0, FEATURES.1);
        let mut rng = seed.rng();
        let mut rows = rows.to_vec();
        rows.shuffle(&mut rng);
        let bytes: usize = rows.iter().map(|(text, _)| text.sides().map(str::len).sum::<usize>()).sum();
        rows.truncate((rows.len() * MOST_BYTES).div_ceil(bytes.max(1)).min(2 * MOST_WEIGHTS / classes));

        let counted = Vec::from_iter(rows.iter().map(|(text, _)| counts(*text, features)));
        let mut texts = vec![0.0; features];
        counted.iter().flatten().flatten().for_each(|&(feature, _)| texts[feature as usize] += 1.0);
        let rarity = |texts: f32| {
            if texts > 0.0 { ((1.0 + rows.len() as f32) / (1.0 + texts)).ln().max(0.0) + 1.0 } else { 0.0 }
        };
        let mut model = Self {
            rarity: texts.into_iter().map(rarity).collect(),
            weights: vec![0.0; features * classes],
            classes,
        };
        let vectors = Vec::from_iter(counted.into_iter().map(|counts| model.vector(counts)));

        let mut duals = vec![0.0_f32; rows.len() * classes];
        let mut order = Vec::from_iter(0..rows.len());
        for _ in 0..MOST_EPOCHS {
            order.shuffle(&mut rng);
            let step =
                |&row: &usize| model.step(&vectors[row], rows[row].1, &mut duals[row * classes..][..classes]);
            if order.iter().map(step).fold(0.0, f32::max) < TOLERANCE {
                break;
            }
        }
        model
    }

    /// Solves for one row's dual variables, and gives the largest gradient that they had.
    fn step(&mut self, vector: &Sparse, labels: &Labels, duals: &mut [f32]) -> f32 {
        let curvature = vector.iter().map(|(_, value)| value * value).sum::<f32>() + 0.5;
        let mut largest = 0.0_f32;
        for (class, (score, dual)) in self.scores(vector).into_iter().zip(duals).enumerate() {
            let sign = if labels.has(class) { 1.0 } else { -1.0 };
            let change = (*dual - (sign * score - 1.0 + 0.5 * *dual) / curvature).max(0.0) - *dual;
            if change != 0.0 {
                *dual += change;
                largest = largest.max(change.abs() * curvature);
                for &(feature, value) in vector {
                    self.weights[feature as usize * self.classes + class] += sign * change * value;
                }
            }
        }
        largest
    }

    /// Each kind of feature gets a length of 1.
    fn vector(&self, counts: Vec<Sparse>) -> Sparse {
        let mut vector = vec![(0, 1.0)];
        for mut part in counts {
            part.iter_mut().for_each(|(feature, value)| *value *= self.rarity[*feature as usize]);
            part.retain(|&(_, value)| value > 0.0);
            let length = part.iter().map(|(_, value)| value * value).sum::<f32>().sqrt();
            vector.extend(part.into_iter().map(|(feature, value)| (feature, value / length)));
        }
        vector
    }

    fn scores(&self, vector: &Sparse) -> Vec<f32> {
        let mut scores = vec![0.0; self.classes];
        for &(feature, value) in vector {
            let weights = &self.weights[feature as usize * self.classes..];
            scores.iter_mut().zip(weights).for_each(|(score, weight)| *score += value * weight);
        }
        scores
    }

    /// Each class's margin, which is above 0 where the class is favoured over the rest.
    pub fn margins(&self, text: TextOrPair) -> Vec<f32> {
        self.scores(&self.vector(counts(text, self.rarity.len())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_learns_from_words_from_their_order_and_from_their_parts() {
        let rows =
            [("dog bites man", 0), ("man bites dog", 1), ("cancelación", 2), ("cancelaron", 2), ("", 3)]
                .map(|(text, class)| (text, Labels::one(class)));
        let model = Ngrams::fit(
            &Vec::from_iter(rows.iter().map(|(text, labels)| ((*text).into(), labels))).repeat(3),
            5,
            Seed::new(0),
        );
        let found = ["The DOG bites man!", "a man bites dog", "cancelarlo", ""]
            .map(|text| crate::maths::stats::argmax(&model.margins(text.into())));
        assert_eq!(found, [0, 1, 2, 3]);
    }
}
