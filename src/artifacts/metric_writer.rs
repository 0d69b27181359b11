//! Writes figures, or the reasons that they are undefined, as rows of the `metrics` table.

use std::path::Path;

use anyhow::Result;

use crate::artifacts::tables::{MetricRow, Writer};
use crate::maths::stats::Metric;

pub struct MetricWriter(Writer<MetricRow>);

impl MetricWriter {
    pub fn new(dir: &Path) -> Self {
        Self(Writer::new(dir))
    }

    /// `row` says what was measured.
    pub fn add<'a>(
        &mut self,
        row: &MetricRow,
        figures: impl IntoIterator<Item = (Metric, Result<f64, &'a str>)>,
    ) -> Result<()> {
        figures.into_iter().try_for_each(|(metric, figure)| {
            let value = figure.ok();
            let reason = figure.err().map(Into::into);
            self.0.push(MetricRow { metric, value, reason, ..row.clone() })
        })
    }

    pub fn finish(self) -> Result<()> {
        self.0.finish()
    }
}
