//! The `export` stage.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::{Artifact, EPOCH, Facts, TrainedMember};
use crate::engine::{Port, Stage, Task};
use crate::model::Classifier;
use crate::model::checkpoint::Checkpoint;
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

    fn axis(&self, surveyed: &Facts) -> Option<(&'static str, usize)> {
        surveyed.kept_epochs.map(|epochs| (EPOCH, epochs))
    }

    fn run(&self, task: &Task) -> Result<()> {
        let member = task.one::<TrainedMember>()?;
        let model = member.model(task.index_on(EPOCH));
        files::link(&model.weights_file(), &task.dir.join(Classifier::TRAINED))?;
        let checkpoint = &task.input::<Checkpoint>()?.dir;
        Classifier::complete_trained(
            task.dir,
            model.format()?,
            model.head()?,
            &member.rounding()?,
            checkpoint,
        )
    }
}
