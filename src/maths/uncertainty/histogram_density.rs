//! Feature density estimation with a histogram per latent dimension (`fde_hist`).

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Fitted;
use super::definition::{Definition, TakeFit, check_bins};
use super::density::{Column, Latents, sum_dimensions, surprise, tally_dimensions, unlabelled};
use super::moments::{Labelled, LatentScore};
use crate::maths::stats::Bins;

pub struct FdeHist {
    bins: usize,
}

impl FdeHist {
    pub fn single(bins: usize) -> Self {
        Self { bins }
    }
}

impl Definition for FdeHist {
    fn check(&self) -> Result<()> {
        check_bins(&[self.bins])
    }

    fn fit_each(&self, training: &dyn Labelled, take: &mut TakeFit) -> Result<()> {
        let density = HistogramDensity::fit(unlabelled(training), self.bins)?;
        take(format!("bins={}", self.bins), Ok(Fitted::Histograms(density)))
    }
}

impl LatentScore for HistogramDensity {
    fn scores(&self, latents: &[f32]) -> Vec<f64> {
        latents.chunks(self.dimensions.len()).map(|latent| self.score(latent, Lookup::Containing)).collect()
    }
}

/// Which bin a new value takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Lookup {
    /// The bin that contains it, or the end bin when it is outside the training range.
    #[default]
    Containing,
    /// The bin whose left edge is nearest, as the thesis words it.
    NearestEdge,
}

impl Lookup {
    /// The name that settings and reports use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Containing => "containing",
            Self::NearestEdge => "nearest_edge",
        }
    }
}

/// Equal bins over each dimension's training range.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HistogramDensity {
    dimensions: Vec<Option<Histogram>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Histogram {
    bins: Bins,
    counts: Vec<usize>,
    rows: usize,
}

impl HistogramDensity {
    pub fn fit(latents: impl Latents, bins: usize) -> Result<Self> {
        let start = |Column { rows, low, high, .. }| {
            let bins = Bins::new(low, high, bins);
            Histogram { bins, counts: bins.tally(&[]), rows }
        };
        let add = |histogram: &mut Histogram, value| histogram.counts[histogram.bins.containing(value)] += 1;
        Ok(Self { dimensions: tally_dimensions(latents, start, add)? })
    }

    /// −Σ ln(p + 1e-8), where p is the share of the training rows in the value's bin.
    pub fn score(&self, latent: &[f32], lookup: Lookup) -> f64 {
        sum_dimensions(&self.dimensions, latent, |Histogram { bins, counts, rows }, value| {
            let bin = match lookup {
                Lookup::Containing => bins.containing(value),
                Lookup::NearestEdge => bins.nearest_edge(value),
            };
            surprise(counts[bin] as f64 / *rows as f64)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::maths::stats::testing::assert_close;
    use crate::maths::uncertainty::testing::{Densities, reference, rows};

    #[test]
    fn matches_numpy_after_being_stored() {
        let case: Densities = reference("densities");
        let stored =
            serde_json::to_string(&HistogramDensity::fit(rows(&case.train, case.width), case.bins).unwrap())
                .unwrap();
        let density: HistogramDensity = serde_json::from_str(&stored).unwrap();
        for lookup in [Lookup::Containing, Lookup::NearestEdge] {
            assert_eq!(serde_json::to_value(lookup).unwrap(), lookup.name());
            for (latent, &expected) in case.queries.chunks(case.width).zip(&case.scores[lookup.name()]) {
                assert_close(lookup.name(), density.score(latent, lookup), expected, 1e-10);
            }
        }
    }

    #[test]
    fn no_bins_means_one() {
        let density = HistogramDensity::fit(rows(&[1.0, 2.0], 1), 0).unwrap();
        assert_eq!(density.score(&[9.0], Lookup::NearestEdge), surprise(1.0));
    }
}
