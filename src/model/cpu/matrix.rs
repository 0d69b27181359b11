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
        Self::within(values, whole_rows(values.len(), columns), columns, columns)
    }

    /// The top left block of a matrix whose rows are `stride` apart.
    pub fn within(values: &'a [f32], rows: usize, columns: usize, stride: usize) -> Self {
        assert_fits(values.len(), rows, columns, stride);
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

    /// How far apart its rows are, and its columns.
    #[inline(always)]
    pub fn steps(self) -> [usize; 2] {
        if self.is_transposed { [1, self.stride] } else { [self.stride, 1] }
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
///
/// The `unsafe` code below trusts its sizes, so they are private, and only checked constructors set them.
pub struct Out<'a> {
    start: *mut f32,
    rows: usize,
    columns: usize,
    stride: usize,
    borrowed: PhantomData<&'a mut [f32]>,
}

// SAFETY: it borrows its cells exclusively, as a mutable slice does.
unsafe impl Send for Out<'_> {}

impl<'a> Out<'a> {
    /// All of `values`, in rows of `columns`.
    pub fn new(values: &'a mut [f32], columns: usize) -> Self {
        Self::within(values, whole_rows(values.len(), columns), columns, columns)
    }

    /// The top left block of a matrix whose rows are `stride` apart.
    pub fn within(values: &'a mut [f32], rows: usize, columns: usize, stride: usize) -> Self {
        assert_fits(values.len(), rows, columns, stride);
        Self { start: values.as_mut_ptr(), rows, columns, stride, borrowed: PhantomData }
    }

    /// A new matrix, which is spared being filled with zeros first.
    ///
    /// # Safety
    ///
    /// `fill` must write every cell, and read none before that.
    pub unsafe fn filled(rows: usize, columns: usize, fill: impl FnOnce(Out)) -> Vec<f32> {
        let cells = rows.checked_mul(columns).expect("the matrix has too many cells");
        let mut values = Vec::with_capacity(cells);
        fill(Out { start: values.as_mut_ptr(), rows, columns, stride: columns, borrowed: PhantomData });
        // SAFETY: the caller has written them all.
        unsafe { values.set_len(cells) };
        values
    }

    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.rows
    }

    #[inline(always)]
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// Whether `width` cells of a row, from `column` on, are in the matrix. No sum is taken, since one could wrap around.
    #[inline(always)]
    fn holds(&self, row: usize, column: usize, width: usize) -> bool {
        row < self.rows && width <= self.columns && column <= self.columns - width
    }

    /// Where a cell is, or would be if the matrix were larger.
    #[inline(always)]
    pub fn address(&self, row: usize, column: usize) -> *const f32 {
        self.start.wrapping_add(row * self.stride + column)
    }

    #[inline(always)]
    pub fn read(&self, row: usize, column: usize, width: usize) -> &[f32] {
        assert!(self.holds(row, column, width), "the cells are outside the matrix");
        // SAFETY: the cells lie in what is borrowed, and splits share none.
        unsafe { std::slice::from_raw_parts(self.address(row, column), width) }
    }

    #[inline(always)]
    pub fn write(&mut self, row: usize, column: usize, values: &[f32]) {
        assert!(self.holds(row, column, values.len()), "the cells are outside the matrix");
        // SAFETY: as in `read`.
        unsafe {
            self.address(row, column).cast_mut().copy_from_nonoverlapping(values.as_ptr(), values.len())
        }
    }

    pub fn stride(&self) -> usize {
        self.stride
    }

    pub fn split_rows(self, at: usize) -> [Self; 2] {
        assert!(at < self.rows, "the split is outside the matrix");
        let start = self.start.wrapping_add(at * self.stride);
        [Self { rows: at, ..self }, Self { start, rows: self.rows - at, ..self }]
    }

    pub fn split_columns(self, at: usize) -> [Self; 2] {
        assert!(at < self.columns, "the split is outside the matrix");
        let start = self.start.wrapping_add(at);
        [Self { columns: at, ..self }, Self { start, columns: self.columns - at, ..self }]
    }
}

#[inline]
fn whole_rows(length: usize, columns: usize) -> usize {
    assert!(length.is_multiple_of(columns), "the slice does not hold whole rows");
    length / columns
}

/// Panics unless a slice of this length holds every row, and no two rows overlap.
#[inline]
fn assert_fits(length: usize, rows: usize, columns: usize, stride: usize) {
    let end = rows.checked_sub(1).and_then(|last_row| last_row.checked_mul(stride)?.checked_add(columns));
    assert!(
        columns <= stride && end.is_some_and(|end| end <= length),
        "the matrix does not fit in its slice"
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_of_a_split_write_only_their_own_cells() {
        let mut values = [0.0; 7];
        let [mut left, right] = Out::within(&mut values, 2, 3, 4).split_columns(1);
        let [_, mut bottom_right] = right.split_rows(1);
        left.write(1, 0, &[1.0]);
        bottom_right.write(0, 0, &[2.0, 3.0]);
        assert_eq!(values, [0.0, 0.0, 0.0, 0.0, 1.0, 2.0, 3.0]);
    }

    #[test]
    #[should_panic(expected = "does not fit")]
    fn a_matrix_larger_than_its_slice_panics() {
        Out::within(&mut [0.0; 6], 2, 3, 4);
    }

    #[test]
    #[should_panic(expected = "does not fit")]
    fn a_size_that_wraps_around_panics() {
        Out::within(&mut [0.0; 4], usize::MAX / 4 + 2, 4, 4);
    }

    #[test]
    #[should_panic(expected = "does not fit")]
    fn rows_that_overlap_panic() {
        Out::within(&mut [0.0; 8], 2, 3, 2);
    }

    #[test]
    #[should_panic(expected = "outside the matrix")]
    fn a_read_whose_end_wraps_around_panics() {
        Out::new(&mut [0.0; 4], 2).read(0, usize::MAX, 2);
    }

    #[test]
    #[should_panic(expected = "outside the matrix")]
    fn a_write_into_the_other_part_of_a_split_panics() {
        Out::new(&mut [0.0; 4], 2).split_columns(1)[0].write(0, 0, &[1.0, 1.0]);
    }

    #[test]
    #[should_panic(expected = "outside the matrix")]
    fn a_write_below_the_last_row_panics() {
        Out::new(&mut [0.0; 4], 2).write(2, 0, &[1.0]);
    }
}
