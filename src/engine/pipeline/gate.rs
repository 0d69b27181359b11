//! A quality gate, as a pipeline states it.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::support::error::{bad_input, require};

/// Bounds on every figure that has these names in `metrics` or `lexical_metrics`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Gate {
    /// Such as `accuracy`, `auroc` or `acc@1`.
    pub metric: String,
    /// Such as `classifier`, `softmax`, `bundle` or `drift`.
    method: Option<String>,
    /// One configuration of the method.
    config: Option<String>,
    /// An out-of-domain corpus.
    corpus: Option<String>,
    /// A lexical system.
    system: Option<String>,
    /// The floor.
    pub at_least: Option<f64>,
    /// The ceiling.
    pub at_most: Option<f64>,
    /// How far it may fall from the last good run.
    pub largest_drop: Option<f64>,
    /// How far it may rise from the last good run.
    pub largest_rise: Option<f64>,
}

impl Gate {
    pub fn parse(written: Value) -> Result<Vec<Self>> {
        let gates: Option<Vec<Self>> =
            serde_path_to_error::deserialize(written).map_err(|error| bad_input!("`gates`: {error}"))?;
        for gate in gates.iter().flatten() {
            require!(
                gate.at_least.or(gate.at_most).or(gate.largest_drop).or(gate.largest_rise).is_some(),
                "the gate on `{}` has no bound; give `at_least`, `at_most`, `largest_drop` or `largest_rise`",
                gate.metric
            );
        }
        Ok(gates.unwrap_or_default())
    }

    pub fn subject(&self) -> impl Iterator<Item = (&'static str, Option<&String>)> {
        let values = [
            Some(&self.metric),
            self.method.as_ref(),
            self.config.as_ref(),
            self.corpus.as_ref(),
            self.system.as_ref(),
        ];
        ["metric", "method", "config", "corpus", "system"].into_iter().zip(values)
    }
}
