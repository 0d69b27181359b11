//! The embeddings, forwards and backwards.

use std::ops::Range;

use anyhow::Result;

use super::Pass;
use super::kernels::add;
use super::modules::{Norm, Standardised};
use super::optimizer::Layout;
use crate::model::checkpoint::Config;

pub struct Embeddings {
    /// The tables of words, positions and token types.
    tables: [Range<usize>; 3],
    norm: Norm,
}

pub struct Tape {
    /// For each token, where its row of each table starts.
    rows: Vec<[usize; 3]>,
    standardised: Standardised,
    mask_rows: Vec<i64>,
}

impl Embeddings {
    pub fn new(layout: &Layout, config: &Config) -> Result<Self> {
        let table = |name: &str| layout.span(&format!("embeddings.{name}_embeddings.weight"));
        let tables = [table("word")?, table("position")?, table("token_type")?];
        Ok(Self { tables, norm: Norm::new(layout, "embeddings.LayerNorm", config.epsilon)? })
    }

    pub fn forward(&self, pass: &mut Pass, tokens: &[usize]) -> (Vec<f32>, Tape) {
        let Config { width, first_position, .. } = pass.network.config;
        let [words, places, types] = self.tables.clone().map(|table| table.start);
        let positions = pass.lengths.iter().flat_map(|length| first_position..first_position + length);
        let starts =
            |(token, position): (&usize, usize)| [words + token * width, places + position * width, types];
        let rows: Vec<[usize; 3]> = tokens.iter().zip(positions).map(starts).collect();
        let [mut x, places, types] = [0, 1, 2].map(|table| {
            rows.iter().flat_map(|row| &pass.values[row[table]..][..width]).copied().collect::<Vec<f32>>()
        });
        add(&mut x, &types);
        let (mut out, standardised) = self.norm.forward(pass.values, x, &places);
        let mask_rows = pass.draw(1, false);
        pass.drop_hidden(&mut out, &mask_rows);
        (out, Tape { rows, standardised, mask_rows })
    }

    pub fn backward(&self, pass: &Pass, gradients: &mut [f32], tape: &Tape, mut d: Vec<f32>) {
        pass.drop_hidden(&mut d, &tape.mask_rows);
        self.norm.backward(pass.values, gradients, &tape.standardised, &mut d);
        self.tables.iter().for_each(|table| gradients[table.clone()].fill(0.0));
        for (starts, d) in tape.rows.iter().zip(d.chunks(pass.network.config.width)) {
            starts.iter().for_each(|&start| add(&mut gradients[start..], d));
        }
    }
}
