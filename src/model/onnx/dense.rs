//! A dense layer's nodes in each precision. Everything between dense layers stays f32.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::builder::{Attr, Builder};
use super::proto::{FLOAT, FLOAT16, INT8, UINT8};
use crate::model::weights::Stored;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Precision {
    /// Exact, on any device.
    #[default]
    F32,
    /// Faster and approximate, on a CPU.
    Int8,
    /// Faster and approximate, on a GPU.
    F16,
}

/// The largest int8 weight. Without VNNI, an x86 processor adds pairs of products in 16 bits, which
/// full-range weights can overflow.
pub fn int8_range() -> u8 {
    #[cfg(target_arch = "x86_64")]
    if !is_x86_feature_detected!("avx512vnni") && !is_x86_feature_detected!("avxvnni") {
        return 63;
    }
    127
}

pub struct Dense<'a> {
    /// `[outputs, inputs]`.
    pub weight: Stored<'a>,
    pub bias: Option<Stored<'a>>,
}

impl Dense<'_> {
    pub fn f32(&self, b: &mut Builder, x: &str) -> String {
        let weight = b.external(&self.weight);
        let bias = self.bias(b);
        b.op_with("Gemm", &[x, &weight, &bias], &[Attr::Int("transB", 1)])
    }

    pub fn f16(&self, b: &mut Builder, x: &str) -> String {
        let [x, weight, bias] =
            [x.to_owned(), b.external(&self.weight), self.bias(b)].map(|value| b.cast(&value, FLOAT16));
        let product = b.op_with("Gemm", &[&x, &weight, &bias], &[Attr::Int("transB", 1)]);
        b.cast(&product, FLOAT)
    }

    /// One scale for all of `x`. This is the fastest, but a row's result depends on the other rows.
    pub fn int8_by_batch(&self, b: &mut Builder, x: &str, range: u8) -> String {
        let [weight, scales, centre] = self.quantised(b, range);
        let bias = self.bias(b);
        b.op("com.microsoft.DynamicQuantizeMatMul", &[x, &weight, &scales, &centre, &bias])
    }

    /// A scale for each row of `x`, so that one token's outliers cost the others no precision.
    pub fn int8_by_row(&self, b: &mut Builder, x: &str, range: u8) -> String {
        let columns = b.ints(&[1]);
        let zero = b.constant(UINT8, &[], &[128_u8]);
        let [one, step, least] = [1.0, 127_f32.recip(), 1e-20].map(|value| b.floats(&[], &[value]));
        let [high, low] =
            ["ReduceMax", "ReduceMin"].map(|op| b.op_with(op, &[x, &columns], &[Attr::Int("keepdims", 0)]));
        let depth = b.op("Neg", &[&low]);
        let reach = b.op("Max", &[&high, &depth, &least]);
        let steps = b.op("Mul", &[&reach, &step]);
        let rows = b.op("Shape", &[&reach]);
        let zeros = b.op("Expand", &[&zero, &rows]);
        let x = b.op_with("QuantizeLinear", &[x, &steps, &zeros], &[Attr::Int("axis", 0)]);

        let [weight, scales, centre] = self.quantised(b, range);
        let bias = self.bias(b);
        let product =
            b.op("com.microsoft.MatMulIntegerToFloat", &[&x, &weight, &one, &scales, &zero, &centre]);
        let steps = b.op("Unsqueeze", &[&steps, &columns]);
        let product = b.op("Mul", &[&product, &steps]);
        b.op("Add", &[&product, &bias])
    }

    /// A layer without a bias adds zeros.
    fn bias(&self, b: &mut Builder) -> String {
        let outputs = self.weight.shape[0];
        match &self.bias {
            Some(bias) => b.external(bias),
            None => b.floats(&[outputs], &vec![0.0; outputs]),
        }
    }

    /// The weights as `[inputs, outputs]`, a symmetric scale for each output, and any zero point.
    fn quantised(&self, b: &mut Builder, range: u8) -> [String; 3] {
        let Stored { shape, values, .. } = self.weight;
        let mut whole = Vec::with_capacity(values.len());
        let mut scales = Vec::new();
        for row in values.chunks(shape[1]) {
            // Magnitudes order as their bits do, and whole numbers compare faster.
            let largest = f32::from_bits(row.iter().fold(0, |top, value| value.abs().to_bits().max(top)));
            let scale = largest.max(1e-20) / f32::from(range);
            whole.extend(row.iter().map(|&value| (value / scale + 0.5_f32.copysign(value)) as i8));
            scales.push(scale);
        }
        let (weight, centre) = if range <= int8_range() {
            (b.constant(INT8, shape, &whole), String::new())
        } else {
            // Products of two unsigned bytes are slower, and are added in 32 bits on every processor.
            let unsigned: Vec<u8> = whole.iter().map(|&weight| 128_u8.wrapping_add_signed(weight)).collect();
            (b.constant(UINT8, shape, &unsigned), b.constant(UINT8, &shape[..1], &vec![128_u8; shape[0]]))
        };
        [b.op("Transpose", &[&weight]), b.floats(&shape[..1], &scales), centre]
    }
}
