//! The one split whose roles the corpus gives.

use std::collections::HashSet;

use anyhow::Result;

use super::Split;
use crate::artifacts::{Fold, Role};

use crate::input::corpus::{GroupSeeds, KnownSides, roles, twins_identity};
use crate::support::error::some_of;
use crate::support::random::Seed;
use crate::support::text_or_pair::TextOrPair;

impl Split {
    /// Draws from the training rows each held-out role that has a share, and no rows of its own.
    pub(super) fn draw_missing(
        &self,
        notes: &mut Vec<String>,
        split: &mut Fold,
        stable: Option<&GroupSeeds>,
    ) -> Result<()> {
        let mut share = |role: Role, share: Option<f64>, usual: f64| {
            let is_given = split.roles.contains(&role);
            if is_given && share.is_some_and(|share| share > 0.0) {
                notes.push(format!(
                    "`split.{0}` has no effect, since the corpus gives the `{0}` rows.",
                    role.name()
                ));
            }
            if is_given { 0.0 } else { share.unwrap_or(usual) }
        };
        let usual_validation = if self.role_column.is_none() { Self::VALIDATION } else { 0.0 };
        let validation = share(Role::Validation, self.validation, usual_validation);
        let calibration = share(Role::Calibration, self.calibration, Self::CALIBRATION);
        let train: Vec<usize> = (0..split.roles.len()).filter(|&id| split.roles[id] == Role::Train).collect();
        if validation + calibration == 0.0 || train.is_empty() {
            if self.stable == Some(true) {
                notes.push("`split.stable` has no effect, since the corpus gives every role.".into());
            }
            return Ok(());
        }
        let (labels, groups): (Vec<_>, Vec<_>) =
            train.iter().map(|&id| (split.labels[id].clone(), split.groups[id])).unzip();
        let drawn = match stable {
            Some(stable) => {
                let all = stable.roles(0, &vec![false; split.roles.len()], validation, calibration);
                train.iter().map(|&id| all[id]).collect()
            }
            None => {
                let is_test = vec![false; train.len()];
                let seed = Seed::new(self.seed).at("fold", 0);
                roles(&labels, &groups, &is_test, validation, calibration, seed)?
            }
        };
        train.into_iter().zip(drawn).for_each(|(id, role)| split.roles[id] = role);
        Ok(())
    }
}

/// What makes the test rows too easy, or impossible.
pub fn test_warnings(split: &Fold, texts: &[TextOrPair]) -> Vec<String> {
    let in_role = |role: Role| (0..texts.len()).filter(move |&id| split.roles[id] == role);
    let seen: HashSet<String> = (0..texts.len())
        .filter(|&id| split.roles[id] != Role::Test && !texts[id].first.is_empty())
        .map(|id| twins_identity(texts[id]))
        .collect();
    let tested = in_role(Role::Test).count();
    let repeated = in_role(Role::Test).filter(|&id| seen.contains(&twins_identity(texts[id]))).count();
    let mut warnings = Vec::new();
    if repeated > 0 {
        warnings.push(format!(
            "{repeated} of {tested} test texts also stand among the training, validation or calibration rows. \
             They are still tested, so the figures are optimistic."
        ));
    }

    let training_sides =
        KnownSides::of(in_role(Role::Train).map(|id| texts[id]).filter(|text| text.second.is_some()));
    let sharing = in_role(Role::Test).filter(|&id| training_sides.has_any_of(texts[id])).count();
    if sharing > 0 {
        warnings.push(format!(
            "{sharing} of {tested} test pairs share a text with a training pair, so the figures may be optimistic for \
             pairs of new texts."
        ));
    }

    let trained: HashSet<usize> = in_role(Role::Train).flat_map(|id| split.labels[id].iter()).collect();
    let untrained_of = |id: usize| split.labels[id].iter().filter(|label| !trained.contains(label));
    let untrained: HashSet<usize> = in_role(Role::Test).flat_map(untrained_of).collect();
    if !trained.is_empty() && !untrained.is_empty() {
        let classes = split.classes.iter().enumerate().filter(|(label, _)| untrained.contains(label));
        warnings.push(format!(
            "{} of {tested} test texts are of a class that no training row has: {}. A model trained here cannot \
             learn such a class, so they count as errors.",
            in_role(Role::Test).filter(|&id| untrained_of(id).next().is_some()).count(),
            some_of(&classes.map(|(_, name)| name).collect::<Vec<_>>())
        ));
    }
    warnings
}
