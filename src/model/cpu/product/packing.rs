//! Copies of a product's factors, in the order in which the f32 kernel reads them.

use std::ops::Range;

use anyhow::Result;
use pulp::Simd;

use super::bf16::in_bf16;
use super::float::{Exact, FloatWork, Multiplier};
use super::tile::{COLUMNS, ROWS, parts};
use super::transpose::transpose;
use crate::model::cpu::Pages;
use crate::model::cpu::kernels::{LINE, copy};
use crate::model::cpu::matrix::Matrix;

/// The most terms that are summed in registers. It is the same on every processor, so the rounding is too.
pub const DEPTH: usize = 384;

/// A tile's rows of the left factor: row after row, `DEPTH` apart, or column after column if it is transposed.
pub type Band = [f32; ROWS * DEPTH];
/// A panel is a tile's columns of the right factor, as strips. A strip has a line for each term.
pub type Line = [f32; LINE];
pub const STRIPS: usize = COLUMNS / LINE;

/// How many lines apart a panel's strips start, and a strip's terms lie. A kernel reads memory in order: with
/// AVX-512 it takes a term of all the strips at once, and otherwise one strip after another.
#[inline(always)]
pub fn panel_steps<S: Simd>(depth: usize) -> [usize; 2] {
    if S::F32_LANES == LINE { [1, STRIPS] } else { [depth, 1] }
}

/// A whole right factor as panels, for weights that are used many times.
pub struct Panels {
    memory: Pages,
    /// The factor's rows and columns.
    shape: [usize; 2],
    pub(super) is_bf16: bool,
    terms_a_word: usize,
    /// The terms in each block but the last.
    depth: usize,
}

impl Panels {
    pub fn new(right: Matrix, is_bf16: bool) -> Result<Self> {
        let packing = Packing { right, is_bf16 };
        if is_bf16 { in_bf16(packing) } else { packing.dispatch::<Exact>() }
    }

    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    #[inline(always)]
    pub fn panel(&self, terms: &Range<usize>, column: usize) -> &[Line] {
        &self.memory.as_chunks().0[self.place(terms, column)]
    }

    #[inline(always)]
    fn place(&self, terms: &Range<usize>, column: usize) -> Range<usize> {
        let words_before = terms.start / self.depth * self.depth.div_ceil(self.terms_a_word);
        let words = terms.len().div_ceil(self.terms_a_word);
        let start = (words_before * self.shape[1].next_multiple_of(COLUMNS) + column * words) / LINE;
        start..start + STRIPS * words
    }
}

pub(super) struct Packing<'a> {
    pub right: Matrix<'a>,
    pub is_bf16: bool,
}

impl FloatWork for Packing<'_> {
    type Output = Result<Panels>;

    #[inline(always)]
    fn run<S: Simd, M: Multiplier>(self, _: S) -> Result<Panels> {
        let Self { right, is_bf16 } = self;
        let blocks = parts(right.rows, DEPTH, 1);
        let words: usize = blocks.clone().map(|terms| terms.len().div_ceil(M::TERMS)).sum();
        let mut panels = Panels {
            memory: Pages::zeros(words * right.columns.next_multiple_of(COLUMNS))?,
            shape: [right.rows, right.columns],
            is_bf16,
            terms_a_word: M::TERMS,
            depth: blocks.clone().next().map_or(DEPTH, |terms| terms.len()),
        };
        let mut room = vec![0.0; COLUMNS * DEPTH];
        for column in (0..right.columns).step_by(COLUMNS) {
            for terms in blocks.clone() {
                let place = panels.place(&terms, column);
                let block = right.block(terms, column..right.columns.min(column + COLUMNS));
                let words = M::words(block.transposed(), &mut room).transposed();
                pack_panel::<S>(words, &mut panels.memory.as_chunks_mut().0[place]);
            }
        }
        Ok(panels)
    }
}

/// Rows past the block's last keep what they held. The kernel's sums for them are dropped.
#[inline(always)]
pub fn pack_bands(block: Matrix, bands: &mut [Band]) {
    if !block.is_transposed {
        let rows = bands.as_flattened_mut().as_chunks_mut::<DEPTH>().0;
        for (index, row) in rows[..block.rows].iter_mut().enumerate() {
            copy(&mut row[..block.columns], block.line(index));
        }
        return;
    }
    // A few lines at a time, so that both the reads and the writes run on in memory.
    for first in (0..block.columns).step_by(LINE) {
        for (band, row) in bands.iter_mut().zip((0..block.rows).step_by(ROWS)) {
            let columns = band.as_chunks_mut::<ROWS>().0;
            for term in first..block.columns.min(first + LINE) {
                copy_start(&block.line(term)[row..], &mut columns[term]);
            }
        }
    }
}

/// `block` has at most a tile's columns, and `panel` a line in each strip for each of its rows.
#[inline(always)]
pub fn pack_panel<S: Simd>(block: Matrix, panel: &mut [Line]) {
    let [strip_step, term_step] = panel_steps::<S>(block.rows);
    let strips = block.columns.div_ceil(LINE);
    if block.is_transposed {
        for strip in 0..strips {
            let columns = strip * LINE..block.columns.min((strip + 1) * LINE);
            transpose::<S>(block.block(0..block.rows, columns), &mut panel[strip * strip_step..], term_step);
        }
        return;
    }
    for term in 0..block.rows {
        let line = block.line(term);
        let lines = &mut panel[term * term_step..][..=(STRIPS - 1) * strip_step];
        if let Some(whole) = line.as_chunks::<LINE>().0.first_chunk::<STRIPS>() {
            for strip in 0..STRIPS {
                lines[strip * strip_step] = whole[strip];
            }
            continue;
        }
        for strip in 0..strips {
            copy_start(&line[strip * LINE..], &mut lines[strip * strip_step]);
        }
    }
}

#[inline(always)]
fn copy_start<const N: usize>(from: &[f32], to: &mut [f32; N]) {
    match from.first_chunk() {
        Some(start) => *to = *start,
        None => to[..from.len()].copy_from_slice(from),
    }
}
