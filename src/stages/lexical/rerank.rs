//! The `rerank` stage.

use anyhow::{Context, Result};
use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::{Artifact, MaskedCheckpoint};
use crate::engine::{Port, Setup, Stage, Task};
use crate::lexical::artifacts::{ItemSet, Ranked, Substitutes, check_system_name, words_of};
use crate::lexical::cloze::Viewer;
use crate::lexical::forms::clash;
use crate::lexical::{Frequencies, MOST_SUBSTITUTES};
use crate::maths::uncertainty::softmax;
use crate::model::checkpoint::Checkpoint;
use crate::model::onnx::Precision;
use crate::model::{MaskedLanguageModel, embed};
use crate::stages::shared::{runtime_options, use_runtime};
use crate::support::error::require;

/// Orders one system's substitutes by a weighted sum, and keeps ten. The settings are the weights. What
/// has a weight needs its stage in `reads`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Rerank {
    /// The system's own score; minus the rank where it has none.
    source: f64,
    /// The Zipf frequency, from a `words` stage.
    frequency: f64,
    /// The similarity to the hard word, from a `checkpoint` of a Sentence Transformers model.
    similarity: f64,
    /// The log-probability in the sentence, from a `masked_model`.
    fit: f64,
    /// The agreement of its ending with the hard word's, in number and verb form.
    inflection: f64,
    /// The new system's name.
    name: String,
}

impl Default for Rerank {
    fn default() -> Self {
        Self {
            source: 1.0,
            frequency: 0.0,
            similarity: 0.0,
            fit: 0.0,
            inflection: 0.0,
            name: "reranked".into(),
        }
    }
}

/// A value for each substitute of each item.
type Feature = Vec<Vec<f64>>;

impl Stage for Rerank {
    const KIND: &str = "rerank";
    const VERSION: u32 = 2;
    const PROVIDES: &[&str] = &[Substitutes::PORT];
    const HEAVY: bool = true;

    fn ports(&self) -> Vec<Port> {
        vec![
            Port::one::<ItemSet>(),
            Port::one::<Substitutes>(),
            Port::optional::<Frequencies>().required_if(self.frequency != 0.0),
            Port::optional::<Checkpoint>().required_if(self.similarity != 0.0),
            Port::optional::<MaskedCheckpoint>().required_if(self.fit != 0.0),
        ]
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        check_system_name(&self.name)?;
        if self.similarity == 0.0 && self.fit == 0.0 { Ok(()) } else { use_runtime(setup, Precision::F32) }
    }

    fn run(&self, task: &Task) -> Result<()> {
        let ItemSet { language, items, .. } = task.one::<ItemSet>()?;
        let systems = Substitutes::systems(&task.all()?, items.len())?;
        require!(
            systems.len() == 1,
            "it takes one system and reads {}; put a `fuse` stage before it",
            systems.len()
        );
        let lists: Vec<Vec<String>> = systems[0].iter().map(|rows| words_of(rows)).collect();
        let targets: Vec<String> = items.iter().map(|item| item.word.to_lowercase()).collect();
        let each = |value: &dyn Fn(&str, &str) -> f64| -> Feature {
            targets
                .iter()
                .zip(&lists)
                .map(|(target, list)| list.iter().map(|word| value(target, word)).collect())
                .collect()
        };

        let own = systems[0]
            .iter()
            .map(|rows| rows.iter().map(|row| row.score.unwrap_or(-(row.rank as f64))).collect());
        let mut features: Vec<(f64, Feature)> = vec![
            (self.source, own.collect()),
            (self.inflection, each(&|target, word| -clash(target, word, language))),
        ];
        if let Some(frequencies) = task.optional::<Frequencies>()? {
            features.push((self.frequency, each(&|_, word| frequencies.zipf(word))));
        }
        if self.similarity != 0.0 {
            features.push((self.similarity, similarities(task, &targets, &lists)?));
        }
        if self.fit != 0.0 {
            let mut model = MaskedLanguageModel::open(
                &task.one::<MaskedCheckpoint>()?.dir,
                Precision::F32,
                runtime_options(task),
            )?;
            features.push((
                self.fit,
                Viewer { language, window: Viewer::USUAL_WINDOW }.fit(&mut model, &items, &lists)?,
            ));
        }

        let rank = |(item, list): (usize, Vec<String>)| {
            let sum = |n: usize| features.iter().map(|(weight, values)| weight * values[item][n]).sum();
            let scores: Vec<f64> = (0..list.len()).map(sum).collect();
            let shares = softmax(&scores.iter().map(|&score| score as f32).collect::<Vec<_>>());
            let mut order: Vec<usize> = (0..list.len()).collect();
            order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
            let ranked = |n: usize| -> Ranked { (list[n].clone(), Some(scores[n]), Some(shares[n])) };
            order.into_iter().take(MOST_SUBSTITUTES).map(ranked).collect()
        };
        Substitutes::write(
            task.dir,
            task.input::<ItemSet>()?,
            [(self.name.clone(), lists.into_iter().enumerate().map(rank).collect())],
        )
    }
}

/// The cosine of a substitute's and the hard word's embeddings, about the mean of the item's substitutes.
/// Without the centring, short and vague words are near everything.
fn similarities(task: &Task, targets: &[String], lists: &[Vec<String>]) -> Result<Feature> {
    let distinct: IndexSet<&str> = lists.iter().flatten().chain(targets).map(String::as_str).collect();
    let vectors = embed(
        &task.input::<Checkpoint>()?.dir,
        &Vec::from_iter(distinct.iter().copied()),
        runtime_options(task),
    )?;
    let vector = |word: &String| {
        distinct.get_index_of(word.as_str()).map(|n| &vectors[n]).context("a word has no vector")
    };
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let item = |(target, list): (&String, &Vec<String>)| {
        let target = vector(target)?;
        let list = list.iter().map(vector).collect::<Result<Vec<_>>>()?;
        let mean: Vec<f64> = (0..target.len())
            .map(|n| list.iter().map(|vector| f64::from(vector[n])).sum::<f64>() / list.len() as f64)
            .collect();
        let centred = |vector: &Vec<f32>| {
            vector.iter().zip(&mean).map(|(&value, mean)| f64::from(value) - mean).collect::<Vec<_>>()
        };
        let target = centred(target);
        let cosine = |other: Vec<f64>| {
            dot(&target, &other) / (dot(&target, &target) * dot(&other, &other)).sqrt().max(1e-12)
        };
        Ok(list.into_iter().map(centred).map(cosine).collect())
    };
    targets.iter().zip(lists).map(item).collect()
}
