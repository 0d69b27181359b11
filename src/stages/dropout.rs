//! The `dropout` stage.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::tables::{SampleRow, Writer};
use crate::artifacts::{Artifact, Input, Role, Samples};
use crate::engine::{Port, Setup, Stage, Task};
use crate::model::onnx::foreign::ForeignGraph;
use crate::model::onnx::{Dropout, Sites};
use crate::model::{Classifier, ModelFormat, Precision};
use crate::stages::shared::inference::{self, Inference};
use crate::stages::shared::{check_count, spelled, use_runtime};
use crate::support::error::require;
use crate::support::random::{SEED, Seed};

/// Monte Carlo dropout: many passes of one member over each text, each with its own masks.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MonteCarlo {
    /// The share of values that a pass drops. Usually an axis: `matrix: {rate: [0.1, 0.3]}`.
    rate: f64,
    /// Passes a text. A GPU and an imported graph run them ten at a time.
    passes: usize,
    /// Where dropout is on. An imported ONNX graph takes only `all`, which means its `Dropout` nodes.
    sites: Sites,
    /// The rows to sample.
    roles: Vec<Role>,
    /// The arithmetic of the encoder's dense layers.
    precision: Precision,
    /// Seeds the masks.
    seed: u64,
}

impl Default for MonteCarlo {
    fn default() -> Self {
        Self {
            rate: 0.1,
            passes: 100,
            sites: Sites::All,
            roles: vec![Role::Test],
            precision: Precision::Auto,
            seed: SEED,
        }
    }
}

impl Stage for MonteCarlo {
    const KIND: &str = "dropout";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &[Samples::PORT];
    const HEAVY: bool = true;

    fn ports(&self) -> Vec<Port> {
        inference::PORTS.into()
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        require!(
            (0.001..=0.99).contains(&self.rate),
            "`rate` is {}; it must be from 0.001 to 0.99",
            self.rate
        );
        check_count("passes", self.passes, 2)?;
        require!(
            setup.axes["member"] == 0,
            "Monte Carlo dropout samples the single model, so add `member: [0]` to the stage's `matrix`"
        );
        inference::check_roles(&mut self.roles)?;
        setup.facts.passes = Some(self.passes);
        use_runtime(setup, self.precision)
    }

    fn gpu_memory(&self, inputs: &[Input]) -> Option<u64> {
        inference::gpu_memory(inputs)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let fold = task.fold()?;
        let member = task.member()?;
        let inference = Inference::new(task, &self.roles, self.precision, "dropout passes")?;
        if let ModelFormat::Onnx { .. } = inference.classifier.form {
            require!(
                self.sites == Sites::All,
                "`sites: head` needs a checkpoint; an ONNX graph takes only `all`"
            );
            if ForeignGraph::read(&inference.classifier.dir.join(Classifier::GRAPH))?.dropout_nodes() == 0 {
                task.note("`mcd` is left out: the imported graph has no Dropout node. Import the checkpoint, or export it in training mode.");
                return Ok(());
            }
        }
        let Self { rate, passes, sites, .. } = *self;
        let seed = Seed::new(self.seed).at("fold", fold.0).at("member", member);
        let longest = inference.texts.iter().map(|text| text.tokens.len()).max().unwrap_or(1);
        let dropout = Dropout { sites, rate, seed, longest };
        let mut writer = Writer::new(task.dir);
        let sites = spelled(&sites);
        inference.each(inference.logits_model(Some(dropout), passes)?, passes, |id, role, output| {
            output.chunks(output.len() / passes).enumerate().try_for_each(|(pass, output)| {
                let probs = inference.classifier.probabilities(output)?;
                let sites = Some(sites.clone());
                let rate = Some(rate);
                writer.push(SampleRow { id, fold, role, member, sites, rate, pass, probs })
            })
        })?;
        writer.finish()
    }
}
