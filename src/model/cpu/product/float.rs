//! Products with sums in f32, a tile at a time, in the widest vectors that the processor has.
//!
//! A block of the left factor stays in the second-level cache, while the right factor's panels pass by it. As
//! one panel is used, the next is fetched from memory, so that weights cost little more than cached ones would.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::Range;

use pulp::Simd;

use super::packing::{Band, DEPTH, Line, Panels, STRIPS, pack_bands, pack_panel, panel_steps};
use super::tile::{Base, COLUMNS, ROWS, Tile, parts, prefetch_row};
use crate::model::cpu::kernels::{LINE, prefetch};
use crate::model::cpu::matrix::{Matrix, Out};

/// The bands in a block of the left factor.
const BANDS: usize = 40;
/// Terms between two requests for memory.
const UNROLLED: usize = 4;

#[derive(Clone, Copy)]
pub enum Right<'a> {
    Plain(Matrix<'a>),
    /// With the first of its columns to use.
    Packed(&'a Panels, usize),
}

pub struct FloatProduct<'a> {
    pub left: Matrix<'a>,
    pub right: Right<'a>,
    pub base: Base<'a>,
    pub has_gelu: bool,
    pub out: Out<'a>,
}

/// How the factors are held, in words of 32 bits, and multiplied.
pub trait Multiplier {
    /// The terms in a word.
    const TERMS: usize = 1;

    /// A block whose columns are terms, as words. They may be put in `room`.
    fn words<'a>(block: Matrix<'a>, room: &'a mut [f32]) -> Matrix<'a>;

    #[inline(always)]
    fn mul_add<S: Simd>(simd: S, left: S::f32s, right: S::f32s, sums: S::f32s) -> S::f32s {
        simd.mul_add_e_f32s(left, right, sums)
    }
}

/// Each word is one factor, as it is.
pub struct Exact;

impl Multiplier for Exact {
    #[inline(always)]
    fn words<'a>(block: Matrix<'a>, _: &'a mut [f32]) -> Matrix<'a> {
        block
    }
}

#[repr(C, align(64))]
struct Packed {
    bands: [Band; BANDS],
    panel: [Line; STRIPS * DEPTH],
    room: [f32; BANDS * ROWS * DEPTH],
}

/// A thread's working memory.
struct Scratch {
    packed: Box<Packed>,
    /// Where the cache lines of a panel's source lie, from its first value.
    offsets: Vec<usize>,
}

thread_local! {
    static SCRATCH: RefCell<Option<Scratch>> = const { RefCell::new(None) };
}

/// Work that is compiled for each width of vectors and each multiplier.
pub trait FloatWork: Sized {
    type Output;

    fn run<S: Simd, M: Multiplier>(self, simd: S) -> Self::Output;

    /// Runs it in the widest vectors that the processor has.
    fn dispatch<M: Multiplier>(self) -> Self::Output {
        pulp::Arch::new().dispatch(Using::<Self, M>(self, PhantomData))
    }
}

struct Using<W, M>(W, PhantomData<M>);

impl<W: FloatWork, M: Multiplier> pulp::WithSimd for Using<W, M> {
    type Output = W::Output;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> W::Output {
        self.0.run::<S, M>(simd)
    }
}

impl Scratch {
    fn new() -> Self {
        // SAFETY: it holds only numbers, and is too large to be made on the stack.
        Self { packed: unsafe { Box::new_zeroed().assume_init() }, offsets: Vec::new() }
    }
}

impl FloatWork for FloatProduct<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd, M: Multiplier>(mut self, simd: S) {
        let mut scratch = SCRATCH.take().unwrap_or_else(Scratch::new);
        for rows in parts(self.left.rows, BANDS * ROWS, ROWS) {
            for terms in parts(self.left.columns, DEPTH, 1) {
                self.add_block::<S, M>(simd, rows.clone(), terms, &mut scratch);
            }
        }
        SCRATCH.set(Some(scratch));
    }
}

impl FloatProduct<'_> {
    /// Adds these terms to these rows of the output.
    #[inline(always)]
    fn add_block<S: Simd, M: Multiplier>(
        &mut self,
        simd: S,
        rows: Range<usize>,
        terms: Range<usize>,
        scratch: &mut Scratch,
    ) {
        let Packed { bands, panel: own_panel, room } = &mut *scratch.packed;
        let base = if terms.start == 0 { self.base } else { Base::Existing };
        let has_gelu = self.has_gelu && terms.end == self.left.columns;
        let all_columns = self.out.columns();
        let columns_from = |first: usize| first..all_columns.min(first + COLUMNS);
        let mut tile = Tile::ZERO;
        let bands = &mut bands[..rows.len().div_ceil(ROWS)];
        pack_bands(M::words(self.left.block(rows.clone(), terms.clone()), room), bands);
        if all_columns > COLUMNS {
            self.right.list_offsets(&terms, &mut scratch.offsets);
        }
        for columns in (0..all_columns).step_by(COLUMNS).map(columns_from) {
            let panel = match self.right {
                Right::Packed(panels, first) => panels.panel(&terms, first + columns.start),
                Right::Plain(right) => {
                    let panel = &mut own_panel[..STRIPS * terms.len().div_ceil(M::TERMS)];
                    let block = right.block(terms.clone(), columns.clone());
                    pack_panel::<S>(M::words(block.transposed(), room).transposed(), panel);
                    panel
                }
            };
            let (next, offsets) = match columns.end < all_columns {
                true => (self.right.source(&terms, columns.end), &scratch.offsets[..]),
                false => (std::ptr::null(), &[][..]),
            };
            let mut shares = offsets.chunks(offsets.len().div_ceil(bands.len()).max(1));
            for (index, band) in bands.iter().enumerate() {
                let first = rows.start + index * ROWS;
                let rows = first..rows.end.min(first + ROWS);
                let out = (self.out.address(first, columns.start), self.out.stride());
                let offsets = shares.next().unwrap_or_default();
                let kernel = Kernel { band, panel, columns: columns.len(), next, offsets, out };
                match self.left.is_transposed {
                    true => kernel.fill::<S, M, 1, ROWS>(simd, &mut tile),
                    false => kernel.fill::<S, M, DEPTH, 1>(simd, &mut tile),
                }
                tile.write(base, has_gelu, &mut self.out, rows, columns.start);
            }
        }
    }
}

impl Right<'_> {
    /// Where the values of a panel start.
    #[inline(always)]
    fn source(self, terms: &Range<usize>, column: usize) -> *const f32 {
        match self {
            Self::Packed(panels, first) => panels.panel(terms, first + column).as_ptr().cast(),
            Self::Plain(right) => right.block(terms.clone(), column..column + 1).line(0).as_ptr(),
        }
    }

    fn list_offsets(self, terms: &Range<usize>, offsets: &mut Vec<usize>) {
        offsets.clear();
        let right = match self {
            Self::Plain(right) => right,
            Self::Packed(panels, _) => {
                return offsets.extend((0..panels.panel(terms, 0).len()).map(|line| line * LINE));
            }
        };
        let block = right.block(terms.clone(), 0..COLUMNS);
        for line in block.lines() {
            let start = (line.as_ptr().addr() - block.line(0).as_ptr().addr()) / size_of::<f32>();
            // Values that start inside a cache line end in one more.
            offsets.extend((start..start + line.len() + LINE).step_by(LINE));
        }
    }
}

/// One tile's work.
struct Kernel<'a> {
    band: &'a Band,
    panel: &'a [Line],
    columns: usize,
    /// The next panel's source, and those of its cache lines to ask for along the way.
    next: *const f32,
    offsets: &'a [usize],
    /// Where the tile will be written, and how far apart its rows are there.
    out: (*const f32, usize),
}

impl Kernel<'_> {
    /// In the band, rows are `ROW_STEP` apart and terms `TERM_STEP`.
    #[inline(always)]
    fn fill<S: Simd, M: Multiplier, const ROW_STEP: usize, const TERM_STEP: usize>(
        mut self,
        simd: S,
        tile: &mut Tile,
    ) {
        let mut column = 0;
        while column < self.columns {
            column += if S::REGISTER_COUNT >= 32 && self.columns - column > 2 * S::F32_LANES {
                self.fill_part::<S, M, 4, ROW_STEP, TERM_STEP>(simd, column, tile)
            } else {
                self.fill_part::<S, M, 2, ROW_STEP, TERM_STEP>(simd, column, tile)
            };
        }
    }

    /// Sums `VECTORS` vectors of each row in registers, and gives the number of their columns.
    #[inline(always)]
    fn fill_part<
        S: Simd,
        M: Multiplier,
        const VECTORS: usize,
        const ROW_STEP: usize,
        const TERM_STEP: usize,
    >(
        &mut self,
        simd: S,
        column: usize,
        tile: &mut Tile,
    ) -> usize {
        let depth = self.panel.len() / STRIPS;
        assert!(depth <= DEPTH && column + VECTORS * S::F32_LANES <= COLUMNS);
        let left = self.band.as_ptr();
        let mut right = [self.panel.as_ptr().cast::<f32>(); VECTORS];
        for (vector, start) in right.iter_mut().enumerate() {
            let column = column + vector * S::F32_LANES;
            *start = start.wrapping_add(column / LINE * panel_steps::<S>(depth)[0] * LINE + column % LINE);
        }
        let mut sums = [[simd.splat_f32s(0.0); VECTORS]; ROWS];
        // SAFETY: by the assertion, the band and the strips hold every term below `depth`, and the tile the sums.
        unsafe {
            for group in 0..depth / UNROLLED {
                if let Some(&offset) = self.offsets.split_off_first() {
                    prefetch(self.next.wrapping_add(offset));
                }
                if group % 8 == 0 && group / 8 < ROWS {
                    prefetch_row(self.out.0.wrapping_add(group / 8 * self.out.1));
                }
                for term in 0..UNROLLED {
                    let term = group * UNROLLED + term;
                    add_term::<S, M, VECTORS>(
                        simd,
                        &mut sums,
                        left.add(term * TERM_STEP),
                        ROW_STEP,
                        right,
                        term,
                    );
                }
            }
            for term in depth - depth % UNROLLED..depth {
                add_term::<S, M, VECTORS>(simd, &mut sums, left.add(term * TERM_STEP), ROW_STEP, right, term);
            }
            for (row, cells) in tile.0.iter_mut().enumerate() {
                cells.as_mut_ptr().add(column).cast::<[S::f32s; VECTORS]>().write_unaligned(sums[row]);
            }
        }
        VECTORS * S::F32_LANES
    }
}

/// Adds a column of the band times a line of each strip.
///
/// # Safety
///
/// A tile's rows must lie `row_step` apart from `left` on, and a vector at line `term` of each of `right`.
#[inline(always)]
unsafe fn add_term<S: Simd, M: Multiplier, const VECTORS: usize>(
    simd: S,
    sums: &mut [[S::f32s; VECTORS]; ROWS],
    left: *const f32,
    row_step: usize,
    right: [*const f32; VECTORS],
    term: usize,
) {
    let step = panel_steps::<S>(0)[1] * LINE;
    for (row, sums) in sums.iter_mut().enumerate() {
        // SAFETY: the caller promises that these are there.
        unsafe {
            let factor = simd.splat_f32s(*left.add(row * row_step));
            for vector in 0..VECTORS {
                let columns = right[vector].add(term * step).cast::<S::f32s>().read_unaligned();
                sums[vector] = M::mul_add(simd, factor, columns, sums[vector]);
            }
        }
    }
}
