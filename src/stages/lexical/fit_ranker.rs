//! The `fit_ranker` stage.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::{MaskedCheckpoint, Preview};
use crate::engine::{Port, Setup, Stage, Task};
use crate::lexical::artifacts::{ItemSet, Substitutes};
use crate::lexical::ranking::{FOLDS, Feature, Ranker, cross_validated, fitted};
use crate::lexical::tsar::METRICS;
use crate::lexical::{Frequencies, Thesaurus};
use crate::maths::stats::Metric;
use crate::model::Precision;
use crate::model::checkpoint::Checkpoint;
use crate::stages::shared::ranking::{candidates, items_hash, model_shape};
use crate::stages::shared::use_runtime;
use crate::support::error::require;
use crate::support::files;

/// About two for each weight.
const FEWEST_ITEMS: usize = 40;

/// Fits `rerank`'s weights and confidence to the items' gold, and writes them to `ranker.yaml`. A note gives its
/// scores in cross-validation.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FitRanker {}

impl Stage for FitRanker {
    const KIND: &str = "fit_ranker";
    const VERSION: u32 = 2;
    const PROVIDES: &[&str] = &[];
    const HEAVY: bool = true;

    fn ports(&self) -> Vec<Port> {
        vec![
            Port::one::<ItemSet>(),
            Port::one::<Substitutes>(),
            Port::one::<Frequencies>(),
            Port::one::<Checkpoint>(),
            Port::one::<MaskedCheckpoint>(),
            Port::one::<Thesaurus>(),
        ]
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        for preview in &setup.previews {
            let Preview::Items(set) = preview else { continue };
            let count = set.items.iter().filter(|item| !item.substitutes.is_empty()).count();
            require!(
                count >= FEWEST_ITEMS,
                "{count} items have gold, and a fit needs {FEWEST_ITEMS}. Give several hundred"
            );
        }
        use_runtime(setup, Precision::F32)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let set = task.one::<ItemSet>()?;
        let candidates = candidates(task, &set, &Feature::FITTED)?;
        let examples: Vec<_> =
            set.items.iter().zip(&candidates).filter(|(item, _)| !item.substitutes.is_empty()).collect();
        let ranker = Ranker { model: model_shape(task)?, items: items_hash(&set), ..fitted(&examples) };
        require!(
            !ranker.weights.is_empty(),
            "no candidate is in any item's gold, so there is nothing to fit. Check the gold"
        );
        let figures = METRICS.into_iter().zip(cross_validated(&examples));
        let shown = figures.filter(|(metric, _)| [Metric::AccAt1, Metric::PotentialAt10].contains(metric));
        task.note(format!(
            "Fitted on {} items. In {FOLDS}-fold cross-validation, {}.",
            examples.len(),
            shown.map(|(metric, value)| format!("{metric} is {value:.3}")).collect::<Vec<_>>().join(" and ")
        ));
        files::write(&task.dir.join("publish/ranker.yaml"), serde_yaml::to_string(&ranker)?)
    }
}
