//! The nodes that turn token ids into vectors.

use anyhow::Result;

use super::{TEXTS, TOKENS, Writer};
use crate::model::encoder::Tables;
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
        if let Some(types) = types.filter(|_| config.reads_token_types()) {
            let shift = self.type_shifts(types);
            sum = self.b.op("Add", &[&sum, &shift]);
        }
        Ok(self.b.reshape(&sum, &[-1, width as i64]))
    }

    /// What turns each token from type 0 into the type that the input `token_type_ids` gives it.
    fn type_shifts(&mut self, table: &[f32]) -> String {
        let config = self.spec.config;
        let first_type = table[..config.width].iter().cycle();
        let shifts = Vec::from_iter(table.iter().zip(first_type).map(|(own, first)| own - first));
        let shifts = self.b.floats(&[config.token_types, config.width], &shifts);
        let types = self.b.input("token_type_ids", INT64, &[TEXTS, TOKENS]);
        self.b.op("Gather", &[&shifts, &types])
    }
}
