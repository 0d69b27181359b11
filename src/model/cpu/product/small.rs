//! Small f32 products, such as a head's attention. They read their factors in place and write straight to the output,
//! since packing would take longer than multiplying. Their sums are those of `float`, to the bit.

use std::cell::RefCell;

use pulp::{Simd, WithSimd};

use super::packing::{DEPTH, Line};
use super::tile::ROWS;
use super::transpose::transpose;
use crate::model::cpu::kernels::{LINE, copy};
use crate::model::cpu::matrix::{Matrix, Out};

/// The most cells of a right factor that is read again for each few rows.
const MOST_CELLS: usize = 1 << 16;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct AlignedLine(Line);

thread_local! {
    /// A right factor that did not come as rows of whole lines.
    static ROWS_OF_RIGHT: RefCell<Vec<AlignedLine>> = const { RefCell::new(Vec::new()) };
}

/// The shapes must agree.
pub struct SmallProduct<'a> {
    pub left: Matrix<'a>,
    pub right: Matrix<'a>,
    pub out: Out<'a>,
}

impl SmallProduct<'_> {
    pub fn suits(right: Matrix) -> bool {
        right.rows <= DEPTH && right.rows * right.columns <= MOST_CELLS
    }
}

impl WithSimd for SmallProduct<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { left, mut right, mut out } = self;
        let mut room = ROWS_OF_RIGHT.take();
        if right.is_transposed || !right.columns.is_multiple_of(LINE) {
            let strips = right.columns.div_ceil(LINE);
            room.resize(room.len().max(strips * right.rows), AlignedLine([0.0; LINE]));
            // SAFETY: an aligned line is a line, with no padding.
            let lines =
                unsafe { std::slice::from_raw_parts_mut(room.as_mut_ptr().cast::<Line>(), room.len()) };
            if right.is_transposed {
                for strip in 0..strips {
                    let columns = strip * LINE..right.columns.min((strip + 1) * LINE);
                    transpose::<S>(right.block(0..right.rows, columns), &mut lines[strip..], strips);
                }
            } else {
                for term in 0..right.rows {
                    copy(&mut lines[term * strips..].as_flattened_mut()[..right.columns], right.line(term));
                }
            }
            right = Matrix::new(lines[..right.rows * strips].as_flattened(), strips * LINE);
        }
        let has_many_registers = S::REGISTER_COUNT >= 32;
        for row in (0..left.rows).step_by(ROWS) {
            let mut column = 0;
            while column < out.columns() {
                let corner = [row, column];
                column += match (out.columns() - column).div_ceil(S::F32_LANES) {
                    1 => write_part::<S, 1>(simd, left, right, corner, &mut out),
                    3 if has_many_registers => write_part::<S, 3>(simd, left, right, corner, &mut out),
                    4.. if has_many_registers => write_part::<S, 4>(simd, left, right, corner, &mut out),
                    _ => write_part::<S, 2>(simd, left, right, corner, &mut out),
                };
            }
        }
        ROWS_OF_RIGHT.set(room);
    }
}

/// Writes `VECTORS` vectors of a tile's rows, of which the last may be partial, and gives the number of their columns.
#[inline(always)]
fn write_part<S: Simd, const VECTORS: usize>(
    simd: S,
    left: Matrix,
    right: Matrix,
    [first_row, column]: [usize; 2],
    out: &mut Out,
) -> usize {
    let rows = ROWS.min(left.rows - first_row);
    let width = (out.columns() - column).min(VECTORS * S::F32_LANES);
    assert!(column + VECTORS * S::F32_LANES <= right.columns && !right.is_transposed);
    assert!([left.rows, left.columns] == [out.rows(), right.rows] && width > (VECTORS - 1) * S::F32_LANES);
    let [row_step, term_step] = left.steps();
    let mut starts = [left.line(0).as_ptr(); ROWS];
    for (row, start) in starts.iter_mut().enumerate() {
        // Past the last row, the tile repeats it. Those sums are dropped.
        *start = start.wrapping_add((first_row + row.min(rows - 1)) * row_step);
    }
    let first_line = right.line(0)[column..].as_ptr();
    let mut sums = [[simd.splat_f32s(0.0); VECTORS]; ROWS];
    // SAFETY: by the assertions, every cell that is read lies in its matrix.
    unsafe {
        for term in 0..right.rows {
            let vectors =
                first_line.add(term * right.steps()[0]).cast::<[S::f32s; VECTORS]>().read_unaligned();
            for (row, sums) in sums.iter_mut().enumerate() {
                let factor = simd.splat_f32s(*starts[row].add(term * term_step));
                for vector in 0..VECTORS {
                    sums[vector] = simd.mul_add_e_f32s(factor, vectors[vector], sums[vector]);
                }
            }
        }
    }
    let last = (VECTORS - 1) * S::F32_LANES;
    let mask = simd.mask_between_m32s(0, (width - last) as u32);
    for (row, sums) in sums.into_iter().enumerate() {
        if row < rows {
            let start = out.address(first_row + row, column).cast_mut();
            // SAFETY: by the assertions, `width` cells from there on are in the output. The mask covers the rest.
            unsafe {
                for (vector, sum) in sums.into_iter().enumerate() {
                    match (vector + 1) * S::F32_LANES <= width {
                        true => start.cast::<S::f32s>().add(vector).write_unaligned(sum),
                        false => simd.mask_store_ptr_f32s(mask, start.add(last), sum),
                    }
                }
            }
        }
    }
    width
}
