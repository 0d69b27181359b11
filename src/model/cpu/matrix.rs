//! Views of f32 slices as matrices: [`Matrix`] to read, and [`Out`] to write.

use std::marker::PhantomData;
use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    values: &'a [f32],
    pub rows: usize,
    pub columns: usize,
    /// How far apart its lines are: the rows, or the columns if it is transposed.
    stride: usize,
    pub is_transposed: bool,
}

impl<'a> Matrix<'a> {
    /// All of `values`, in rows of `columns`.
    pub fn new(values: &'a [f32], columns: usize) -> Self {
        Self::within(values, values.len() / columns, columns, columns)
    }

    /// The top left block of a matrix whose rows are `stride` apart.
    pub fn within(values: &'a [f32], rows: usize, columns: usize, stride: usize) -> Self {
        assert!(fits(values.len(), rows, columns, stride));
        Self { values, rows, columns, stride, is_transposed: false }
    }

    #[inline(always)]
    pub fn transposed(self) -> Self {
        Self { rows: self.columns, columns: self.rows, is_transposed: !self.is_transposed, ..self }
    }

    #[inline(always)]
    pub fn block(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(rows.end <= self.rows && columns.end <= self.columns);
        let start = match self.is_transposed {
            true => columns.start * self.stride + rows.start,
            false => rows.start * self.stride + columns.start,
        };
        Self { values: &self.values[start..], rows: rows.len(), columns: columns.len(), ..self }
    }

    /// A run of values that lie side by side in memory: a row, or a column if it is transposed.
    #[inline(always)]
    pub fn line(self, index: usize) -> &'a [f32] {
        &self.values[index * self.stride..][..if self.is_transposed { self.rows } else { self.columns }]
    }

    #[inline(always)]
    pub fn lines(self) -> impl Iterator<Item = &'a [f32]> {
        (0..if self.is_transposed { self.columns } else { self.rows }).map(move |index| self.line(index))
    }
}

/// Rows to write. Unlike a slice, it can be split between threads by its columns too.
pub struct Out<'a> {
    start: *mut f32,
    pub rows: usize,
    pub columns: usize,
    stride: usize,
    borrowed: PhantomData<&'a mut [f32]>,
}

// SAFETY: it borrows its cells exclusively, as a mutable slice does.
unsafe impl Send for Out<'_> {}

impl<'a> Out<'a> {
    /// All of `values`, in rows of `columns`.
    pub fn new(values: &'a mut [f32], columns: usize) -> Self {
        Self::within(values, values.len() / columns, columns, columns)
    }

    /// The top left block of a matrix whose rows are `stride` apart.
    pub fn within(values: &'a mut [f32], rows: usize, columns: usize, stride: usize) -> Self {
        assert!(fits(values.len(), rows, columns, stride));
        Self { start: values.as_mut_ptr(), rows, columns, stride, borrowed: PhantomData }
    }

    /// A new matrix, which is spared being filled with zeros first.
    ///
    /// # Safety
    ///
    /// `fill` must write every cell, and read none before that.
    pub unsafe fn filled(rows: usize, columns: usize, fill: impl FnOnce(Out)) -> Vec<f32> {
        let mut values = Vec::with_capacity(rows * columns);
        fill(Out { start: values.as_mut_ptr(), rows, columns, stride: columns, borrowed: PhantomData });
        // SAFETY: the caller has written them all.
        unsafe { values.set_len(rows * columns) };
        values
    }

    #[inline(always)]
    pub fn address(&self, row: usize, column: usize) -> *const f32 {
        self.start.wrapping_add(row * self.stride + column)
    }

    #[inline(always)]
    pub fn read(&self, row: usize, column: usize, width: usize) -> &[f32] {
        assert!(row < self.rows && column + width <= self.columns);
        // SAFETY: the cells lie in what is borrowed, and splits share none.
        unsafe { std::slice::from_raw_parts(self.address(row, column), width) }
    }

    #[inline(always)]
    pub fn write(&mut self, row: usize, column: usize, values: &[f32]) {
        assert!(row < self.rows && column + values.len() <= self.columns);
        // SAFETY: as in `read`.
        unsafe {
            self.address(row, column).cast_mut().copy_from_nonoverlapping(values.as_ptr(), values.len())
        }
    }

    pub fn stride(&self) -> usize {
        self.stride
    }

    pub fn split_rows(self, at: usize) -> [Self; 2] {
        assert!(at < self.rows);
        let start = self.start.wrapping_add(at * self.stride);
        [Self { rows: at, ..self }, Self { start, rows: self.rows - at, ..self }]
    }

    pub fn split_columns(self, at: usize) -> [Self; 2] {
        assert!(at < self.columns);
        let start = self.start.wrapping_add(at);
        [Self { columns: at, ..self }, Self { start, columns: self.columns - at, ..self }]
    }
}

fn fits(length: usize, rows: usize, columns: usize, stride: usize) -> bool {
    rows > 0 && columns <= stride && (rows - 1) * stride + columns <= length
}
