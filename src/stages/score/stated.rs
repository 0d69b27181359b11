//! The scores of a model that states answers: each signal as it comes, and the chance of error learnt from them all.

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Method;
use crate::artifacts::tables::AnswerRow;
use crate::artifacts::{Predictions, ScoreConfig, ScoreWriter};
use crate::engine::{Setup, Task};
use crate::input::answers::stated_confidence;
use crate::maths::worth::Signal;

/// These scores have no settings.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NoSettings {}

#[derive(PartialEq)]
pub enum StatedScore {
    Learnt,
    StatedConfidence,
    TokenProbability,
    Agreement,
}

impl StatedScore {
    fn doubt(&self, row: &AnswerRow) -> Option<f64> {
        match self {
            Self::Learnt => Some(1.0 - row.chance),
            Self::TokenProbability => Some(1.0 - row.token_probability?),
            Self::Agreement => Some(1.0 - row.agreement?),
            Self::StatedConfidence => match stated_confidence(row.stated_confidence.as_ref()?) {
                Signal::Number(number) => Some(-number),
                Signal::Word(_) => None,
            },
        }
    }

    fn why_missing(&self) -> &'static str {
        match self {
            Self::Learnt => "there are no answers",
            Self::StatedConfidence => "no confidence is stated as a number",
            Self::TokenProbability => "no answer comes with its tokens' probabilities",
            Self::Agreement => "each text was asked once, and `samples` or `other_prompts` asks again",
        }
    }
}

impl Method for StatedScore {
    fn prepare(&self, setup: &mut Setup) -> Result<()> {
        setup.facts.has_baseline |= *self == Self::Learnt;
        Ok(())
    }

    fn reads_probabilities(&self) -> bool {
        false
    }

    fn score(&self, task: &Task, writer: &mut ScoreWriter) -> Result<()> {
        let rows =
            task.one::<Predictions>()?.stated_answers().context("the model states no answers")?.rows()?;
        let reads_all = matches!(self, Self::Learnt | Self::Agreement);
        let cost = rows.first().and_then(|row| row.requests).filter(|_| reads_all).unwrap_or(1);
        let config = ScoreConfig { cost, ..ScoreConfig::one_pass("default".into()) };
        let doubts = Vec::from_iter(rows.iter().map(|row| self.doubt(row)));
        let Some(greatest) = doubts.iter().flatten().copied().reduce(f64::max) else {
            return writer.undefined(&config, self.why_missing());
        };
        // An answer that lacks the signal, or is no class, is doubted most.
        for (row, doubt) in rows.iter().zip(doubts) {
            writer.add(row.id, &config, row.class_index.and(doubt).unwrap_or(greatest), None)?;
        }
        Ok(())
    }
}
