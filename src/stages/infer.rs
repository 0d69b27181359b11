//! The `infer` stage.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::serving::{self, Serving};
use crate::artifacts::Role;
use crate::artifacts::tables::{self, PredictionRow, Writer};
use crate::engine::{Input, Port, Setup, Stage, Task};
use crate::maths::stats::argmax;
use crate::model::onnx::Precision;

/// Predicts with one member, without dropout.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Infer {
    /// The rows to predict. Only these can be scored.
    roles: Vec<Role>,
    /// The arithmetic of the encoder's dense layers.
    precision: Precision,
}

impl Default for Infer {
    fn default() -> Self {
        Self { roles: vec![Role::Validation, Role::Calibration, Role::Test], precision: Precision::F32 }
    }
}

impl Stage for Infer {
    const KIND: &str = "infer";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &["predictions"];
    const HEAVY: bool = true;

    fn ports(&self) -> Vec<Port> {
        [&serving::PORTS[..], &[Port::optional("activations")]].concat()
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        serving::check_roles(&mut self.roles)?;
        setup.facts.insert("members", setup.axes["member"].as_u64().unwrap_or(0) as usize + 1);
        serving::use_runtime(setup, self.precision)
    }

    fn gpu_memory(&self, inputs: &[Input]) -> Option<u64> {
        serving::gpu_memory(inputs)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let (fold, member) = (task.index("fold")?, task.index("member")?);
        let serving = Serving::new(task, &self.roles, self.precision, "predictions")?;
        let mut writer = Writer::new(task.dir);
        serving.each(serving.logits_model(None)?, 1, |id, role, output| {
            let probs = serving.classifier.probabilities(output)?;
            let class = argmax(&probs);
            let (predicted, correct) = (
                serving.fold.classes[class].clone(),
                serving.fold.labels.get(id).map(|&label| label == class),
            );
            writer.push(PredictionRow { id, fold, role, member, probs, predicted, correct })
        })?;
        writer.finish()
    }
}

/// Member 0's predictions in one fold, from among a task's inputs.
pub fn single_model(task: &Task, fold: usize) -> Result<Vec<PredictionRow>> {
    let mut rows = Vec::new();
    for input in task.inputs("predictions") {
        // A user's own tables hold all members in one artifact.
        if input.index("fold")? == fold && input.index("member").unwrap_or(0) == 0 {
            tables::for_each(&input.dir, |row: PredictionRow| {
                rows.extend((row.member == 0).then_some(row));
                Ok(())
            })?;
        }
    }
    Ok(rows)
}
