//! The cosine distance to the k-th nearest training latent (`knn`; Sun et al., 2022).

use std::ops::Range;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Fitted;
use super::cells::{Cells, matrix, unit};
use super::definition::{Definition, TakeFit, check_positive};
use super::moments::{Fit, Labelled, LatentScore};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Knn {
    /// The neighbours whose distance is taken: 1 is the nearest.
    k: Vec<usize>,
}

impl Default for Knn {
    fn default() -> Self {
        Self::single(10)
    }
}

impl Knn {
    pub fn single(k: usize) -> Self {
        Self { k: vec![k] }
    }
}

impl Definition for Knn {
    fn check(&self) -> Result<()> {
        check_positive("k", &self.k)
    }

    fn fit_each(&self, training: &dyn Labelled, take: &mut TakeFit) -> Result<()> {
        for &k in &self.k {
            take(format!("k={k}"), Neighbours::fit(&training, k)?.map(Fitted::Neighbours))?;
        }
        Ok(())
    }
}

/// The latents on either side that are compared at once, so that their similarities stay in the cache.
const COMPARED: usize = 512;
/// The training latents that a latent is compared with. If there are more, it takes those of its nearest cells.
const SEARCHED_ROWS: usize = 20_000;
/// The search rounds differently for each number of queries. So it keeps this many rows more than `k`, whose
/// similarities are then computed again, one by one.
const SPARE_ROWS: usize = 8;

/// A training row's similarity to a query, and its number.
type Candidate = (f32, usize);

#[derive(Serialize, Deserialize)]
pub struct Neighbours {
    /// The training latents, scaled to length 1, and sorted by any cells.
    units: Vec<f32>,
    width: usize,
    k: usize,
    cells: Option<Cells>,
}

impl Neighbours {
    pub fn fit(training: &impl Labelled, k: usize) -> Result<Fit<Self>> {
        let mut units = Vec::new();
        let mut width = 0;
        let mut rows = 0;
        training(&mut |latent, _| {
            units.extend(unit(latent));
            width = latent.len();
            rows += 1;
        })?;
        if k > rows {
            return Ok(Err("there are fewer training rows than `k`"));
        }
        let cells = (rows > SEARCHED_ROWS).then(|| Cells::fit(&mut units, width));
        Ok(cells.transpose().map(|cells| Self { units, width, k, cells }))
    }

    /// Compares some training rows with the `queries` of these numbers. `nearest` has each query's most
    /// similar rows so far, in falling order.
    fn compare(
        &self,
        rows: Range<usize>,
        queries: &[f32],
        numbers: &[usize],
        nearest: &mut [Vec<Candidate>],
    ) {
        let width = self.width;
        let blocks = self.units[rows.start * width..rows.end * width].chunks(COMPARED * width);
        for (units, first) in blocks.zip(rows.step_by(COMPARED)) {
            let similarities = matrix(units, width) * matrix(queries, width).transpose();
            for (column, &query) in numbers.iter().enumerate() {
                let nearest = &mut nearest[query];
                for (some, first) in similarities.col_as_slice(column).chunks(32).zip((first..).step_by(32)) {
                    keep_greatest(nearest, some, first);
                }
            }
        }
    }

    fn distance_to_kth(&self, query: &[f32], candidates: &[Candidate]) -> f64 {
        let similarity = |&(_, row): &Candidate| -> f64 {
            self.units[row * self.width..].iter().zip(query).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum()
        };
        let found = candidates.iter().filter(|candidate| candidate.0.is_finite());
        let mut similarities = Vec::from_iter(found.map(similarity));
        similarities.sort_by(|a, b| b.total_cmp(a));
        similarities.get(self.k - 1).map_or(f64::INFINITY, |similarity| 1.0 - similarity)
    }
}

/// `greatest` is in falling order, and keeps its length. `values` are those of the rows from `first` on.
fn keep_greatest(greatest: &mut Vec<Candidate>, values: &[f32], first: usize) {
    let last = greatest.len() - 1;
    let least = greatest[last].0;
    // Most often none is greater, which this finds out in vector instructions.
    if values.iter().map(|&value| u32::from(value > least)).sum::<u32>() == 0 {
        return;
    }
    for (&value, row) in values.iter().zip(first..) {
        if value > greatest[last].0 {
            greatest.pop();
            greatest.insert(greatest.partition_point(|kept| kept.0 >= value), (value, row));
        }
    }
}

impl LatentScore for Neighbours {
    fn scores(&self, latents: &[f32]) -> Vec<f64> {
        let width = self.width;
        let queries: Vec<f32> = latents.chunks(width).flat_map(unit).collect();
        let count = latents.len() / width;
        let visits = match &self.cells {
            Some(cells) => cells.visits(&queries, width, SEARCHED_ROWS.max(20 * self.k)),
            None => vec![(0..self.units.len() / width, (0..count).collect())],
        };
        let mut nearest = vec![vec![(f32::NEG_INFINITY, 0); self.k + SPARE_ROWS]; count];
        for (rows, visitors) in visits {
            for numbers in visitors.chunks(COMPARED) {
                let own: Vec<&[f32]> =
                    numbers.iter().map(|query| &queries[query * width..][..width]).collect();
                self.compare(rows.clone(), &own.concat(), numbers, &mut nearest);
            }
        }
        queries
            .chunks(width)
            .zip(&nearest)
            .map(|(query, nearest)| self.distance_to_kth(query, nearest))
            .collect()
    }

    fn caveat(&self) -> Option<String> {
        self.cells.as_ref().map(|_| {
            format!(
                "With over {SEARCHED_ROWS} training texts, `knn` searches an index, which can miss a neighbour."
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::maths::uncertainty::testing::{Classes, labelled};
    use crate::support::random::Seed;

    #[test]
    fn matches_scikit_learn() {
        let case = Classes::reference();
        for k in [1, 7] {
            case.check(&format!("knn_{k}"), &Neighbours::fit(&case.training(), k).unwrap().unwrap(), 1e-6);
        }
    }

    /// Forty classes and one of only twelve rows, which a sample of the rows would lose.
    #[test]
    fn an_index_finds_nearly_all_neighbours_and_those_of_a_rare_class() {
        let width = 16;
        let mut rng = Seed::new(1).rng();
        let centres: Vec<f32> = (0..41 * width).map(|_| rng.random_range(-1.0..1.0)).collect();
        let mut draw = |classes: &[usize]| -> Vec<f32> {
            let exact = classes.iter().flat_map(|class| &centres[class * width..][..width]);
            exact.map(|value| value + rng.random_range(-0.5..0.5)).collect()
        };
        let labels: Vec<usize> = (0..60_000).map(|row| if row % 5000 == 0 { 40 } else { row % 40 }).collect();
        let latents = draw(&labels);
        let queries = draw(&(0..410).map(|row| row % 41).collect::<Vec<_>>());
        let fit = || Neighbours::fit(&labelled(&latents, &labels), 10).unwrap().unwrap();
        let indexed = fit();
        assert!(indexed.caveat().is_some());
        let found = indexed.scores(&queries);
        assert_eq!(found, fit().scores(&queries));

        let units = latents.chunks(width).flat_map(unit).collect();
        let exact = Neighbours { units, width, k: 10, cells: None }.scores(&queries);
        assert!(found.iter().zip(&exact).all(|(found, exact)| found - exact > -1e-6));
        let missed: Vec<usize> = (0..410).filter(|&row| found[row] - exact[row] > 1e-6).collect();
        assert!(missed.len() <= 4 && missed.iter().all(|row| row % 41 != 40), "{missed:?}");
        let visits = indexed.cells.unwrap().visits(&queries[..width], width, SEARCHED_ROWS);
        let searched: usize = visits.iter().map(|(rows, visitors)| rows.len() * visitors.len()).sum();
        assert!((20_000..21_500).contains(&searched), "{searched}");
    }

    #[test]
    fn zeros_and_too_few_rows_are_handled() {
        let training = labelled(&[1.0, 0.0, 0.0, 0.0], &[0, 1]);
        assert_eq!(
            Neighbours::fit(&training, 2).unwrap().unwrap().scores(&[0.0, 0.0, -3.0, 0.0]),
            [1.0, 2.0]
        );
        assert!(Neighbours::fit(&training, 3).unwrap().is_err());
    }
}
