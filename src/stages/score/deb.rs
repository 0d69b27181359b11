//! `deb`: the spread of an ensemble's predictions.

use std::collections::BTreeMap;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Method, check_sizes, usual_reductions};
use crate::artifacts::{Ancestor, Fold, Predictions, ScoreConfig, ScoreWriter, TextId};
use crate::engine::{Port, Setup, Task};
use crate::maths::probability::mean_probs;

use crate::maths::uncertainty::{Reduction, check_list};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Deb {
    /// The numbers of members to score with; unless given, from 4 up to all of them, or from 2 with fewer than 5.
    n: Option<Vec<usize>>,
    /// How the members' predictions become one number.
    #[serde(default = "usual_reductions")]
    reductions: Vec<Reduction>,
    /// Whose errors the score is judged against.
    #[serde(default)]
    against: Against,
}

#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Against {
    /// Those of the mean of the same members.
    #[default]
    Ensemble,
    /// Those of member 0, which the other methods face.
    Single,
}

impl Method for Deb {
    fn ports(&self) -> Vec<Port> {
        vec![Port::one::<Fold>()]
    }

    fn prepare(&self, setup: &mut Setup) -> Result<()> {
        if self.against == Against::Ensemble {
            // It is judged by its own errors, so it may stand beside the scores of another stage's single model.
            setup.lineage.remove(Ancestor::Models);
        }
        check_sizes(self.n.as_deref(), setup.facts.members.unwrap_or(0), "members")?;
        check_list("reductions", &self.reductions)
    }

    fn score(&self, task: &Task, writer: &mut ScoreWriter) -> Result<()> {
        let Fold { task: task_type, labels, .. } = task.one::<Fold>()?;
        let mut texts: BTreeMap<TextId, Vec<Vec<f64>>> = BTreeMap::new();
        for predictions in task.all::<Predictions>()? {
            for row in predictions.rows()? {
                let row = row?;
                texts.entry(row.id).or_default().push(row.answer_probs().clone());
            }
        }
        let members = texts.values().map(Vec::len).min().unwrap_or(0);
        if members < 2 {
            task.note("`deb` is left out: an ensemble needs at least two members.");
            return Ok(());
        }
        let sizes = self.n.clone().unwrap_or_else(|| (if members < 5 { 2 } else { 4 }..=members).collect());
        let prefix = if self.against == Against::Single { "against=single," } else { "" };
        let configs = ScoreConfig::grid(prefix, &sizes, &self.reductions);
        for (id, samples) in texts {
            for config in &configs {
                let score = config.reduce(task_type, &samples)?;
                let mean = mean_probs(&samples[..config.n.unwrap_or(members)]);
                writer.add(
                    id,
                    config,
                    score,
                    labels
                        .get(id.0)
                        .filter(|_| self.against == Against::Ensemble)
                        .map(|labels| task_type.loss(labels, &task_type.answer(&mean))),
                )?;
            }
        }
        Ok(())
    }
}
