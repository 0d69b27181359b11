//! The `export` stage.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::finetune;
use crate::engine::{Port, Stage, Task};
use crate::model::checkpoint::Checkpoint;
use crate::model::{Classifier, ModelFormat, Weights};
use crate::support::files;

/// Writes a trained member as `model.onnx`, beside links to the weights that it points into.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Export {}

impl Stage for Export {
    const KIND: &str = "export";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &["classifier"];

    fn ports(&self) -> Vec<Port> {
        vec![Port::one("checkpoint"), Port::one("training")]
    }

    fn run(&self, task: &Task) -> Result<()> {
        let training = &task.input("training")?.dir;
        let form: ModelFormat = files::read_json(&training.join(finetune::FORM))?;
        files::link(&training.join(Classifier::TRAINED), &task.dir.join(Classifier::TRAINED))?;
        if matches!(form, ModelFormat::Bert { frozen: Some(_), .. }) {
            files::link(
                &task.input("checkpoint")?.dir.join(Checkpoint::WEIGHTS),
                &task.dir.join(Checkpoint::WEIGHTS),
            )?;
        }
        let classes = Weights::open(task.dir, &[Classifier::TRAINED])?.get("classifier.bias")?.values.len();
        Classifier { form, outputs: (0..classes).collect(), dir: task.dir.into() }.save()
    }
}
