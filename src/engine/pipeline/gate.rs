//! A quality gate, as a pipeline states it.

use std::collections::BTreeMap;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::engine::describe_value;
use crate::maths::stats::{Direction, Metric};
use crate::support::error::{bad_input, require};

/// The classifier's metrics that one class has too.
const OF_A_CLASS: [Metric; 3] = [Metric::Precision, Metric::Recall, Metric::F1];
/// The classifier's metrics whose change can be tested.
const TESTABLE: [Metric; 7] = [
    Metric::Accuracy,
    Metric::Precision,
    Metric::Recall,
    Metric::F1,
    Metric::MicroF1,
    Metric::MacroF1,
    Metric::Nll,
];

/// Bounds on every figure that has these names in `metrics` or `lexical_metrics`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Gate {
    /// Such as `accuracy`, `auroc` or `acc@1`.
    #[schemars(with = "String")]
    pub metric: Metric,
    /// Such as `classifier`, `softmax`, `bundle` or `drift`.
    method: Option<String>,
    /// One configuration of the method.
    config: Option<String>,
    /// An out-of-domain corpus.
    corpus: Option<String>,
    /// A lexical system.
    system: Option<String>,
    /// One class, for the classifier's `precision`, `recall` or `f1`.
    class: Option<Value>,
    /// The floor.
    pub at_least: Option<f64>,
    /// The ceiling.
    pub at_most: Option<f64>,
    /// How far it may fall from the last good run.
    pub largest_drop: Option<f64>,
    /// How far it may rise from the last good run.
    pub largest_rise: Option<f64>,
    /// A level such as 0.05. The gate trips if the figure is worse on the texts that both runs tested, with a p below it. With `largest_drop` or `largest_rise`, the change must also be that large.
    pub significance: Option<f64>,
    /// A run to compare with, in place of the last good one: its id, or its folder.
    pub against: Option<String>,
}

impl Gate {
    pub fn parse(written: Value) -> Result<Vec<Self>> {
        let gates: Option<Vec<Self>> =
            serde_path_to_error::deserialize(written).map_err(|error| bad_input!("`gates`: {error}"))?;
        for gate in gates.iter().flatten() {
            gate.check().map_err(|cause| bad_input!("the gate on `{}` {cause}", gate.metric))?;
        }
        Ok(gates.unwrap_or_default())
    }

    fn check(&self) -> Result<()> {
        let compares = self.largest_drop.or(self.largest_rise).or(self.significance).is_some();
        require!(
            compares || self.at_least.or(self.at_most).is_some(),
            "has no bound; give `at_least`, `at_most`, `largest_drop`, `largest_rise` or `significance`"
        );
        require!(
            compares || self.against.is_none(),
            "has nothing to compare with `against`; give `largest_drop`, `largest_rise` or `significance`"
        );
        let metric = self.metric;
        let is_plain = self.corpus.is_none() && self.system.is_none();
        let of_classifier = is_plain
            && self.config.is_none()
            && self.method.as_ref().is_none_or(|method| method == "classifier");
        require!(
            self.class.is_none() || (of_classifier && OF_A_CLASS.contains(&metric)),
            "cannot watch a `class`: only the classifier's `precision`, `recall` and `f1` can"
        );
        let Some(level) = self.significance else { return Ok(()) };
        require!(
            (0.001..=0.2).contains(&level),
            "has a `significance` of {level}; give a level from 0.001 to 0.2"
        );
        require!(
            (of_classifier && TESTABLE.contains(&metric))
                || (metric == Metric::Auroc && is_plain && self.method.is_some()),
            "cannot be tested for `significance`: only the classifier's `{}` can, and the `auroc` of one `method`",
            TESTABLE.map(Metric::name).join("`, `")
        );
        let (key, for_better) = if metric.direction() == Direction::Lower {
            ("largest_drop", self.largest_drop)
        } else {
            ("largest_rise", self.largest_rise)
        };
        require!(
            for_better.is_none(),
            "has `significance`, which tests only a change for the worse; remove `{key}`"
        );
        Ok(())
    }

    pub fn class(&self) -> Option<String> {
        self.class.as_ref().map(describe_value)
    }

    /// The names that its figures must have.
    pub fn subject(&self) -> BTreeMap<String, String> {
        let of_classifier = self.class.is_some() || self.significance.is_some();
        let names = [
            ("metric", Some(self.metric.to_string())),
            ("method", self.method.clone().or(of_classifier.then(|| "classifier".into()))),
            ("config", self.config.clone()),
            ("corpus", self.corpus.clone()),
            ("system", self.system.clone()),
            ("class", self.class()),
        ];
        names.into_iter().filter_map(|(key, name)| Some((key.into(), name?))).collect()
    }
}
