//! The `report` stage.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{corpus, tokenize};
use crate::engine::{Port, Stage, Task};
use crate::report::{Findings, render};
use crate::{files, tables};

/// Writes `report.html`: the verdict, the thesis's tables, score histograms and the corpus audit.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Report {
    /// The page's heading.
    title: String,
}

impl Default for Report {
    fn default() -> Self {
        Self { title: "How far can this classifier be trusted?".into() }
    }
}

impl Stage for Report {
    const KIND: &str = "report";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &[];

    fn ports(&self) -> Vec<Port> {
        vec![
            Port::one("examples"),
            Port::optional("tokens"),
            Port::optional("training").gathering(&["fold", "member"]),
            Port::one("metrics"),
            Port::one("comparisons"),
        ]
    }

    fn run(&self, task: &Task) -> Result<()> {
        let (evaluated, compared) = (&task.input("metrics")?.dir, &task.input("comparisons")?.dir);
        let training = task.inputs("training").map(|input| tables::read(&input.dir));
        let findings = Findings {
            title: self.title.clone(),
            notes: task.notes(),
            audit: corpus::audit(&task.input("examples")?.dir)?,
            tokens: task.inputs("tokens").next().map(|input| tokenize::audit(&input.dir)).transpose()?,
            training: training.collect::<Result<_>>()?,
            metrics: tables::read(evaluated)?,
            confusion: tables::read(evaluated)?,
            series: tables::read(evaluated)?,
            selections: tables::read(compared)?,
            comparisons: tables::read(compared)?,
        };
        files::write(&task.dir.join("publish/report.html"), render(&findings)?)
    }
}
