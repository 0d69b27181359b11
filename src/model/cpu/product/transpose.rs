//! Turns columns that each lie together into lines that hold one term of each.

use pulp::Simd;

use super::packing::Line;
use crate::model::cpu::kernels::LINE;
use crate::model::cpu::matrix::Matrix;

/// Fills a strip, whose lines are `step` apart, from a transposed block of at most a line's columns.
#[inline(always)]
pub fn transpose<S: Simd>(block: Matrix, strip: &mut [Line], step: usize) {
    #[cfg(target_arch = "x86_64")]
    if S::F32_LANES == LINE {
        // SAFETY: only AVX-512 has such vectors.
        return unsafe { in_squares_of_sixteen(block, strip, step) };
    }
    in_squares_of_four(block, strip, step);
}

/// # Safety
///
/// The processor must have AVX-512.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
unsafe fn in_squares_of_sixteen(block: Matrix, strip: &mut [Line], step: usize) {
    use std::arch::x86_64::*;

    let low: __m512i = pulp::cast([0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23]);
    let high: __m512i = pulp::cast([8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31]);
    let mut columns = [block.line(0).as_ptr(); LINE];
    for (index, column) in columns[..block.columns].iter_mut().enumerate() {
        *column = block.line(index).as_ptr();
    }
    // SAFETY: the caller promises the instructions, and the mask leaves unread what lies past a column's end.
    unsafe {
        for first in (0..block.rows).step_by(LINE) {
            let terms = LINE.min(block.rows - first);
            let mut square = [_mm512_setzero_ps(); LINE];
            for (index, vector) in square.iter_mut().enumerate() {
                *vector = _mm512_maskz_loadu_ps(((1u32 << terms) - 1) as u16, columns[index].add(first));
            }
            // Interleaving the two halves of a square four times transposes it.
            for _ in 0..4 {
                let before = square;
                for index in 0..LINE / 2 {
                    square[2 * index] = _mm512_permutex2var_ps(before[index], low, before[LINE / 2 + index]);
                    square[2 * index + 1] =
                        _mm512_permutex2var_ps(before[index], high, before[LINE / 2 + index]);
                }
            }
            for (term, &vector) in square.iter().enumerate() {
                if term < terms {
                    strip[(first + term) * step] = pulp::cast(vector);
                }
            }
        }
    }
}

#[inline(always)]
fn in_squares_of_four(block: Matrix, strip: &mut [Line], step: usize) {
    let last = block.columns - 1;
    let squares = block.rows / 4;
    for quad in 0..block.columns.div_ceil(4).min(LINE / 4) {
        let column = |place: usize| block.line(last.min(4 * quad + place));
        let columns = [column(0), column(1), column(2), column(3)];
        let quads = |place: usize| &columns[place].as_chunks::<4>().0[..squares];
        let [a, b, c, d] = [quads(0), quads(1), quads(2), quads(3)];
        for square in 0..squares {
            let lines = &mut strip[4 * square * step..][..=3 * step];
            let turned = turn([a[square], b[square], c[square], d[square]]);
            for term in 0..4 {
                lines[term * step].as_chunks_mut().0[quad] = turned[term];
            }
        }
        for term in 4 * squares..block.rows {
            strip[term * step].as_chunks_mut().0[quad] = [0, 1, 2, 3].map(|place| columns[place][term]);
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
