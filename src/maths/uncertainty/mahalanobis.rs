//! The squared Mahalanobis distance to the nearest class mean (Lee et al., 2018), and its relative
//! form (Ren et al., 2021).

use anyhow::Result;
use faer::Mat;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Fitted;
use super::covariance::{Axes, ledoit_wolf, shrunk};
use super::definition::{Definition, TakeFit, check_list};
use super::moments::{Fit, Labelled, LatentScore, Moments, centred, squared_norms};
use super::rows::Saved;
use crate::support::error::require;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Distance<const RELATIVE: bool> {
    /// How far the covariance is drawn towards a sphere, each from 0 to 1; by Ledoit and Wolf's rule unless given.
    shrinkage: Option<Vec<f64>>,
}

impl<const RELATIVE: bool> Distance<RELATIVE> {
    pub fn single() -> Self {
        Self { shrinkage: None }
    }
}

impl<const RELATIVE: bool> Definition for Distance<RELATIVE> {
    fn check(&self) -> Result<()> {
        let Some(amounts) = &self.shrinkage else { return Ok(()) };
        let in_range = amounts.iter().all(|amount| (0.0..=1.0).contains(amount));
        require!(in_range, "`shrinkage` is {amounts:?}; each must be from 0 to 1");
        check_list("shrinkage", amounts)
    }

    fn fit_each(&self, training: &dyn Labelled, take: &mut TakeFit) -> Result<()> {
        let moments = Moments::of(&training)?;
        let fit = |amount| Mahalanobis::fit(&moments, amount, RELATIVE).map(Fitted::Mahalanobis);
        let Some(amounts) = &self.shrinkage else { return take("shrinkage=ledoit_wolf".into(), fit(None)) };
        amounts.iter().try_for_each(|&amount| take(format!("shrinkage={amount}"), fit(Some(amount))))
    }
}

const SINGULAR: &str = "the training latents' covariance is singular; set `shrinkage` above 0";

#[derive(Serialize, Deserialize)]
pub struct Mahalanobis {
    mean: Vec<f64>,
    #[serde(with = "super::rows")]
    whitening: Mat<f64>,
    /// The class means, centred and whitened.
    #[serde(with = "super::rows")]
    centres: Mat<f64>,
    /// The whitening of one Gaussian for all classes, in the relative form.
    background: Option<Saved>,
}

impl Mahalanobis {
    /// With no `shrinkage`, the amount is Ledoit and Wolf's.
    pub fn fit(moments: &Moments, shrinkage: Option<f64>, relative: bool) -> Fit<Self> {
        let Moments { rows, mean, classes, within, fourth } = moments;
        if within.squared_norm_l2() == 0.0 {
            return Err("the training latents do not vary within a class, so their covariance is singular");
        }
        let shared = shrunk(within, shrinkage.unwrap_or_else(|| ledoit_wolf(within, *fourth, *rows)));
        let whiten = |covariance: &Mat<f64>| Axes::of(covariance)?.whitening().ok_or(SINGULAR);
        let whitening = whiten(&shared)?;
        // Shrinking this one by its own amount would leave noise from every dimension in the difference.
        let background = relative.then(|| whiten(&(&shared + moments.between()))).transpose()?.map(Saved);
        let offsets = Mat::from_fn(classes.len(), mean.len(), |class, i| classes[class].mean[i] - mean[i]);
        Ok(Self { mean: mean.clone(), centres: offsets * &whitening, whitening, background })
    }

    /// For each latent, the linear discriminant of each class that has a training row: minus half the squared
    /// distance to its mean, up to a constant.
    pub fn class_logits(&self, latents: &[f32]) -> Vec<Vec<f32>> {
        let products = centred(latents, &self.mean) * &self.whitening * self.centres.transpose();
        let norms = squared_norms(self.centres.as_ref());
        let logit = |(product, norm): (&f64, &f64)| (product - norm / 2.0) as f32;
        products.row_iter().map(|row| row.iter().zip(&norms).map(logit).collect()).collect()
    }
}

impl LatentScore for Mahalanobis {
    fn scores(&self, latents: &[f32]) -> Vec<f64> {
        let latents = centred(latents, &self.mean);
        let whitened = &latents * &self.whitening;
        let nearest = whitened.row_iter().map(|row| {
            self.centres
                .row_iter()
                .map(|centre| (row - centre).squared_norm_l2())
                .fold(f64::INFINITY, f64::min)
        });
        match &self.background {
            Some(Saved(background)) => {
                let overall = squared_norms((&latents * background).as_ref());
                nearest.zip(overall).map(|(nearest, overall)| nearest - overall).collect()
            }
            None => nearest.collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::maths::uncertainty::testing::{Classes, labelled};

    #[test]
    fn matches_scikit_learn() {
        let case = Classes::reference();
        let moments = Moments::of(&case.training()).unwrap();
        for (name, shrinkage, relative) in [
            ("mahalanobis_ledoit_wolf", None, false),
            ("mahalanobis_shrunk", Some(0.1), false),
            ("relative_unshrunk", Some(0.0), true),
            ("relative_ledoit_wolf", None, true),
        ] {
            case.check(name, &Mahalanobis::fit(&moments, shrinkage, relative).unwrap(), 1e-8);
        }
    }

    #[test]
    fn a_singular_covariance_is_a_reason_unless_it_is_shrunk() {
        // The second dimension is twice the first.
        let on_a_line = [0.0, 0.0, 1.0, 2.0, 3.0, 6.0, 7.0, 14.0, 9.0, 18.0];
        let moments = Moments::of(&labelled(&on_a_line, &[0, 0, 0, 2, 2])).unwrap();
        assert_eq!(Mahalanobis::fit(&moments, Some(0.0), false).err(), Some(SINGULAR));
        assert!(Mahalanobis::fit(&moments, None, true).unwrap().scores(&[1.0, 5.0])[0].is_finite());
        let constant = Moments::of(&labelled(&[1.0; 8], &[0, 0, 1, 1])).unwrap();
        assert!(Mahalanobis::fit(&constant, Some(0.5), false).is_err());
    }
}
