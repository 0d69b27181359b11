//! Strided views of f32 slices, and their product through the `gemm` crate.

use gemm::Parallelism;

/// Below this many multiplications, threads cost more than they save.
const WORTH_THREADS: usize = 1 << 22;

#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    values: &'a [f32],
    rows: usize,
    columns: usize,
    row_stride: usize,
    column_stride: usize,
}

impl<'a> Matrix<'a> {
    /// All of `values`, in rows of `columns`.
    pub fn new(values: &'a [f32], columns: usize) -> Self {
        Self::within(values, values.len() / columns, columns, columns)
    }

    /// The top left block of a matrix whose rows are `row_stride` apart.
    pub fn within(values: &'a [f32], rows: usize, columns: usize, row_stride: usize) -> Self {
        assert!(fits(values.len(), rows, columns, row_stride));
        Self { values, rows, columns, row_stride, column_stride: 1 }
    }

    pub fn transposed(self) -> Self {
        Self {
            rows: self.columns,
            columns: self.rows,
            row_stride: self.column_stride,
            column_stride: self.row_stride,
            ..self
        }
    }

    pub fn times(self, other: Matrix) -> Vec<f32> {
        let mut product = vec![0.0; self.rows * other.columns];
        self.times_into(other, 1.0, Write::Over, &mut product, other.columns);
        product
    }

    /// Writes `scale · self · other` to rows of `out` that are `row_stride` apart.
    pub fn times_into(self, other: Matrix, scale: f32, write: Write, out: &mut [f32], row_stride: usize) {
        let m = self.rows;
        let n = other.columns;
        let k = self.columns;
        assert!(k == other.rows && fits(out.len(), m, n, row_stride));
        let threads = rayon::current_num_threads();
        let parallelism = if threads > 1 && m * n * k > WORTH_THREADS {
            Parallelism::Rayon(threads)
        } else {
            Parallelism::None
        };
        // SAFETY: the assertions here and in `within` keep every element inside its slice, and `out`
        // is borrowed exclusively.
        unsafe {
            gemm::gemm(
                m,
                n,
                k,
                out.as_mut_ptr(),
                1,
                row_stride as isize,
                write == Write::Add,
                self.values.as_ptr(),
                self.column_stride as isize,
                self.row_stride as isize,
                other.values.as_ptr(),
                other.column_stride as isize,
                other.row_stride as isize,
                1.0,
                scale,
                false,
                false,
                false,
                parallelism,
            );
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Write {
    Over,
    Add,
}

fn fits(length: usize, rows: usize, columns: usize, row_stride: usize) -> bool {
    rows > 0 && columns <= row_stride && (rows - 1) * row_stride + columns <= length
}
