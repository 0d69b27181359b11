//! `fde_hist` and `fde_kde`: how rare a text's latent is among the training latents.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Method;
use crate::artifacts::{Density, Estimator, FittedDensity, Latents, ScoreConfig, ScoreWriter};
use crate::engine::{Port, Setup, Task};
use crate::maths::uncertainty::{HistogramDensity, KernelDensity, Lookup, check_list};
use crate::support::error::require;

const PORTS: [Port; 2] =
    [Port::one::<Latents>().gathering(&["member"]), Port::one::<Density>().gathering(&["member"])];

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FdeHist {
    /// Which bin a new value takes.
    #[serde(default = "usual_lookups")]
    lookups: Vec<Lookup>,
}

fn usual_lookups() -> Vec<Lookup> {
    vec![Lookup::default()]
}

impl Method for FdeHist {
    fn ports(&self) -> Vec<Port> {
        PORTS.into()
    }

    fn prepare(&self, setup: &mut Setup) -> Result<()> {
        require!(
            setup.facts.estimator == Some(Estimator::Histogram),
            "`fde_hist` must read a density with `estimator: histogram`"
        );
        check_list("lookups", &self.lookups)
    }

    fn score(&self, task: &Task, writer: &mut ScoreWriter) -> Result<()> {
        let Some(FittedDensity { config, density, .. }) =
            task.one::<Density>()?.fitted::<HistogramDensity>()?
        else {
            return Ok(());
        };
        self.lookups.iter().try_for_each(|&lookup| {
            score_latents(task, writer, format!("{config},lookup={}", lookup.name()), |latent| {
                density.score(latent, lookup)
            })
        })
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FdeKde {}

impl Method for FdeKde {
    fn ports(&self) -> Vec<Port> {
        PORTS.into()
    }

    fn prepare(&self, setup: &mut Setup) -> Result<()> {
        require!(
            setup.facts.estimator == Some(Estimator::Kde),
            "`fde_kde` must read a density with `estimator: kde`"
        );
        Ok(())
    }

    fn score(&self, task: &Task, writer: &mut ScoreWriter) -> Result<()> {
        let Some(FittedDensity { config, density, .. }) = task.one::<Density>()?.fitted::<KernelDensity>()?
        else {
            return Ok(());
        };
        score_latents(task, writer, config, |latent| density.score(latent))
    }
}

fn score_latents(
    task: &Task,
    writer: &mut ScoreWriter,
    label: String,
    score: impl Fn(&[f32]) -> f64,
) -> Result<()> {
    let config = ScoreConfig::one_pass(label);
    for row in task.one::<Latents>()?.rows_in(&writer.roles())? {
        let row = row?;
        writer.add(row.id, &config, score(&row.latent.0), None)?;
    }
    Ok(())
}
