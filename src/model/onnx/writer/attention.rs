//! The nodes of attention and of rotary positions.

use anyhow::Result;

use super::Writer;
use crate::model::encoder::{FARTHEST_OFFSET, Rows, offset_bucket};
use crate::model::onnx::builder::Attr;
use crate::model::onnx::proto::{FLOAT, INT64};

/// Added to a score, it leaves the key no weight.
const HIDDEN: f32 = -1e30;

impl Writer<'_> {
    /// `rows` are those of the queries.
    pub(super) fn attention(
        &mut self,
        [queries, keys, values]: [&str; 3],
        rows: Rows,
        reach: Option<usize>,
        biases: Option<String>,
    ) -> String {
        let config = self.spec.config;
        let width = config.width as i64;
        // The fused operator takes no masks for its weights, and only ONNX Runtime knows it.
        if self.dropout_in_layers().is_none()
            && self.presence.is_none()
            && reach.is_none()
            && biases.is_none()
        {
            let q = self.by_text(queries, rows, &[width]);
            let k = self.by_text(keys, Rows::Tokens, &[width]);
            let v = self.by_text(values, Rows::Tokens, &[width]);
            let heads = Attr::Int("num_heads", config.heads as i64);
            let context = self.b.op_with("com.microsoft.MultiHeadAttention", &[&q, &k, &v], &[heads]);
            return self.b.reshape(&context, &[-1, width]);
        }
        let mut heads = |part: &str, rows: Rows, order: &'static [i64]| {
            let split = self.by_text(part, rows, &[config.heads as i64, config.head_width() as i64]);
            self.b.op_with("Transpose", &[&split], &[Attr::Ints("perm", order)])
        };
        let q = heads(queries, rows, &[0, 2, 1, 3]);
        let k = heads(keys, Rows::Tokens, &[0, 2, 3, 1]);
        let v = heads(values, Rows::Tokens, &[0, 2, 1, 3]);
        let scale = self.b.floats(&[], &[(config.head_width() as f32).sqrt().recip()]);
        let products = self.b.op("MatMul", &[&q, &k]);
        let mut scores = self.b.op("Mul", &[&products, &scale]);
        for penalties in
            [biases, self.padding(), reach.map(|reach| self.window(rows, reach))].iter().flatten()
        {
            scores = self.b.op("Add", &[&scores, penalties]);
        }
        let weights = self.b.op("Softmax", &[&scores]);
        let weights = self.drop_attention(weights, rows);
        let context = self.b.op("MatMul", &[&weights, &v]);
        let context = self.b.op_with("Transpose", &[&context], &[Attr::Ints("perm", &[0, 2, 1, 3])]);
        self.b.reshape(&context, &[-1, width])
    }

    /// Each head's bias for each key's offset from its query: `[heads, queries, keys]`.
    pub(super) fn offset_biases(&mut self, name: &str, rows: Rows) -> Result<String> {
        let heads = self.spec.config.heads;
        let table = self.spec.weights.get(name)?.values;
        let offsets = 2 * FARTHEST_OFFSET + 1;
        let bias =
            |cell: usize| table[offset_bucket(FARTHEST_OFFSET, cell % offsets) * heads + cell / offsets];
        let by_offset = Vec::from_iter((0..heads * offsets).map(bias));
        let keys = self.positions();
        let description = format!("the biases of {name}, for all tokens: {}", rows == Rows::Tokens);
        Ok(self.once(description, |Writer { b, .. }| {
            let [zero, middle, last] =
                [0, FARTHEST_OFFSET, offsets - 1].map(|value| b.floats(&[1, 1], &[value as f32]));
            let queries = if rows == Rows::Tokens { b.reshape(&keys, &[-1, 1]) } else { zero.clone() };
            let mut places = b.op("Sub", &[&keys, &queries]);
            for (operator, operand) in [("Add", middle), ("Max", zero), ("Min", last)] {
                places = b.op(operator, &[&places, &operand]);
            }
            let places = b.cast(&places, INT64);
            let by_offset = b.floats(&[heads, offsets], &by_offset);
            b.op_with("Gather", &[&by_offset, &places], &[Attr::Int("axis", 1)])
        }))
    }

    /// What hides the padding: `[texts, 1, 1, keys]`.
    fn padding(&mut self) -> Option<String> {
        let presence = self.presence.clone()?;
        Some(self.once("the padding".into(), |Writer { b, .. }| {
            let one = b.floats(&[], &[1.0]);
            let huge = b.floats(&[], &[-HIDDEN]);
            let absent = b.op("Sub", &[&presence, &one]);
            let penalty = b.op("Mul", &[&absent, &huge]);
            b.reshape(&penalty, &[0, 1, 1, -1])
        }))
    }

    /// What hides the keys out of each query's reach: `[queries, keys]`.
    fn window(&mut self, rows: Rows, reach: usize) -> String {
        let keys = self.positions();
        let description = format!("the window of {reach}, for all tokens: {}", rows == Rows::Tokens);
        self.once(description, |Writer { b, .. }| {
            let [limit, hidden, zero] = [reach as f32, HIDDEN, 0.0].map(|value| b.floats(&[], &[value]));
            let queries = if rows == Rows::Tokens { b.reshape(&keys, &[-1, 1]) } else { zero.clone() };
            let offsets = b.op("Sub", &[&keys, &queries]);
            let distances = b.op("Abs", &[&offsets]);
            let is_far = b.op("Greater", &[&distances, &limit]);
            b.op("Where", &[&is_far, &hidden, &zero])
        })
    }

    /// Each head's halves `(a, b)` become `(a·cos − b·sin, b·cos + a·sin)`.
    pub(super) fn rotate(&mut self, x: &str, rows: Rows, frequencies: &[f32]) -> String {
        // The first token is turned by an angle of 0.
        if rows == Rows::Texts {
            return x.into();
        }
        let config = self.spec.config;
        let pairs = frequencies.len();
        let positions = self.positions();
        // The first half's angles are negated, which gives the sines their sign.
        let signed: Vec<f32> =
            frequencies.iter().map(|own| -own).chain(frequencies.iter().copied()).collect();
        let [cos, sin] = ["Cos", "Sin"].map(|function| {
            self.once(format!("{function} at {frequencies:?}"), |Writer { b, .. }| {
                let positions = b.reshape(&positions, &[-1, 1, 1, 1]);
                let signed = b.floats(&[2, pairs], &signed);
                let angles = b.op("Mul", &[&positions, &signed]);
                b.op(function, &[&angles])
            })
        });
        let halves = self.by_text(x, rows, &[config.heads as i64, 2, pairs as i64]);
        let other_first = self.b.ints(&[1, 0]);
        let swapped = self.b.op_with("Gather", &[&halves, &other_first], &[Attr::Int("axis", 3)]);
        let along = self.b.op("Mul", &[&halves, &cos]);
        let across = self.b.op("Mul", &[&swapped, &sin]);
        let turned = self.b.op("Add", &[&along, &across]);
        self.b.reshape(&turned, &[-1, config.width as i64])
    }

    /// 0, 1, 2… for each token of a text, as floats.
    fn positions(&mut self) -> String {
        self.once("the positions".into(), |Writer { b, tokens, .. }| {
            let [zero, one] = [0, 1].map(|value| b.int(value));
            let count = b.op("Gather", &[tokens, &zero]);
            let positions = b.op("Range", &[&zero, &count, &one]);
            b.cast(&positions, FLOAT)
        })
    }
}
