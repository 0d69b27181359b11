//! The `refit` stage.

use std::collections::HashSet;

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::shared::contest::{Learner, Method};
use crate::artifacts::{
    Artifact, Embeddings, FinalModel, Fold, Input, Predictions, Preview, Role, Tokens, TrainedMember,
    axis_index, single_model,
};
use crate::engine::{Port, Setup, Stage, Task};
use crate::model::checkpoint::Checkpoint;
use crate::model::{Activations, Classifier, Weights};
use crate::stages::shared::recipe;
use crate::support::error::require;
use crate::support::files;

/// Trains a final model as the first fold's was trained, on every row but that fold's validation and
/// calibration rows. A `bundle` stage that reads this ships it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Refit {}

impl Stage for Refit {
    const KIND: &str = "refit";
    const VERSION: u32 = 2;
    const PROVIDES: &[&str] = &[FinalModel::PORT];
    const HEAVY: bool = true;

    fn ports(&self) -> Vec<Port> {
        vec![
            Port::one::<Checkpoint>(),
            Port::one::<Tokens>(),
            Port::one::<Fold>().gathering(&["fold"]),
            Port::optional::<Activations>(),
            Port::optional::<Embeddings>(),
            Port::optional::<TrainedMember>().gathering(&["fold", "member"]),
            Port::optional::<Classifier>().gathering(&["fold", "member"]),
            Port::one::<Predictions>().gathering(&["fold", "member"]),
        ]
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        setup.facts.has_final_model = true;
        let training = setup.previews.iter().find_map(|preview| match preview {
            Preview::Training { recipe, top_layers } => Some((*recipe, *top_layers)),
            _ => None,
        });
        let Some((recipe, top_layers)) = training else {
            // A probe trains no layer.
            require!(
                setup.previews.iter().any(|preview| matches!(preview, Preview::Probe)),
                "it reads no stage that trains. Add `finetune`, `race`, `contrastive` or `probe` to its `reads`"
            );
            return Ok(());
        };
        require!(
            setup.frozen_input() == top_layers,
            "it must read the same `freeze` stage as the stage that trains, or none if that reads none"
        );
        require!(
            !recipe.keep_epochs,
            "it trains one model, and cannot follow a training that keeps every epoch. Remove `keep_epochs`, or \
             this stage"
        );
        recipe.place(setup)?;
        setup.environment.training_settings = Some(recipe);
        Ok(())
    }

    fn gpu_memory(&self, inputs: &[Input]) -> Option<u64> {
        recipe::gpu_memory(inputs)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let fold = without_test_rows(task.one::<Fold>()?);
        let dir = FinalModel::classifier_in(task.dir);
        files::create_dir(&dir)?;
        let recipe = task.environment().training_settings;
        let first =
            task.inputs::<Classifier>().next().map(|input| Method::of_classifier(&input.dir)).transpose()?;
        if let Some(method) = first.flatten() {
            let learner = Learner::new(task, &fold, method.reads_names, method.recipe.seed().named("refit"))?;
            learner.write(&method, learner.train_all(&method)?, &dir)?;
        } else {
            let recipe = recipe.context("there are no settings")?;
            let (trained, form, head) = recipe.train(task, &fold, 0, recipe.seed().named("refit"))?;
            Weights::save(&trained.parameters, &dir.join(Classifier::TRAINED))?;
            let rounding = &recipe::frozen_rounding(task)?;
            Classifier::complete_trained(&dir, form, head, rounding, &task.input::<Checkpoint>()?.dir)?;
        }
        let predictions = task.all::<Predictions>()?;
        let mut accuracies = Vec::new();
        for input in task
            .inputs::<Predictions>()
            .filter(|input| axis_index(&input.axes, "member").is_ok_and(|n| n == 0))
        {
            let mut rows = single_model(&predictions, Predictions::of(input).fold()?)?;
            rows.retain(|row| row.role == Role::Test);
            accuracies
                .push(rows.iter().filter(|row| row.correct == Some(true)).count() as f64 / rows.len() as f64);
        }
        FinalModel::write(task.dir, fold, accuracies)
    }
}

/// Test rows become training rows, but for those in a group with a row that sets thresholds.
fn without_test_rows(mut fold: Fold) -> Fold {
    let rows = fold.groups.iter().zip(&fold.roles);
    let held_out: HashSet<usize> = rows
        .filter(|(_, role)| matches!(role, Role::Validation | Role::Calibration))
        .map(|(&group, _)| group)
        .collect();
    for (role, group) in fold.roles.iter_mut().zip(&fold.groups) {
        if *role == Role::Test && !held_out.contains(group) {
            *role = Role::Train;
        }
    }
    fold
}
