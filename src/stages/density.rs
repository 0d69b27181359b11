//! The `density` stage.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::{Artifact, Density, Estimator, FittedDensity, Latents};
use crate::engine::{Port, Setup, Stage, Task};
use crate::maths::uncertainty::{Bandwidth, HistogramDensity, KernelDensity};
use crate::stages::shared::{check_count, latent_label};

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
                check_count("bins", bins, 2)?;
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
        let rows = |visit: &mut dyn FnMut(&[f32])| training(&mut |latent, _| visit(latent));
        let latents = task.input::<Latents>()?.digest.clone();
        match *self {
            Self::Histogram { bins } => {
                let config = format!("bins={bins}{label}");
                let density = HistogramDensity::fit(rows, bins)?;
                Density::write(task.dir, &FittedDensity { config, latents, density })
            }
            Self::Kde { bandwidth } => {
                let config = format!("bandwidth={}{label}", bandwidth.name());
                let density = KernelDensity::fit(rows, bandwidth)?;
                Density::write(task.dir, &FittedDensity { config, latents, density })
            }
        }
    }
}
