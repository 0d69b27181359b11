//! The scores on latents as data: how to fit one, and a fitted one that can be saved.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Bandwidth, ClassHistograms, Fit, HistogramDensity, KernelDensity, Labelled, LatentScore, Lookup,
    Mahalanobis, Mixture, Moments, Neighbours,
};

/// A score that is fitted to the training latents, with its settings.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "method", rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Method {
    /// Feature density, by histograms.
    FdeHist {
        /// Bins a dimension.
        bins: usize,
    },
    /// Feature density, by kernels of Scott's bandwidth.
    FdeKde,
    /// The gap between the two likeliest classes' feature densities.
    FdeMargin {
        /// Bins a dimension.
        bins: usize,
    },
    /// The squared distance to the nearest class mean, with Ledoit and Wolf's shrinkage.
    Mahalanobis,
    /// The same, less the squared distance under one Gaussian for all classes.
    RelativeMahalanobis,
    /// The negative log-density under one Gaussian a class, after PCA.
    Gmm {
        /// The principal components to keep.
        components: usize,
    },
    /// The cosine distance to the k-th nearest training latent.
    Knn {
        /// 1 is the nearest.
        k: usize,
    },
}

/// It is part of a bundle, so its fields and those of its parts belong to that format.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fitted {
    Histograms(HistogramDensity),
    Kernels(KernelDensity),
    Margin(ClassHistograms),
    Mahalanobis(Mahalanobis),
    Mixture(Mixture),
    Neighbours(Neighbours),
}

impl Method {
    pub(crate) fn check(self) -> Fit<()> {
        match self {
            Self::FdeHist { bins } | Self::FdeMargin { bins } if !(2..=10_000).contains(&bins) => {
                Err("`bins` must be from 2 to 10000")
            }
            Self::Gmm { components: 0 } | Self::Knn { k: 0 } => {
                Err("`components` and `k` must be at least 1")
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn fit(self, training: &impl Labelled) -> Result<Fit<Fitted>> {
        let latents = |visit: &mut dyn FnMut(&[f32])| training(&mut |latent, _| visit(latent));
        Ok(match self {
            Self::FdeHist { bins } => Ok(Fitted::Histograms(HistogramDensity::fit(latents, bins)?)),
            Self::FdeKde => Ok(Fitted::Kernels(KernelDensity::fit(latents, Bandwidth::Scott)?)),
            Self::FdeMargin { bins } => ClassHistograms::fit(training, bins)?.map(Fitted::Margin),
            Self::Mahalanobis | Self::RelativeMahalanobis => {
                Mahalanobis::fit(&Moments::of(training)?, None, self != Self::Mahalanobis)
                    .map(Fitted::Mahalanobis)
            }
            Self::Gmm { components } => {
                Mixture::fit(training, &Moments::of(training)?, components)?.map(Fitted::Mixture)
            }
            Self::Knn { k } => Neighbours::fit(training, k)?.map(Fitted::Neighbours),
        })
    }
}

impl Fitted {
    /// One score for each of the latents, which follow one another and have `width` values each.
    pub fn scores(&self, latents: &[f32], width: usize) -> Vec<f64> {
        match self {
            Self::Histograms(density) => {
                latents.chunks(width).map(|latent| density.score(latent, Lookup::Containing)).collect()
            }
            Self::Kernels(density) => latents.chunks(width).map(|latent| density.score(latent)).collect(),
            Self::Margin(score) => score.scores(latents),
            Self::Mahalanobis(score) => score.scores(latents),
            Self::Mixture(score) => score.scores(latents),
            Self::Neighbours(score) => score.scores(latents),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// These names are format 1 of a bundle's `scoring.json`.
    #[test]
    fn a_saved_score_has_its_recorded_fields_and_scores_as_before() {
        let latents = [0.0, 0.1, 0.2, 0.0, 0.1, 0.3, 5.0, 5.1, 5.3, 5.0, 5.1, 4.8];
        let training = |visit: &mut dyn FnMut(&[f32], usize)| {
            latents.chunks(2).enumerate().for_each(|(row, latent)| visit(latent, row / 3));
            Ok(())
        };
        for (method, fields) in [
            (Method::FdeHist { bins: 3 }, "histograms dimensions bins low high count counts rows"),
            (Method::FdeKde, "kernels dimensions start step surprises"),
            (Method::FdeMargin { bins: 3 }, "margin classes dimensions low high count"),
            (Method::RelativeMahalanobis, "mahalanobis mean whitening centres background"),
            (Method::Gmm { components: 1 }, "mixture projection mean directions gaussians whitening height"),
            (Method::Knn { k: 2 }, "neighbours units width k"),
        ] {
            let fitted = method.fit(&training).unwrap().unwrap();
            let saved = serde_json::to_string(&fitted).unwrap();
            let names: indexmap::IndexSet<&str> = saved.split('"').skip(1).step_by(2).collect();
            assert_eq!(Vec::from_iter(names).join(" "), fields);
            assert_eq!(
                serde_json::from_str::<Fitted>(&saved).unwrap().scores(&latents, 2),
                fitted.scores(&latents, 2)
            );
        }
    }
}
