//! An inverted-file index: unit vectors sorted into cells by spherical k-means, so that a search reads only some.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use faer::{Mat, MatRef, Side};
use rand::seq::index;
use serde::{Deserialize, Serialize};

use super::moments::{BLOCK_ROWS, Fit};
use crate::maths::stats::argmax;
use crate::support::random::{SEED, Seed};

/// The centres are fitted on a seeded sample of this many rows for each, in this many rounds.
const SAMPLED_A_CELL: usize = 16;
const ROUNDS: usize = 4;
/// Rows are given their cells by this many of their leading directions, which takes a fraction of the time.
const DIRECTIONS: usize = 64;

#[derive(Serialize, Deserialize)]
pub struct Cells {
    /// Of length 1, one after another.
    centres: Vec<f32>,
    /// Where each cell's rows start once they are sorted, and then where the last one's end.
    starts: Vec<usize>,
}

impl Cells {
    /// Twice as many cells as the square root of the rows, by which the rows are then sorted.
    pub fn fit(units: &mut [f32], width: usize) -> Fit<Self> {
        let rows = units.len() / width;
        let count = 2 * rows.isqrt();
        let mut rng = Seed::new(SEED).named("cells").rng();
        let sampled = index::sample(&mut rng, rows, rows.min(SAMPLED_A_CELL * count));
        let sample: Vec<f32> =
            sampled.iter().flat_map(|row| &units[row * width..][..width]).copied().collect();
        let basis = leading_directions(&sample, width)?;
        let directions = basis.ncols();
        let project = |rows: &[f32]| transformed(basis.transpose(), rows);
        let centres = k_means(&project(&sample), directions, count);

        let cells_of = |block| nearest_centres(&centres, &project(block), directions);
        let cells: Vec<usize> = units.chunks(BLOCK_ROWS * width).flat_map(cells_of).collect();
        let mut order: Vec<usize> = (0..rows).collect();
        order.sort_by_key(|&row| cells[row]);
        let starts = (0..=count).map(|cell| order.partition_point(|&row| cells[row] < cell)).collect();
        arrange(units, width, order);
        Ok(Self { centres: transformed(basis.as_ref(), &centres), starts })
    }

    /// Each cell's rows, and the queries to compare with them. A query takes its nearest cells, until they
    /// hold `wanted` rows.
    pub fn visits(&self, queries: &[f32], width: usize, wanted: usize) -> Vec<(Range<usize>, Vec<usize>)> {
        let mut visits: Vec<(Range<usize>, Vec<usize>)> =
            self.starts.windows(2).map(|ends| (ends[0]..ends[1], Vec::new())).collect();
        let similarities = matrix(&self.centres, width) * matrix(queries, width).transpose();
        for query in 0..similarities.ncols() {
            // Unlike the similarities, the bits of these distances order as they do.
            let distances =
                similarities.col_as_slice(query).iter().map(|similarity| (2.0 - similarity).to_bits());
            let mut order: BinaryHeap<Reverse<(u32, usize)>> = distances.zip(0..).map(Reverse).collect();
            let mut held = 0;
            while held < wanted
                && let Some(Reverse((_, cell))) = order.pop()
            {
                let (rows, visitors) = &mut visits[cell];
                visitors.push(query);
                held += rows.len();
            }
        }
        visits
    }
}

/// Orthonormal columns that hold as much of the rows' length as can be.
fn leading_directions(rows: &[f32], width: usize) -> Fit<Mat<f32>> {
    let scatter = matrix(rows, width).transpose() * matrix(rows, width);
    let scatter = Mat::from_fn(width, width, |row, column| f64::from(scatter[(row, column)]));
    let eigen = scatter.self_adjoint_eigen(Side::Lower).map_err(|_| "the latents cannot be decomposed")?;
    // faer gives the eigenvalues in rising order.
    Ok(Mat::from_fn(width, DIRECTIONS.min(width), |row, axis| eigen.U()[(row, width - 1 - axis)] as f32))
}

/// `by` times each row.
fn transformed(by: MatRef<f32>, rows: &[f32]) -> Vec<f32> {
    let columns = by * matrix(rows, by.ncols()).transpose();
    (0..columns.ncols()).map(|column| columns.col_as_slice(column)).collect::<Vec<_>>().concat()
}

/// Centres of length 1. The first rows are where they start.
fn k_means(rows: &[f32], width: usize, count: usize) -> Vec<f32> {
    let mut centres: Vec<f32> = rows.chunks(width).take(count).flat_map(unit).collect();
    for _ in 0..ROUNDS {
        let mut sums = vec![0.0; centres.len()];
        for (row, cell) in rows.chunks(width).zip(nearest_centres(&centres, rows, width)) {
            sums[cell * width..].iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
        }
        centres = sums.chunks(width).flat_map(unit).collect();
    }
    centres
}

/// Moves row `order[place]` to each place, one cycle after another, with no second copy of the rows.
fn arrange(rows: &mut [f32], width: usize, mut order: Vec<usize>) {
    for start in 0..order.len() {
        if order[start] == start {
            continue;
        }
        let first = rows[start * width..][..width].to_vec();
        let mut place = start;
        while order[place] != start {
            let from = std::mem::replace(&mut order[place], place);
            rows.copy_within(from * width..(from + 1) * width, place * width);
            place = from;
        }
        order[place] = place;
        rows[place * width..][..width].copy_from_slice(&first);
    }
}

fn nearest_centres(centres: &[f32], rows: &[f32], width: usize) -> Vec<usize> {
    let mut nearest = Vec::new();
    for block in rows.chunks(BLOCK_ROWS * width) {
        let similarities = matrix(centres, width) * matrix(block, width).transpose();
        nearest.extend((0..similarities.ncols()).map(|row| argmax(similarities.col_as_slice(row))));
    }
    nearest
}

pub fn matrix(rows: &[f32], width: usize) -> MatRef<'_, f32> {
    MatRef::from_row_major_slice(rows, rows.len() / width, width)
}

/// A latent of zeros stays so, which puts it at distance 1 from every other.
pub fn unit(latent: &[f32]) -> impl Iterator<Item = f32> {
    let length = latent.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt();
    latent.iter().map(move |&value| (f64::from(value) / length.max(f64::MIN_POSITIVE)) as f32)
}
