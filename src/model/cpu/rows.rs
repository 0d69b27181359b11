//! The operations that depend on where a row stands in its text.

use std::ops::Range;

use super::Pass;
use super::kernels::add;
use crate::model::encoder::Rows;

impl Pass<'_> {
    /// Each text's cells in a value of this width.
    pub fn spans(self, width: usize) -> impl Iterator<Item = Range<usize>> {
        self.batch.lengths.iter().scan(0, move |end, length| {
            let start = std::mem::replace(end, *end + length * width);
            Some(start..*end)
        })
    }

    pub fn first_rows(self, x: &[f32], width: usize) -> Vec<f32> {
        self.spans(width).flat_map(|span| &x[span][..width]).copied().collect()
    }

    pub fn first_rows_slope(self, d: &[f32], width: usize) -> Vec<f32> {
        let mut d_tokens = vec![0.0; self.batch.lengths.iter().sum::<usize>() * width];
        self.spans(width).zip(d.chunks(width)).for_each(|(span, row)| add(&mut d_tokens[span][..width], row));
        d_tokens
    }

    pub fn mean_rows(self, x: &[f32], width: usize) -> Vec<f32> {
        let mut means = vec![0.0; self.batch.lengths.len() * width];
        for (span, mean) in self.spans(width).zip(means.chunks_mut(width)) {
            let length = (span.len() / width) as f32;
            x[span].chunks(width).for_each(|row| add(mean, row));
            mean.iter_mut().for_each(|sum| *sum /= length);
        }
        means
    }

    pub fn mean_rows_slope(self, d: &[f32], width: usize) -> Vec<f32> {
        let shares = d.chunks(width).zip(&self.batch.lengths).flat_map(|(row, &length)| {
            row.iter().map(|d| d / length as f32).collect::<Vec<f32>>().repeat(length)
        });
        shares.collect()
    }

    /// A `direction` of −1 turns back, which is the rotation's gradient.
    pub fn rotate(self, mut x: Vec<f32>, rows: Rows, frequencies: &[f32], direction: f32) -> Vec<f32> {
        // The first token is turned by an angle of 0.
        if rows == Rows::Texts {
            return x;
        }
        let width = self.config.width;
        let pairs = frequencies.len();
        let longest = self.batch.lengths.iter().copied().max().unwrap_or(0);
        let angles =
            (0..longest).flat_map(|position| frequencies.iter().map(move |own| position as f32 * own));
        let turns: Vec<(f32, f32)> = angles.map(|angle| (direction * angle).sin_cos()).collect();
        for span in self.spans(width) {
            for (row, turns) in x[span].chunks_mut(width).zip(turns.chunks(pairs)) {
                for head in row.chunks_mut(2 * pairs) {
                    let (first, second) = head.split_at_mut(pairs);
                    for ((a, b), (sin, cos)) in first.iter_mut().zip(second).zip(turns) {
                        let turned = *a * cos - *b * sin;
                        *b = *b * cos + *a * sin;
                        *a = turned;
                    }
                }
            }
        }
        x
    }
}
