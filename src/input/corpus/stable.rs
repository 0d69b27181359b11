//! Folds and roles that a group keeps while the corpus around it changes.

use std::collections::HashMap;

use rand::RngExt;

use crate::artifacts::Role;
use crate::support::random::Seed;

/// Each example's group as a seed of its own, drawn from the group's texts and from nothing else.
pub struct GroupSeeds(Vec<Seed>);

impl GroupSeeds {
    /// A group is named by its text of the least hash. So a new text seldom renames a large group, and
    /// two groups that are joined take the name of one of them.
    pub fn of(texts: &[String], groups: &[usize], seed: Seed) -> Self {
        let mut names: HashMap<usize, [u8; 32]> = HashMap::new();
        for (text, &group) in texts.iter().zip(groups) {
            let hash = *blake3::hash(text.as_bytes()).as_bytes();
            let name = names.entry(group).or_insert(hash);
            *name = hash.min(*name);
        }
        Self(groups.iter().map(|group| seed.named(names[group])).collect())
    }

    /// Each example's test fold.
    pub fn test_folds(&self, folds: usize) -> Vec<usize> {
        self.0.iter().map(|seed| (draw(seed.named("test")) * folds as f64) as usize).collect()
    }

    /// Each example's role in one fold. The two shares lie at opposite ends of a group's draw, so that
    /// changing one moves no group of the other.
    pub fn roles(&self, fold: usize, is_test: &[bool], validation: f64, calibration: f64) -> Vec<Role> {
        let role = |(seed, &is_test): (&Seed, &bool)| match draw(seed.at("fold", fold)) {
            _ if is_test => Role::Test,
            drawn if drawn < validation => Role::Validation,
            drawn if drawn >= 1.0 - calibration => Role::Calibration,
            _ => Role::Train,
        };
        self.0.iter().zip(is_test).map(role).collect()
    }
}

/// Uniform, from 0 to below 1.
fn draw(seed: Seed) -> f64 {
    seed.rng().random()
}
