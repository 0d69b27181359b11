//! The sums of an int8 tile, in each set of instructions. They all give the same bits.

use super::rounding::{ActivationSpan, OFFSET, QUADS, WeightSpan};
use super::tile::{COLUMNS, Tile};

/// Fills a tile with a band times a panel. With each span it asks for this many cache lines from an address on.
type Fill = unsafe fn(&[ActivationSpan], &[WeightSpan], *const u8, usize, &mut Tile);

/// Only [`Int8Kernel::available`] makes one, so the processor has its instructions.
#[derive(Clone, Copy)]
pub struct Int8Kernel {
    fill: Fill,
    /// Whether it sums each half of a span in 16 bits, and not the whole in 32.
    sums_halves: bool,
}

impl Int8Kernel {
    const PORTABLE: Self = Self { fill: portable, sums_halves: false };

    pub fn fastest() -> Self {
        Self::available()[0]
    }

    /// Whether int8 is faster than f32 on this processor.
    pub fn has_instructions() -> bool {
        Self::available().len() > 1
    }

    /// The fastest first.
    pub fn available() -> Vec<Self> {
        let mut kernels = Vec::new();
        #[cfg(target_arch = "x86_64")]
        kernels.extend(x86::available());
        kernels.push(Self::PORTABLE);
        kernels
    }

    /// What each column's sum over a span starts from.
    #[inline(always)]
    pub fn starts(self, quads: &[[i32; COLUMNS]; QUADS]) -> [i32; COLUMNS] {
        let mut first = [0; COLUMNS];
        let mut second = [0; COLUMNS];
        for words in quads {
            for column in 0..COLUMNS {
                first[column] -= OFFSET * (byte(words[column], 0) + byte(words[column], 1));
                second[column] -= OFFSET * (byte(words[column], 2) + byte(words[column], 3));
            }
        }
        for column in 0..COLUMNS {
            // A half may wrap around on the way, since its end is known to fit.
            let halves = (first[column] & 0xffff) | (second[column] << 16);
            first[column] = if self.sums_halves { halves } else { first[column] + second[column] };
        }
        first
    }

    #[inline(always)]
    pub fn fill(
        self,
        band: &[ActivationSpan],
        panel: &[WeightSpan],
        ahead: *const u8,
        lines: usize,
        tile: &mut Tile,
    ) {
        // SAFETY: the processor has the kernel's instructions.
        unsafe { (self.fill)(band, panel, ahead, lines, tile) }
    }
}

/// One of a word's signed bytes, counted from the lowest.
#[inline(always)]
fn byte(word: i32, index: usize) -> i32 {
    (word << (24 - 8 * index)) >> 24
}

fn portable(band: &[ActivationSpan], panel: &[WeightSpan], _: *const u8, _: usize, tile: &mut Tile) {
    *tile = Tile::ZERO;
    for (activations, weights) in band.iter().zip(panel) {
        for ((totals, quads), scale) in tile.0.iter_mut().zip(&activations.quads).zip(activations.scales) {
            let mut sums = weights.starts;
            for (quad, words) in quads.iter().zip(&weights.quads) {
                for column in 0..COLUMNS {
                    for (index, &term) in quad.iter().enumerate() {
                        sums[column] += i32::from(term) * byte(words[column], index);
                    }
                }
            }
            totals.iter_mut().zip(sums).for_each(|(total, sum)| *total = (sum as f32).mul_add(scale, *total));
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::super::tile::ROWS;
    use super::*;
    use crate::model::cpu::kernels::prefetch;

    pub fn available() -> impl Iterator<Item = Int8Kernel> {
        let has_avx2 = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
        let has_avx512 = is_x86_feature_detected!("avx512bw");
        let all = [
            (
                has_avx512 && is_x86_feature_detected!("avx512vnni"),
                Int8Kernel { fill: avx512_vnni, sums_halves: false },
            ),
            (
                has_avx2 && is_x86_feature_detected!("avxvnni"),
                Int8Kernel { fill: avx_vnni, sums_halves: false },
            ),
            (has_avx512, Int8Kernel { fill: avx512, sums_halves: true }),
            (has_avx2, Int8Kernel { fill: avx2, sums_halves: true }),
        ];
        all.into_iter().filter_map(|(is_there, kernel)| is_there.then_some(kernel))
    }

    /// A kernel that takes two vectors of each row at a time, which leaves AVX-512 registers for the totals too.
    /// `step` adds four terms to a vector of sums, and `finish` adds a span's sums, times their scale, to the totals.
    macro_rules! kernel {
        ($name:ident, $features:literal, $vector:ty, splat: $splat:ident,
         step: $step:expr, finish: $finish:expr) => {
            #[target_feature(enable = $features)]
            fn $name(
                band: &[ActivationSpan],
                panel: &[WeightSpan],
                mut ahead: *const u8,
                lines: usize,
                tile: &mut Tile,
            ) {
                const LANES: usize = size_of::<$vector>() / 4;
                let load = |columns: &[i32; COLUMNS], part: usize| -> [$vector; 2] {
                    pulp::cast(columns.as_chunks::<{ 2 * LANES }>().0[part])
                };
                for part in 0..COLUMNS / (2 * LANES) {
                    let mut totals = [[pulp::cast([0.0f32; LANES]); 2]; ROWS];
                    for (span, activations) in band.iter().enumerate() {
                        let weights = &panel[span];
                        for _ in 0..if part == 0 { lines } else { 0 } {
                            prefetch(ahead);
                            ahead = ahead.wrapping_add(64);
                        }
                        let mut sums = [load(&weights.starts, part); ROWS];
                        for quad in 0..QUADS {
                            let columns = load(&weights.quads[quad], part);
                            for row in 0..ROWS {
                                let terms = $splat(i32::from_ne_bytes(activations.quads[row][quad]));
                                for vector in 0..2 {
                                    sums[row][vector] = $step(sums[row][vector], terms, columns[vector]);
                                }
                            }
                        }
                        for row in 0..ROWS {
                            let scale = activations.scales[row];
                            for vector in 0..2 {
                                totals[row][vector] = $finish(sums[row][vector], scale, totals[row][vector]);
                            }
                        }
                    }
                    for row in 0..ROWS {
                        tile.0[row].as_chunks_mut::<{ 2 * LANES }>().0[part] = pulp::cast(totals[row]);
                    }
                }
            }
        };
    }

    kernel!(
        avx512_vnni, "avx512bw,avx512vnni", __m512i, splat: _mm512_set1_epi32,
        step: _mm512_dpbusd_epi32,
        finish: finish_512
    );
    kernel!(
        avx_vnni, "avx2,fma,avxvnni", __m256i, splat: _mm256_set1_epi32,
        step: _mm256_dpbusd_avx_epi32,
        finish: finish_256
    );
    kernel!(
        avx512, "avx512bw", __m512i, splat: _mm512_set1_epi32,
        step: |halves, terms, weights| _mm512_add_epi16(halves, _mm512_maddubs_epi16(terms, weights)),
        finish: |halves, scale, totals| finish_512(_mm512_madd_epi16(halves, _mm512_set1_epi16(1)), scale, totals)
    );
    kernel!(
        avx2, "avx2,fma", __m256i, splat: _mm256_set1_epi32,
        step: |halves, terms, weights| _mm256_add_epi16(halves, _mm256_maddubs_epi16(terms, weights)),
        finish: |halves, scale, totals| finish_256(_mm256_madd_epi16(halves, _mm256_set1_epi16(1)), scale, totals)
    );

    #[inline]
    #[target_feature(enable = "avx512f")]
    fn finish_512(sums: __m512i, scale: f32, totals: __m512) -> __m512 {
        _mm512_fmadd_ps(_mm512_cvtepi32_ps(sums), _mm512_set1_ps(scale), totals)
    }

    #[inline]
    #[target_feature(enable = "avx2,fma")]
    fn finish_256(sums: __m256i, scale: f32, totals: __m256) -> __m256 {
        _mm256_fmadd_ps(_mm256_cvtepi32_ps(sums), _mm256_set1_ps(scale), totals)
    }
}
