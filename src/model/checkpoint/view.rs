//! A vector or matrix as it lies in a published file.

use anyhow::{Context, Result};

#[derive(Clone, Copy)]
pub enum Float {
    F32,
    F16,
    Bf16,
}

#[derive(Clone)]
pub struct View<'a> {
    /// None for any other element type.
    pub float: Option<Float>,
    pub bytes: &'a [u8],
    pub shape: Vec<usize>,
    /// In elements. A checkpoint converted from TensorFlow may hold its matrices transposed.
    pub offset: usize,
    pub strides: Vec<usize>,
}

impl View<'_> {
    /// The elements in row-major order.
    pub fn values(&self) -> Result<Vec<f32>> {
        match self.float.context("its elements are not f32, f16 or bf16")? {
            Float::F32 => self.collect(f32::from_le_bytes),
            Float::F16 => self.collect(|bytes| half::f16::from_le_bytes(bytes).to_f32()),
            Float::Bf16 => self.collect(|bytes| half::bf16::from_le_bytes(bytes).to_f32()),
        }
    }

    fn collect<const SIZE: usize>(&self, widen: impl Fn([u8; SIZE]) -> f32) -> Result<Vec<f32>> {
        let (rows, row_stride, columns, stride) = match (&self.shape[..], &self.strides[..]) {
            (&[columns], &[.., stride]) => (1, 0, columns, stride),
            (&[rows, columns], &[row_stride, stride]) => (rows, row_stride, columns, stride),
            _ => anyhow::bail!("it is neither a vector nor a matrix"),
        };
        let elements = self.bytes.as_chunks::<SIZE>().0;
        let reach = |count: usize, stride: usize| count.saturating_sub(1).saturating_mul(stride);
        let last = self.offset.saturating_add(reach(rows, row_stride)).saturating_add(reach(columns, stride));
        anyhow::ensure!(
            last < elements.len() && rows.saturating_mul(columns) <= elements.len(),
            "its data is cut short"
        );
        let mut values = Vec::with_capacity(rows * columns);
        for row in 0..rows {
            values.extend(
                (0..columns).map(|column| widen(elements[self.offset + row * row_stride + column * stride])),
            );
        }
        Ok(values)
    }
}
