//! The nodes of Monte Carlo dropout. Each site multiplies by rows of a pool, whose numbers are an input.

use super::Writer;
use crate::model::encoder::{DropoutSite, Rows, Step};
use crate::model::masks::POOL_ROWS;
use crate::model::onnx::builder::Dim;
use crate::model::onnx::proto::INT64;
use crate::model::onnx::{Dropout, PASSES_PER_BLOCK, Site, Sites};

impl Writer<'_> {
    pub(super) fn dropout_in_layers(&self) -> Option<Dropout> {
        self.spec.dropout.filter(|dropout| dropout.sites == Sites::All)
    }

    pub(super) fn drop_values(&mut self, x: &str, step: &Step, site: &DropoutSite) -> String {
        let mut x = x.to_owned();
        let Some(dropout) = self.spec.dropout.filter(|dropout| dropout.is_on(site)) else { return x };
        if dropout.sites == Sites::Head {
            // Nothing below is random, so each text is encoded once and repeated here.
            let repeats = self.b.ints(&[1, PASSES_PER_BLOCK as i64]);
            let repeated = self.b.op("Tile", &[&x, &repeats]);
            x = self.b.reshape(&repeated, &[-1, step.width as i64]);
        }
        let pool = self.pool(dropout, "hidden", step.width);
        let masks = self.gather_masks(&pool, 1, step.rows);
        self.b.op("Mul", &[&x, &masks])
    }

    pub(super) fn drop_attention(&mut self, weights: String, rows: Rows) -> String {
        let Some(dropout) = self.dropout_in_layers() else { return weights };
        let pool = self.once("the attention pool of this batch".into(), |writer| {
            let pool = writer.pool(dropout, "attention", dropout.longest);
            let start = writer.b.ints(&[0]);
            let axis = writer.b.ints(&[1]);
            writer.b.op("Slice", &[&pool, &start, &writer.tokens, &axis])
        });
        let masks = self.gather_masks(&pool, self.spec.config.heads, rows);
        let shape = self.b.op("Shape", &[&weights]);
        let masks = self.b.op("Reshape", &[&masks, &shape]);
        self.b.op("Mul", &[&weights, &masks])
    }

    fn pool(&mut self, dropout: Dropout, name: &str, width: usize) -> String {
        self.once(format!("the {name} pool of width {width}"), |writer| {
            writer.b.floats(&[POOL_ROWS, width], &dropout.pool(name, width).factors())
        })
    }

    fn gather_masks(&mut self, pool: &str, heads: usize, rows: Rows) -> String {
        let input = self.b.input(&format!("site_{}", self.sites.len()), INT64, &[Dim::Named("")]);
        let masks = self.b.op("Gather", &[pool, &input]);
        self.sites.push(Site { input, heads, cls_only: rows == Rows::Texts });
        masks
    }
}
