//! Products whose factors are rounded to bf16, and whose sums stay f32.
//!
//! AVX-512's bf16 instructions multiply two terms in each lane. Without them, the rounded factors go through the
//! f32 kernel, which adds the same terms in the same order.

use super::float::{FloatWork, Multiplier};
use crate::model::cpu::matrix::Matrix;

/// Whether bf16 is faster than f32 on this processor.
pub fn has_bf16() -> bool {
    #[cfg(target_arch = "x86_64")]
    return x86::instructions().is_some();
    #[cfg(not(target_arch = "x86_64"))]
    false
}

pub fn in_bf16<W: FloatWork>(work: W) -> W::Output {
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = x86::instructions() {
        // SAFETY: the processor has the instructions.
        return unsafe { x86::run(work, simd) };
    }
    work.dispatch::<Rounded>()
}

/// Each word is one factor, rounded.
pub struct Rounded;

impl Multiplier for Rounded {
    #[inline(always)]
    fn words<'a>(block: Matrix<'a>, room: &'a mut [f32]) -> Matrix<'a> {
        let lines = if block.is_transposed { block.transposed() } else { block };
        for row in 0..lines.rows {
            let from = &lines.line(row)[..lines.columns];
            let to = &mut room[row * lines.columns..][..lines.columns];
            for cell in 0..lines.columns {
                to[cell] = round(from[cell]);
            }
        }
        let rounded = Matrix::within(room, lines.rows, lines.columns, lines.columns);
        if block.is_transposed { rounded.transposed() } else { rounded }
    }
}

/// To the nearest, with ties to even. A subnormal number becomes 0, as in the instructions.
#[inline(always)]
fn round(value: f32) -> f32 {
    let bits = value.to_bits();
    let nearest = f32::from_bits(bits.wrapping_add(0x7fff + (bits >> 16 & 1)) & 0xffff_0000);
    if value.abs() < f32::MIN_POSITIVE { 0.0 } else { nearest }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;
    use std::mem::{transmute, transmute_copy};

    use pulp::Simd;

    use super::*;
    use crate::model::cpu::kernels::LINE;

    pub fn instructions() -> Option<pulp::x86::V4> {
        pulp::x86::V4::try_new().filter(|_| is_x86_feature_detected!("avx512bf16"))
    }

    #[target_feature(
        enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl,avx512bf16,bmi1,bmi2,lzcnt,popcnt"
    )]
    pub fn run<W: FloatWork>(work: W, simd: pulp::x86::V4) -> W::Output {
        work.run::<_, Paired>(simd)
    }

    /// Each word is two terms. The earlier is the upper half, which the instruction adds first.
    ///
    /// Only [`run`] uses it, so the processor has the instructions, and a vector is 512 bits.
    struct Paired;

    impl Multiplier for Paired {
        const TERMS: usize = 2;

        #[inline(always)]
        fn words<'a>(block: Matrix<'a>, room: &'a mut [f32]) -> Matrix<'a> {
            let words = block.columns.div_ceil(2);
            let lines = room.as_chunks_mut::<LINE>().0;
            if block.is_transposed {
                let width = block.rows.div_ceil(LINE);
                for word in 0..words {
                    let first = block.line(2 * word);
                    let second = if 2 * word + 1 < block.columns { block.line(2 * word + 1) } else { &[] };
                    for line in 0..width {
                        let values = [load(first, line), load(second, line)];
                        lines[word * width + line] = pair(values, ACROSS);
                    }
                }
                return Matrix::within(room, words, block.rows, width * LINE).transposed();
            }
            let width = words.div_ceil(LINE);
            for row in 0..block.rows {
                let terms = block.line(row);
                for line in 0..width {
                    let values = [load(terms, 2 * line), load(terms, 2 * line + 1)];
                    lines[row * width + line] = pair(values, ALONG);
                }
            }
            Matrix::within(room, block.rows, words, width * LINE)
        }

        #[inline(always)]
        fn mul_add<S: Simd>(_: S, left: S::f32s, right: S::f32s, sums: S::f32s) -> S::f32s {
            // SAFETY: see `Paired`.
            unsafe {
                let sums =
                    _mm512_dpbf16_ps(transmute_copy(&sums), transmute_copy(&left), transmute_copy(&right));
                transmute_copy(&sums)
            }
        }
    }

    /// Which of two vectors' 32 values make each word, as its upper and its lower half.
    const ALONG: [u32; LINE] = order(2, 1);
    const ACROSS: [u32; LINE] = order(1, LINE);

    const fn order(step: usize, apart: usize) -> [u32; LINE] {
        let mut words = [0; LINE];
        let mut word = 0;
        while word < LINE {
            words[word] = ((word * step) << 16 | (word * step + apart)) as u32;
            word += 1;
        }
        words
    }

    /// One vector of the values, with zeros past their end.
    #[inline(always)]
    fn load(values: &[f32], line: usize) -> __m512 {
        let count = values.len().saturating_sub(line * LINE).min(LINE);
        // SAFETY: see `Paired`. The mask leaves unread what lies past the end.
        unsafe {
            _mm512_maskz_loadu_ps(((1u32 << count) - 1) as u16, values.as_ptr().wrapping_add(line * LINE))
        }
    }

    #[inline(always)]
    fn pair([first, second]: [__m512; 2], order: [u32; LINE]) -> [f32; LINE] {
        // SAFETY: see `Paired`.
        unsafe {
            let rounded = transmute::<__m512bh, __m512i>(_mm512_cvtne2ps_pbh(second, first));
            pulp::cast(_mm512_permutexvar_epi16(pulp::cast(order), rounded))
        }
    }
}
