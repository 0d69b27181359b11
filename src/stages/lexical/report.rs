//! The `lexical_report` stage.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::items::ItemSet;
use super::system;
use crate::engine::{Port, Stage, Task};
use crate::report::lexical::ReportData;
use crate::stages::gathered;
use crate::support::files;

/// Writes `report.html` for a lexical run. It shows the substitutes and replies of the stages that it reads.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LexicalReport {
    /// The page's heading.
    title: String,
    /// How many items to show against their gold. With 0, the page quotes no sentence or reply.
    items: usize,
}

impl Default for LexicalReport {
    fn default() -> Self {
        Self { title: "How good are these substitutes?".into(), items: 500 }
    }
}

impl Stage for LexicalReport {
    const KIND: &str = "lexical_report";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &[];

    fn ports(&self) -> Vec<Port> {
        vec![Port::one("items"), Port::one("lexical_metrics"), Port::many(system::PORT)]
    }

    fn run(&self, task: &Task) -> Result<()> {
        let set = ItemSet::of(task)?;
        let findings = ReportData {
            title: self.title.clone(),
            notes: task.notes(),
            language: set.language,
            items: gathered(task, "items")?,
            shown: self.items,
            systems: system::read(task, set.items.len())?,
            metrics: gathered(task, "lexical_metrics")?,
            replies: gathered(task, system::PORT)?,
        };
        let publish = |(name, text)| files::write(&task.dir.join("publish").join(name), text);
        findings.render()?.into_iter().try_for_each(publish)
    }
}
