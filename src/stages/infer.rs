//! The `infer` stage.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::tables::{Predicted, PredictionRow, Writer};
use crate::artifacts::{Artifact, Input, Predictions, Role, axis_index};
use crate::engine::{Port, Setup, Stage, Task};

use crate::model::{Activations, Precision};
use crate::stages::shared::inference::{self, Inference};
use crate::stages::shared::use_runtime;

/// Predicts with one member, without dropout.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Infer {
    /// The rows to predict. Only these can be scored.
    roles: Vec<Role>,
    /// The arithmetic of the encoder's dense layers. With `f32`, those of `freeze` and `embed` stay as those stages ran them.
    precision: Precision,
}

impl Default for Infer {
    fn default() -> Self {
        Self { roles: vec![Role::Validation, Role::Calibration, Role::Test], precision: Precision::F32 }
    }
}

impl Stage for Infer {
    const KIND: &str = "infer";
    const VERSION: u32 = 4;
    const PROVIDES: &[&str] = &[Predictions::PORT];
    const HEAVY: bool = true;

    fn ports(&self) -> Vec<Port> {
        [&inference::PORTS[..], &[Port::optional::<Activations>()]].concat()
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        inference::check_roles(&mut self.roles)?;
        setup.facts.members = Some(axis_index(setup.axes, "member")? + 1);
        use_runtime(setup, self.precision)
    }

    fn gpu_memory(&self, inputs: &[Input]) -> Option<u64> {
        inference::gpu_memory(inputs)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let fold = task.fold()?;
        let member = task.member()?;
        let inference = Inference::new(task, &self.roles, self.precision, "predictions")?;
        let mut writer = Writer::new(task.dir);
        inference.each(inference.logits_model(None, 1)?, 1, |id, role, output| {
            let as_trained = inference.classifier.probabilities(output)?;
            let predicted = Predicted {
                task: inference.fold.task,
                classes: &inference.fold.classes,
                probs: inference.classifier.corrected(&as_trained),
                weighted_probs: inference.classifier.class_weights.is_some().then_some(as_trained),
                labels: inference.fold.labels.get(id.0).cloned(),
            };
            writer.push(PredictionRow::new(id, fold, role, member, predicted))
        })?;
        writer.finish()
    }
}
