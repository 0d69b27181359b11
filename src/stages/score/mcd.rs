//! `mcd`: the spread of one model's predictions under dropout.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Method, check_sizes, usual_reductions};
use crate::artifacts::tables::SampleRow;
use crate::artifacts::{Samples, ScoreConfig, ScoreWriter};
use crate::engine::{Port, Setup, Task};
use crate::maths::uncertainty::{Reduction, check_list};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Mcd {
    /// The numbers of passes to score with; 10, 20 and so on up to all of them unless given.
    n: Option<Vec<usize>>,
    /// How the passes become one number.
    #[serde(default = "usual_reductions")]
    reductions: Vec<Reduction>,
}

impl Mcd {
    fn configs(&self, passes: &[SampleRow]) -> Vec<ScoreConfig> {
        let SampleRow { rate, sites, .. } = &passes[0];
        let sizes =
            self.n.clone().unwrap_or_else(|| (10..passes.len()).step_by(10).chain([passes.len()]).collect());
        let known =
            [sites.as_ref().map(|sites| format!("sites={sites},")), rate.map(|rate| format!("rate={rate},"))];
        let mut configs =
            ScoreConfig::grid(&String::from_iter(known.into_iter().flatten()), &sizes, &self.reductions);
        for config in &mut configs {
            config.rate = *rate;
            if sites.as_deref() == Some("head") {
                config.cost = 1;
            }
        }
        configs
    }
}

impl Method for Mcd {
    fn ports(&self) -> Vec<Port> {
        vec![Port::many::<Samples>().gathering(&["member", "rate", "sites"])]
    }

    fn prepare(&self, setup: &mut Setup) -> Result<()> {
        check_sizes(self.n.as_deref(), setup.facts.passes.unwrap_or(0), "passes")?;
        check_list("reductions", &self.reductions)
    }

    fn score(&self, task: &Task, writer: &mut ScoreWriter) -> Result<()> {
        for samples in task.all::<Samples>()? {
            let mut configs: Vec<ScoreConfig> = Vec::new();
            let mut score_text = |passes: Vec<SampleRow>| {
                let Some(&SampleRow { id, rate, .. }) = passes.first() else { return Ok(()) };
                if configs.first().is_none_or(|config| config.rate != rate) {
                    configs = self.configs(&passes);
                }
                let samples: Vec<Vec<f64>> = passes.into_iter().map(|pass| pass.probs).collect();
                configs.iter().try_for_each(|config| {
                    writer.add(id, config, config.reduce(writer.task(), &samples)?, None)
                })
            };
            // A text's passes follow one another.
            let mut passes = Vec::new();
            for row in samples.rows()? {
                let row = row?;
                if row.pass == 0 {
                    score_text(std::mem::take(&mut passes))?;
                }
                passes.push(row);
            }
            score_text(passes)?;
        }
        Ok(())
    }
}
