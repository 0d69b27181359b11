//! The block of a product that a kernel computes at once, and how it is written out.

use std::ops::Range;

use crate::model::cpu::kernels::{LINE, add, gelu, prefetch};
use crate::model::cpu::matrix::Out;

/// A tile fills 24 of AVX-512's 32 registers. Narrower processors take it in parts.
pub const ROWS: usize = 6;
pub const COLUMNS: usize = 64;

#[repr(align(64))]
pub struct Tile(pub [[f32; COLUMNS]; ROWS]);

/// What a product is added to.
#[derive(Clone, Copy)]
pub enum Base<'a> {
    Zero,
    /// A value for each column.
    Bias(&'a [f32]),
    /// What the output holds.
    Existing,
}

impl Base<'_> {
    /// That of the columns from this one on.
    pub fn starting_at(self, column: usize) -> Self {
        match self {
            Self::Bias(bias) => Self::Bias(&bias[column..]),
            other => other,
        }
    }
}

impl Tile {
    pub const ZERO: Self = Self([[0.0; COLUMNS]; ROWS]);

    /// Writes `base + self`, through GELU if asked, to these rows of `out`, from `column` on.
    #[inline(always)]
    pub fn write(&self, base: Base, has_gelu: bool, out: &mut Out, rows: Range<usize>, column: usize) {
        // A whole row has a constant width, which keeps it in registers.
        match out.columns() - column {
            COLUMNS.. => self.write_columns(base, has_gelu, out, rows, column, COLUMNS),
            width => self.write_columns(base, has_gelu, out, rows, column, width),
        }
    }

    #[inline(always)]
    fn write_columns(
        &self,
        base: Base,
        has_gelu: bool,
        out: &mut Out,
        rows: Range<usize>,
        column: usize,
        width: usize,
    ) {
        for row in rows.clone() {
            let mut sums = self.0[row - rows.start];
            let sums = &mut sums[..width];
            match base {
                Base::Zero => {}
                Base::Bias(bias) => add(sums, &bias[column..]),
                Base::Existing => add(sums, out.read(row, column, width)),
            }
            if has_gelu {
                for value in sums.iter_mut() {
                    *value = gelu(*value).0;
                }
            }
            out.write(row, column, sums);
        }
    }
}

/// Asks for the cache lines that a tile's row will be written to.
#[inline(always)]
pub fn prefetch_row(start: *const f32) {
    for line in 0..=COLUMNS / LINE {
        prefetch(start.wrapping_add(line * LINE));
    }
}

/// `0..length` in even parts of at most `most`. All but the last are multiples of `unit`, as `most` must be.
#[inline(always)]
pub fn parts(length: usize, most: usize, unit: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    let size = length.div_ceil(length.div_ceil(most)).next_multiple_of(unit);
    (0..length).step_by(size).map(move |start| start..length.min(start + size))
}
