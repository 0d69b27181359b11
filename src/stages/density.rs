//! The `density` stage.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::{Artifact, Density, Estimator, FittedDensity, Latents};
use crate::engine::{Port, Setup, Stage, Task};
use crate::maths::uncertainty::{Bandwidth, Definition, FdeHist, FdeKde, Fit, Fitted};
use crate::stages::shared::latent_label;

/// Fits a density to each latent dimension, on the fold's training rows only.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "estimator", rename_all = "snake_case", deny_unknown_fields)]
pub enum DensityStage {
    /// Equal bins over the training range, for `fde_hist`.
    Histogram {
        /// Bins a dimension.
        #[serde(default = "usual_bins")]
        bins: usize,
    },
    /// A Gaussian kernel density, fitted onto a grid, for `fde_kde`.
    Kde {
        /// The rule for the kernel's width.
        #[serde(default)]
        bandwidth: Bandwidth,
    },
}

fn usual_bins() -> usize {
    20
}

impl Stage for DensityStage {
    const KIND: &str = "density";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &[Density::PORT];

    fn ports(&self) -> Vec<Port> {
        vec![Port::one::<Latents>()]
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        setup.facts.estimator = Some(match *self {
            Self::Histogram { bins } => {
                FdeHist::single(bins).check()?;
                Estimator::Histogram
            }
            Self::Kde { .. } => Estimator::Kde,
        });
        Ok(())
    }

    fn run(&self, task: &Task) -> Result<()> {
        let extracted = task.one::<Latents>()?;
        let Some(label) = latent_label(task, &extracted)? else { return Ok(()) };
        // A density is fitted to all classes together.
        let training = extracted.training(|_| 0);
        let latents = &task.input::<Latents>()?.digest;
        let mut write = |config: String, fit: Fit<Fitted>| {
            let config = config + &label;
            let latents = latents.clone();
            match fit {
                Ok(Fitted::Histograms(density)) => {
                    Density::write(task.dir, &FittedDensity { config, latents, density })
                }
                Ok(Fitted::Kernels(density)) => {
                    Density::write(task.dir, &FittedDensity { config, latents, density })
                }
                _ => anyhow::bail!("the estimator gave no density"),
            }
        };
        match *self {
            Self::Histogram { bins } => FdeHist::single(bins).fit_each(&training, &mut write),
            Self::Kde { bandwidth } => FdeKde { bandwidth }.fit_each(&training, &mut write),
        }
    }
}
