//! The nodes that turn token ids into vectors.

use anyhow::Result;

use super::Writer;
use crate::model::encoder::Tables;
use crate::model::onnx::Output;
use crate::model::onnx::builder::Attr;
use crate::model::onnx::proto::INT64;

impl Writer<'_> {
    pub(super) fn embed(&mut self, tables: &Tables) -> Result<String> {
        let config = self.spec.config;
        let width = config.width;
        let weights = self.spec.weights;
        let types = tables.token_types.map(|name| weights.get(name)).transpose()?.map(|table| table.values);
        let words = self.weight(tables.words)?;
        let mut sum = self.b.op("Gather", &[&words, "input_ids"]);
        if let Some(name) = tables.positions {
            let mut places = weights.get(name)?.values[config.first_position * width..].to_vec();
            // Type 0's vector is added to the positions ahead of time.
            let first_type = types.map_or(&[][..], |types| &types[..width]);
            places.iter_mut().zip(first_type.iter().cycle()).for_each(|(place, own)| *place += own);
            let places = self.b.floats(&[config.max_tokens(), width], &places);
            let start = self.b.ints(&[0]);
            let places = self.b.op("Slice", &[&places, &start, &self.tokens]);
            sum = self.b.op("Add", &[&sum, &places]);
        }
        if let Output::Masked { separator } = self.spec.output
            && let Some(types) = types.filter(|_| config.token_types > 1)
        {
            let shift = self.second_sentence(types, separator);
            sum = self.b.op("Add", &[&sum, &shift]);
        }
        Ok(self.b.reshape(&sum, &[-1, width as i64]))
    }

    /// What turns the tokens after the first separator from type 0 into type 1.
    fn second_sentence(&mut self, types: &[f32], separator: u32) -> String {
        let width = self.spec.config.width;
        let shifts: Vec<f32> = types[..2 * width]
            .iter()
            .zip(types[..width].iter().cycle())
            .map(|(own, first)| own - first)
            .collect();
        let shifts = self.b.floats(&[2, width], &shifts);
        let separator = self.b.int(separator as usize);
        let one = self.b.int(1);
        let ends = self.b.op("Equal", &["input_ids", &separator]);
        let ends = self.b.cast(&ends, INT64);
        let before = self.b.op_with("CumSum", &[&ends, &one], &[Attr::Int("exclusive", 1)]);
        let kinds = self.b.op("Min", &[&before, &one]);
        self.b.op("Gather", &[&shifts, &kinds])
    }
}
