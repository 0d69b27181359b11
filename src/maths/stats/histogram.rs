//! Equal-width bins, with the same edges and the same rounding as `numpy.histogram`.

use serde::{Deserialize, Serialize};

/// Bins that hold their left edge. The last holds its right edge too.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Bins {
    low: f64,
    high: f64,
    count: usize,
}

impl Bins {
    /// A range of no width grows by a half each way. There is always at least one bin.
    pub fn new(low: f64, high: f64, count: usize) -> Self {
        let margin = if low == high { 0.5 } else { 0.0 };
        Self { low: low - margin, high: high + margin, count: count.max(1) }
    }

    fn left_edge(self, bin: usize) -> f64 {
        self.low + bin as f64 * ((self.high - self.low) / self.count as f64)
    }

    /// The bin that holds a value, or the end bin for a value outside the range.
    pub fn containing(self, value: f64) -> usize {
        let last = self.count - 1;
        // The cast saturates, which sends values below the range to bin 0.
        let bin = (((value - self.low) / (self.high - self.low) * self.count as f64) as usize).min(last);
        // Rounding can put a value on the wrong side of an edge that it touches.
        if bin > 0 && value < self.left_edge(bin) {
            bin - 1
        } else if bin < last && value >= self.left_edge(bin + 1) {
            bin + 1
        } else {
            bin
        }
    }

    /// The bin whose left edge is nearest to a value; the lower one on a tie.
    pub fn nearest_edge(self, value: f64) -> usize {
        let bin = self.containing(value);
        let next = (bin + 1).min(self.count - 1);
        if self.left_edge(next) - value < value - self.left_edge(bin) { next } else { bin }
    }

    /// How many values fall in each bin. Those outside the range are not counted.
    pub fn tally(self, values: &[f64]) -> Vec<usize> {
        let mut counts = vec![0; self.count];
        for &value in values.iter().filter(|value| (self.low..=self.high).contains(value)) {
            counts[self.containing(value)] += 1;
        }
        counts
    }
}

/// The counts of `numpy.histogram(values, bins, range=(low, high))`.
pub fn histogram(values: &[f64], low: f64, high: f64, bins: usize) -> Vec<usize> {
    if bins == 0 { Vec::new() } else { Bins::new(low, high, bins).tally(values) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::maths::stats::testing::reference;

    #[test]
    fn matches_numpy_even_on_the_edges() {
        #[derive(Deserialize)]
        struct Case {
            values: Vec<f64>,
            low: f64,
            high: f64,
            counts: Vec<usize>,
        }
        for case in reference::<Vec<Case>>("histograms") {
            assert_eq!(histogram(&case.values, case.low, case.high, case.counts.len()), case.counts);
        }
    }

    #[test]
    fn degenerate_input_counts_nothing() {
        assert_eq!(histogram(&[f64::NAN, f64::INFINITY], 0.0, 1.0, 2), [0, 0]);
        assert_eq!(histogram(&[0.5], 1.0, 0.0, 2), [0, 0]);
        assert!(histogram(&[0.5], 0.0, 1.0, 0).is_empty());
    }

    #[test]
    fn the_nearest_edge_moves_up_past_the_middle_of_a_bin() {
        let bins = Bins::new(0.0, 3.0, 3);
        let values = [-9.0, 0.5, 0.6, 1.0, 1.6, 2.9, 9.0];
        assert_eq!(values.map(|value| bins.containing(value)), [0, 0, 0, 1, 1, 2, 2]);
        assert_eq!(values.map(|value| bins.nearest_edge(value)), [0, 0, 1, 1, 2, 2, 2]);
    }
}
