//! The `density` stage.

use anyhow::Result;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::check_count;
use super::extract::latent_label;
use crate::artifacts::Role;
use crate::artifacts::tables::{self, LatentRow};
use crate::engine::{Port, Setup, Stage, Task};
use crate::maths::uncertainty::{Bandwidth, HistogramDensity, KernelDensity};
use crate::support::error::require;
use crate::support::files;

const FILE: &str = "density.json";

/// Fits a density to each latent dimension, on the fold's training rows only.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "estimator", rename_all = "snake_case", deny_unknown_fields)]
pub enum Density {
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

#[derive(Serialize, Deserialize)]
pub struct Fitted<D> {
    /// The settings and the latent, for a score's `config`.
    pub config: String,
    /// The digest of the latents that it was fitted to.
    latents: String,
    pub density: D,
}

impl<D: DeserializeOwned> Fitted<D> {
    /// None if there were no latents to fit.
    pub fn read(task: &Task) -> Result<Option<Self>> {
        let path = task.input("density")?.dir.join(FILE);
        let Some(fitted) = path.exists().then(|| files::read_json::<Self>(&path)).transpose()? else {
            return Ok(None);
        };
        require!(
            fitted.latents == task.input("latents")?.digest,
            "the density was fitted to other latents than those to score; have both stages read one `extract`"
        );
        Ok(Some(fitted))
    }
}

impl Stage for Density {
    const KIND: &str = "density";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &["density"];

    fn ports(&self) -> Vec<Port> {
        vec![Port::one("latents")]
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        if let Self::Histogram { bins } = *self {
            check_count("bins", bins, 2)?;
            setup.facts.insert("bins", bins);
        }
        Ok(())
    }

    fn run(&self, task: &Task) -> Result<()> {
        let input = task.input("latents")?;
        let rows = |visit: &mut dyn FnMut(&[f32])| {
            tables::for_each_in(&input.dir, &[Role::Train], |row: LatentRow| {
                visit(&row.latent.0);
                Ok(())
            })
        };
        let Some(latent) = latent_label(task, &input.dir)? else { return Ok(()) };
        let (latents, config) = (input.digest.clone(), |own: String| own + &latent);
        let json = match *self {
            Self::Histogram { bins } => {
                let density = HistogramDensity::fit(rows, bins)?;
                serde_json::to_vec(&Fitted { config: config(format!("bins={bins}")), latents, density })?
            }
            Self::Kde { bandwidth } => {
                let density = KernelDensity::fit(rows, bandwidth)?;
                serde_json::to_vec(&Fitted {
                    config: config(format!("bandwidth={}", bandwidth.name())),
                    latents,
                    density,
                })?
            }
        };
        files::write(&task.dir.join(FILE), json)
    }
}
