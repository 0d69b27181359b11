//! Dropout by gathered masks: a seeded pool of mask rows, and one drawn row per token and site.
//!
//! The masks then depend on the seed and the text alone: not on the device, the batch or the
//! order of calls. Training and Monte Carlo passes both use them.

use std::array::from_fn;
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
    /// Row after row, each in whole bytes, with a bit for each column. A larger form would not stay in the cache.
    kept: Vec<u8>,
    /// For each value of a byte, what its eight columns are multiplied by.
    by_byte: Box<[[f32; 8]; 256]>,
}

impl MaskPool {
    pub fn new(width: usize, rate: f64, seed: Seed) -> Self {
        let zeros = ((rate * POOL_ROWS as f64).round() as usize).min(POOL_ROWS - 1);
        let bytes = width.div_ceil(8);
        let mut kept = vec![u8::MAX; POOL_ROWS * bytes];
        let mut rng = seed.rng();
        for column in 0..width {
            for row in index::sample(&mut rng, POOL_ROWS, zeros) {
                kept[row * bytes + column / 8] &= !(1 << (column % 8));
            }
        }
        let factor = POOL_ROWS as f32 / (POOL_ROWS - zeros) as f32;
        let by_byte = from_fn(|byte| from_fn(|bit| ((byte >> bit) & 1) as f32 * factor));
        Self { width, kept, by_byte: Box::new(by_byte) }
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[u8] {
        let bytes = self.width.div_ceil(8);
        &self.kept[row * bytes..][..bytes]
    }

    /// What a byte of a row stands for.
    #[inline(always)]
    pub fn factors_of(&self, byte: u8) -> &[f32; 8] {
        &self.by_byte[usize::from(byte)]
    }

    /// The masks as numbers to multiply by.
    pub fn factors(&self) -> Vec<f32> {
        let factors = |row| self.row(row).iter().flat_map(|&byte| *self.factors_of(byte)).take(self.width);
        (0..POOL_ROWS).flat_map(factors).collect()
    }
}

/// One stream of draws for each text of a batch.
pub struct Draws(Vec<Rng>);

impl Draws {
    pub fn new(seeds: impl IntoIterator<Item = Seed>) -> Self {
        Self(seeds.into_iter().map(Seed::rng).collect())
    }

    /// Copies of some texts' streams.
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
