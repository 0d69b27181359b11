//! Copies of a product's factors, in the order in which the f32 kernel reads them.

use std::ops::Range;

use anyhow::{Context, Result};
use memmap2::MmapMut;

use super::tile::{COLUMNS, ROWS, parts};
use crate::model::cpu::kernels::{LINE, copy, vectorised};
use crate::model::cpu::matrix::Matrix;

/// The most terms that are summed in registers. It is the same on every processor, so the rounding is too.
pub const DEPTH: usize = 384;

/// A tile's rows of the left factor: row after row, `DEPTH` apart, or column after column if it is transposed.
pub type Band = [f32; ROWS * DEPTH];
/// A panel is a tile's columns of the right factor, as strips. A strip has a line for each term.
pub type Line = [f32; LINE];
pub const STRIPS: usize = COLUMNS / LINE;

/// A whole right factor as panels, for weights that are used many times.
pub struct Panels {
    memory: MmapMut,
    columns: usize,
}

impl Panels {
    pub fn new(right: Matrix) -> Result<Self> {
        let columns = right.columns.next_multiple_of(COLUMNS);
        let bytes = right.rows * columns * size_of::<f32>();
        let memory = MmapMut::map_anon(bytes).context("cannot allocate memory for the model's weights")?;
        // Large pages take a fraction of the time to fill. A kernel without them refuses, which is harmless.
        #[cfg(target_os = "linux")]
        let _ = memory.advise(memmap2::Advice::HugePage);
        let mut panels = Self { memory, columns };
        for terms in parts(right.rows, DEPTH, 1) {
            for column in (0..right.columns).step_by(COLUMNS) {
                let place = panels.place(&terms, column);
                let block = right.block(terms.clone(), column..right.columns.min(column + COLUMNS));
                vectorised(
                    #[inline(always)]
                    || pack_panel(block, &mut bytemuck::cast_slice_mut(&mut panels.memory)[place]),
                );
            }
        }
        Ok(panels)
    }

    #[inline(always)]
    pub fn panel(&self, terms: &Range<usize>, column: usize) -> &[Line] {
        &bytemuck::cast_slice(&self.memory)[self.place(terms, column)]
    }

    #[inline(always)]
    fn place(&self, terms: &Range<usize>, column: usize) -> Range<usize> {
        let start = (terms.start * self.columns + column * terms.len()) / LINE;
        start..start + STRIPS * terms.len()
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
pub fn pack_panel(block: Matrix, panel: &mut [Line]) {
    for column in (0..block.columns).step_by(LINE) {
        let strip = &mut panel[column / LINE * block.rows..][..block.rows];
        let block = block.block(0..block.rows, column..block.columns.min(column + LINE));
        if block.is_transposed {
            transpose(block, strip);
            continue;
        }
        for (term, line) in strip.iter_mut().enumerate() {
            copy_start(block.line(term), line);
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

/// Fills a strip from columns that each lie together, in squares of four.
#[inline(always)]
fn transpose(block: Matrix, strip: &mut [Line]) {
    let last = block.columns - 1;
    let (squares, rest) = strip.as_chunks_mut::<4>();
    for quad in 0..block.columns.div_ceil(4) {
        let column = |place: usize| block.line(last.min(4 * quad + place));
        let columns = [column(0), column(1), column(2), column(3)];
        let quads = |place: usize| &columns[place].as_chunks::<4>().0[..squares.len()];
        let [a, b, c, d] = [quads(0), quads(1), quads(2), quads(3)];
        for square in 0..squares.len() {
            let turned = turn([a[square], b[square], c[square], d[square]]);
            for (term, line) in squares[square].iter_mut().enumerate() {
                line.as_chunks_mut().0[quad] = turned[term];
            }
        }
        for (index, line) in rest.iter_mut().enumerate() {
            line.as_chunks_mut().0[quad] = columns.map(|column| column[4 * squares.len() + index]);
        }
    }
}

#[inline(always)]
fn turn(square: [[f32; 4]; 4]) -> [[f32; 4]; 4] {
    #[cfg(target_arch = "x86_64")]
    {
        let [mut a, mut b, mut c, mut d] = bytemuck::cast(square);
        // SAFETY: every x86-64 processor has SSE.
        unsafe { std::arch::x86_64::_MM_TRANSPOSE4_PS(&mut a, &mut b, &mut c, &mut d) };
        bytemuck::cast([a, b, c, d])
    }
    #[cfg(not(target_arch = "x86_64"))]
    std::array::from_fn(|column| square.map(|row| row[column]))
}
