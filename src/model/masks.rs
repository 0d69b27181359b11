//! Dropout by gathered masks: a seeded pool of mask rows, and one drawn row per token and site.
//!
//! The masks then depend on the seed and the text alone: not on the device, the batch or the
//! order of calls. Training and Monte Carlo passes both use them.

use std::sync::Arc;

use indexmap::IndexMap;
use rand::RngExt;
use rand::seq::index;

use crate::support::random::{Rng, Seed};

/// A rate in steps of 1/4000 gives every column a whole number of zeros.
pub const POOL_ROWS: usize = 4000;

/// By the names of the dropout sites.
pub type MaskPools = IndexMap<&'static str, Arc<MaskPool>>;

/// [`POOL_ROWS`] masks. Each column has exactly its share of zeros and a mean of 1, so that the pool adds no
/// bias that passes could not average out. A wider pool of the same seed starts with the same columns.
pub struct MaskPool {
    pub width: usize,
    /// Row after row.
    pub kept: Vec<bool>,
    /// What a kept value is multiplied by.
    pub factor: f32,
}

impl MaskPool {
    pub fn new(width: usize, rate: f64, seed: Seed) -> Self {
        let zeros = ((rate * POOL_ROWS as f64).round() as usize).min(POOL_ROWS - 1);
        let mut kept = vec![true; POOL_ROWS * width];
        let mut rng = seed.rng();
        for column in 0..width {
            for row in index::sample(&mut rng, POOL_ROWS, zeros) {
                kept[row * width + column] = false;
            }
        }
        Self { width, kept, factor: POOL_ROWS as f32 / (POOL_ROWS - zeros) as f32 }
    }

    /// The masks as numbers to multiply by.
    pub fn factors(&self) -> Vec<f32> {
        self.kept.iter().map(|&is_kept| if is_kept { self.factor } else { 0.0 }).collect()
    }
}

/// One stream of draws for each text of a batch.
pub struct Draws(Vec<Rng>);

impl Draws {
    pub fn new(seeds: impl IntoIterator<Item = Seed>) -> Self {
        Self(seeds.into_iter().map(Seed::rng).collect())
    }

    /// Copies of some texts' streams.
    #[cfg(feature = "cuda")]
    pub fn select(&self, texts: &[usize]) -> Self {
        Self(texts.iter().map(|&text| self.0[text].clone()).collect())
    }

    /// The next site's rows: `count(text)` of them for each text in turn, each below `rows`.
    pub fn next(&mut self, rows: usize, count: impl Fn(usize) -> usize) -> Vec<i64> {
        let mut drawn = Vec::new();
        for (text, rng) in self.0.iter_mut().enumerate() {
            drawn.extend((0..count(text)).map(|_| i64::from(rng.random_range(0..rows as u32))));
        }
        drawn
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_column_has_its_share_of_zeros_and_a_mean_of_one() {
        for rate in [0.1, 0.25, 0.5] {
            let masks = MaskPool::new(16, rate, Seed::new(1)).factors();
            for column in 0..16 {
                let values: Vec<f64> = masks.iter().skip(column).step_by(16).map(|&v| v.into()).collect();
                assert_eq!(values.iter().filter(|&&v| v == 0.0).count() as f64, rate * 4000.0);
                assert!((values.iter().sum::<f64>() / 4000.0 - 1.0).abs() < 1e-6);
            }
        }
    }

    /// Under independent masks, a weighted sum has the variance Σw² · rate / (1 − rate).
    #[test]
    fn the_variance_is_that_of_independent_masks() {
        let width = 64;
        let tokens = 5;
        let rate = 0.3;
        let passes = 20_000;
        let masks = MaskPool::new(width, rate, Seed::new(2)).factors();
        let weight = |token: usize, column: usize| ((token * width + column) as f64).sin() + 0.5;
        let mut draws = Draws::new((0..passes).map(|pass| Seed::new(3).at("pass", pass)));
        let rows = draws.next(POOL_ROWS, |_| tokens);
        let cells = || (0..tokens).flat_map(|token| (0..width).map(move |column| (token, column)));
        let sum = |rows: &[i64]| {
            cells().map(|(t, c)| weight(t, c) * f64::from(masks[rows[t] as usize * width + c])).sum()
        };
        let sums: Vec<f64> = rows.chunks(tokens).map(sum).collect();
        let deviation = crate::maths::stats::mean_sd(&sums).1.unwrap();
        let expected = cells().map(|(t, c)| weight(t, c).powi(2)).sum::<f64>() * rate / (1.0 - rate);
        assert!(
            (deviation.powi(2) / expected - 1.0).abs() < 0.06,
            "{} against {expected}",
            deviation.powi(2)
        );
    }
}
