//! The learner for GPUs, on any burn backend. It draws the same masks as the CPU's learner.

use anyhow::{Context, Result, anyhow};
use burn_autodiff::Autodiff;
use burn_tensor::activation::{gelu, softmax};
use burn_tensor::backend::Backend;
use burn_tensor::{Int, Tensor, TensorData};
use indexmap::IndexMap;

use super::{
    BETA_1, BETA_2, Batch, EPSILON, Input, Learner, Network, Part, State, clipping, cross_entropy, is_decayed,
};
use crate::model::batches::Budget;
use crate::model::masks::{Draws, POOL_ROWS};
use crate::model::{Array, Parameters};

/// Every parameter is held as a matrix; a vector has one row.
type Matrix<B> = Tensor<B, 2>;

struct Slot<B: Backend> {
    shape: Vec<usize>,
    value: Matrix<B>,
    first: Matrix<B>,
    second: Matrix<B>,
}

pub struct TensorLearner<B: Backend> {
    network: Network,
    slots: IndexMap<String, Slot<B>>,
    /// The hidden, attention and classifier pools.
    pools: [Matrix<B>; 3],
    steps: i32,
}

fn matrix<B: Backend>(values: Vec<f32>, columns: usize) -> Matrix<B> {
    let shape = [values.len() / columns, columns];
    Tensor::from_data(TensorData::new(values, shape), &Default::default())
}

fn indices<B: Backend>(rows: impl IntoIterator<Item = usize>) -> Tensor<B, 1, Int> {
    let rows: Vec<i32> = rows.into_iter().map(|row| row as i32).collect();
    Tensor::from_data(rows.as_slice(), &Default::default())
}

fn values<B: Backend, const D: usize>(tensor: Tensor<B, D>) -> Result<Vec<f32>> {
    tensor.try_into_data()?.into_vec().map_err(|error| anyhow!("{error:?}"))
}

/// Multiplies two numbers on the backend's device.
#[cfg(feature = "cuda")]
pub fn works<B: Backend>() -> bool {
    let square = || values(matrix::<B>(vec![3.0], 1).matmul(matrix(vec![3.0], 1)));
    // burn panics when it cannot load the driver or the compiler.
    std::panic::catch_unwind(square).is_ok_and(|square| square.is_ok_and(|square| square == [9.0]))
}

impl Batch {
    fn select(&self, texts: &[usize]) -> Self {
        fn spans<T: Copy>(values: &[T], lengths: &[usize], texts: &[usize]) -> Vec<T> {
            let width = values.len() / lengths.iter().sum::<usize>();
            let span = |&text: &usize| {
                &values[width * lengths[..text].iter().sum::<usize>()..][..width * lengths[text]]
            };
            texts.iter().flat_map(span).copied().collect()
        }
        let input = match &self.input {
            Input::Tokens(tokens) => Input::Tokens(spans(tokens, &self.lengths, texts)),
            Input::Activations(values) => Input::Activations(spans(values, &self.lengths, texts)),
        };
        Self { lengths: texts.iter().map(|&text| self.lengths[text]).collect(), input }
    }
}

impl<B: Backend> TensorLearner<B> {
    pub fn new(network: Network, parameters: Parameters) -> Self {
        let slot = |(name, Array { shape, values })| {
            let value: Matrix<B> = matrix(values, shape[shape.len() - 1]);
            (name, Slot { shape, first: value.zeros_like(), second: value.zeros_like(), value })
        };
        let masks = &network.masks;
        let pools = [&masks.hidden, &masks.attention, &masks.classifier]
            .map(|pool| matrix(pool.clone(), pool.len() / POOL_ROWS));
        Self { network, slots: parameters.into_iter().map(slot).collect(), pools, steps: 0 }
    }

    /// A batch is run in pieces, whose gradients add up to its own.
    fn budget(&self) -> Budget {
        Budget { tokens: self.network.gpu_tokens, pads: true }
    }

    fn pass<'a>(&'a self, batch: &'a Batch, draws: Option<Draws>) -> Pass<'a, Autodiff<B>> {
        let lift = |slot: &Slot<B>| Tensor::from_inner(slot.value.clone()).set_require_grad(draws.is_some());
        Pass {
            network: &self.network,
            parameters: self.slots.iter().map(|(name, slot)| (name.as_str(), lift(slot))).collect(),
            pools: self.pools.clone().map(Tensor::from_inner),
            lengths: &batch.lengths,
            longest: batch.lengths.iter().copied().max().unwrap_or(0),
            draws,
        }
    }
}

impl<B: Backend> Learner for TensorLearner<B> {
    fn learn(&mut self, batch: &Batch, labels: &[usize], draws: Draws, rate: f64) -> Result<f64> {
        let (mut loss, mut gradients) = (0.0, Vec::<Matrix<B>>::new());
        self.budget().run(&batch.lengths, |texts| {
            let (piece, share) = (batch.select(texts), texts.len() as f64 / labels.len() as f64);
            let labels: Vec<usize> = texts.iter().map(|&text| labels[text]).collect();
            let mut pass = self.pass(&piece, Some(draws.select(texts)));
            let logits = pass.logits(&piece.input);
            let (mean, d_logits) = cross_entropy(&values(logits.clone())?, &labels);
            let classes = logits.dims()[1];
            let all = (logits * matrix(d_logits, classes) * share).sum().backward();
            let mut earlier = std::mem::take(&mut gradients).into_iter();
            for parameter in pass.parameters.values() {
                let gradient = parameter.grad(&all).context("a parameter has no gradient")?;
                gradients.push(earlier.next().into_iter().fold(gradient, Tensor::add));
            }
            loss += mean * share;
            Ok(())
        })?;

        let squares =
            Tensor::cat(gradients.iter().map(|gradient| gradient.clone().square().sum()).collect(), 0);
        let norm = values(squares)?.into_iter().map(f64::from).sum::<f64>().sqrt();
        let clip = clipping(norm, self.network.max_gradient_norm);
        self.steps += 1;
        for ((name, slot), gradient) in self.slots.iter_mut().zip(gradients) {
            let gradient = gradient * clip;
            slot.first = slot.first.clone() * BETA_1 + gradient.clone() * (1.0 - BETA_1);
            slot.second = slot.second.clone() * BETA_2 + gradient.square() * (1.0 - BETA_2);
            let spread = slot.second.clone().sqrt() / (1.0 - BETA_2.powi(self.steps)).sqrt() + EPSILON;
            let keep = if is_decayed(name) { 1.0 - rate * self.network.weight_decay } else { 1.0 };
            slot.value = slot.value.clone() * keep
                - slot.first.clone() / spread * (rate / (1.0 - BETA_1.powi(self.steps)));
        }
        Ok(loss)
    }

    fn logits(&self, batch: &Batch) -> Result<Vec<f32>> {
        let mut rows = vec![Vec::new(); batch.lengths.len()];
        self.budget().run(&batch.lengths, |texts| {
            let piece = batch.select(texts);
            let logits = values(self.pass(&piece, None).logits(&piece.input))?;
            texts
                .iter()
                .zip(logits.chunks(logits.len() / texts.len()))
                .for_each(|(&text, row)| rows[text] = row.into());
            Ok(())
        })?;
        Ok(rows.concat())
    }

    fn part(&self, part: Part) -> Result<Parameters> {
        let array = |slot: &Slot<B>| {
            let tensor = [&slot.value, &slot.first, &slot.second][part as usize];
            anyhow::Ok(Array { shape: slot.shape.clone(), values: values(tensor.clone())? })
        };
        self.slots.iter().map(|(name, slot)| Ok((name.clone(), array(slot)?))).collect()
    }

    fn restore(&mut self, state: State, steps: usize) {
        for (name, slot) in &mut self.slots {
            let columns = slot.value.dims()[1];
            [slot.value, slot.first, slot.second] =
                state.each_ref().map(|part| matrix(part[name].values.clone(), columns));
        }
        self.steps = steps as i32;
    }
}

/// One pass over a batch. Activations are `[texts × longest, width]`, padded, or one row a text.
struct Pass<'a, B: Backend> {
    network: &'a Network,
    parameters: IndexMap<&'a str, Matrix<B>>,
    pools: [Matrix<B>; 3],
    lengths: &'a [usize],
    longest: usize,
    draws: Option<Draws>,
}

impl<B: Backend> Pass<'_, B> {
    fn logits(&mut self, input: &Input) -> Matrix<B> {
        let config = &self.network.config;
        let mut x = match input {
            Input::Activations(values) => {
                matrix(values.clone(), config.width).select(0, indices(self.padded(1)))
            }
            Input::Tokens(tokens) => {
                let table = |name: &str| {
                    self.parameters[format!("embeddings.{name}_embeddings.weight").as_str()].clone()
                };
                let words =
                    table("word").select(0, indices(self.padded(1).into_iter().map(|token| tokens[token])));
                let positions = (0..self.lengths.len() * self.longest)
                    .map(|row| config.first_position + row % self.longest);
                let sum = words
                    + table("token_type").narrow(0, 0, 1)
                    + table("position").select(0, indices(positions));
                let normed = self.norm("embeddings.LayerNorm", sum);
                self.drop_out(normed, 0, 1, false)
            }
        };
        for n in self.network.first_layer..config.layers {
            x = self.layer(&format!("encoder.layer.{n}"), x, n + 1 == config.layers);
        }
        let cls = if self.network.first_layer == config.layers { self.cls_rows(x) } else { x };
        let pooled = self.dense("pooler.dense", cls).tanh();
        let dropped = self.drop_out(pooled, 2, 1, true);
        self.dense("classifier", dropped)
    }

    fn layer(&mut self, name: &str, x: Matrix<B>, cls_only: bool) -> Matrix<B> {
        let config = &self.network.config;
        let (texts, longest) = (self.lengths.len(), self.longest);
        let (queries, rows) = if cls_only { (self.cls_rows(x.clone()), 1) } else { (x.clone(), longest) };
        let heads = |part: &str, x: &Matrix<B>, rows: usize| {
            let projected = self.dense(&format!("{name}.attention.self.{part}"), x.clone());
            projected.reshape([texts, rows, config.heads, config.head_width()]).swap_dims(1, 2)
        };
        let (q, k, v) =
            (heads("query", &queries, rows), heads("key", &x, longest), heads("value", &x, longest));
        let padding = self
            .lengths
            .iter()
            .flat_map(|&length| (0..longest).map(move |key| if key < length { 0.0 } else { -1e30 }));
        let padding = matrix::<B>(padding.collect(), longest).reshape([texts, 1, 1, longest]);
        let scores = q.matmul(k.swap_dims(2, 3)) / (config.head_width() as f64).sqrt() + padding;
        let weights = softmax(scores, 3).reshape([texts * config.heads * rows, longest]);
        let weights =
            self.drop_out(weights, 1, config.heads, cls_only).reshape([texts, config.heads, rows, longest]);
        let context = weights.matmul(v).swap_dims(1, 2).reshape([texts * rows, config.width]);

        let mixed = self.residual(&format!("{name}.attention.output"), context, queries, cls_only);
        let wide = gelu(self.dense(&format!("{name}.intermediate.dense"), mixed.clone()));
        self.residual(&format!("{name}.output"), wide, mixed, cls_only)
    }

    fn residual(&mut self, name: &str, x: Matrix<B>, skip: Matrix<B>, cls_only: bool) -> Matrix<B> {
        let projected = self.dense(&format!("{name}.dense"), x);
        let dropped = self.drop_out(projected, 0, 1, cls_only);
        self.norm(&format!("{name}.LayerNorm"), dropped + skip)
    }

    fn pair(&self, name: &str) -> [Matrix<B>; 2] {
        ["weight", "bias"].map(|part| self.parameters[format!("{name}.{part}").as_str()].clone())
    }

    fn dense(&self, name: &str, x: Matrix<B>) -> Matrix<B> {
        let [weight, bias] = self.pair(name);
        x.matmul(weight.transpose()) + bias
    }

    fn norm(&self, name: &str, x: Matrix<B>) -> Matrix<B> {
        let [gain, bias] = self.pair(name);
        let centred = x.clone() - x.mean_dim(1);
        let spread = ((centred.clone() * centred.clone()).mean_dim(1) + self.network.config.epsilon).sqrt();
        centred / spread * gain + bias
    }

    fn drop_out(&mut self, x: Matrix<B>, pool: usize, heads: usize, cls_only: bool) -> Matrix<B> {
        let Some(draws) = &mut self.draws else { return x };
        let drawn = draws.next(POOL_ROWS, |text| heads * if cls_only { 1 } else { self.lengths[text] });
        let places = if cls_only { (0..drawn.len()).collect() } else { self.padded(heads) };
        let masks = self.pools[pool]
            .clone()
            .select(0, indices(places.into_iter().map(|place| drawn[place] as usize)));
        let width = x.dims()[1];
        x * masks.narrow(1, 0, width)
    }

    /// For each padded row, its row among texts laid end to end, each `repeats` times. Padding
    /// repeats a text's last token: no real token attends to it, so it has no effect.
    fn padded(&self, repeats: usize) -> Vec<usize> {
        let (mut rows, mut start) = (Vec::new(), 0);
        for length in self.lengths.iter().flat_map(|&length| std::iter::repeat_n(length, repeats)) {
            rows.extend((0..self.longest).map(|token| start + token.min(length - 1)));
            start += length;
        }
        rows
    }

    fn cls_rows(&self, x: Matrix<B>) -> Matrix<B> {
        x.select(0, indices((0..self.lengths.len()).map(|text| text * self.longest)))
    }
}
