//! The `finetune` stage.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::tables::{self, TrainingRow};
use crate::artifacts::{
    Ancestor, Artifact, Facts, Fold, Input, Preview, Tokens, TrainedMember, TrainedModel,
};
use crate::engine::{Locate, Port, Setup, Stage, Task};
use crate::model::Activations;
use crate::model::checkpoint::Checkpoint;
use crate::stages::shared::recipe::{self, Recipe};
use crate::support::error::require;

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

    fn survey(&self, _: &Locate) -> Facts {
        Facts { kept_epochs: self.0.keep_epochs.then_some(self.0.epochs), ..Facts::default() }
    }

    fn axis(&self, _: &Facts) -> Option<(&'static str, usize)> {
        Some(("member", 1))
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        let is_swept = |setting: &str| setup.axes.contains_key(setting);
        let epochs_vary = is_swept("keep_epochs") || (self.0.keep_epochs && is_swept("epochs"));
        require!(
            !epochs_vary,
            "`keep_epochs` makes the axis `epoch` from one number of `epochs`, so neither can be in the `matrix`"
        );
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
        if self.0.keep_epochs {
            task.note("Training kept the model of every epoch, so it did not stop early.");
            for epoch in 1..=trained.epochs.len() {
                recipe::kept_model(task, epoch).link_to(&TrainedModel::within(task.dir, Some(epoch)))?;
            }
        } else {
            TrainedModel::within(task.dir, None).write(&trained.parameters, &form, &head)?;
        }
        tables::write(task.dir, rows)
    }
}
