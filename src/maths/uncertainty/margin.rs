//! One feature density a class, and the gap between the two likeliest (`fde_margin`).

use std::cell::Cell;
use std::collections::BTreeMap;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Fitted;
use super::definition::{Definition, TakeFit, check_bins};
use super::density::{Column, surprise, tally_dimensions};
use super::moments::{Fit, Labelled, LatentScore};
use crate::maths::stats::Bins;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FdeMargin {
    /// The numbers of bins a dimension.
    bins: Vec<usize>,
}

impl Default for FdeMargin {
    fn default() -> Self {
        Self::single(20)
    }
}

impl FdeMargin {
    pub fn single(bins: usize) -> Self {
        Self { bins: vec![bins] }
    }
}

impl Definition for FdeMargin {
    fn check(&self) -> Result<()> {
        check_bins(&self.bins)
    }

    fn fit_each(&self, training: &dyn Labelled, take: &mut TakeFit) -> Result<()> {
        for &bins in &self.bins {
            take(format!("bins={bins}"), ClassHistograms::fit(&training, bins)?.map(Fitted::Margin))?;
        }
        Ok(())
    }
}

/// The classes share each dimension's bins. Shares of bins of unequal widths could not be compared.
#[derive(Serialize, Deserialize)]
pub struct ClassHistograms {
    classes: usize,
    /// The bins, and for each bin each class's −ln(p + 1e-8).
    dimensions: Vec<Option<(Bins, Vec<f64>)>>,
}

impl ClassHistograms {
    pub fn fit(training: &impl Labelled, bins: usize) -> Result<Fit<Self>> {
        let mut sizes: BTreeMap<usize, f64> = BTreeMap::new();
        training(&mut |_, label| *sizes.entry(label).or_default() += 1.0)?;
        let (labels, sizes): (Vec<usize>, Vec<f64>) = sizes.into_iter().unzip();
        let classes = labels.len();
        let class = Cell::new(0);
        if classes < 2 {
            return Ok(Err("the training rows are all of one class"));
        }
        let mut dimensions = tally_dimensions(
            |visit: &mut dyn FnMut(&[f32])| {
                training(&mut |latent, label| {
                    class.set(labels.partition_point(|&other| other < label));
                    visit(latent);
                })
            },
            |Column { low, high, .. }| (Bins::new(low, high, bins), vec![0.0; bins * classes]),
            |(bins, counts), value| counts[bins.containing(value) * classes + class.get()] += 1.0,
        )?;
        for (_, counts) in dimensions.iter_mut().flatten() {
            counts
                .iter_mut()
                .zip(sizes.iter().cycle())
                .for_each(|(count, size)| *count = surprise(*count / size));
        }
        Ok(Ok(Self { classes, dimensions }))
    }
}

impl LatentScore for ClassHistograms {
    fn scores(&self, latents: &[f32]) -> Vec<f64> {
        let score = |latent: &[f32]| {
            let mut sums = vec![0.0; self.classes];
            for (dimension, &value) in self.dimensions.iter().zip(latent) {
                if let Some((bins, terms)) = dimension {
                    let terms = &terms[bins.containing(value.into()) * self.classes..];
                    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
                }
            }
            sums.sort_by(f64::total_cmp);
            sums[0] - sums[1]
        };
        latents.chunks(self.dimensions.len()).map(score).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::maths::uncertainty::testing::{Classes, labelled};

    #[test]
    fn matches_numpy() {
        let case = Classes::reference();
        case.check("fde_margin", &ClassHistograms::fit(&case.training(), 20).unwrap().unwrap(), 1e-9);
    }

    #[test]
    fn one_class_has_no_margin() {
        assert!(ClassHistograms::fit(&labelled(&[1.0, 2.0], &[1, 1]), 20).unwrap().is_err());
    }
}
