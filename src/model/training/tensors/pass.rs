//! The encoder's operations on tensors, which burn differentiates.

use anyhow::{Result, bail};
use burn_autodiff::Autodiff;
use burn_tensor::{Int, Tensor, activation};
use indexmap::IndexMap;

use super::backend::{self, Kernels, matrix};
use super::ops::{Function, Product};
use crate::model::batches::Input;
use crate::model::encoder::{
    Activation, DropoutSite, Module, Operation, Rows, Step, TINY, Tables, offset_bucket,
};
use crate::model::masks::{Draws, POOL_ROWS};
use crate::model::training::{Batch, Network};

type Matrix<B> = backend::Matrix<Autodiff<B>>;

/// Added to a score, it leaves the key no weight.
const HIDDEN: f32 = -1e30;

fn indices<B: Kernels>(rows: impl IntoIterator<Item = usize>) -> Tensor<Autodiff<B>, 1, Int> {
    let rows: Vec<i32> = rows.into_iter().map(|row| row as i32).collect();
    Tensor::from_data(rows.as_slice(), &Default::default())
}

/// One pass over a batch. Values are `[texts × longest, width]`, padded, or one row a text.
pub struct Pass<'a, B: Kernels> {
    pub network: &'a Network,
    pub parameters: IndexMap<&'a str, Matrix<B>>,
    pub pools: IndexMap<&'static str, Matrix<B>>,
    pub batch: &'a Batch,
    /// The length that every text is padded to.
    pub longest: usize,
    pub draws: Option<Draws>,
}

impl<B: Kernels> Pass<'_, B> {
    pub fn logits(&mut self) -> Result<Matrix<B>> {
        let encoder = &self.network.encoder;
        let mut last_readers = vec![0; encoder.steps.len()];
        for (reader, step) in encoder.steps.iter().enumerate() {
            step.inputs.iter().for_each(|&input| last_readers[input] = reader);
        }
        let mut values: Vec<Option<Matrix<B>>> = Vec::new();
        for (reader, step) in encoder.steps.iter().enumerate() {
            // A value that nothing else holds is freed, or written over, as soon as it is read.
            let read = |&input: &usize| match last_readers[input] == reader {
                true => values[input].take(),
                false => values[input].clone(),
            };
            let inputs = step.inputs.iter().filter_map(read).collect();
            values.push(Some(self.step(step, inputs)?));
        }
        values.swap_remove(encoder.outputs[0]).ok_or_else(|| anyhow::anyhow!("there are no logits"))
    }

    fn step(&mut self, step: &Step, inputs: Vec<Matrix<B>>) -> Result<Matrix<B>> {
        let mut inputs = inputs.into_iter();
        let mut input = || inputs.next().ok_or_else(|| anyhow::anyhow!("a step lacks an input"));
        let texts = self.batch.lengths.len();
        Ok(match (&step.operation, &self.batch.input) {
            (Operation::Embed(tables), Input::Tokens { words, types }) => self.embed(tables, words, types),
            (Operation::Frozen, Input::Activations(values)) => {
                matrix::<Autodiff<B>>(values.clone(), step.width).select(0, indices(self.padded(1)))
            }
            (Operation::Embed(_) | Operation::Frozen, _) => {
                bail!("the batch does not start where the encoder does")
            }
            (Operation::Dense { module, .. }, _) => {
                let product =
                    Product(self.network.rounding.precision()).of(input()?, self.parameter(&module.weight));
                self.add_bias(product, module)
            }
            (Operation::Norm(module), _) => {
                let standardised =
                    Function::Standardise { epsilon: self.network.config.epsilon as f32 }.of(input()?);
                self.add_bias(standardised * self.parameter(&module.weight), module)
            }
            (Operation::Attention { reach, offset_bias, dropout, .. }, _) => {
                self.attention([input()?, input()?, input()?], step.rows, *reach, *offset_bias, dropout)
            }
            (Operation::Rotate { frequencies }, _) => self.rotate(input()?, step.rows, frequencies),
            (Operation::Activate(Activation::Gelu), _) => Function::Gelu.of(input()?),
            (Operation::Activate(Activation::Relu), _) => activation::relu(input()?),
            (Operation::Activate(Activation::Tanh), _) => input()?.tanh(),
            (Operation::Dropout(site), _) => self.drop_out(input()?, site, 1, step.rows),
            (Operation::Add, _) => input()? + input()?,
            (Operation::Multiply, _) => input()? * input()?,
            (Operation::Unit, _) => {
                let x = input()?;
                x.clone() / ((x.clone() * x).sum_dim(1) + TINY).sqrt()
            }
            (Operation::First, _) => input()?.select(0, indices((0..texts).map(|text| text * self.longest))),
            (Operation::Mean, _) => {
                let shares =
                    self.by_token(|token, length| if token < length { 1.0 / length as f32 } else { 0.0 });
                let weighed = input()? * shares.reshape([texts * self.longest, 1]);
                weighed.reshape([texts, self.longest, step.width]).sum_dim(1).reshape([texts, step.width])
            }
        })
    }

    fn embed(&self, tables: &Tables, words: &[usize], types: &[usize]) -> Matrix<B> {
        let config = &self.network.config;
        let look_up = |name, rows: &[usize]| {
            self.parameter(name).select(0, indices(self.padded(1).into_iter().map(|token| rows[token])))
        };
        let mut sum = look_up(tables.words, words);
        if let Some(name) = tables.token_types {
            sum = sum
                + if config.reads_token_types() {
                    look_up(name, types)
                } else {
                    self.parameter(name).narrow(0, 0, 1)
                };
        }
        if let Some(name) = tables.positions {
            let positions = (0..self.batch.lengths.len() * self.longest)
                .map(|row| (config.first_position + row % self.longest).min(config.positions - 1));
            sum = sum + self.parameter(name).select(0, indices(positions));
        }
        sum
    }

    fn attention(
        &mut self,
        [queries, keys, values]: [Matrix<B>; 3],
        rows: Rows,
        reach: Option<usize>,
        offset_bias: Option<&str>,
        site: &DropoutSite,
    ) -> Matrix<B> {
        let config = &self.network.config;
        let texts = self.batch.lengths.len();
        let longest = self.longest;
        let count = if rows == Rows::Texts { 1 } else { longest };
        let heads = |x: Matrix<B>, count| {
            x.reshape([texts, count, config.heads, config.head_width()]).swap_dims(1, 2)
        };
        let product = Product(self.network.rounding.precision());
        let padding = self.by_token(|key, length| if key < length { 0.0 } else { HIDDEN });
        let mut scores = product.of(heads(queries, count), heads(keys, longest))
            / (config.head_width() as f64).sqrt()
            + padding.reshape([texts, 1, 1, longest]);
        if let Some(name) = offset_bias {
            let buckets = (0..count * longest).map(|cell| offset_bucket(cell / longest, cell % longest));
            let biases = self.parameter(name).select(0, indices(buckets)).transpose();
            scores = scores + biases.reshape([1, config.heads, count, longest]);
        }
        if let Some(reach) = reach.filter(|reach| reach + 1 < longest) {
            let penalty =
                |cell: usize| if (cell / longest).abs_diff(cell % longest) > reach { HIDDEN } else { 0.0 };
            let window = matrix::<Autodiff<B>>((0..count * longest).map(penalty).collect(), longest);
            scores = scores + window.reshape([1, 1, count, longest]);
        }
        let weights = Function::Softmax.of(scores.reshape([texts * config.heads * count, longest]));
        let weights =
            self.drop_out(weights, site, config.heads, rows).reshape([texts, config.heads, count, longest]);
        let context = product.of(weights, heads(values, longest).swap_dims(2, 3));
        context.swap_dims(1, 2).reshape([texts * count, config.width])
    }

    /// Each head's halves `(a, b)` become `(a·cos − b·sin, b·cos + a·sin)`.
    fn rotate(&self, x: Matrix<B>, rows: Rows, frequencies: &[f32]) -> Matrix<B> {
        // The first token is turned by an angle of 0.
        if rows == Rows::Texts {
            return x;
        }
        let pairs = frequencies.len();
        // The first half's angles are negated, which gives the sines their sign.
        let signed = || frequencies.iter().map(|own| -own).chain(frequencies.iter().copied());
        let [cos, sin] = [f32::cos, f32::sin].map(|function| {
            let angles =
                (0..self.longest).flat_map(|position| signed().map(move |own| position as f32 * own));
            matrix::<Autodiff<B>>(angles.map(function).collect(), pairs).reshape([
                1,
                self.longest,
                1,
                2,
                pairs,
            ])
        });
        let shape = x.dims();
        let halves = x.reshape([self.batch.lengths.len(), self.longest, self.network.config.heads, 2, pairs]);
        (halves.clone() * cos + halves.flip([3]) * sin).reshape(shape)
    }

    fn parameter(&self, name: &str) -> Matrix<B> {
        match self.network.fixed.get(name) {
            Some(fixed) => matrix::<Autodiff<B>>(fixed.values.clone(), fixed.shape[1]),
            None => self.parameters[name].clone(),
        }
    }

    fn add_bias(&self, x: Matrix<B>, module: &Module) -> Matrix<B> {
        module.bias.iter().fold(x, |x, bias| x + self.parameter(bias))
    }

    fn drop_out(&mut self, x: Matrix<B>, site: &DropoutSite, heads: usize, rows: Rows) -> Matrix<B> {
        let Some(draws) = &mut self.draws else { return x };
        let cls_only = rows == Rows::Texts;
        let drawn = draws.next(POOL_ROWS, |text| heads * if cls_only { 1 } else { self.batch.lengths[text] });
        let places = if cls_only { (0..drawn.len()).collect() } else { self.padded(heads) };
        let masks = self.pools[site.name]
            .clone()
            .select(0, indices(places.into_iter().map(|place| drawn[place] as usize)));
        let width = x.dims()[1];
        x * masks.narrow(1, 0, width)
    }

    /// `[texts, longest]`, from a token's position and its text's length.
    fn by_token(&self, cell: impl Fn(usize, usize) -> f32 + Copy) -> Matrix<B> {
        let row = |&length: &usize| (0..self.longest).map(move |token| cell(token, length));
        matrix::<Autodiff<B>>(self.batch.lengths.iter().flat_map(row).collect(), self.longest)
    }

    /// For each padded row, its row among texts laid end to end, each `repeats` times. Padding
    /// repeats a text's last token: no real token attends to it, so it has no effect.
    fn padded(&self, repeats: usize) -> Vec<usize> {
        let mut rows = Vec::new();
        let mut start = 0;
        for length in self.batch.lengths.iter().flat_map(|&length| std::iter::repeat_n(length, repeats)) {
            rows.extend((0..self.longest).map(|token| start + token.min(length - 1)));
            start += length;
        }
        rows
    }
}
