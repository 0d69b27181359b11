//! Multi-head attention over texts laid end to end, forwards and backwards.

use rayon::prelude::*;

use super::kernels::{LINE, drop_out, sum, vectorised};
use super::matrix::{Matrix, Out};
use super::softmax::Softmax;
use crate::model::encoder::offset_bucket;
use crate::model::masks::MaskPool;

/// How far apart the rows of weights are for this many keys: a whole number of vectors.
pub fn attention_width(keys: usize) -> usize {
    keys.next_multiple_of(LINE)
}

/// The projections of one layer.
pub struct Attention<'a> {
    pub heads: usize,
    pub head_width: usize,
    /// What the scores are multiplied by.
    pub scale: f32,
    pub lengths: &'a [usize],
    /// The rows of `queries` that a text has, if not one for each token.
    pub queries_a_text: Option<usize>,
    /// How many tokens on either side a query sees, if not all.
    pub reach: Option<usize>,
    /// What is added to the scaled scores: a row of the heads for each bucket of offsets.
    pub offset_bias: Option<&'a [f32]>,
    pub queries: &'a [f32],
    pub keys: &'a [f32],
    pub values: &'a [f32],
    pub pool: Option<&'a MaskPool>,
    /// The drawn masks: for each text, head and query. Empty without dropout.
    pub mask_rows: &'a [i64],
}

/// One text's rows of the projections, and its masks.
struct Text<'a> {
    queries: &'a [f32],
    keys: &'a [f32],
    values: &'a [f32],
    mask_rows: &'a [i64],
    query_count: usize,
    key_count: usize,
}

impl Attention<'_> {
    /// The context and, if it `keeps` them, each text's weights before dropout, head after head.
    pub fn forward(&self, keeps: bool) -> (Vec<f32>, Vec<Vec<f32>>) {
        let texts = self.texts();
        let mut context = vec![0.0; self.queries.len()];
        let contexts = split(&mut context, texts.iter().map(|text| text.queries.len()));
        let attend = |(text, context): (&Text, &mut [f32])| {
            let mut kept = Vec::new();
            let mut weights = vec![0.0; text.weights_size()];
            for head in 0..self.heads {
                let [queries, keys, values] =
                    [text.queries, text.keys, text.values].map(|x| self.head(x, head));
                queries.times(keys.transposed()).write(text.weights_out(&mut weights));
                if let Some(table) = self.offset_bias {
                    for (cell, bucket) in text.buckets() {
                        weights[cell] += table[bucket * self.heads + head] / self.scale;
                    }
                }
                let reach = self.reach.unwrap_or(text.key_count + text.query_count);
                Softmax { scores: &mut weights, keys: text.key_count, reach, scale: self.scale }.apply();
                if keeps {
                    kept.extend_from_slice(&weights);
                }
                self.drop_out(text, head, &mut weights);
                text.weights(&weights).times(values).write(self.head_out(context, head));
            }
            kept
        };
        let weights = texts.par_iter().zip(contexts).map(attend).collect();
        (context, weights)
    }

    /// The gradients of the queries, the keys and the values.
    pub fn backward(&self, weights: &[Vec<f32>], d_context: &mut [f32]) -> [Vec<f32>; 3] {
        let texts = self.texts();
        let query_sizes = || texts.iter().map(|text| text.queries.len());
        let key_sizes = || texts.iter().map(|text| text.keys.len());
        let [mut d_queries, mut d_keys, mut d_values] =
            [self.queries, self.keys, self.values].map(|x| vec![0.0; x.len()]);
        let by_text = (
            &texts,
            weights,
            split(d_context, query_sizes()),
            split(&mut d_queries, query_sizes()),
            split(&mut d_keys, key_sizes()),
            split(&mut d_values, key_sizes()),
        );
        by_text.into_par_iter().for_each(|(text, weights, d_context, d_queries, d_keys, d_values)| {
            for (head, weights) in weights.chunks(text.weights_size()).enumerate() {
                let [queries, keys, values, d_context] =
                    [text.queries, text.keys, text.values, d_context].map(|x| self.head(x, head));
                let mut dropped = weights.to_vec();
                self.drop_out(text, head, &mut dropped);
                text.weights(&dropped).transposed().times(d_context).write(self.head_out(d_values, head));

                let mut d_scores = dropped;
                d_context.times(values.transposed()).write(text.weights_out(&mut d_scores));
                self.drop_out(text, head, &mut d_scores);
                self.through_softmax(&mut d_scores, weights, text.key_count);

                let d_scores = text.weights(&d_scores);
                d_scores.times(keys).write(self.head_out(d_queries, head));
                d_scores.transposed().times(queries).write(self.head_out(d_keys, head));
            }
        });
        [d_queries, d_keys, d_values]
    }

    fn texts(&self) -> Vec<Text<'_>> {
        let width = self.width();
        let mut texts = Vec::new();
        let mut query_row = 0;
        let mut key_row = 0;
        for &key_count in self.lengths {
            let query_count = self.queries_a_text.unwrap_or(key_count);
            texts.push(Text {
                queries: &self.queries[query_row * width..][..query_count * width],
                keys: &self.keys[key_row * width..][..key_count * width],
                values: &self.values[key_row * width..][..key_count * width],
                mask_rows: self.mask_rows.get(query_row * self.heads..).unwrap_or_default(),
                query_count,
                key_count,
            });
            query_row += query_count;
            key_row += key_count;
        }
        texts
    }

    fn head<'a>(&self, rows: &'a [f32], head: usize) -> Matrix<'a> {
        let count = rows.len() / self.width();
        Matrix::within(&rows[head * self.head_width..], count, self.head_width, self.width())
    }

    fn head_out<'a>(&self, rows: &'a mut [f32], head: usize) -> Out<'a> {
        let count = rows.len() / self.width();
        Out::within(&mut rows[head * self.head_width..], count, self.head_width, self.width())
    }

    fn width(&self) -> usize {
        self.heads * self.head_width
    }

    /// Turns the weights' gradient into the scores': scale · w · (d − Σ w · d).
    fn through_softmax(&self, d: &mut [f32], weights: &[f32], keys: usize) {
        let width = attention_width(keys);
        let scale = self.scale;
        vectorised(
            #[inline(always)]
            || {
                for (d, weights) in d.chunks_exact_mut(width).zip(weights.chunks_exact(width)) {
                    let mean = sum(d, weights, |d, weight| d * weight);
                    for key in 0..width {
                        d[key] = scale * weights[key] * (d[key] - mean);
                    }
                }
            },
        );
    }

    fn drop_out(&self, text: &Text, head: usize, weights: &mut [f32]) {
        if let Some(pool) = self.pool {
            let rows = text.mask_rows.get(head * text.query_count..).unwrap_or_default();
            drop_out(weights, attention_width(text.key_count), pool, rows);
        }
    }
}

/// One head's weights have a row for each query.
impl Text<'_> {
    /// Each cell of the weights, with the bucket of its key's offset from its query.
    fn buckets(&self) -> impl Iterator<Item = (usize, usize)> {
        let (keys, width) = (self.key_count, attention_width(self.key_count));
        (0..self.query_count)
            .flat_map(move |query| (0..keys).map(move |key| (query * width + key, offset_bucket(query, key))))
    }

    fn weights_size(&self) -> usize {
        self.query_count * attention_width(self.key_count)
    }

    fn weights<'a>(&self, weights: &'a [f32]) -> Matrix<'a> {
        Matrix::within(weights, self.query_count, self.key_count, attention_width(self.key_count))
    }

    fn weights_out<'a>(&self, weights: &'a mut [f32]) -> Out<'a> {
        Out::within(weights, self.query_count, self.key_count, attention_width(self.key_count))
    }
}

fn split(mut values: &mut [f32], sizes: impl Iterator<Item = usize>) -> Vec<&mut [f32]> {
    sizes.filter_map(|size| values.split_off_mut(..size)).collect()
}
