//! The embeddings, forwards and backwards.

use std::ops::Range;

use anyhow::{Result, bail};

use super::Pass;
use super::kernels::add;
use crate::model::checkpoint::Config;
use crate::model::encoder::Tables;
use crate::model::training::Input;

pub struct Embeddings {
    width: usize,
    tokens: usize,
    /// Each table, and every token's row in it.
    lookups: Vec<(Range<usize>, Vec<usize>)>,
}

impl Embeddings {
    pub fn new(pass: Pass, tables: &Tables) -> Result<Self> {
        let Config { width, first_position, .. } = pass.network.config;
        let Input::Tokens(tokens) = &pass.batch.input else { bail!("the batch has no tokens") };
        let positions = pass.batch.lengths.iter().flat_map(|length| first_position..first_position + length);
        let all = [
            (Some(tables.words), tokens.clone()),
            (tables.token_types, vec![0; tokens.len()]),
            (tables.positions, positions.collect()),
        ];
        let present = all.into_iter().filter_map(|(name, rows)| Some((name?, rows)));
        let lookups =
            present.map(|(name, rows)| Ok((pass.layout.span(name)?, rows))).collect::<Result<_>>()?;
        Ok(Self { width, tokens: tokens.len(), lookups })
    }

    pub fn forward(&self, values: &[f32]) -> Vec<f32> {
        let mut x = vec![0.0; self.tokens * self.width];
        for (table, rows) in &self.lookups {
            for (x, row) in x.chunks_mut(self.width).zip(rows) {
                add(x, &values[table.start + row * self.width..]);
            }
        }
        x
    }

    pub fn backward(&self, gradients: &mut [f32], d: &[f32]) {
        for (table, rows) in &self.lookups {
            let d_table = &mut gradients[table.clone()];
            d_table.fill(0.0);
            for (d, row) in d.chunks(self.width).zip(rows) {
                add(&mut d_table[row * self.width..], d);
            }
        }
    }
}
