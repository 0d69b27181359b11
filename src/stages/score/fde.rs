//! `fde_hist` and `fde_kde`: how rare a text's latent is among the training latents.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::sheet::{Config, Sheet};
use super::{Method, check_list};
use crate::artifacts::tables::{self, LatentRow};
use crate::engine::{Facts, Port, Task};
use crate::maths::uncertainty::{HistogramDensity, KernelDensity, Lookup};
use crate::stages::density::Fitted;
use crate::support::error::require;

const PORTS: [Port; 2] =
    [Port::one("latents").gathering(&["member"]), Port::one("density").gathering(&["member"])];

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

    fn check(&self, facts: &mut Facts) -> Result<()> {
        require!(facts.contains_key("bins"), "`fde_hist` must read a density with `estimator: histogram`");
        check_list("lookups", &self.lookups)
    }

    fn score(&self, task: &Task, sheet: &mut Sheet) -> Result<()> {
        let Some(Fitted { config, density, .. }) = Fitted::<HistogramDensity>::read(task)? else {
            return Ok(());
        };
        self.lookups.iter().try_for_each(|&lookup| {
            score_latents(task, sheet, format!("{config},lookup={}", lookup.name()), |latent| {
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

    fn check(&self, facts: &mut Facts) -> Result<()> {
        require!(!facts.contains_key("bins"), "`fde_kde` must read a density with `estimator: kde`");
        Ok(())
    }

    fn score(&self, task: &Task, sheet: &mut Sheet) -> Result<()> {
        let Some(Fitted { config, density, .. }) = Fitted::<KernelDensity>::read(task)? else {
            return Ok(());
        };
        score_latents(task, sheet, config, |latent| density.score(latent))
    }
}

fn score_latents(task: &Task, sheet: &mut Sheet, label: String, score: impl Fn(&[f32]) -> f64) -> Result<()> {
    let config = Config::one_pass(label);
    tables::for_each_in(&task.input("latents")?.dir, &sheet.roles(), |row: LatentRow| {
        sheet.add(row.id, &config, score(&row.latent.0), None)
    })
}
