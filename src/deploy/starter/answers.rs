//! A pipeline for a model that states answers: a column of the user's file, or a chat model.

use anyhow::Result;
use minijinja::context;
use serde_json::{Value, json};

use super::{ENOUGH_FOR_ONE_FOLD, FOLDS, can_be_stable};
use crate::input::corpus::Corpus;
use crate::support::template::render;

/// Of the rows that are not tested, for validation and for calibration. Every row of a column has an answer already, so
/// the training rows teach too.
const COLUMN_SHARES: [f64; 2] = [0.1, 0.6];
const CHAT_SHARES: [f64; 2] = [0.25, 0.5];
/// Each answer of a chat model is paid for, so it is asked about so many validation, calibration and test texts at most.
const MOST_ASKED: [f64; 3] = [750.0, 1500.0, 1000.0];

/// The stage that gives the answers.
pub struct AnswerStage {
    pub is_chat: bool,
    pub settings: Value,
}

impl AnswerStage {
    /// Its line in a pipeline. A cascade's second step is asked only about the fold that the bundle takes.
    pub(super) fn line(&self, is_second_step: bool) -> String {
        let mut settings = self.settings.clone();
        if is_second_step {
            settings["matrix"] = json!({"fold": [0]});
        }
        format!("{}: {settings}", if self.is_chat { "chat" } else { "answers" })
    }

    /// With this model as the classifier. `settings` are those of the `corpus` stage.
    pub fn pipeline(
        &self,
        name: &str,
        (corpus, settings): (&Corpus, &Value),
        has_test_file: bool,
        target_error: f64,
    ) -> Result<String> {
        let texts = corpus.examples.len();
        let [validation, calibration] = match self.is_chat {
            true => {
                [0, 1].map(|role| CHAT_SHARES[role].min((1e4 * MOST_ASKED[role] / texts as f64).ceil() / 1e4))
            }
            false => COLUMN_SHARES,
        };
        let runs_one = self.is_chat && texts >= ENOUGH_FOR_ONE_FOLD;
        let folds = if runs_one { (texts / MOST_ASKED[2] as usize).clamp(FOLDS, 1000) } else { FOLDS };
        let split = [
            (!has_test_file).then(|| format!("folds: {folds}")),
            Some(format!("validation: {validation}, calibration: {calibration}")),
            (!can_be_stable(corpus, false)).then(|| "stable: false".into()),
            (runs_one && !has_test_file).then(|| "matrix: {fold: [0]}".into()),
        ];
        let scores = [
            ("stated_confidence", self.is_chat || !self.settings["confidence"].is_null()),
            ("token_probability", self.is_chat),
            ("agreement", !self.settings["samples"].is_null()),
        ];
        let context = context! {
            texts, target_error,
            name => Value::from(name).to_string(),
            classes => corpus.classes.len(),
            corpus => settings.to_string(),
            is_chat => self.is_chat,
            split => Vec::from_iter(split.into_iter().flatten()),
            stage => self.line(false),
            scores => Vec::from_iter(scores.into_iter().filter(|(_, is_given)| *is_given).map(|(score, _)| score)),
        };
        render(include_str!("answers.yaml"), context)
    }
}
