//! Multi-head attention over texts laid end to end, forwards and backwards.

use super::kernels::{drop_out, softmax, sum, vectorised};
use super::matrix::{Matrix, Write};
use crate::model::checkpoint::Config;
use crate::model::training::MaskPool;

/// The projections of one layer. With `cls_only`, `queries` has one row a text.
pub struct Attention<'a> {
    pub config: &'a Config,
    pub lengths: &'a [usize],
    pub cls_only: bool,
    /// How many tokens on either side a query sees, if not all.
    pub reach: Option<usize>,
    pub queries: &'a [f32],
    pub keys: &'a [f32],
    pub values: &'a [f32],
    pub pool: &'a MaskPool,
    /// The drawn masks: for each text, head and query. Empty without dropout.
    pub mask_rows: &'a [i64],
}

/// One head of one text: where its queries, its keys and its masks start, and how many there are.
struct Block {
    query_start: usize,
    queries: usize,
    key_start: usize,
    keys: usize,
    mask_start: usize,
}

impl Attention<'_> {
    fn blocks(&self) -> Vec<Block> {
        let config = self.config;
        let mut blocks = Vec::new();
        let mut query_row = 0;
        let mut key_row = 0;
        for &keys in self.lengths {
            let queries = if self.cls_only { 1 } else { keys };
            blocks.extend((0..config.heads).map(|head| Block {
                query_start: query_row * config.width + head * config.head_width(),
                queries,
                key_start: key_row * config.width + head * config.head_width(),
                keys,
                mask_start: query_row * config.heads + head * queries,
            }));
            query_row += queries;
            key_row += keys;
        }
        blocks
    }

    fn head<'a>(&self, values: &'a [f32], start: usize, rows: usize) -> Matrix<'a> {
        Matrix::within(&values[start..], rows, self.config.head_width(), self.config.width)
    }

    fn dropped(&self, block: &Block, mut weights: Vec<f32>) -> Vec<f32> {
        let rows = self.mask_rows.get(block.mask_start..).unwrap_or_default();
        drop_out(&mut weights, block.keys, &self.pool.factors, self.pool.width, rows);
        weights
    }

    fn scale(&self) -> f32 {
        (self.config.head_width() as f32).sqrt().recip()
    }

    /// The context, and each block's weights before dropout.
    pub fn forward(&self) -> (Vec<f32>, Vec<Vec<f32>>) {
        let width = self.config.width;
        let mut context = vec![0.0; self.queries.len()];
        let attend = |block: &Block| {
            let queries = self.head(self.queries, block.query_start, block.queries);
            let keys = self.head(self.keys, block.key_start, block.keys);
            let mut weights = vec![0.0; block.queries * block.keys];
            queries.times_into(keys.transposed(), self.scale(), Write::Over, &mut weights, block.keys);
            vectorised(
                #[inline(always)]
                || {
                    for (query, row) in weights.chunks_mut(block.keys).enumerate() {
                        let Some(reach) = self.reach else {
                            softmax(row);
                            continue;
                        };
                        let start = query.saturating_sub(reach);
                        let end = block.keys.min(query + reach + 1);
                        softmax(&mut row[start..end]);
                        row[..start].fill(0.0);
                        row[end..].fill(0.0);
                    }
                },
            );
            let dropped = self.dropped(block, weights.clone());
            let values = self.head(self.values, block.key_start, block.keys);
            Matrix::new(&dropped, block.keys).times_into(
                values,
                1.0,
                Write::Over,
                &mut context[block.query_start..],
                width,
            );
            weights
        };
        let weights = self.blocks().iter().map(attend).collect();
        (context, weights)
    }

    /// The gradients of the queries, the keys and the values.
    pub fn backward(&self, weights: &[Vec<f32>], d_context: &[f32]) -> [Vec<f32>; 3] {
        let width = self.config.width;
        let [mut d_queries, mut d_keys, mut d_values] =
            [self.queries, self.keys, self.values].map(|x| vec![0.0; x.len()]);
        for (block, weights) in self.blocks().iter().zip(weights) {
            let [queries, d_context] =
                [self.queries, d_context].map(|x| self.head(x, block.query_start, block.queries));
            let [keys, values] = [self.keys, self.values].map(|x| self.head(x, block.key_start, block.keys));
            let dropped = self.dropped(block, weights.clone());
            let dropped = Matrix::new(&dropped, block.keys).transposed();
            dropped.times_into(d_context, 1.0, Write::Over, &mut d_values[block.key_start..], width);

            // Through the softmax: w · (d − Σ w · d).
            let mut d_scores = self.dropped(block, d_context.times(values.transposed()));
            vectorised(
                #[inline(always)]
                || {
                    for (d, weights) in d_scores.chunks_mut(block.keys).zip(weights.chunks(block.keys)) {
                        let mean = sum(d, weights, |d, weight| d * weight);
                        d.iter_mut().zip(weights).for_each(|(d, weight)| *d = weight * (*d - mean));
                    }
                },
            );
            let d_scores = Matrix::new(&d_scores, block.keys);
            d_scores.times_into(keys, self.scale(), Write::Over, &mut d_queries[block.query_start..], width);
            d_scores.transposed().times_into(
                queries,
                self.scale(),
                Write::Over,
                &mut d_keys[block.key_start..],
                width,
            );
        }
        [d_queries, d_keys, d_values]
    }
}
