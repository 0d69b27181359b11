//! Ranks, and the runs of tied values that every rank statistic has to respect.

/// The indices of some values, from the least value to the greatest.
pub(super) struct SortOrder<'a> {
    values: &'a [f64],
    indices: Vec<usize>,
}

impl<'a> SortOrder<'a> {
    pub fn of(values: &'a [f64]) -> Self {
        let mut indices: Vec<usize> = (0..values.len()).collect();
        indices.sort_by(|&i, &j| values[i].total_cmp(&values[j]));
        Self { values, indices }
    }

    /// The indices of each distinct value in turn.
    pub fn ties(&self) -> impl Iterator<Item = &[usize]> {
        self.indices.chunk_by(|&i, &j| self.values[i] == self.values[j])
    }
}

/// Ranks from 1. Tied values share the mean of their ranks.
pub fn ranks(values: &[f64]) -> Vec<f64> {
    let mut ranks = vec![0.0; values.len()];
    let mut below = 0;
    for tie in SortOrder::of(values).ties() {
        for &index in tie {
            ranks[index] = below as f64 + (tie.len() + 1) as f64 / 2.0;
        }
        below += tie.len();
    }
    ranks
}

/// Ranks within one fold as (rank − ½) / n, so that folds of any size and scale can be pooled.
pub fn unit_ranks(scores: &[f64]) -> Vec<f64> {
    ranks(scores).into_iter().map(|rank| (rank - 0.5) / scores.len() as f64).collect()
}

/// Where a value would stand among sorted ones, between 0 and 1 and never at either. A tie stands at its middle.
pub fn rank_among(sorted: &[f64], value: f64) -> f64 {
    let below = sorted.partition_point(|&other| other < value);
    let up_to = sorted.partition_point(|&other| other <= value);
    (below + up_to + 1) as f64 / (2 * sorted.len() + 2) as f64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::maths::stats::testing::reference;

    #[test]
    fn matches_scipy() {
        #[derive(serde::Deserialize)]
        struct Case {
            values: Vec<f64>,
            ranks: Vec<f64>,
        }
        let case: Case = reference("summary");
        assert_eq!(ranks(&case.values), case.ranks);
    }

    #[test]
    fn both_zeros_tie() {
        assert_eq!(ranks(&[0.0, -1.0, -0.0]), [2.5, 1.0, 2.5]);
    }

    #[test]
    fn unit_ranks_are_centred_inside_the_unit_interval() {
        assert_eq!(unit_ranks(&[9.0, -4.0, 2.0, 2.0]), [0.875, 0.125, 0.5, 0.5]);
        assert_eq!(unit_ranks(&[7.0]), [0.5]);
        assert!(unit_ranks(&[]).is_empty());
    }
}
