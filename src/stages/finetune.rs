//! The `finetune` stage.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::tables::TrainingRow;
use crate::artifacts::{Ancestor, Artifact, Facts, Fold, Input, Preview, Tokens, TrainedMember};
use crate::engine::{Port, Setup, Stage, Task};
use crate::model::Activations;
use crate::model::checkpoint::Checkpoint;
use crate::stages::shared::recipe::{self, Recipe};

/// Fine-tunes one ensemble member on one fold. `matrix: {member: N}` makes N members.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Finetune(Recipe);

impl Stage for Finetune {
    const KIND: &str = "finetune";
    const VERSION: u32 = 3;
    const PROVIDES: &[&str] = &[TrainedMember::PORT];
    const HEAVY: bool = true;
    const SHAPES_MODEL: bool = true;

    fn ports(&self) -> Vec<Port> {
        vec![
            Port::one::<Checkpoint>(),
            Port::one::<Tokens>(),
            Port::one::<Fold>(),
            Port::optional::<Activations>(),
        ]
    }

    fn axis(&self, _: &Facts) -> Option<(&'static str, usize)> {
        Some(("member", 1))
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        let Facts { top_layers, token_limit, .. } = setup.facts;
        setup.preview = Some(Preview::Training { recipe: self.0.of_single_model(), top_layers });
        self.0.place(setup)?;
        setup.originate(Ancestor::Models, &(self.0.of_single_model(), top_layers, token_limit))
    }

    fn gpu_memory(&self, inputs: &[Input]) -> Option<u64> {
        recipe::gpu_memory(inputs)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let fold = task.fold()?;
        let member = task.member()?;
        let seed = self.0.seed().at("fold", fold.0).at("member", member);
        let (trained, form, head) = self.0.train(task, &task.one::<Fold>()?, member, seed)?;
        let rows = trained.epochs.iter().enumerate().map(|(index, epoch)| TrainingRow {
            fold,
            member,
            epoch: index + 1,
            train_loss: epoch.train_loss,
            validation_loss: epoch.validation_loss,
            best: index == trained.best,
        });
        recipe::frozen_rounding(task)?.write(task.dir)?;
        TrainedMember::write(task.dir, &trained.parameters, &form, &head, rows)
    }
}
