//! `softmax`: the entropy of the single model's prediction.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::sheet::{Config, Sheet};
use super::{BASELINE, Method};
use crate::engine::{Facts, Task};
use crate::maths::uncertainty::entropy;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Softmax {}

impl Method for Softmax {
    fn check(&self, facts: &mut Facts) -> Result<()> {
        facts.insert(BASELINE, 1);
        Ok(())
    }

    fn score(&self, _: &Task, sheet: &mut Sheet) -> Result<()> {
        let config = Config::one_pass("default".into());
        let scores: Vec<(usize, f64)> =
            sheet.single.values().map(|row| (row.id, entropy(&row.probs))).collect();
        scores.into_iter().try_for_each(|(id, score)| sheet.add(id, &config, score, None))
    }
}
