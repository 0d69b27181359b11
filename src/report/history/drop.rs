//! A fall in accuracy, which stands from night to night until the figure recovers.

use serde::{Deserialize, Serialize};

use crate::report::nights::{LEVEL, PairedFigure};

/// Its fields are a public contract.
#[derive(Clone, Serialize, Deserialize)]
pub struct Drop {
    /// The last run before it.
    pub since: String,
    /// The run in which it was first seen.
    pub first: String,
    /// How far the accuracy fell in that run.
    pub size: f64,
    /// This run against the last before it.
    pub detail: String,
}

impl Drop {
    /// The largest fall that is beyond chance, among a run's classifiers.
    pub fn found(since: &str, run: &str, accuracies: &[PairedFigure]) -> Option<Self> {
        let worst = lowest(accuracies.iter().filter(|accuracy| accuracy.is_worse(LEVEL) == Some(true)))?;
        Some(Self {
            since: since.into(),
            first: run.into(),
            size: -worst.difference?,
            detail: worst.reading().1,
        })
    }

    /// The drop in a later run, given that run's accuracies against the one before the drop. It has recovered once it
    /// is within chance of that run and has made up half the fall, so that a p just over the level cannot end it.
    pub fn still(&self, accuracies: &[PairedFigure]) -> Option<Self> {
        let is_down = |accuracy: &&PairedFigure| {
            accuracy.is_worse(LEVEL) == Some(true)
                || accuracy.difference.is_some_and(|change| change < -self.size / 2.0)
        };
        let detail = match lowest(accuracies.iter().filter(is_down)) {
            Some(worst) => worst.reading().1,
            None if accuracies.iter().any(|accuracy| accuracy.difference.is_some()) => return None,
            None => {
                "nothing shows that the accuracy has recovered, since the two runs cannot be compared.".into()
            }
        };
        Some(Self { detail, ..self.clone() })
    }
}

fn lowest<'a>(accuracies: impl Iterator<Item = &'a PairedFigure>) -> Option<&'a PairedFigure> {
    accuracies.min_by(|a, b| a.difference.unwrap_or(0.0).total_cmp(&b.difference.unwrap_or(0.0)))
}
