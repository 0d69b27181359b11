//! One encoder layer, forwards and backwards. The last one computes only each text's `[CLS]` row.

use anyhow::Result;

use super::Pass;
use super::attention::Attention;
use super::kernels::{add, gelu, multiply};
use super::modules::{Dense, Norm, Standardised};
use super::optimizer::Layout;
use crate::model::checkpoint::Config;

pub struct Layer {
    cls_only: bool,
    query: Dense,
    key: Dense,
    value: Dense,
    mix: Sublayer,
    widen: Dense,
    narrow: Sublayer,
}

/// What the forward pass keeps for the backward one.
pub struct Tape<'a> {
    x: Vec<f32>,
    cls: Option<Vec<f32>>,
    attention: Attention<'a>,
    weights: Vec<Vec<f32>>,
    mix: SublayerTape,
    mixed: Vec<f32>,
    slopes: Vec<f32>,
    narrow: SublayerTape,
}

impl Layer {
    pub fn new(layout: &Layout, config: &Config, n: usize) -> Result<Self> {
        let dense = |name: &str| Dense::new(layout, &format!("encoder.layer.{n}.{name}"));
        let sublayer = |name: &str| {
            let norm = Norm::new(layout, &format!("encoder.layer.{n}.{name}.LayerNorm"), config.epsilon)?;
            anyhow::Ok(Sublayer { dense: dense(&format!("{name}.dense"))?, norm })
        };
        Ok(Self {
            cls_only: n + 1 == config.layers,
            query: dense("attention.self.query")?,
            key: dense("attention.self.key")?,
            value: dense("attention.self.value")?,
            mix: sublayer("attention.output")?,
            widen: dense("intermediate.dense")?,
            narrow: sublayer("output")?,
        })
    }

    pub fn forward<'a>(&self, pass: &mut Pass<'a>, x: Vec<f32>) -> (Vec<f32>, Tape<'a>) {
        let Pass { network, values, lengths, .. } = *pass;
        let cls = self.cls_only.then(|| pass.cls_rows(&x));
        let queries = cls.as_ref().unwrap_or(&x);
        let attention = Attention {
            network,
            lengths,
            cls_only: self.cls_only,
            queries: self.query.forward(values, queries),
            keys: self.key.forward(values, &x),
            values: self.value.forward(values, &x),
            mask_rows: pass.draw(network.config.heads, self.cls_only),
        };
        let (context, weights) = attention.forward();
        let (mixed, mix) = self.mix.forward(pass, context, queries, self.cls_only);
        let mut wide = self.widen.forward(values, &mixed);
        let slopes = gelu(&mut wide);
        let (out, narrow) = self.narrow.forward(pass, wide, &mixed, self.cls_only);
        (out, Tape { x, cls, attention, weights, mix, mixed, slopes, narrow })
    }

    /// Gives the input's gradient, unless nothing below learns from it.
    pub fn backward(
        &self,
        pass: &Pass,
        gradients: &mut [f32],
        tape: Tape,
        mut d: Vec<f32>,
        is_lowest: bool,
    ) -> Vec<f32> {
        let values = pass.values;
        let mut d_wide = self.narrow.backward(pass, gradients, tape.narrow, &mut d);
        multiply(&mut d_wide, &tape.slopes);
        self.widen.backward(gradients, &tape.mixed, &d_wide);
        self.widen.add_input_gradient(values, &d_wide, &mut d);

        let d_context = self.mix.backward(pass, gradients, tape.mix, &mut d);
        let [d_queries, d_keys, d_values] = tape.attention.backward(&tape.weights, &d_context);
        self.query.backward(gradients, tape.cls.as_ref().unwrap_or(&tape.x), &d_queries);
        self.key.backward(gradients, &tape.x, &d_keys);
        self.value.backward(gradients, &tape.x, &d_values);
        if is_lowest {
            return Vec::new();
        }
        self.query.add_input_gradient(values, &d_queries, &mut d);
        if self.cls_only {
            let d_cls = std::mem::replace(&mut d, vec![0.0; tape.x.len()]);
            let width = pass.network.config.width;
            pass.starts().zip(d_cls.chunks(width)).for_each(|(start, row)| add(&mut d[start * width..], row));
        }
        self.key.add_input_gradient(values, &d_keys, &mut d);
        self.value.add_input_gradient(values, &d_values, &mut d);
        d
    }
}

/// A sublayer's end: dense, dropout, the skip connection and a layer norm.
struct Sublayer {
    dense: Dense,
    norm: Norm,
}

struct SublayerTape {
    x: Vec<f32>,
    mask_rows: Vec<i64>,
    standardised: Standardised,
}

impl Sublayer {
    fn forward(
        &self,
        pass: &mut Pass,
        x: Vec<f32>,
        skip: &[f32],
        cls_only: bool,
    ) -> (Vec<f32>, SublayerTape) {
        let mut projected = self.dense.forward(pass.values, &x);
        let mask_rows = pass.draw(1, cls_only);
        pass.drop_hidden(&mut projected, &mask_rows);
        let (out, standardised) = self.norm.forward(pass.values, projected, skip);
        (out, SublayerTape { x, mask_rows, standardised })
    }

    /// Turns `d` into the skip connection's gradient, and gives that of `x`.
    fn backward(&self, pass: &Pass, gradients: &mut [f32], tape: SublayerTape, d: &mut [f32]) -> Vec<f32> {
        self.norm.backward(pass.values, gradients, &tape.standardised, d);
        let mut d_projected = d.to_vec();
        pass.drop_hidden(&mut d_projected, &tape.mask_rows);
        self.dense.backward(gradients, &tape.x, &d_projected);
        self.dense.input_gradient(pass.values, &d_projected)
    }
}
