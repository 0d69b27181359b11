//! Jensen-Shannon between the scores of wrong and of correct predictions, over balanced draws.

use rand::seq::SliceRandom;

use super::{Bins, Separation};
use crate::support::random::Seed;

/// Each figure is its own mean over the draws, so `distance²` is a little under `divergence`.
pub(super) struct JensenShannon {
    pub distance: f64,
    pub divergence: f64,
    /// The distance with the flags shuffled: what a useless score gets from so few rows.
    pub floor: f64,
}

/// Needs both kinds of prediction, a bin and a draw. The bins span `low` to `high`.
pub(super) fn jensen_shannon(
    scores: &[f64],
    wrong: &[bool],
    (low, high): (f64, f64),
    how: &Separation,
    seed: Seed,
) -> JensenShannon {
    let bins = Bins::new(low, high, how.bins);
    let mut all: Vec<usize> = scores.iter().map(|&score| bins.containing(score)).collect();
    let mut sides = [Vec::new(), Vec::new()];
    for (&bin, &wrong) in all.iter().zip(wrong) {
        sides[usize::from(wrong)].push(bin);
    }
    sides.sort_by_key(Vec::len);
    let [smaller, mut larger] = sides;
    let size = smaller.len();
    let smaller = shares(&smaller, how.bins);

    let mut rng = seed.rng();
    let mut distances = 0.0;
    let mut divergences = 0.0;
    let mut floors = 0.0;
    for _ in 0..how.draws {
        let (drawn, _) = larger.partial_shuffle(&mut rng, size);
        let observed = divergence(&smaller, &shares(drawn, how.bins));
        divergences += observed;
        distances += observed.sqrt();

        // Shuffling the flags and then balancing leaves two disjoint samples of all the rows.
        let (drawn, _) = all.partial_shuffle(&mut rng, 2 * size);
        let (one, other) = drawn.split_at(size);
        floors += divergence(&shares(one, how.bins), &shares(other, how.bins)).sqrt();
    }
    let draws = how.draws as f64;
    JensenShannon { distance: distances / draws, divergence: divergences / draws, floor: floors / draws }
}

/// The share of the rows in each bin, given each row's bin.
fn shares(rows: &[usize], bins: usize) -> Vec<f64> {
    let mut counts = vec![0_usize; bins];
    for &bin in rows {
        counts[bin] += 1;
    }
    counts.into_iter().map(|count| count as f64 / rows.len() as f64).collect()
}

/// ½ KL(p ‖ m) + ½ KL(q ‖ m) in nats, with m = (p + q) / 2. Rounding can leave it just under 0.
fn divergence(p: &[f64], q: &[f64]) -> f64 {
    let term = |own: f64, other: f64| if own > 0.0 { own * (2.0 * own / (own + other)).ln() } else { 0.0 };
    p.iter().zip(q).map(|(&p, &q)| (term(p, q) + term(q, p)) / 2.0).sum::<f64>().max(0.0)
}
