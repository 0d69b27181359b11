//! A fall in accuracy or in mean recall, which stands from night to night until the figure recovers.

use serde::{Deserialize, Serialize};

use crate::maths::stats::Metric;
use crate::report::nights::PairedFigure;

/// Its fields are a public contract.
#[derive(Clone, Serialize, Deserialize)]
pub struct Drop {
    /// The last run before it.
    pub since: String,
    /// The run in which it was first seen.
    pub first: String,
    /// The figure that fell: `accuracy`, or else `balanced_accuracy`.
    pub metric: Metric,
    /// How far it fell in that run.
    pub size: f64,
    /// This run against the last before it.
    pub detail: String,
}

impl Drop {
    /// The largest fall that is beyond chance, among a run's classifiers.
    pub fn found(since: &str, run: &str, figures: &[&PairedFigure]) -> Option<Self> {
        let worst = lowest(figures.iter().copied().filter(|figure| figure.has_dropped()))?;
        Some(Self {
            since: since.into(),
            first: run.into(),
            metric: worst.metric,
            size: -worst.difference?,
            detail: worst.reading().1,
        })
    }

    /// The drop in a later run, given that run's figures against the one before the drop. It has recovered once it
    /// is within chance of that run and has made up half the fall, so that a p just over the level cannot end it.
    pub fn still(&self, figures: &[PairedFigure]) -> Option<Self> {
        let is_down = |figure: &&PairedFigure| {
            figure.metric == self.metric
                && (figure.has_dropped() || figure.difference.is_some_and(|change| change < -self.size / 2.0))
        };
        // Another figure may have fallen since, while this drop hid it.
        let fallen = || lowest(figures.iter().filter(|figure| figure.has_dropped()));
        let detail = match lowest(figures.iter().filter(is_down)).or_else(fallen) {
            Some(worst) => worst.reading().1,
            None if figures.iter().any(|figure| figure.difference.is_some()) => return None,
            None => "nothing shows that it has recovered, since the two runs cannot be compared.".into(),
        };
        Some(Self { detail, ..self.clone() })
    }
}

fn lowest<'a>(figures: impl Iterator<Item = &'a PairedFigure>) -> Option<&'a PairedFigure> {
    figures.min_by(|a, b| a.difference.unwrap_or(0.0).total_cmp(&b.difference.unwrap_or(0.0)))
}
