//! The softmax that turns one head's scores into weights.

use pulp::{Simd, WithSimd};

use super::kernels::{LINE, exp, keep_rounds_apart, multiply};

/// A row of `scores` for each query, in whole lines. Keys that a query does not see get a weight of 0.
pub struct Softmax<'a> {
    pub scores: &'a mut [f32],
    pub keys: usize,
    /// How many tokens on either side a query sees.
    pub reach: usize,
    /// What the scores are multiplied by first.
    pub scale: f32,
}

impl Softmax<'_> {
    pub fn apply(self) {
        pulp::Arch::new().dispatch(self);
    }
}

impl WithSimd for Softmax<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { scores, keys, reach, scale } = self;
        let width = keys.div_ceil(LINE);
        let lines = scores.as_chunks_mut::<LINE>().0;
        for query in 0..lines.len() / width {
            let row = &mut lines[query * width..][..width];
            let first = query.saturating_sub(reach);
            let seen = keys.min(query + reach + 1) - first;
            // Lanes of 32 bits, like the values', let one vector instruction make all the comparisons.
            let is_seen = |line: usize, lane: usize| {
                ((line * LINE) as u32).wrapping_sub(first as u32).wrapping_add(lane as u32) < seen as u32
            };
            let mut tops = [f32::MIN; LINE];
            for (index, line) in row.iter().enumerate() {
                let mut scores = *line;
                for (lane, score) in scores.iter_mut().enumerate() {
                    *score = if is_seen(index, lane) { *score } else { f32::MIN };
                }
                join(simd, &mut tops, &scores, By::Max);
            }
            let top = simd.reduce_max_f32s(fold(simd, tops, By::Max));
            let mut sums = [0.0; LINE];
            for (index, line) in row.iter_mut().enumerate() {
                for (lane, score) in line.iter_mut().enumerate() {
                    let power = exp((*score - top) * scale);
                    *score = if is_seen(index, lane) { power } else { 0.0 };
                }
                join(simd, &mut sums, line, By::Sum);
            }
            let total = simd.reduce_sum_f32s(fold(simd, sums, By::Sum));
            for line in row {
                keep_rounds_apart();
                multiply(line, &[total.recip(); LINE]);
            }
        }
    }
}

/// How two vectors become one.
#[derive(Clone, Copy)]
enum By {
    Max,
    Sum,
}

impl By {
    #[inline(always)]
    fn apply<S: Simd>(self, simd: S, a: S::f32s, b: S::f32s) -> S::f32s {
        match self {
            Self::Max => simd.max_f32s(a, b),
            Self::Sum => simd.add_f32s(a, b),
        }
    }
}

#[inline(always)]
fn join<S: Simd>(simd: S, line: &mut [f32; LINE], other: &[f32; LINE], by: By) {
    let others = S::as_simd_f32s(other).0;
    for (index, vector) in S::as_mut_simd_f32s(line).0.iter_mut().enumerate() {
        *vector = by.apply(simd, *vector, others[index]);
    }
}

/// A line as one vector. It is joined by halves, as a vector's lanes then are, so their number changes no sum.
#[inline(always)]
fn fold<S: Simd>(simd: S, mut line: [f32; LINE], by: By) -> S::f32s {
    let vectors = S::as_mut_simd_f32s(&mut line).0;
    let mut half = vectors.len() / 2;
    while half > 0 {
        for index in 0..half {
            vectors[index] = by.apply(simd, vectors[index], vectors[half + index]);
        }
        half /= 2;
    }
    vectors[0]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weights_follow_the_definition_within_the_reach_on_any_vectors() {
        let keys = 37;
        let scores: Vec<f32> = (0..keys * 48).map(|cell| (cell as f32).sin() * 9.0).collect();
        for reach in [3, keys] {
            let mut found = scores.clone();
            Softmax { scores: &mut found, keys, reach, scale: 0.5 }.apply();
            for (query, (row, weights)) in scores.chunks(48).zip(found.chunks(48)).enumerate() {
                let is_seen = |key: usize| key < keys && key.abs_diff(query) <= reach;
                let power = |key: usize| f64::from(is_seen(key)) * f64::from(row[key] * 0.5).exp();
                let total: f64 = (0..48).map(power).sum();
                assert!((0..48).all(|key| (f64::from(weights[key]) - power(key) / total).abs() < 1e-6));
            }
            #[cfg(target_arch = "x86_64")]
            if let Some(avx2) = pulp::x86::V3::try_new() {
                let mut narrow = scores.clone();
                Softmax { scores: &mut narrow, keys, reach, scale: 0.5 }.with_simd(avx2);
                assert!(narrow == found);
            }
        }
    }
}
