//! The cosine distance to the k-th nearest training latent (`knn`; Sun et al., 2022).

use anyhow::Result;
use faer::MatRef;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Fitted;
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

/// Training latents that are compared at once, so that their similarities stay in the cache.
const COMPARED: usize = 512;

#[derive(Serialize, Deserialize)]
pub struct Neighbours {
    /// The training latents, scaled to length 1.
    units: Vec<f32>,
    width: usize,
    k: usize,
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
        Ok(if k <= rows {
            Ok(Self { units, width, k })
        } else {
            Err("there are fewer training rows than `k`")
        })
    }

    fn matrix<'a>(&self, rows: &'a [f32]) -> MatRef<'a, f32> {
        MatRef::from_row_major_slice(rows, rows.len() / self.width, self.width)
    }
}

/// A latent of zeros stays so, which puts it at distance 1 from every other.
fn unit(latent: &[f32]) -> impl Iterator<Item = f32> {
    let length = latent.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt();
    latent.iter().map(move |&value| (f64::from(value) / length.max(f64::MIN_POSITIVE)) as f32)
}

impl LatentScore for Neighbours {
    fn scores(&self, latents: &[f32]) -> Vec<f64> {
        let queries: Vec<f32> = latents.chunks(self.width).flat_map(unit).collect();
        // Each query's k greatest similarities so far, in falling order.
        let mut nearest = vec![vec![f32::NEG_INFINITY; self.k]; latents.len() / self.width];
        for units in self.units.chunks(COMPARED * self.width) {
            let similarities = self.matrix(units) * self.matrix(&queries).transpose();
            for (query, nearest) in nearest.iter_mut().enumerate() {
                for &similarity in similarities.col_as_slice(query) {
                    if similarity > nearest[self.k - 1] {
                        nearest.pop();
                        nearest.insert(nearest.partition_point(|&kept| kept >= similarity), similarity);
                    }
                }
            }
        }
        nearest.iter().map(|nearest| 1.0 - f64::from(nearest[self.k - 1])).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::maths::uncertainty::testing::{Classes, labelled};

    #[test]
    fn matches_scikit_learn() {
        let case = Classes::reference();
        for k in [1, 7] {
            case.check(&format!("knn_{k}"), &Neighbours::fit(&case.training(), k).unwrap().unwrap(), 1e-6);
        }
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
