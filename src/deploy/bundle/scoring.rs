//! A bundle's fitted scores: one for errors, picked on the validation rows, and one for other domains.

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::maths::task::TaskType;
use crate::maths::uncertainty::{Fitted, FreeScore, Hybrid, Labelled, LatentScore, Method};

#[derive(Default, Serialize, Deserialize)]
pub struct Scoring {
    /// The values in a latent.
    width: usize,
    /// The score on the probabilities. A file that names none has the entropy.
    #[serde(default)]
    pub free: FreeScore,
    /// Without it, the uncertainty is the free score as a share of the greatest possible.
    pub mix: Option<Hybrid>,
    /// What the free score is mixed with, if its weight is not 0.
    pub partner: Option<(Method, Fitted)>,
    domain: Option<Fitted>,
}

/// The validation rows.
#[derive(Default)]
pub struct Validation {
    pub probs: Vec<Vec<f64>>,
    pub losses: Vec<f64>,
    /// One after another; empty if the model has none.
    pub latents: Vec<f32>,
}

impl Scoring {
    /// As the `hybrid` score does it: the candidate and the weight with the best AUROC, the first on a tie.
    pub fn fit(
        task: TaskType,
        training: &impl Labelled,
        width: usize,
        candidates: &[Method],
        free: FreeScore,
        rows: &Validation,
    ) -> Result<Self> {
        let doubts: Vec<f64> = rows.probs.iter().map(|probs| free.of(task, probs)).collect();
        let mut best =
            Self { width, free, mix: Hybrid::fit(&doubts, &doubts, &rows.losses).ok(), ..Self::default() };
        if width == 0 {
            return Ok(best);
        }
        best.domain = Method::Mahalanobis.fit(training)?.ok();
        for &method in candidates {
            let Some(to_beat) = best.mix.as_ref().map(|mix| mix.auroc) else { break };
            let Ok(fitted) = method.fit(training)? else { continue };
            let mix = Hybrid::fit(&doubts, &fitted.scores(&rows.latents), &rows.losses);
            if let Some(mix) = mix.ok().filter(|mix| mix.auroc > to_beat) {
                best.mix = Some(mix);
                best.partner = Some((method, fitted));
            }
        }
        Ok(best)
    }

    /// Each text's uncertainty, and its distance from the training texts.
    pub fn measure(&self, task: TaskType, probs: &[Vec<f64>], latents: &[f32]) -> Vec<(f64, Option<f64>)> {
        let scores = |fitted: Option<&Fitted>| match fitted {
            None => Vec::new(),
            // It would be slow one at a time, and gives each latent the same score in any batch.
            Some(neighbours @ Fitted::Neighbours(_)) => neighbours.scores(latents),
            // A matrix product rounds by its shape, which could move a text that lies on a threshold.
            Some(fitted) => {
                latents.par_chunks(self.width).flat_map_iter(|latent| fitted.scores(latent)).collect()
            }
        };
        let partner = scores(self.partner.as_ref().map(|(_, fitted)| fitted));
        let distances = scores(self.domain.as_ref());
        let free = &self.free;
        let measure = |(row, probs): (usize, &Vec<f64>)| {
            let uncertainty = match &self.mix {
                Some(mix) => mix.score(free.of(task, probs), partner.get(row).copied().unwrap_or(0.0)),
                None => free.share_of(task, probs),
            };
            (uncertainty, distances.get(row).copied())
        };
        probs.iter().enumerate().map(measure).collect()
    }
}
