//! The scores that are fitted to the training latents with their labels, in the task that uses them.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Method, check_list};
use crate::artifacts::{Ancestor, Fold, Latents, ScoreConfig, ScoreWriter};
use crate::engine::{Port, Setup, Task};
use crate::maths::uncertainty::{
    BLOCK_ROWS, ClassHistograms, Fit, Labelled, LatentScore, Mahalanobis, Mixture, Moments, Neighbours,
};
use crate::stages::shared::latent_label;
use crate::support::error::require;

/// Takes a configuration's label and its fit, and scores the fold's other texts with it.
type Apply<'a> = dyn FnMut(String, Fit<&dyn LatentScore>) -> Result<()> + 'a;

trait Fitting {
    fn check(&self) -> Result<()>;
    /// Fits each configuration in turn.
    fn fit(&self, training: &impl Labelled, apply: &mut Apply) -> Result<()>;
}

fn erased<S: LatentScore>(fit: &Fit<S>) -> Fit<&dyn LatentScore> {
    fit.as_ref().map(|score| score as _).map_err(|reason| *reason)
}

impl<F: Fitting> Method for F {
    fn ports(&self) -> Vec<Port> {
        vec![
            Port::many::<Latents>().gathering(&["member", "layer", "pooling"]).mixing(Ancestor::Extraction),
            Port::one::<Fold>(),
        ]
    }

    fn prepare(&self, _: &mut Setup) -> Result<()> {
        Fitting::check(self)
    }

    fn score(&self, task: &Task, writer: &mut ScoreWriter) -> Result<()> {
        let labels = task.one::<Fold>()?.labels;
        for extracted in task.all::<Latents>()? {
            let Some(latent) = latent_label(task, &extracted)? else { continue };
            let training = extracted.training(|id| labels[id]);
            self.fit(&training, &mut |label, fit| {
                let config = ScoreConfig::one_pass(format!("{label}{latent}"));
                let fitted = match fit {
                    Ok(fitted) => fitted,
                    Err(reason) => return writer.undefined(&config, reason),
                };
                let mut rows = extracted.rows_in(&writer.roles())?;
                loop {
                    let block = rows.by_ref().take(BLOCK_ROWS).collect::<Result<Vec<_>>>()?;
                    if block.is_empty() {
                        return Ok(());
                    }
                    let latents: Vec<f32> = block.iter().flat_map(|row| &row.latent.0).copied().collect();
                    for (row, score) in block.iter().zip(fitted.scores(&latents)) {
                        writer.add(row.id, &config, score, None)?;
                    }
                }
            })?;
        }
        Ok(())
    }
}

fn check_counts(key: &str, counts: &[usize], least: usize) -> Result<()> {
    let in_range = counts.iter().all(|count| (least..=10_000).contains(count));
    require!(in_range, "`{key}` is {counts:?}; each must be from {least} to 10000");
    check_list(key, counts)
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FdeMargin {
    /// The numbers of bins a dimension.
    bins: Vec<usize>,
}

impl Default for FdeMargin {
    fn default() -> Self {
        Self { bins: vec![20] }
    }
}

impl Fitting for FdeMargin {
    fn check(&self) -> Result<()> {
        check_counts("bins", &self.bins, 2)
    }

    fn fit(&self, training: &impl Labelled, apply: &mut Apply) -> Result<()> {
        let fit = |&bins| apply(format!("bins={bins}"), erased(&ClassHistograms::fit(training, bins)?));
        self.bins.iter().try_for_each(fit)
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Distance<const RELATIVE: bool> {
    /// How far the covariance is drawn towards a sphere, each from 0 to 1; by Ledoit and Wolf's rule unless given.
    shrinkage: Option<Vec<f64>>,
}

impl<const RELATIVE: bool> Fitting for Distance<RELATIVE> {
    fn check(&self) -> Result<()> {
        let Some(amounts) = &self.shrinkage else { return Ok(()) };
        let in_range = amounts.iter().all(|amount| (0.0..=1.0).contains(amount));
        require!(in_range, "`shrinkage` is {amounts:?}; each must be from 0 to 1");
        check_list("shrinkage", amounts)
    }

    fn fit(&self, training: &impl Labelled, apply: &mut Apply) -> Result<()> {
        let moments = Moments::of(training)?;
        let given = self.shrinkage.iter().flatten().map(|&amount| (amount.to_string(), Some(amount)));
        let mut amounts = given.chain(self.shrinkage.is_none().then(|| ("ledoit_wolf".into(), None)));
        amounts.try_for_each(|(name, amount)| {
            apply(format!("shrinkage={name}"), erased(&Mahalanobis::fit(&moments, amount, RELATIVE)))
        })
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Gmm {
    /// The numbers of principal components to keep. A class needs more training rows than that.
    components: Vec<usize>,
}

impl Default for Gmm {
    fn default() -> Self {
        Self { components: vec![16] }
    }
}

impl Fitting for Gmm {
    fn check(&self) -> Result<()> {
        check_counts("components", &self.components, 1)
    }

    fn fit(&self, training: &impl Labelled, apply: &mut Apply) -> Result<()> {
        let moments = Moments::of(training)?;
        self.components.iter().try_for_each(|&components| {
            apply(format!("components={components}"), erased(&Mixture::fit(training, &moments, components)?))
        })
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Knn {
    /// The neighbours whose distance is taken: 1 is the nearest.
    k: Vec<usize>,
}

impl Default for Knn {
    fn default() -> Self {
        Self { k: vec![10] }
    }
}

impl Fitting for Knn {
    fn check(&self) -> Result<()> {
        check_counts("k", &self.k, 1)
    }

    fn fit(&self, training: &impl Labelled, apply: &mut Apply) -> Result<()> {
        self.k.iter().try_for_each(|&k| apply(format!("k={k}"), erased(&Neighbours::fit(training, k)?)))
    }
}
