//! `softmax`: the entropy of the single model's prediction.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Method;
use crate::artifacts::{ScoreConfig, ScoreWriter, TextId};
use crate::engine::{Setup, Task};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Softmax {}

impl Method for Softmax {
    fn prepare(&self, setup: &mut Setup) -> Result<()> {
        setup.facts.has_baseline = true;
        Ok(())
    }

    fn score(&self, _: &Task, writer: &mut ScoreWriter) -> Result<()> {
        let config = ScoreConfig::one_pass("default".into());
        let scores: Vec<(TextId, f64)> =
            writer.single.values().map(|row| (row.id, row.task().entropy(row.answer_probs()))).collect();
        scores.into_iter().try_for_each(|(id, score)| writer.add(id, &config, score, None))
    }
}
