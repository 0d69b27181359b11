//! An encoder as a list of steps, each one of a few operations.
//!
//! A family writes its steps into a `blueprint`, and `trim` keeps those that a task needs. The ONNX writer
//! and both trainers carry out the operations, and know no family.

mod trim;

use std::collections::HashSet;

use anyhow::Result;

use super::architecture::Config;
pub use super::architecture::Pooling;
pub use super::blueprint::{
    Activation, CLASSIFIER_BIAS, CLASSIFIER_WEIGHT, DropoutSite, FARTHEST_OFFSET, Module, Operation,
    Parameter, Rows, Slice, Step, TINY, Tables, Value, offset_bucket,
};
use super::blueprint::{Bias, Blueprint, CLASSIFIER, Heads};
use crate::support::error::require;

/// A value that can be asked of an encoder. A `layer` counts from 0, the embeddings.
#[derive(Clone, Copy)]
pub enum Wanted {
    Logits {
        classes: usize,
    },
    /// One vector a text.
    Latent {
        layer: usize,
        pooling: Pooling,
    },
    /// One vector a token, as the next layer reads it.
    Tokens {
        layer: usize,
    },
    /// One vector a token, ready for the decoder of masked words.
    Masked,
}

#[derive(Clone)]
pub struct Encoder {
    /// Each step comes after its inputs.
    pub steps: Vec<Step>,
    /// One for each value that was wanted.
    pub outputs: Vec<Value>,
    /// Those that the steps read.
    pub parameters: Vec<Parameter>,
}

impl Encoder {
    /// With `frozen`, it starts from the output of that many layers, and not from token ids.
    pub fn new(config: &Config, frozen: Option<usize>, wanted: &[Wanted]) -> Result<Self> {
        require!(
            !config.is_pair_probe(),
            "a probe on pairs reads each text of a pair alone, so it cannot be trained as one encoder, distilled or \
             exported. Use a fine-tuned classifier, which reads the two together"
        );
        let mut net = Blueprint::new(config);
        let mut heads = config.family()?.describe(config, &mut net)?;
        if let Some(embedding) = config.embedding {
            let pooled = if embedding.is_first_token { net.first(heads.last) } else { net.mean(heads.last) };
            heads.pooled = if embedding.is_normalised { net.unit(pooled) } else { pooled };
        }
        let outputs: Vec<Value> = wanted.iter().map(|wanted| wanted.find(config, &mut net, &heads)).collect();
        if let Some(layers) = frozen {
            let start = &mut net.steps[net.layers[layers]];
            start.operation = Operation::Frozen;
            start.inputs.clear();
        }
        let (steps, outputs) = trim::trim(net.steps, &outputs);
        let used: HashSet<&str> = steps.iter().flat_map(|step| step.operation.parameters()).collect();
        let parameters =
            net.parameters.into_values().filter(|own| used.contains(own.name.as_str())).collect();
        Ok(Self { steps, outputs, parameters })
    }

    /// What training learns: everything from the frozen layers up to the logits.
    pub fn classifier(config: &Config, frozen: Option<usize>, classes: usize) -> Result<Self> {
        Self::new(config, frozen, &[Wanted::Logits { classes }])
    }

    /// The same outputs for less work. An attention that only the first tokens ask takes in the layers of its
    /// keys and values, unless those are rotated on the way.
    pub fn folded(self) -> Self {
        self.folded_but(|_| false)
    }

    /// The same, but where the layer of the keys `stays_apart`.
    pub fn folded_but(mut self, stays_apart: impl Fn(&Module) -> bool) -> Self {
        for value in 0..self.steps.len() {
            let Step {
                operation: Operation::Attention { reach: None, offset_bias: None, dropout, .. },
                rows: Rows::Texts,
                ..
            } = self.steps[value]
            else {
                continue;
            };
            let inputs = &self.steps[value].inputs;
            let keys = &self.steps[inputs[1]];
            let values = &self.steps[inputs[2]];
            if let Operation::Dense { module: key_layer, .. } = &keys.operation
                && let Operation::Dense { module: value_layer, .. } = &values.operation
                && keys.inputs == values.inputs
                && !stays_apart(key_layer)
            {
                let folded = Some([key_layer.clone(), value_layer.clone()]);
                self.steps[value].inputs = vec![inputs[0], keys.inputs[0]];
                self.steps[value].operation =
                    Operation::Attention { reach: None, offset_bias: None, dropout, folded };
            }
        }
        let (steps, outputs) = trim::trim(self.steps, &self.outputs);
        Self { steps, outputs, parameters: self.parameters }
    }

    pub fn reads(&self, parameter: &str) -> bool {
        self.parameters.iter().any(|own| own.name == parameter)
    }

    /// The name of the table of words, unless the embeddings are frozen.
    pub fn words(&self) -> Option<&'static str> {
        self.steps.iter().find_map(|step| match &step.operation {
            Operation::Embed(tables) => Some(tables.words),
            _ => None,
        })
    }

    /// The name of any table of attention's biases.
    pub fn offset_bias(&self) -> Option<&'static str> {
        self.steps.iter().find_map(|step| match step.operation {
            Operation::Attention { offset_bias, .. } => offset_bias,
            _ => None,
        })
    }

    /// The step that reads a value, if no other does and it is not an output.
    pub fn only_reader(&self, value: Value) -> Option<Value> {
        let mut readers = (value..self.steps.len()).filter(|&step| self.steps[step].inputs.contains(&value));
        readers.next().filter(|_| readers.next().is_none() && !self.outputs.contains(&value))
    }

    /// The multiplications of its dense layers and its attention, for a window of this many tokens.
    pub fn multiplications(&self, tokens: usize) -> usize {
        let count = |step: &Step| {
            let rows = if step.rows == Rows::Tokens { tokens } else { 1 };
            match step.operation {
                Operation::Dense { .. } => rows * step.width * self.steps[step.inputs[0]].width,
                Operation::Attention { folded: Some(_), .. } => 2 * step.width * (step.width + tokens),
                Operation::Attention { .. } => 2 * rows * tokens * step.width,
                _ => 0,
            }
        };
        self.steps.iter().map(count).sum()
    }

    /// How many numbers its parameters hold.
    pub fn size(&self) -> usize {
        self.parameters.iter().map(|parameter| parameter.shape.iter().product::<usize>()).sum()
    }
}

impl Wanted {
    fn find(self, config: &Config, net: &mut Blueprint, heads: &Heads) -> Value {
        match self {
            Self::Logits { classes } => {
                let dropped = net.dropout(heads.pooled, DropoutSite::CLASSIFIER, config.classifier_dropout);
                net.dense(CLASSIFIER, dropped, classes, Bias(true))
            }
            Self::Latent { layer, pooling } => {
                let tokens = if layer == config.layers { heads.last } else { net.layers[layer] };
                match pooling {
                    Pooling::Cls => net.first(tokens),
                    Pooling::Mean => net.mean(tokens),
                    Pooling::Pooler => heads.pooled,
                }
            }
            Self::Tokens { layer } => net.layers[layer],
            Self::Masked => heads.masked,
        }
    }
}
