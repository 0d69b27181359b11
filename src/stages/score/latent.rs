//! The scores that are fitted to the training latents with their labels, in the task that uses them.

use anyhow::Result;

use super::Method;
use crate::artifacts::{Ancestor, Fold, Latents, ScoreConfig, ScoreWriter};
use crate::engine::{Port, Setup, Task};
use crate::maths::uncertainty::{Definition, LatentScore};
use crate::stages::shared::latent_label;

/// Rows that are scored at once: enough to share the reading of `knn`'s cells.
const SCORED_ROWS: usize = 4096;

impl<D: Definition> Method for D {
    fn ports(&self) -> Vec<Port> {
        vec![
            Port::many::<Latents>().gathering(&["member", "layer", "pooling"]).mixing(Ancestor::Extraction),
            Port::one::<Fold>(),
        ]
    }

    fn prepare(&self, _: &mut Setup) -> Result<()> {
        self.check()
    }

    fn score(&self, task: &Task, writer: &mut ScoreWriter) -> Result<()> {
        let labels = task.one::<Fold>()?.latent_classes();
        for extracted in task.all::<Latents>()? {
            let Some(latent) = latent_label(task, &extracted)? else { continue };
            let training = extracted.training(|id| labels[id]);
            self.fit_each(&training, &mut |label, fit| {
                let config = ScoreConfig::one_pass(format!("{label}{latent}"));
                let fitted = match fit {
                    Ok(fitted) => fitted,
                    Err(reason) => return writer.undefined(&config, reason),
                };
                if let Some(caveat) = fitted.caveat() {
                    task.note(caveat);
                }
                let mut rows = extracted.rows_in(&writer.roles())?;
                loop {
                    let block = rows.by_ref().take(SCORED_ROWS).collect::<Result<Vec<_>>>()?;
                    if block.is_empty() {
                        return Ok(());
                    }
                    let latents: Vec<f32> = block.iter().flat_map(|row| &row.latent.0).copied().collect();
                    for (row, score) in block.iter().zip(fitted.scores(&latents)) {
                        writer.add(row.id, &config, score, None)?;
                    }
                }
            })?;
        }
        Ok(())
    }
}
