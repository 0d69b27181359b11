//! The encoder's operations as ONNX nodes. Every value is `[rows, width]`.

mod attention;
mod dropout;
mod embeddings;

use std::collections::HashMap;

use anyhow::Result;

use super::builder::{Attr, Builder, Dim};
use super::dense::Dense;
use super::proto::{FLOAT, INT64};
use super::{EncoderGraph, Output, Site};
use crate::model::Precision;
use crate::model::encoder::{Activation, Module, Operation, Rows, Step, TINY};

const TEXTS: Dim = Dim::Named("texts");
const TOKENS: Dim = Dim::Named("tokens");

pub struct Writer<'a> {
    spec: &'a EncoderGraph<'a>,
    pub b: Builder,
    pub sites: Vec<Site>,
    /// The batch's dimensions, each as a list of one.
    texts: String,
    tokens: String,
    /// 1 for a token and 0 for padding, if batches may be padded.
    presence: Option<String>,
    /// The values that several steps read, by what they are.
    shared: HashMap<String, String>,
}

impl<'a> Writer<'a> {
    pub fn new(spec: &'a EncoderGraph) -> Self {
        let mut b = Builder::default();
        let input = match spec.frozen {
            Some(_) => b.input("activations", FLOAT, &[TEXTS, TOKENS, Dim::Fixed(spec.config.width)]),
            None => b.input("input_ids", INT64, &[TEXTS, TOKENS]),
        };
        let [texts, tokens] =
            [0, 1].map(|n| b.op_with("Shape", &[&input], &[Attr::Int("start", n), Attr::Int("end", n + 1)]));
        let presence = (spec.output == Output::Portable).then(|| {
            let mask = b.input("attention_mask", INT64, &[TEXTS, TOKENS]);
            b.cast(&mask, FLOAT)
        });
        Self { spec, b, sites: Vec::new(), texts, tokens, presence, shared: HashMap::new() }
    }

    /// The name of each step's value.
    pub fn steps(&mut self, steps: &[Step]) -> Result<Vec<String>> {
        let mut values: Vec<String> = Vec::new();
        for step in steps {
            let inputs: Vec<&str> = step.inputs.iter().map(|&input| values[input].as_str()).collect();
            let value = self.step(step, &inputs)?;
            values.push(value);
        }
        Ok(values)
    }

    fn step(&mut self, step: &Step, inputs: &[&str]) -> Result<String> {
        let x = inputs.first().copied().unwrap_or_default();
        let width = step.width as i64;
        Ok(match &step.operation {
            Operation::Embed(tables) => self.embed(tables)?,
            Operation::Frozen => self.b.reshape("activations", &[-1, width]),
            Operation::Dense { module, .. } => self.dense(module, x)?,
            Operation::Norm(module) => self.norm(module, x)?,
            Operation::Attention { reach, offset_bias, .. } => {
                let biases = offset_bias.map(|name| self.offset_biases(name, step.rows)).transpose()?;
                self.attention([x, inputs[1], inputs[2]], step.rows, *reach, biases)
            }
            Operation::Rotate { frequencies } => self.rotate(x, step.rows, frequencies),
            Operation::Activate(Activation::Gelu) => self.b.op("Gelu", inputs),
            Operation::Activate(Activation::Relu) => self.b.op("Relu", inputs),
            Operation::Activate(Activation::Tanh) => self.b.op("Tanh", inputs),
            Operation::Dropout(site) => self.drop_values(x, step, site),
            Operation::Add => self.b.op("Add", inputs),
            Operation::Multiply => self.b.op("Mul", inputs),
            Operation::First => {
                let by_text = self.by_text(x, Rows::Tokens, &[width]);
                let first = self.b.int(0);
                self.b.op_with("Gather", &[&by_text, &first], &[Attr::Int("axis", 1)])
            }
            Operation::Mean => self.mean(x, width),
            Operation::Unit => self.unit(x, step.width),
        })
    }

    fn dense(&mut self, module: &Module, x: &str) -> Result<String> {
        let weights = self.spec.weights;
        let bias = module.bias.as_deref().map(|name| weights.get(name)).transpose()?;
        let dense = Dense { weight: weights.get(&module.weight)?, bias };
        let b = &mut self.b;
        let is_f16 = self.spec.rounding.find(module).is_some_and(|(_, own)| own.precision == Precision::F16);
        Ok(if is_f16 { dense.f16(b, x) } else { dense.f32(b, x) })
    }

    fn norm(&mut self, module: &Module, x: &str) -> Result<String> {
        let gain = self.weight(&module.weight)?;
        let bias = module.bias.as_deref().map(|name| self.weight(name)).transpose()?;
        let inputs: Vec<&str> = [x, &gain].into_iter().chain(bias.as_deref()).collect();
        let epsilon = Attr::Float("epsilon", self.spec.config.epsilon as f32);
        Ok(self.b.op_with("LayerNormalization", &inputs, &[epsilon]))
    }

    /// A product adds in one order whatever the batch, which ONNX Runtime's reductions do not.
    fn mean(&mut self, x: &str, width: i64) -> String {
        let by_text = self.by_text(x, Rows::Tokens, &[width]);
        let one = self.b.floats(&[1, 1], &[1.0]);
        let ones = self.b.op("Expand", &[&one, &self.tokens]);
        let factors = self.presence.as_ref().map_or(ones, |presence| self.b.reshape(presence, &[0, 1, -1]));
        let last_axis = self.b.ints(&[-1]);
        let count = self.b.op("ReduceSum", &[&factors, &last_axis]);
        let sum = self.b.op("MatMul", &[&factors, &by_text]);
        let mean = self.b.op("Div", &[&sum, &count]);
        self.b.reshape(&mean, &[-1, width])
    }

    fn unit(&mut self, x: &str, width: usize) -> String {
        let b = &mut self.b;
        let (ones, tiny) = (b.floats(&[width, 1], &vec![1.0; width]), b.floats(&[], &[TINY]));
        let squares = b.op("Mul", &[x, x]);
        let sum = b.op("MatMul", &[&squares, &ones]);
        let sum = b.op("Add", &[&sum, &tiny]);
        let length = b.op("Sqrt", &[&sum]);
        b.op("Div", &[x, &length])
    }

    /// Reshapes rows to `[texts, tokens, rest…]`.
    fn by_text(&mut self, x: &str, rows: Rows, rest: &[i64]) -> String {
        let tokens = if rows == Rows::Texts { self.b.ints(&[1]) } else { self.tokens.clone() };
        let rest = self.b.ints(rest);
        let shape = self.b.op_with("Concat", &[&self.texts, &tokens, &rest], &[Attr::Int("axis", 0)]);
        self.b.op("Reshape", &[x, &shape])
    }

    fn weight(&mut self, name: &str) -> Result<String> {
        Ok(self.b.external(&self.spec.weights.get(name)?))
    }

    /// Writes a value the first time that it is asked for under this description.
    fn once(&mut self, description: String, write: impl FnOnce(&mut Self) -> String) -> String {
        if !self.shared.contains_key(&description) {
            let value = write(self);
            self.shared.insert(description.clone(), value);
        }
        self.shared[&description].clone()
    }
}
