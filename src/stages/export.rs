//! The `export` stage.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::{Artifact, TrainedMember};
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
    const PROVIDES: &[&str] = &[Classifier::PORT];

    fn ports(&self) -> Vec<Port> {
        vec![Port::one::<Checkpoint>(), Port::one::<TrainedMember>()]
    }

    fn run(&self, task: &Task) -> Result<()> {
        let member = task.one::<TrainedMember>()?;
        let form = member.format()?;
        files::link(&member.weights_file(), &task.dir.join(Classifier::TRAINED))?;
        if matches!(form, ModelFormat::Encoder { frozen: Some(_), .. }) {
            files::link(
                &task.input::<Checkpoint>()?.dir.join(Checkpoint::WEIGHTS),
                &task.dir.join(Checkpoint::WEIGHTS),
            )?;
        }
        let classes = Weights::open(task.dir, &[Classifier::TRAINED])?.get("classifier.bias")?.values.len();
        Classifier { form, outputs: (0..classes).collect(), dir: task.dir.into() }.save()
    }
}
