//! The embeddings: the sum of each token's rows in some tables.

use anyhow::{Result, bail};

use super::Pass;
use super::kernels::add;
use crate::model::batches::Input;
use crate::model::encoder::Tables;

impl Pass<'_> {
    /// Each table's name, and every token's row in it.
    pub fn lookups(self, tables: &Tables) -> Result<Vec<(&'static str, Vec<usize>)>> {
        let first = self.config.first_position;
        let Input::Tokens { words, types } = &self.batch.input else { bail!("the batch has no tokens") };
        let positions = self.batch.lengths.iter().flat_map(|length| first..first + length);
        let all = [
            (Some(tables.words), words.clone()),
            (tables.token_types, types.clone()),
            (tables.positions, positions.collect()),
        ];
        Ok(all.into_iter().filter_map(|(name, rows)| Some((name?, rows))).collect())
    }

    pub fn embed(self, tables: &Tables) -> Result<Vec<f32>> {
        let width = self.config.width;
        let mut x = vec![0.0; self.batch.lengths.iter().sum::<usize>() * width];
        for (name, rows) in self.lookups(tables)? {
            let table = self.source.parameter(name)?;
            for (x, row) in x.chunks_mut(width).zip(rows) {
                add(x, &table[row * width..]);
            }
        }
        Ok(x)
    }
}
