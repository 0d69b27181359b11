//! The gradients of the operations that have parameters. Each overwrites its own.

use anyhow::Result;

use super::optimizer::Layout;
use crate::model::cpu::Pass;
use crate::model::cpu::kernels::{add, multiply, sum, vectorised};
use crate::model::cpu::matrix::{Matrix, Out};
use crate::model::cpu::norm::Standardised;
use crate::model::cpu::product::{Base, Factors, Product};
use crate::model::encoder::{Module, Tables};

pub struct Gradients<'a> {
    pub pass: Pass<'a>,
    pub layout: &'a Layout,
    pub values: &'a mut [f32],
}

impl Gradients<'_> {
    fn of(&mut self, name: &str) -> Result<&mut [f32]> {
        Ok(&mut self.values[self.layout.span(name)?])
    }

    /// The input's gradient is added to any that `d_x` holds, where the product makes it.
    pub fn dense(
        &mut self,
        module: &Module,
        x: &[f32],
        d: Matrix,
        d_x: Option<&mut Option<Vec<f32>>>,
    ) -> Result<()> {
        let Pass { source, threads, rounding, .. } = self.pass;
        // These products sum over other axes than the one that is smoothed.
        let factors = match rounding.factors(module) {
            Factors::Int8(_) => Factors::Int8(None),
            factors => factors,
        };
        let inputs = x.len() / d.rows;
        self.bias(module, d)?;
        let d_weight = Out::new(self.of(&module.weight)?, inputs);
        Product { factors, ..d.transposed().times(Matrix::new(x, inputs)) }.write_on(threads, d_weight);
        let Some(d_x) = d_x else { return Ok(()) };
        let product = Product { factors, ..d.times(Matrix::new(source.parameter(&module.weight)?, inputs)) };
        match d_x {
            Some(sum) => Product { base: Base::Existing, ..product }.write_on(threads, Out::new(sum, inputs)),
            None => *d_x = Some(product.values(inputs, threads)),
        }
        Ok(())
    }

    /// Of a layer that is folded into attention. One of the two values is a gradient.
    pub fn folded_layer(&mut self, layer: &Module, narrow: &[f32], wide: &[f32]) -> Result<()> {
        let pass = self.pass;
        for block in pass.head_blocks(layer) {
            let out = Out::new(&mut self.of(block.name)?[block.cells], block.wide.len());
            pass.columns_of(narrow, &block.narrow)
                .transposed()
                .times(pass.columns_of(wide, &block.wide))
                .write(out);
        }
        Ok(())
    }

    /// Turns the output's gradient into the input's: scale · (g − mean(g) − x̂ · mean(g · x̂)), g = d · gain.
    pub fn norm(&mut self, module: &Module, kept: &Standardised, d: &mut [f32]) -> Result<()> {
        let gain = self.pass.source.parameter(&module.weight)?;
        let width = gain.len();
        self.bias(module, Matrix::new(d, width))?;
        let d_gain = self.of(&module.weight)?;
        d_gain.fill(0.0);
        vectorised(
            #[inline(always)]
            || {
                for (index, &scale) in kept.scales.iter().enumerate() {
                    let d = &mut d[index * width..][..width];
                    let row = &kept.rows[index * width..][..width];
                    let d_gain = &mut d_gain[..width];
                    for cell in 0..width {
                        d_gain[cell] += d[cell] * row[cell];
                    }
                    multiply(d, gain);
                    let mean = sum(d, d, |d, _| d) / width as f32;
                    let slope = sum(d, row, |d, value| d * value) / width as f32;
                    for cell in 0..width {
                        d[cell] = scale * (d[cell] - mean - row[cell] * slope);
                    }
                }
            },
        );
        Ok(())
    }

    pub fn embeddings(&mut self, tables: &Tables, d: &[f32]) -> Result<()> {
        let width = self.pass.config.width;
        for (name, rows) in self.pass.lookups(tables)? {
            let d_table = self.of(name)?;
            d_table.fill(0.0);
            for (d, row) in d.chunks(width).zip(rows) {
                add(&mut d_table[row * width..][..width], d);
            }
        }
        Ok(())
    }

    fn bias(&mut self, module: &Module, d: Matrix) -> Result<()> {
        let Some(name) = &module.bias else { return Ok(()) };
        let d_bias = self.of(name)?;
        d_bias.fill(0.0);
        vectorised(
            #[inline(always)]
            || {
                for row in 0..d.rows {
                    add(d_bias, d.line(row));
                }
            },
        );
        Ok(())
    }
}
