//! What the stages that run a classifier share: the fold's texts, and the model.

use anyhow::Result;

use crate::artifacts::{Fold, Input, OodTexts, Role, TextId, Tokens, peek};
use crate::engine::{Port, Task};
use crate::model::encoder::Pooling;
use crate::model::onnx::{Dropout, EncoderGraph, Output, Sites};
use crate::model::runtime::LoadedGraph;
use crate::model::{
    Activations, Classifier, Model, ModelFormat, Precision, Rounding, Sample, Text, tokens_in,
};
use crate::stages::shared::{precision, runtime_options};
use crate::support::error::require;

pub const PORTS: [Port; 4] =
    [Port::one::<Classifier>(), Port::one::<Tokens>(), Port::one::<Fold>(), Port::optional::<OodTexts>()];

/// None for a user's graph, whose needs are unknown.
pub fn gpu_memory(inputs: &[Input]) -> Option<u64> {
    let ModelFormat::Encoder { config, .. } = peek::<Classifier>(inputs)?.form else { return None };
    LoadedGraph::gpu_memory(
        &config,
        peek::<Tokens>(inputs)?.audit().ok()?.limit.max_tokens.min(config.max_tokens()),
    )
}

pub fn check_roles(roles: &mut Vec<Role>) -> Result<()> {
    roles.sort();
    roles.dedup();
    require!(roles.contains(&Role::Test), "`roles` must include `test`, on which every metric is measured");
    Ok(())
}

/// One member's classifier in one fold, and the texts to run it on.
pub struct Inference<'a> {
    task: &'a Task<'a>,
    pub classifier: Classifier,
    pub fold: Fold,
    pub texts: Vec<Text>,
    precision: Precision,
    results: &'static str,
}

impl<'a> Inference<'a> {
    /// `results` names what the stage makes, for the report's note on their precision.
    pub fn new(task: &'a Task, roles: &[Role], precision: Precision, results: &'static str) -> Result<Self> {
        let classifier = task.one::<Classifier>()?;
        require!(
            matches!(precision, Precision::Auto | Precision::F32)
                || matches!(classifier.form, ModelFormat::Encoder { .. }),
            "an imported ONNX graph runs as it was saved; remove `precision`, or import the checkpoint"
        );
        let fold = task.one::<Fold>()?;
        let has_role = |id: TextId| fold.roles.get(id.0).is_some_and(|role| roles.contains(role));
        let mut texts = task.one::<Tokens>()?.texts(has_role)?;
        if let Some(ood) = task.optional::<OodTexts>()? {
            texts.extend(ood.texts()?);
        }
        Ok(Self { task, classifier, fold, texts, precision, results })
    }

    pub fn logits_model(&self, dropout: Option<Dropout>, passes: usize) -> Result<Model> {
        match &self.classifier.form {
            ModelFormat::Encoder { .. } => self.encoder_model(Output::Logits, dropout, passes),
            ModelFormat::Onnx { logits, .. } => {
                Model::foreign(&self.classifier, logits, Pooling::Cls, dropout, runtime_options(self.task))
            }
        }
    }

    /// Starts from the frozen activations if the task reads the very ones that the member was
    /// trained on, and nothing below them is asked for or random.
    pub fn encoder_model(&self, output: Output, dropout: Option<Dropout>, passes: usize) -> Result<Model> {
        let ModelFormat::Encoder { config, frozen } = &self.classifier.form else {
            anyhow::bail!("the classifier has no weights")
        };
        let depth = if let Output::Latent { layer, .. } = output { layer } else { config.layers };
        let activations = match frozen.as_deref().filter(|_| dropout.is_none() && !config.is_pair_probe()) {
            Some(digest) => self.activations(digest)?.filter(|found| found.layers() <= depth),
            None => None,
        };
        let weights = self.classifier.weights()?;
        let graph = EncoderGraph {
            config,
            weights: &weights,
            frozen: activations.as_ref().map(Activations::layers),
            dropout,
            output,
            rounding: activations.as_ref().map_or(Rounding::NONE, |activations| &activations.rounding),
        };
        let rounding = &self.rounding(&graph, passes)?;
        let graph =
            EncoderGraph { config, weights: &weights, frozen: graph.frozen, dropout, output, rounding };
        Model::encoder(&graph, activations, runtime_options(self.task))?
            .recalling(&graph, &self.classifier.dir)
    }

    /// Where the stage rounds nothing and drops nothing, it runs the classifier as a bundle would.
    fn rounding(&self, graph: &EncoderGraph, passes: usize) -> Result<Rounding> {
        if self.precision != Precision::F32 {
            let training =
                self.task.one::<Tokens>()?.texts(|id| self.fold.roles.get(id.0) == Some(&Role::Train))?;
            let runs =
                if graph.dropout.is_some_and(|dropout| dropout.sites == Sites::All) { passes } else { 1 };
            // An imported classifier's fold may have few training texts, or none.
            let texts = if training.len() < Sample::FEWEST_TEXTS { &self.texts } else { &training };
            let sample = Sample::of(texts, runs * tokens_in(&self.texts));
            let choice = precision::choice(self.task, self.precision);
            let settled = graph.settle(choice, &sample, runtime_options(self.task))?;
            precision::note(
                self.task,
                &format!("The {} were computed", self.results),
                self.precision,
                &settled,
            );
            if settled.precision != Precision::F32 {
                return Ok(settled.rounding);
            }
        }
        Ok(if graph.dropout.is_some() { Rounding::default() } else { self.classifier.rounding.clone() })
    }

    /// The activations with this digest, if the task reads them for all its texts.
    fn activations(&self, digest: &str) -> Result<Option<Activations>> {
        let Some(input) = self.task.inputs::<Activations>().find(|input| input.digest == digest) else {
            return Ok(None);
        };
        let corpus = Activations::open(&input.dir)?;
        match self.task.optional::<OodTexts>()? {
            Some(ood) => Ok(ood.activations_after(digest)?.map(|rest| corpus.followed_by(Some(rest)))),
            None => Ok(Some(corpus)),
        }
    }

    /// Runs the model on every text, and reports progress.
    pub fn each(
        &self,
        model: Model,
        passes: usize,
        mut take: impl FnMut(TextId, Role, &[f32]) -> Result<()>,
    ) -> Result<()> {
        let mut done = 0;
        model.each(&self.texts, passes, |text, output| {
            done += 1;
            self.task.progress(done, self.texts.len());
            take(TextId(text.id), self.fold.roles.get(text.id).copied().unwrap_or(Role::Ood), output)
        })
    }
}
