//! Texts that are nearly the same: Jaccard's similarity of their runs of four characters.
//!
//! MinHash (Broder, 1997) proposes the matches, and each proposed match's similarity is exact. Two pairs of texts are as
//! alike as their less alike side.

use std::collections::HashMap;

use rayon::prelude::*;

use crate::support::text_or_pair::TextOrPair;

const SHINGLE: usize = 4;
/// With these, a pair of similarity 0.6 is proposed 96% of the time, and one of 0.7 all but 0.14%.
const BANDS: usize = 24;
const HASHES_IN_BAND: usize = 4;
/// Texts from one template all share a band, and a few of them stand for the rest.
const MOST_IN_BUCKET: usize = 8;
pub const LEAST_SIMILARITY: f64 = 0.6;

pub struct Sketch {
    /// Those of the text, or of each side of a pair: sorted and distinct.
    shingles: Vec<Vec<u32>>,
    /// The hash of each band, and then of the whole text.
    keys: [u64; BANDS + 1],
}

/// The finaliser of SplitMix64.
fn mix(value: u64) -> u64 {
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

fn hash(start: u64, values: impl Iterator<Item = u64>) -> u64 {
    values.fold(mix(start + 1), |state, value| mix(state ^ value))
}

/// Case and punctuation do not count, unless the text has nothing else.
fn characters(text: &str) -> Vec<u64> {
    let lower = text.to_lowercase();
    let words = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let words = words.collect::<Vec<_>>().join(" ");
    if words.is_empty() { lower } else { words }.chars().map(u64::from).collect()
}

/// Of two sorted sets.
fn jaccard(a: &[u32], b: &[u32]) -> f64 {
    let mut theirs = b.iter().peekable();
    let mut shared = 0;
    for own in a {
        while theirs.next_if(|their| *their < own).is_some() {}
        shared += usize::from(theirs.peek() == Some(&own));
    }
    shared as f64 / (a.len() + b.len() - shared) as f64
}

impl Sketch {
    /// None for an empty text.
    pub fn of(text: TextOrPair) -> Option<Self> {
        let sides = Vec::from_iter(text.sides().map(characters));
        if sides.iter().any(Vec::is_empty) {
            return None;
        }
        let of_side = |(characters, side): (&Vec<u64>, u64)| {
            let runs = characters.windows(SHINGLE.min(characters.len()));
            let mut shingles: Vec<u32> = runs.map(|run| hash(side, run.iter().copied()) as u32).collect();
            shingles.sort_unstable();
            shingles.dedup();
            shingles
        };
        let shingles = Vec::from_iter(sides.iter().zip(0..).map(of_side));
        let least = |index: usize| {
            let salt = mix(index as u64 + 1);
            // The sides take turns, so that a long first text cannot decide every band.
            let side = &shingles[index % shingles.len()];
            side.iter().map(|&shingle| mix(salt ^ u64::from(shingle))).min().unwrap_or(0)
        };
        let keys = std::array::from_fn(|band| match band {
            BANDS => hash(band as u64, sides.iter().flatten().copied()),
            _ => hash(band as u64, (band * HASHES_IN_BAND..(band + 1) * HASHES_IN_BAND).map(least)),
        });
        Some(Self { shingles, keys })
    }

    fn similarity(&self, other: &Self) -> f64 {
        self.shingles
            .iter()
            .zip(&other.shingles)
            .map(|(own, theirs)| jaccard(own, theirs))
            .fold(1.0, f64::min)
    }
}

/// For each query, the position of the most alike of the `known` texts and its similarity, if that reaches `least`.
pub fn nearest(queries: &[&Sketch], known: &[&Sketch], least: f64) -> Vec<Option<(usize, f64)>> {
    let mut buckets: HashMap<u64, Vec<usize>> =
        queries.iter().flat_map(|query| query.keys).map(|key| (key, Vec::new())).collect();
    for (position, sketch) in known.iter().enumerate() {
        for key in &sketch.keys {
            if let Some(bucket) = buckets.get_mut(key).filter(|bucket| bucket.len() < MOST_IN_BUCKET) {
                bucket.push(position);
            }
        }
    }
    let best = |query: &&Sketch| {
        let mut proposed: Vec<usize> = query.keys.iter().flat_map(|key| &buckets[key]).copied().collect();
        proposed.sort_unstable();
        proposed.dedup();
        let measured = proposed.into_iter().map(|position| (position, query.similarity(known[position])));
        measured.filter(|(_, similarity)| *similarity >= least).min_by(|a, b| b.1.total_cmp(&a.1))
    };
    queries.par_iter().map(best).collect()
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::support::random::Seed;

    #[test]
    fn similarity_is_jaccards_and_ignores_case_and_punctuation() {
        let similarity =
            |a: &str, b: &str| Sketch::of(a.into()).unwrap().similarity(&Sketch::of(b.into()).unwrap());
        assert_eq!(similarity("¿Dónde ESTÁ, mi tarjeta?", "dónde está mi tarjeta"), 1.0);
        // abcd, bcde and cdef against abcd, bcde and cdex.
        assert_eq!(similarity("abcdef", "abcdex"), 0.5);
        assert_eq!([similarity("no", "No."), similarity("no", "sí"), similarity("!", "?")], [1.0, 0.0, 0.0]);
        assert!(Sketch::of("".into()).is_none());
        let pair = |first, second| Sketch::of(TextOrPair { first, second: Some(second) }).unwrap();
        let known = pair("one long passage", "abcdef");
        assert_eq!(known.similarity(&pair("One long passage.", "abcdex")), 0.5);
        assert_eq!(known.similarity(&pair("abcdef", "one long passage")), 0.0);
    }

    #[test]
    fn it_finds_what_comparing_every_pair_finds() {
        let mut rng = Seed::new(1).rng();
        let mut word = || format!("w{}", rng.random_range(0..5000));
        let texts: Vec<Vec<String>> = (0..400).map(|_| (0..12).map(|_| word()).collect()).collect();
        let known: Vec<Sketch> =
            texts.iter().filter_map(|words| Sketch::of(words.join(" ").as_str().into())).collect();
        let changed = |(index, words): (usize, &Vec<String>)| {
            let mut words = words.clone();
            words.iter_mut().take(index % 6).for_each(|own| *own = word());
            Sketch::of(words.join(" ").as_str().into())
        };
        let queries: Vec<Sketch> = texts.iter().enumerate().filter_map(changed).collect();
        let found = nearest(&Vec::from_iter(&queries), &Vec::from_iter(&known), 0.7);
        let exact = |query: &Sketch| known.iter().position(|other| query.similarity(other) >= 0.7);
        let expected: Vec<Option<usize>> = queries.iter().map(exact).collect();
        assert!((150..350).contains(&expected.iter().flatten().count()));
        assert_eq!(Vec::from_iter(found.iter().map(|found| found.map(|(position, _)| position))), expected);
    }
}
