//! The library's scores and metrics, over plain slices. Everything here is a public contract.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::maths::stats::{Labels, Metric, MetricValue, Separation, judge_score};
use crate::maths::task::{TaskType, judge_classifier};
use crate::maths::uncertainty::{Fitted, LatentScore, Method};
use crate::support::error::{bad_input, require};
use crate::support::random::{SEED, Seed};

/// An uncertainty score, fitted to the latents of training texts. Higher means less sure.
///
/// ```
/// use duda::{Method, Score};
///
/// let latents = [[0.0, 0.1], [0.2, 0.0], [0.1, 0.3], [5.0, 5.1], [5.3, 5.0], [5.1, 4.8]];
/// let score = Score::fit(Method::Mahalanobis, &latents, &[0, 0, 0, 1, 1, 1])?;
/// let found = score.apply(&[[0.1, 0.1], [2.5, 2.5]])?;
/// assert!(found[0] < found[1]);
/// assert!(score.apply(&[[0.1]]).is_err());
/// # anyhow::Ok(())
/// ```
pub struct Score {
    fitted: Fitted,
    width: usize,
}

impl Score {
    /// `labels` has each latent's class, from 0.
    pub fn fit(method: Method, latents: &[impl AsRef<[f32]>], labels: &[usize]) -> Result<Self> {
        method.check()?;
        require!(
            latents.len() == labels.len(),
            "there are {} latents and {} labels",
            latents.len(),
            labels.len()
        );
        let width = latents.first().map_or(0, |latent| latent.as_ref().len());
        require!(
            latents.len() > 1 && width > 0,
            "fitting takes at least two latents, with at least one value"
        );
        check_latents(latents, width)?;
        let training = |visit: &mut dyn FnMut(&[f32], usize)| {
            latents.iter().zip(labels).for_each(|(latent, &label)| visit(latent.as_ref(), label));
            Ok(())
        };
        Ok(Self { fitted: method.fit(&training)?.map_err(|cause| bad_input!("{cause}"))?, width })
    }

    /// Each latent's score.
    pub fn apply(&self, latents: &[impl AsRef<[f32]>]) -> Result<Vec<f64>> {
        check_latents(latents, self.width)?;
        Ok(self.fitted.scores(&latents.iter().flat_map(AsRef::as_ref).copied().collect::<Vec<f32>>()))
    }
}

fn check_latents(latents: &[impl AsRef<[f32]>], width: usize) -> Result<()> {
    let is_sound = |latent: &[f32]| latent.len() == width && latent.iter().all(|value| value.is_finite());
    let fault = latents.iter().position(|latent| !is_sound(latent.as_ref()));
    fault.map_or(Ok(()), |row| Err(bad_input!("latent {row} does not have {width} finite values")))
}

/// Figures by the names that they have in a run's `metrics` table.
#[derive(Clone, Debug)]
pub struct Metrics(BTreeMap<Metric, MetricValue>);

impl Metrics {
    /// How well a score finds a classifier's errors: `auroc`, `aupr`, `aurc`, `augrc`, `emd`, `js_distance`,
    /// `js_divergence` and `js_floor`, with the `evaluate` stage's default settings.
    ///
    /// ```
    /// let metrics = duda::Metrics::of_score(&[0.1, 0.4, 0.35, 0.8], &[false, false, true, true]);
    /// assert_eq!(metrics.get("auroc")?, 0.75);
    /// assert!(duda::Metrics::of_score(&[0.1], &[false]).get("auroc").is_err());
    /// # anyhow::Ok(())
    /// ```
    pub fn of_score(scores: &[f64], wrong: &[bool]) -> Self {
        Self(judge_score(scores, wrong, &Separation::USUAL, Seed::new(SEED)).into_iter().collect())
    }

    /// How good a classifier is: `accuracy`, `precision`, `recall`, `f1`, `ece`, `nll` and `brier`.
    ///
    /// ```
    /// let metrics = duda::Metrics::of_classifier(&[vec![0.9, 0.1], vec![0.6, 0.4]], &[0, 1]);
    /// assert_eq!(metrics.get("accuracy")?, 0.5);
    /// # anyhow::Ok(())
    /// ```
    pub fn of_classifier(probs: &[Vec<f64>], labels: &[usize]) -> Self {
        Self(
            judge_classifier(
                TaskType::OneClass,
                probs,
                &Vec::from_iter(labels.iter().copied().map(Labels::one)),
                probs.first().map_or(0, Vec::len),
                15,
            )
            .into_iter()
            .collect(),
        )
    }

    /// A figure, or why the data leave it undefined.
    pub fn get(&self, name: &str) -> Result<f64> {
        let figure = self.0.get(&Metric::named(name)).ok_or_else(|| {
            let names = BTreeSet::from_iter(self.0.keys().map(|metric| metric.name()));
            bad_input!("no metric is named `{name}`; {}", crate::support::error::suggest(name, names))
        })?;
        figure.map_err(|reason| bad_input!("`{name}` is undefined: {reason}"))
    }
}
