//! What the stages that run a classifier share: the runtime, the fold's texts, and the model.

use anyhow::Result;

use super::ood::Origin;
use super::split::Fold;
use super::tokenize;
use crate::artifacts::Role;
use crate::engine::{DeviceChoice, Input, Placement, Port, RunContext, Setup, Task};
use crate::gpu;
use crate::model::cuda::libraries;
use crate::model::onnx::{BertGraph, Dropout, Output, Pooling, Precision, int8_range};
use crate::model::runtime::{self, RuntimeOptions};
use crate::model::{Activations, Classifier, Model, ModelFormat, Text};
use crate::support::device::{Device, Work};
use crate::support::error::require;

const INT8_RANGE: &str = "int8 range";

pub const PORTS: [Port; 4] =
    [Port::one("classifier"), Port::one("tokens"), Port::one("fold"), Port::optional("ood")];

/// Finds ONNX Runtime and picks the device, and puts both in the key.
pub fn use_runtime(setup: &mut Setup, precision: Precision) -> Result<()> {
    let RunContext { hardware, dry_run, .. } = &mut *setup.context;
    let placement = if precision == Precision::Int8 {
        require!(
            hardware.choice != DeviceChoice::Cuda,
            "`precision: int8` runs only on the CPU. Use `f16` or `f32`, or --device auto"
        );
        setup.environment.insert(INT8_RANGE, int8_range().to_string());
        Placement::default()
    } else {
        gpu::place(hardware, Work::Inference, *dry_run)?
    };
    if placement.device == Device::Cuda {
        setup.environment.insert("CUDA libraries", libraries::version(Work::Inference));
    } else if precision == Precision::F16 {
        return Err(gpu::needed_for("precision: f16", hardware, Work::Inference, "`int8` or `f32`"));
    }
    setup.environment.insert("ONNX Runtime version", runtime::version(placement.device, !*dry_run)?);
    setup.run_on(placement);
    Ok(())
}

/// On a cluster the key was made on another processor, and its int8 range is the one that counts.
pub fn engine(task: &Task) -> RuntimeOptions {
    let int8_range = task.environment(INT8_RANGE).and_then(|range| range.parse().ok());
    RuntimeOptions { device: task.device, threads: task.threads, int8_range }
}

/// None for a user's graph, whose needs are unknown.
pub fn gpu_memory(inputs: &[Input]) -> Option<u64> {
    let input = inputs.iter().find(|input| input.port == "classifier")?;
    let ModelFormat::Bert { config, .. } = Classifier::open(&input.dir).ok()?.form else { return None };
    Some(Model::gpu_memory(&config))
}

pub fn check_roles(roles: &mut Vec<Role>) -> Result<()> {
    roles.sort();
    roles.dedup();
    require!(roles.contains(&Role::Test), "`roles` must include `test`, on which every metric is measured");
    Ok(())
}

/// One member's classifier in one fold, and the texts to run it on.
pub struct Serving<'a> {
    task: &'a Task<'a>,
    pub classifier: Classifier,
    pub fold: Fold,
    pub texts: Vec<Text>,
    precision: Precision,
}

impl<'a> Serving<'a> {
    /// `results` names what the stage makes, for the report's note on their precision.
    pub fn new(task: &'a Task, roles: &[Role], precision: Precision, results: &str) -> Result<Self> {
        let classifier = Classifier::open(&task.input("classifier")?.dir)?;
        if precision != Precision::F32 {
            require!(
                matches!(classifier.form, ModelFormat::Bert { .. }),
                "an imported ONNX graph runs as it was saved; remove `precision`, or import the checkpoint"
            );
            let (precision, device) = (super::spelled(&precision), task.device.name());
            task.note(format!(
                "The {results} were computed in {precision} ({device}), so they are approximate."
            ));
        }
        let fold = Fold::read(&task.input("fold")?.dir)?;
        let tokens = task.input("tokens")?;
        let mut texts =
            tokenize::texts(&tokens.dir, |id| fold.roles.get(id).is_some_and(|role| roles.contains(role)))?;
        for ood in task.inputs("ood") {
            require!(
                Origin::of(ood)?.tokens == tokens.digest,
                "this stage and its `ood` stage must read one `tokenize`"
            );
            texts.extend(tokenize::texts(&ood.dir, |_| true)?);
        }
        Ok(Self { task, classifier, fold, texts, precision })
    }

    pub fn logits_model(&self, dropout: Option<Dropout>) -> Result<Model> {
        match &self.classifier.form {
            ModelFormat::Bert { .. } => self.bert_model(Output::Logits, dropout),
            ModelFormat::Onnx { logits, .. } => {
                Model::foreign(&self.classifier, logits, Pooling::Cls, dropout, engine(self.task))
            }
        }
    }

    /// Starts from the frozen activations if the task reads the very ones that the member was
    /// trained on, and nothing below them is asked for or random.
    pub fn bert_model(&self, output: Output, dropout: Option<Dropout>) -> Result<Model> {
        let ModelFormat::Bert { config, frozen } = &self.classifier.form else {
            anyhow::bail!("the classifier has no weights")
        };
        let depth = if let Output::Latent { layer, .. } = output { layer } else { config.layers };
        let activations = match frozen.as_deref().filter(|_| dropout.is_none()) {
            Some(digest) => self.activations(digest)?.filter(|found| found.layers() <= depth),
            None => None,
        };
        let weights = self.classifier.weights()?;
        let graph = BertGraph {
            config,
            weights: &weights,
            frozen: activations.as_ref().map(Activations::layers),
            dropout,
            output,
            precision: self.precision,
        };
        Model::bert(&graph, activations, engine(self.task))
    }

    /// The activations with this digest, if the task reads them for all its texts.
    fn activations(&self, digest: &str) -> Result<Option<Activations>> {
        let Some(input) = self.task.inputs("activations").find(|input| input.digest == digest) else {
            return Ok(None);
        };
        let rest = match self.task.inputs("ood").next() {
            Some(ood) if Origin::of(ood)?.activations.as_deref() != Some(digest) => return Ok(None),
            ood => ood.map(|ood| Activations::open(&ood.dir)).transpose()?,
        };
        Ok(Some(Activations::open(&input.dir)?.followed_by(rest)))
    }

    /// Runs the model on every text, and reports progress.
    pub fn each(
        &self,
        mut model: Model,
        passes: usize,
        mut take: impl FnMut(usize, Role, &[f32]) -> Result<()>,
    ) -> Result<()> {
        let mut done = 0;
        model.each(&self.texts, passes, |text, output| {
            done += 1;
            self.task.progress(done, self.texts.len());
            take(text.id, self.fold.roles.get(text.id).copied().unwrap_or(Role::Ood), output)
        })
    }
}
