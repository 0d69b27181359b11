//! Attention for each text's first token, with the layers of the keys and the values folded into it.
//!
//! For a token x, a head's score is q · (W x + b) = (q [W b]) · [x 1], and its context is [W b] Σ p [x 1]. So
//! the two layers are applied once for each text, and not for each token. A narrow value has a row of the
//! model's width for each text. A wide one has a row like [x 1] for each text and head.

use std::ops::Range;

use anyhow::Result;

use super::Pass;
use super::attention::Attention;
use super::matrix::{Matrix, Out};
use super::product::{Base, Product};
use crate::model::encoder::{DropoutSite, Module, Step};

pub struct Folded {
    /// Wide.
    queries: Vec<f32>,
    /// Each with a 1 at its end.
    tokens: Vec<f32>,
    mask_rows: Vec<i64>,
}

/// One head's rows of a weight or a bias.
pub struct HeadBlock<'a> {
    pub name: &'a str,
    /// Where it lies in that parameter.
    pub cells: Range<usize>,
    /// The columns that it joins, among all of a text's.
    pub narrow: Range<usize>,
    pub wide: Range<usize>,
}

impl Folded {
    pub fn new(queries: Vec<f32>, x: &[f32], width: usize, mask_rows: Vec<i64>) -> Self {
        let mut tokens = Vec::with_capacity(x.len() / width * (width + 1));
        for row in x.chunks(width) {
            tokens.extend_from_slice(row);
            tokens.push(1.0);
        }
        Self { queries, tokens, mask_rows }
    }

    /// The heads are the queries of a single head, whose keys and values are the tokens.
    pub fn attention<'a>(&'a self, pass: &'a Pass, step: &Step, site: &DropoutSite) -> Attention<'a> {
        let projected = [&self.queries[..], &self.tokens, &self.tokens];
        Attention {
            heads: 1,
            head_width: step.width + 1,
            queries_a_text: Some(pass.config.heads),
            ..pass.attention(step, None, site, projected, &self.mask_rows)
        }
    }
}

impl Pass<'_> {
    /// Each head's part of a narrow value, times its [W b].
    pub fn spread(self, layer: &Module, narrow: &[f32]) -> Result<Vec<f32>> {
        let texts = self.batch.lengths.len();
        let stride = self.config.heads * (self.config.width + 1);
        let mut wide = vec![0.0; texts * stride];
        for block in self.head_blocks(layer) {
            let out = Out::within(&mut wide[block.wide.start..], texts, block.wide.len(), stride);
            self.columns_of(narrow, &block.narrow).times(self.weights_of(&block)?).write(out);
        }
        Ok(wide)
    }

    /// Each head's row of a wide value, times its [W b]ᵀ.
    pub fn gather(self, layer: &Module, wide: &[f32]) -> Result<Vec<f32>> {
        let texts = self.batch.lengths.len();
        let stride = self.config.width;
        let mut narrow = vec![0.0; texts * stride];
        for block in self.head_blocks(layer) {
            let out = Out::within(&mut narrow[block.narrow.start..], texts, block.narrow.len(), stride);
            let product = self.columns_of(wide, &block.wide).times(self.weights_of(&block)?.transposed());
            Product { base: Base::Existing, ..product }.write(out);
        }
        Ok(narrow)
    }

    pub fn head_blocks(self, layer: &Module) -> Vec<HeadBlock<'_>> {
        let width = self.config.width;
        let rows = self.config.head_width();
        let mut blocks = Vec::new();
        for (name, columns) in layer.parameters().zip([0..width, width..width + 1]) {
            for head in 0..self.config.heads {
                let narrow = head * rows..(head + 1) * rows;
                let cells = narrow.start * columns.len()..narrow.end * columns.len();
                let start = head * (width + 1);
                blocks.push(HeadBlock {
                    name,
                    cells,
                    narrow,
                    wide: start + columns.start..start + columns.end,
                });
            }
        }
        blocks
    }

    /// Of a narrow or a wide value, with a row for each text.
    pub fn columns_of<'v>(self, value: &'v [f32], columns: &Range<usize>) -> Matrix<'v> {
        let texts = self.batch.lengths.len();
        Matrix::new(value, value.len() / texts).block(0..texts, columns.clone())
    }

    fn weights_of(&self, block: &HeadBlock) -> Result<Matrix<'_>> {
        Ok(Matrix::new(&self.source.parameter(block.name)?[block.cells.clone()], block.wide.len()))
    }
}
