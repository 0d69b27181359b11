//! Reads a run's Parquet files with Arrow, and hands their columns to Polars.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, to_ffi};
use arrow_array::{ArrayRef, RecordBatch, RecordBatchReader};
use arrow_schema::{DataType, Field, FieldRef, Fields, Schema};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use polars::prelude::{Column, DataFrame, Series};
use polars_arrow::ffi::{ArrowArray, ArrowSchema, import_array_from_c, import_field_from_c};

fn open(path: &Path) -> Result<ParquetRecordBatchReaderBuilder<File>> {
    let open = || {
        let file = File::open(path)?;
        let stored = ArrowReaderMetadata::load(&file, ArrowReaderOptions::new())?;
        // Polars keeps text as views, and would convert it far more slowly than Parquet's reader makes them.
        let as_view = |field: &FieldRef| match field.data_type() {
            DataType::Utf8 => Arc::new(Field::clone(field).with_data_type(DataType::Utf8View)),
            _ => field.clone(),
        };
        let schema = Schema::new(stored.schema().fields().iter().map(as_view).collect::<Fields>());
        let options = ArrowReaderOptions::new().with_schema(Arc::new(schema));
        let metadata = ArrowReaderMetadata::try_new(stored.metadata().clone(), options)?;
        anyhow::Ok(ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata))
    };
    open().with_context(|| format!("cannot read {}", path.display()))
}

pub fn column_names(path: &Path) -> Result<Vec<String>> {
    Ok(open(path)?.schema().fields().iter().map(|field| field.name().clone()).collect())
}

/// The file's first column, so that its rows can be counted, and the others that are `wanted`.
pub fn frame(path: &Path, wanted: impl Fn(&str) -> bool) -> Result<DataFrame> {
    let file = open(path)?;
    let rows = usize::try_from(file.metadata().file_metadata().num_rows())?;
    let fields = file.schema().fields().iter().enumerate();
    let kept = fields.filter(|(index, field)| *index == 0 || wanted(field.name())).map(|(index, _)| index);
    let mask = ProjectionMask::roots(file.parquet_schema(), kept);
    let mut reader = file.with_projection(mask).with_batch_size(rows.max(1)).build()?;
    let batch = reader.next().transpose().with_context(|| format!("cannot read {}", path.display()))?;
    let batch = batch.unwrap_or_else(|| RecordBatch::new_empty(reader.schema()));
    let fields = batch.schema_ref().fields().iter();
    let columns = fields.zip(batch.columns()).map(|(field, array)| column(field.name(), array));
    Ok(DataFrame::new(rows, columns.collect::<Result<_>>()?)?)
}

/// Shares the array's memory through Arrow's C data interface.
fn column(name: &str, array: &ArrayRef) -> Result<Column> {
    let (array, schema) = to_ffi(&array.to_data())?;
    // SAFETY: each pair of types is one struct of the C data interface, and Arrow has just filled both.
    let array = unsafe {
        let schema = std::mem::transmute::<FFI_ArrowSchema, ArrowSchema>(schema);
        let array = std::mem::transmute::<FFI_ArrowArray, ArrowArray>(array);
        import_array_from_c(array, import_field_from_c(&schema)?.dtype)?
    };
    Ok(Series::from_arrow(name.into(), array)?.into())
}
