//! The `lexical_report` stage.

use anyhow::Result;
use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::DRAW;
use crate::engine::{Port, Stage, Task};
use crate::lexical::artifacts::{ItemSet, LexicalMetrics, Substitutes};
use crate::report::lexical::ReportData;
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
    const VERSION: u32 = 4;
    const PROVIDES: &[&str] = &[];

    fn ports(&self) -> Vec<Port> {
        vec![
            Port::one::<ItemSet>(),
            Port::one::<LexicalMetrics>(),
            Port::many::<Substitutes>().gathering(&[DRAW]),
        ]
    }

    fn run(&self, task: &Task) -> Result<()> {
        let set = task.one::<ItemSet>()?;
        let proposed = task.all::<Substitutes>()?;
        let replies = proposed.iter().map(Substitutes::replies).collect::<Result<Vec<_>>>()?;
        let measured = task.one::<LexicalMetrics>()?;
        // Each sample of a system repeats its method.
        let methods: IndexSet<_> = proposed.iter().map(Substitutes::method).collect::<Result<_>>()?;
        let data = ReportData {
            title: self.title.clone(),
            notes: task.notes(),
            language: set.language,
            items: ItemSet::rows(task.input::<ItemSet>()?)?,
            shown: self.items,
            systems: Substitutes::systems(&proposed, set.items.len())?,
            methods: methods.into_iter().collect(),
            metrics: measured.table()?,
            samples: measured.table()?,
            comparisons: measured.table()?,
            replies: replies.concat(),
        };
        let publish = |(name, text)| files::write(&task.dir.join("publish").join(name), text);
        data.render()?.into_iter().try_for_each(publish)
    }
}
