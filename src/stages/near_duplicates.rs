//! The `near_duplicates` stage.

use anyhow::Result;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::tables::{ExampleRow, NearDuplicateRow, Writer};
use crate::artifacts::{
    Artifact, Examples, Fold, FoldId, NearDuplicates, Predictions, Role, TextId, axis_index, single_model,
};
use crate::engine::{Port, Setup, Stage, Task};
use crate::maths::near_duplicates::{LEAST_SIMILARITY, Sketch, nearest};
use crate::support::error::require;

/// Finds the test texts that are nearly the same as a training text of their fold, and so are too easy.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NearDuplicatesStage {
    /// The least share of their runs of four characters that two texts must have in common, from 0.6 to 1.
    similarity: f64,
}

impl Default for NearDuplicatesStage {
    fn default() -> Self {
        Self { similarity: 0.75 }
    }
}

impl Stage for NearDuplicatesStage {
    const KIND: &str = "near_duplicates";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &[NearDuplicates::PORT];

    fn ports(&self) -> Vec<Port> {
        vec![
            Port::one::<Examples>(),
            Port::one::<Fold>().gathering(&["fold"]),
            Port::one::<Predictions>().gathering(&["fold", "member"]),
        ]
    }

    fn prepare(&mut self, _: &mut Setup) -> Result<()> {
        let similarity = self.similarity;
        require!(
            (LEAST_SIMILARITY..=1.0).contains(&similarity),
            "`similarity` is {similarity}; it must be from {LEAST_SIMILARITY} to 1"
        );
        Ok(())
    }

    /// It writes no table if no fold has both test and training texts to compare.
    fn run(&self, task: &Task) -> Result<()> {
        let examples: Vec<ExampleRow> = task.one::<Examples>()?.rows()?.collect::<Result<_>>()?;
        let sketches: Vec<Option<Sketch>> =
            examples.par_iter().map(|row| Sketch::of(row.text_or_pair())).collect();
        let sketched = |id: TextId| Some((id, sketches[id].as_ref()?));
        let predictions = task.all::<Predictions>()?;
        let mut writer = None;
        for input in task.inputs::<Fold>() {
            let fold = FoldId(axis_index(&input.axes, "fold")?);
            let Fold { roles, labels, .. } = Fold::open(input)?;
            let training = examples.iter().zip(&roles).filter(|(_, role)| **role == Role::Train);
            let (train_ids, known): (Vec<_>, Vec<_>) =
                training.filter_map(|(row, _)| sketched(row.id)).unzip();
            let tested = single_model(&predictions, fold)?.into_iter().filter(|row| row.role == Role::Test);
            let (tested, queries): (Vec<_>, Vec<_>) =
                tested.filter_map(|row| Some(((row.id, row.correct?), sketched(row.id)?.1))).unzip();
            if known.is_empty() || queries.is_empty() {
                continue;
            }
            let writer = writer.get_or_insert_with(|| Writer::new(task.dir));
            for ((id, correct), found) in tested.into_iter().zip(nearest(&queries, &known, self.similarity)) {
                let Some((position, similarity)) = found else { continue };
                let train_id = train_ids[position];
                let same_label = labels[id] == labels[train_id];
                writer.push(NearDuplicateRow { id, fold, train_id, similarity, same_label, correct })?;
            }
        }
        writer.map_or(Ok(()), Writer::finish)
    }
}
