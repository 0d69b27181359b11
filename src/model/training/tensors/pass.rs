//! The classifier's forward pass, which burn differentiates.

use burn_autodiff::Autodiff;
use burn_tensor::{Int, Tensor};
use indexmap::IndexMap;

use super::backend::Kernels;
use super::matrix;
use super::ops::{Function, Product};
use crate::model::masks::{Draws, POOL_ROWS};
use crate::model::training::{Input, Network};

type Matrix<B> = super::Matrix<Autodiff<B>>;

fn indices<B: Kernels>(rows: impl IntoIterator<Item = usize>) -> Tensor<Autodiff<B>, 1, Int> {
    let rows: Vec<i32> = rows.into_iter().map(|row| row as i32).collect();
    Tensor::from_data(rows.as_slice(), &Default::default())
}

/// One pass over a batch. Activations are `[texts × longest, width]`, padded, or one row a text.
pub struct Pass<'a, B: Kernels> {
    pub network: &'a Network,
    pub parameters: IndexMap<&'a str, Matrix<B>>,
    pub pools: [Matrix<B>; 3],
    pub lengths: &'a [usize],
    /// The length that every text is padded to.
    pub longest: usize,
    pub draws: Option<Draws>,
}

impl<B: Kernels> Pass<'_, B> {
    pub fn logits(&mut self, input: &Input) -> Matrix<B> {
        let config = &self.network.config;
        let mut x = match input {
            Input::Activations(values) => {
                matrix::<Autodiff<B>>(values.clone(), config.width).select(0, indices(self.padded(1)))
            }
            Input::Tokens(tokens) => {
                let table = |name: &str| {
                    self.parameters[format!("embeddings.{name}_embeddings.weight").as_str()].clone()
                };
                let words =
                    table("word").select(0, indices(self.padded(1).into_iter().map(|token| tokens[token])));
                let positions = (0..self.lengths.len() * self.longest)
                    .map(|row| (config.first_position + row % self.longest).min(config.positions - 1));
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
        let texts = self.lengths.len();
        let longest = self.longest;
        let (queries, rows) = if cls_only { (self.cls_rows(x.clone()), 1) } else { (x.clone(), longest) };
        let heads = |part: &str, x: &Matrix<B>, rows: usize| {
            let projected = self.dense(&format!("{name}.attention.self.{part}"), x.clone());
            projected.reshape([texts, rows, config.heads, config.head_width()]).swap_dims(1, 2)
        };
        let q = heads("query", &queries, rows);
        let k = heads("key", &x, longest);
        let v = heads("value", &x, longest);
        let padding = self
            .lengths
            .iter()
            .flat_map(|&length| (0..longest).map(move |key| if key < length { 0.0 } else { -1e30 }));
        let padding = matrix::<Autodiff<B>>(padding.collect(), longest).reshape([texts, 1, 1, longest]);
        let product = Product(self.network.arithmetic);
        let scores = product.of(q, k) / (config.head_width() as f64).sqrt() + padding;
        let weights = Function::Softmax.of(scores.reshape([texts * config.heads * rows, longest]));
        let weights =
            self.drop_out(weights, 1, config.heads, cls_only).reshape([texts, config.heads, rows, longest]);
        let context =
            product.of(weights, v.swap_dims(2, 3)).swap_dims(1, 2).reshape([texts * rows, config.width]);

        let mixed = self.residual(&format!("{name}.attention.output"), context, queries, cls_only);
        let wide = Function::Gelu.of(self.dense(&format!("{name}.intermediate.dense"), mixed.clone()));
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
        Product(self.network.arithmetic).of(x, weight) + bias
    }

    fn norm(&self, name: &str, x: Matrix<B>) -> Matrix<B> {
        let [gain, bias] = self.pair(name);
        Function::Standardise { epsilon: self.network.config.epsilon as f32 }.of(x) * gain + bias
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
        let mut rows = Vec::new();
        let mut start = 0;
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
