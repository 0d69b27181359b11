//! Matrix products, which take nearly all of an encoder's time.
//!
//! A cell's terms are added in one order, whatever the other rows, the threads or the width of the vectors.

mod bf16;
mod float;
mod int8;
mod int8_kernels;
mod packing;
mod rounding;
mod rounding_columns;
mod small;
mod smoothing;
#[cfg(test)]
mod tests;
mod tile;
mod transpose;

use std::ops::Range;

pub use bf16::has_bf16;
pub use float::Right;
pub use int8::Int8Weights;
pub use int8_kernels::Int8Kernel;
pub use packing::Panels;
pub use rounding::Int8Rows;
pub use smoothing::{Smoothing, with_floor};
pub use tile::Base;

use self::bf16::in_bf16;
use self::float::{Exact, FloatProduct, FloatWork};
use self::small::SmallProduct;
use self::tile::{COLUMNS, ROWS};
use super::matrix::{Matrix, Out};

/// Below this many multiplications, threads cost more than they save.
const WORTH_THREADS: usize = 1 << 22;
/// Prepared weights come from main memory, which for a few rows takes as long as multiplying this many would.
const ROWS_OF_A_FETCH: usize = 32;

/// `base + left · right`, through GELU if asked.
#[derive(Clone, Copy)]
pub struct Product<'a> {
    pub left: Matrix<'a>,
    pub right: Right<'a>,
    pub base: Base<'a>,
    pub has_gelu: bool,
    pub factors: Factors<'a>,
}

/// What a product's factors are rounded to. Its sums are f32.
#[derive(Clone, Copy)]
pub enum Factors<'a> {
    F32,
    Bf16,
    /// The right factor must be plain, and for a smoothing, transposed.
    Int8(Option<&'a Smoothing>),
}

impl<'a> Matrix<'a> {
    pub fn times(self, right: Self) -> Product<'a> {
        assert_eq!(self.columns, right.rows);
        Product {
            left: self,
            right: Right::Plain(right),
            base: Base::Zero,
            has_gelu: false,
            factors: Factors::F32,
        }
    }
}

impl Product<'_> {
    /// As a new matrix of this many columns, to which there is nothing to add.
    pub fn values(self, columns: usize, threads: usize) -> Vec<f32> {
        assert!(!matches!(self.base, Base::Existing));
        // SAFETY: `write_on` checks the shapes, so the tiles cover the output. Each is written before more terms are
        // added to it.
        unsafe { Out::filled(self.left.rows, columns, |out| self.write_on(threads, out)) }
    }

    /// Panics unless the factors can be multiplied, and `out` has the shape of their product. Of packed weights,
    /// `out` may take some panels only.
    fn assert_shapes(&self, out: &Out) {
        let right_fits = match self.right {
            Right::Plain(right) => [right.rows, right.columns] == [self.left.columns, out.columns()],
            Right::Packed(panels, first) => {
                let [terms, columns] = panels.shape();
                terms == self.left.columns
                    && panels.is_bf16 == matches!(self.factors, Factors::Bf16)
                    && first.is_multiple_of(COLUMNS)
                    && out.columns() <= columns.saturating_sub(first)
            }
        };
        assert!(
            self.left.rows == out.rows() && self.left.columns > 0 && right_fits,
            "the shapes of a product do not agree"
        );
    }

    pub fn write(self, out: Out) {
        self.assert_shapes(&out);
        let Self { left, right, base, has_gelu, factors } = self;
        match (factors, right) {
            (Factors::F32, Right::Plain(right))
                if SmallProduct::suits(right) && matches!(base, Base::Zero) && !has_gelu =>
            {
                pulp::Arch::new().dispatch(SmallProduct { left, right, out });
            }
            (Factors::F32, _) => FloatProduct { left, right, base, has_gelu, out }.dispatch::<Exact>(),
            (Factors::Bf16, _) => in_bf16(FloatProduct { left, right, base, has_gelu, out }),
            (Factors::Int8(smoothing), Right::Plain(right)) => {
                let weights = Int8Weights::new(right.transposed(), smoothing, Int8Kernel::fastest());
                weights.write(&Int8Rows::new(left, smoothing), base, has_gelu, out);
            }
            (Factors::Int8(_), Right::Packed(..)) => panic!("panels are not in int8"),
        }
    }

    /// Each thread takes a block of the output. The squarer the blocks, the less is packed twice.
    pub fn write_on(self, threads: usize, out: Out) {
        self.assert_shapes(&out);
        let (rows, columns) = (out.rows(), out.columns());
        let terms = 0..self.left.columns;
        let first_threads = threads / 2;
        let row = rows * first_threads / threads / ROWS * ROWS;
        let column = columns * first_threads / threads / COLUMNS * COLUMNS;
        let cost_in_rows =
            if matches!(self.right, Right::Packed(..)) { rows.max(ROWS_OF_A_FETCH) } else { rows };
        let (products, outs) =
            if cost_in_rows * columns * terms.len() < WORTH_THREADS || (row, column) == (0, 0) {
                return self.write(out);
            } else if column == 0 || (row > 0 && rows > columns) {
                let part = |rows| Self { left: self.left.block(rows, terms.clone()), ..self };
                ([part(0..row), part(row..rows)], out.split_rows(row))
            } else {
                let part = |columns: Range<usize>| Self {
                    base: self.base.starting_at(columns.start),
                    right: match self.right {
                        Right::Plain(right) => Right::Plain(right.block(terms.clone(), columns)),
                        Right::Packed(panels, first) => Right::Packed(panels, first + columns.start),
                    },
                    ..self
                };
                ([part(0..column), part(column..columns)], out.split_columns(column))
            };
        let [first, second] = outs;
        rayon::join(
            || products[0].write_on(first_threads, first),
            || products[1].write_on(threads - first_threads, second),
        );
    }
}
