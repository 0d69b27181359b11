//! The `rerank` stage.

use std::path::PathBuf;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::{Artifact, MaskedCheckpoint};
use crate::engine::{Port, Setup, Stage, Task};
use crate::lexical::artifacts::{ItemSet, Substitutes, check_system_name};
use crate::lexical::ranking::{Feature, Ranker};
use crate::lexical::{Frequencies, Thesaurus};
use crate::model::Precision;
use crate::model::checkpoint::Checkpoint;
use crate::stages::shared::ranking::{candidates, items_hash, model_shape};
use crate::stages::shared::use_runtime;

/// Orders one system's substitutes by a weighted sum, and keeps ten. What has a weight needs its stage in `reads`.
/// If it reads a `thesaurus`, it drops the hard word's opposites.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Rerank {
    /// The `ranker.yaml` of a `fit_ranker` stage, whose `reads` it then needs. The next five settings replace its weights.
    ranker: Option<PathBuf>,
    /// The weight of the system's own score, or of minus the rank where it has none. Without a `ranker` it is 1, and the others 0.
    source: Option<f64>,
    /// That of the Zipf frequency, from a `words` stage.
    frequency: Option<f64>,
    /// That of the similarity to the hard word, from a `checkpoint` of a Sentence Transformers model.
    similarity: Option<f64>,
    /// That of the log-probability in the sentence, from a `masked_model`.
    fit: Option<f64>,
    /// That of the agreement of its ending with the hard word's, in number and verb form.
    inflection: Option<f64>,
    /// The new system's name.
    name: String,
}

impl Default for Rerank {
    fn default() -> Self {
        Self {
            ranker: None,
            source: None,
            frequency: None,
            similarity: None,
            fit: None,
            inflection: None,
            name: "reranked".into(),
        }
    }
}

impl Stage for Rerank {
    const KIND: &str = "rerank";
    const VERSION: u32 = 4;
    const PROVIDES: &[&str] = &[Substitutes::PORT];
    const HEAVY: bool = true;

    fn ports(&self) -> Vec<Port> {
        vec![
            Port::one::<ItemSet>(),
            Port::one::<Substitutes>(),
            Port::optional::<Frequencies>().required_if(self.weighs(self.frequency)),
            Port::optional::<Checkpoint>().required_if(self.weighs(self.similarity)),
            Port::optional::<MaskedCheckpoint>().required_if(self.weighs(self.fit)),
            Port::optional::<Thesaurus>().required_if(self.ranker.is_some()),
        ]
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        check_system_name(&self.name)?;
        if let Some(path) = &mut self.ranker {
            setup.file("ranker", path)?;
            Ranker::read(path)?;
        }
        if self.weighs(self.similarity) || self.weighs(self.fit) {
            use_runtime(setup, Precision::F32)
        } else {
            Ok(())
        }
    }

    fn run(&self, task: &Task) -> Result<()> {
        let set = task.one::<ItemSet>()?;
        let ranker = self.ranker(task, &set)?;
        let lists = candidates(task, &set, &ranker.features())?.iter().map(|own| ranker.rank(own)).collect();
        let method = match ranker.confidence {
            Some(_) => {
                "Another system's substitutes, ordered by fitted weights for meaning, fit and frequency. Its confidence is \
                a fitted probability that a substitute is in the gold."
            }
            None => {
                "Another system's substitutes, ordered by a weighted sum. Its confidence is a substitute's share of the scores."
            }
        };
        Substitutes::write(task.dir, task.input::<ItemSet>()?, method, [(self.name.clone(), lists)])
    }
}

impl Rerank {
    fn weighs(&self, weight: Option<f64>) -> bool {
        self.ranker.is_some() || weight.is_some_and(|weight| weight != 0.0)
    }

    fn ranker(&self, task: &Task, set: &ItemSet) -> Result<Ranker> {
        let mut ranker = match &self.ranker {
            Some(path) => Ranker::read(path)?,
            None => Ranker { weights: [(Feature::Source, 1.0)].into(), ..Ranker::default() },
        };
        let fitted_weights = ranker.weights.clone();
        let settings = [
            (Feature::Source, self.source),
            (Feature::Inflection, self.inflection),
            (Feature::Frequency, self.frequency),
            (Feature::Similarity, self.similarity),
            (Feature::Fit, self.fit),
        ];
        ranker.weights.extend(settings.into_iter().filter_map(|(feature, weight)| Some((feature, weight?))));
        if self.ranker.is_some() {
            if ranker.model != model_shape(task)? || ranker.weights != fitted_weights {
                task.note(
                    "The ranker was fitted for another masked model or other weights, so its confidences may be far off. \
                     fit-ranker.yaml fits it again.",
                );
            }
            if ranker.items == items_hash(set) {
                task.note("The ranker was fitted on these very items, so their scores flatter it. Score it on others.");
            }
        }
        ranker.weights.retain(|_, weight| *weight != 0.0);
        Ok(ranker)
    }
}
