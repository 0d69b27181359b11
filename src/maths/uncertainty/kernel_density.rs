//! Feature density estimation with a Gaussian kernel density per latent dimension (`fde_kde`).
//! Each density is tabulated on a grid, so a score costs the same whatever the training size.

use std::f64::consts::TAU;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Fitted;
use super::definition::{Definition, TakeFit};
use super::density::{Column, EPSILON, Latents, sum_dimensions, surprise, tally_dimensions, unlabelled};
use super::moments::{Labelled, LatentScore};

pub struct FdeKde {
    pub bandwidth: Bandwidth,
}

impl FdeKde {
    pub fn single() -> Self {
        Self { bandwidth: Bandwidth::Scott }
    }
}

impl Definition for FdeKde {
    fn check(&self) -> Result<()> {
        Ok(())
    }

    fn fit_each(&self, training: &dyn Labelled, take: &mut TakeFit) -> Result<()> {
        let density = KernelDensity::fit(unlabelled(training), self.bandwidth)?;
        take(format!("bandwidth={}", self.bandwidth.name()), Ok(Fitted::Kernels(density)))
    }
}

impl LatentScore for KernelDensity {
    fn scores(&self, latents: &[f32]) -> Vec<f64> {
        latents.chunks(self.dimensions.len()).map(|latent| self.score(latent)).collect()
    }
}

/// Binning misjudges the density z bandwidths from a value by at most about (z² − 1) / (8 · steps²):
/// 0.2% near the data, and 7% at z = 6, where the density sinks under ε.
const STEPS_PER_BANDWIDTH: f64 = 8.0;

/// The most steps across the training range. An outlier also widens the bandwidth, so only one
/// among thousands of rows can reach this.
const MAX_STEPS: f64 = 4096.0;

/// The density at which a kernel is cut off, and the grid with it.
const NEGLIGIBLE: f64 = EPSILON / 1000.0;

/// The rule for the kernel's width, from a dimension's n values and their standard deviation σ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Bandwidth {
    /// σ · n^(−1/5), as in SciPy.
    #[default]
    Scott,
    /// σ · (3n/4)^(−1/5), as in SciPy: about 6% wider.
    Silverman,
}

impl Bandwidth {
    /// The name that settings and reports use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Scott => "scott",
            Self::Silverman => "silverman",
        }
    }

    fn of(self, column: &Column) -> f64 {
        let sd = column.sd();
        let n = column.rows as f64;
        match self {
            Self::Scott => sd * n.powf(-0.2),
            Self::Silverman => sd * (0.75 * n).powf(-0.2),
        }
    }
}

/// A tabulated Gaussian kernel density for each dimension.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KernelDensity {
    dimensions: Vec<Option<Grid>>,
}

impl KernelDensity {
    pub fn fit(latents: impl Latents, bandwidth: Bandwidth) -> Result<Self> {
        let binned = tally_dimensions(latents, |column| Binned::new(column, bandwidth), Binned::add)?;
        Ok(Self { dimensions: binned.into_iter().map(|binned| binned.map(Grid::smooth)).collect() })
    }

    /// −Σ ln(p + 1e-8), where p is the density at the value. Densities above 1 can make it negative.
    pub fn score(&self, latent: &[f32]) -> f64 {
        sum_dimensions(&self.dimensions, latent, Grid::surprise_at)
    }
}

/// −ln(p + ε) at evenly spaced points. In a Gaussian's tail the logarithm is nearly straight from
/// one point to the next, so it interpolates far better than p would.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Grid {
    start: f64,
    step: f64,
    surprises: Vec<f32>,
}

impl Grid {
    fn smooth(Binned { column, bandwidth, step, masses }: Binned) -> Self {
        let kernel = kernel(bandwidth, step);

        // A full convolution, which reaches half a kernel beyond each end of the data.
        let mut densities = vec![0.0; masses.len() + kernel.len() - 1];
        for (point, mass) in masses.into_iter().enumerate() {
            for (density, height) in densities[point..].iter_mut().zip(&kernel) {
                *density += mass * height;
            }
        }
        Self {
            start: column.low - (kernel.len() / 2) as f64 * step,
            step,
            surprises: densities.into_iter().map(|density| surprise(density) as f32).collect(),
        }
    }

    fn surprise_at(&self, value: f64) -> f64 {
        let position = (value - self.start) / self.step;
        match self.surprises.get(position as usize..) {
            Some(&[left, right, ..]) if position >= 0.0 => {
                f64::from(left) + (position - position as usize as f64) * (f64::from(right) - f64::from(left))
            }
            _ => surprise(0.0),
        }
    }
}

/// One dimension's training values, as masses at evenly spaced points.
struct Binned {
    column: Column,
    bandwidth: f64,
    step: f64,
    masses: Vec<f64>,
}

impl Binned {
    fn new(column: Column, bandwidth: Bandwidth) -> Self {
        let bandwidth = bandwidth.of(&column);
        let range = column.high - column.low;
        let step = (bandwidth / STEPS_PER_BANDWIDTH).max(range / MAX_STEPS);
        Self { column, bandwidth, step, masses: vec![0.0; (range / step) as usize + 2] }
    }

    /// Splits the value's mass of 1/n between the two points around it, the nearer taking more.
    fn add(&mut self, value: f64) {
        let position = (value - self.column.low) / self.step;
        let mass = 1.0 / self.column.rows as f64;
        let left = position as usize;
        let past = position - left as f64;
        self.masses[left] += mass * (1.0 - past);
        self.masses[left + 1] += mass * past;
    }
}

/// A Gaussian at each step from its centre, out to where it is negligible.
fn kernel(bandwidth: f64, step: f64) -> Vec<f64> {
    // Solves peak · exp(−z²/2) = NEGLIGIBLE. A kernel so wide that even its peak is small still
    // gets five bandwidths, to keep its shape.
    let peak = 1.0 / (bandwidth * TAU.sqrt());
    let reach = (2.0 * (peak / NEGLIGIBLE).ln()).max(25.0).sqrt();
    let steps = (reach * bandwidth / step).ceil() as i32;
    let heights: Vec<f64> = (-steps..=steps)
        .map(|offset| (-0.5 * (f64::from(offset) * step / bandwidth).powi(2)).exp())
        .collect();
    // Dividing by the sampled area keeps the mass at 1 even when `MAX_STEPS` makes the grid coarse.
    let area = step * heights.iter().sum::<f64>();
    heights.into_iter().map(|height| height / area).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::maths::stats::ranks;
    use crate::maths::stats::testing::{assert_close, repeatable};
    use crate::maths::uncertainty::testing::{Densities, reference, rows};

    /// Scott's estimate for one dimension, summed over every training value.
    fn exact_score(train: &[f32], at: f32) -> f64 {
        let values: Vec<f64> = train.iter().copied().map(f64::from).collect();
        let mut column = Column::EMPTY;
        values.iter().for_each(|&value| column.add(value));
        let bandwidth = Bandwidth::Scott.of(&column);
        let heights = values.iter().map(|value| (-0.5 * ((f64::from(at) - value) / bandwidth).powi(2)).exp());
        surprise(heights.sum::<f64>() / (values.len() as f64 * bandwidth * TAU.sqrt()))
    }

    /// Spearman's ρ = 1 − 6 Σd² / (n³ − n).
    fn rank_correlation(a: &[f64], b: &[f64]) -> f64 {
        let squares: f64 = ranks(a).iter().zip(ranks(b)).map(|(a, b)| (a - b).powi(2)).sum();
        1.0 - 6.0 * squares / (a.len().pow(3) - a.len()) as f64
    }

    #[test]
    fn matches_scipy_after_being_stored() {
        let case: Densities = reference("densities");
        for bandwidth in [Bandwidth::Scott, Bandwidth::Silverman] {
            assert_eq!(serde_json::to_value(bandwidth).unwrap(), bandwidth.name());
            let stored =
                serde_json::to_string(&KernelDensity::fit(rows(&case.train, case.width), bandwidth).unwrap())
                    .unwrap();
            let density: KernelDensity = serde_json::from_str(&stored).unwrap();
            let found: Vec<f64> =
                case.queries.chunks(case.width).map(|latent| density.score(latent)).collect();
            let expected = &case.scores[bandwidth.name()];
            for (&found, &expected) in found.iter().zip(expected) {
                assert_close(bandwidth.name(), found, expected, 0.005 + 0.002 * expected.abs());
            }
            assert!(rank_correlation(&found, expected) >= 0.999);
        }
    }

    #[test]
    fn matches_scipy_through_gaps_and_tails() {
        #[derive(Deserialize)]
        struct Case {
            train: Vec<f32>,
            queries: Vec<f32>,
            scores: Vec<f64>,
        }
        for case in reference::<Vec<Case>>("tails") {
            let density = KernelDensity::fit(rows(&case.train, 1), Bandwidth::Scott).unwrap();
            for (&query, &expected) in case.queries.iter().zip(&case.scores) {
                assert_close("the score", density.score(&[query]), expected, 0.005 + 0.004 * expected.abs());
            }
        }
    }

    #[test]
    fn a_wild_outlier_neither_swells_the_grid_nor_spoils_it() {
        let mut train: Vec<f32> = (0..20_000).map(|row| (row % 100) as f32).collect();
        train.push(1e6);
        let density = KernelDensity::fit(rows(&train, 1), Bandwidth::Scott).unwrap();
        let points = density.dimensions[0].as_ref().unwrap().surprises.len();
        assert!(points < MAX_STEPS as usize + 100, "{points} points");
        for at in [50.0, 1000.0, 5e5, 1e6] {
            assert_close("the score", density.score(&[at]), exact_score(&train, at), 0.02);
        }
    }

    proptest! {
        #![proptest_config(repeatable())]

        #[test]
        fn the_grid_follows_the_exact_density_at_any_scale(
            mut train in prop::collection::vec(-1.0..1.0_f32, 0..30),
            at in -4.0..4.0_f32,
            exponent in -12..12,
        ) {
            let scale = 10_f32.powi(exponent);
            train.extend([-0.5, 0.5]);
            train.iter_mut().for_each(|value| *value *= scale);
            let density = KernelDensity::fit(rows(&train, 1), Bandwidth::Scott).unwrap();
            assert_close("the score", density.score(&[at * scale]), exact_score(&train, at * scale), 0.2);
        }
    }
}
