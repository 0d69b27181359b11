//! One full-covariance Gaussian a class, on the leading principal components (`gmm`).

use anyhow::Result;
use faer::Mat;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Fitted;
use super::covariance::Axes;
use super::definition::{Definition, TakeFit, check_positive};
use super::moments::{Class, Fit, Labelled, LatentScore, Moments, centred, each_block, squared_norms};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Gmm {
    /// The numbers of principal components to keep. A class needs more training rows than that.
    components: Vec<usize>,
}

impl Default for Gmm {
    fn default() -> Self {
        Self::single(16)
    }
}

impl Gmm {
    pub fn single(components: usize) -> Self {
        Self { components: vec![components] }
    }
}

impl Definition for Gmm {
    fn check(&self) -> Result<()> {
        check_positive("components", &self.components)
    }

    fn fit_each(&self, training: &dyn Labelled, take: &mut TakeFit) -> Result<()> {
        let moments = Moments::of(&training)?;
        for &components in &self.components {
            take(
                format!("components={components}"),
                Mixture::fit(&training, &moments, components)?.map(Fitted::Mixture),
            )?;
        }
        Ok(())
    }
}

/// The training latents' leading principal components.
#[derive(Serialize, Deserialize)]
pub struct Projection {
    mean: Vec<f64>,
    #[serde(with = "super::rows")]
    directions: Mat<f64>,
}

impl Projection {
    /// There are fewer components than asked for if the latents vary in fewer directions.
    pub fn fit(moments: &Moments, components: usize) -> Fit<Self> {
        let Axes { variances, directions } = Axes::of(&(&moments.within + moments.between()))?;
        if variances.is_empty() {
            return Err("the training latents are all the same");
        }
        let directions = directions.subcols(0, components.min(variances.len())).to_owned();
        Ok(Self { mean: moments.mean.clone(), directions })
    }

    /// A row of components for each latent.
    pub fn apply(&self, latents: &[f32]) -> Mat<f64> {
        centred(latents, &self.mean) * &self.directions
    }
}

#[derive(Serialize, Deserialize)]
pub struct Mixture {
    projection: Projection,
    gaussians: Vec<Gaussian>,
}

#[derive(Serialize, Deserialize)]
struct Gaussian {
    mean: Vec<f64>,
    #[serde(with = "super::rows")]
    whitening: Mat<f64>,
    /// ln(the class's share) − ½ ln det(2πΣ).
    height: f64,
}

impl Mixture {
    pub fn fit(training: &impl Labelled, moments: &Moments, components: usize) -> Result<Fit<Self>> {
        let projection = match Projection::fit(moments, components) {
            Ok(projection) => projection,
            Err(reason) => return Ok(Err(reason)),
        };
        let classes = &moments.classes;
        let size = projection.directions.ncols();
        let project = |class: &Class| {
            let offset = Mat::from_fn(1, class.mean.len(), |_, i| class.mean[i] - moments.mean[i]);
            (offset * &projection.directions).row(0).iter().copied().collect()
        };
        let means: Vec<Vec<f64>> = classes.iter().map(project).collect();
        let mut scatters = vec![Mat::zeros(size, size); classes.len()];
        each_block(training, |latents, labels| {
            let points = projection.apply(latents);
            for ((class, mean), scatter) in classes.iter().zip(&means).zip(&mut scatters) {
                let own: Vec<usize> = (0..labels.len()).filter(|&row| labels[row] == class.label).collect();
                let offsets = Mat::from_fn(own.len(), size, |row, i| points[(own[row], i)] - mean[i]);
                *scatter += offsets.transpose() * &offsets;
            }
        })?;
        let gaussian = |((class, mean), scatter): ((&Class, Vec<f64>), Mat<f64>)| {
            let axes = Axes::of(&(scatter / class.rows as f64))?;
            let whitening = axes.whitening().ok_or("a class's covariance is singular; lower `components`")?;
            let spread: f64 =
                axes.variances.iter().map(|variance| (std::f64::consts::TAU * variance).ln()).sum();
            Ok(Gaussian {
                mean,
                whitening,
                height: (class.rows as f64 / moments.rows as f64).ln() - spread / 2.0,
            })
        };
        let gaussians: Fit<Vec<_>> = classes.iter().zip(means).zip(scatters).map(gaussian).collect();
        Ok(gaussians.map(|gaussians| Self { projection, gaussians }))
    }
}

impl LatentScore for Mixture {
    /// −ln Σ (the class's share) N(x; mean, Σ).
    fn scores(&self, latents: &[f32]) -> Vec<f64> {
        let points = self.projection.apply(latents);
        let log_densities = |Gaussian { mean, whitening, height }: &Gaussian| {
            let offsets = Mat::from_fn(points.nrows(), mean.len(), |row, i| points[(row, i)] - mean[i]);
            squared_norms((offsets * whitening).as_ref())
                .iter()
                .map(|distance| height - distance / 2.0)
                .collect()
        };
        let by_class: Vec<Vec<f64>> = self.gaussians.iter().map(log_densities).collect();
        let score = |row: usize| {
            let top = by_class.iter().map(|class| class[row]).fold(f64::NEG_INFINITY, f64::max);
            -top - by_class.iter().map(|class| (class[row] - top).exp()).sum::<f64>().ln()
        };
        (0..points.nrows()).map(score).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::maths::uncertainty::testing::{Classes, labelled};

    fn fit(training: &impl Labelled, components: usize) -> Fit<Mixture> {
        Mixture::fit(training, &Moments::of(training).unwrap(), components).unwrap()
    }

    #[test]
    fn matches_scikit_learn_and_scipy() {
        let case = Classes::reference();
        case.check("gmm_3", &fit(&case.training(), 3).unwrap(), 1e-8);
        case.check("gmm_all", &fit(&case.training(), 100).unwrap(), 1e-8);
    }

    #[test]
    fn a_class_with_too_few_rows_is_a_reason() {
        let training = labelled(&[0.0, 1.0, 2.0, 0.5, 1.0, 3.0, 7.0, 7.0, 8.0, 9.0], &[0, 0, 0, 1, 1]);
        assert!(fit(&training, 2).err().unwrap().contains("singular"));
        assert!(fit(&training, 1).is_ok());
    }
}
