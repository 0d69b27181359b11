//! Parquet files, with each value as Arrow displays it and nulls as empty cells.

use std::fs::File;
use std::path::Path;

use anyhow::Result;
use arrow_array::ArrayRef;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::DataType;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use super::{Row, Table, Unpacked, header};
use crate::support::error::{bad_input, require};

pub fn read(path: &Path, wanted: &[&str]) -> Result<Table> {
    let builder = open(path)?;
    let fields = builder.schema().fields().clone();
    let names: Vec<String> = fields.iter().map(|field| field.name().clone()).collect();
    let needed = header::locate(&names, wanted)?;
    for &column in &needed {
        require!(
            !fields[column].data_type().is_nested(),
            "`{}` holds lists or records. Give it one text or number a row",
            names[column]
        );
    }
    let declared = builder.metadata().row_groups().iter().map(|group| group.total_byte_size().unsigned_abs());
    Unpacked(declared.fold(0, u64::saturating_add)).check()?;
    let (mut rows, mut unpacked) = (Vec::<Row>::new(), Unpacked::default());
    // A dictionary can repeat one long text in every row, so batches are small.
    for batch in builder.with_batch_size(64).build().map_err(unreadable)? {
        let batch = batch.map_err(unreadable)?;
        let first = rows.len();
        rows.extend((1..=batch.num_rows()).map(|i| Row { number: first + i, cells: Vec::new() }));
        for (column, array) in batch.columns().iter().enumerate() {
            let cells = texts(array, needed.contains(&column)).map_err(|e| {
                bad_input!("`{}` cannot be read as text ({e}). Convert or drop the column", names[column])
            })?;
            for (row, cell) in rows[first..].iter_mut().zip(cells) {
                unpacked.add(row.number, &cell)?;
                row.cells.push(cell);
            }
        }
    }
    Ok(header::table(&names, rows))
}

pub fn open(path: &Path) -> Result<ParquetRecordBatchReaderBuilder<File>> {
    ParquetRecordBatchReaderBuilder::try_new(File::open(path)?).map_err(unreadable)
}

pub fn unreadable(cause: impl std::fmt::Display) -> anyhow::Error {
    bad_input!("not a readable Parquet file ({cause}). Export it again, with Snappy or Zstandard compression")
}

pub fn texts(array: &ArrayRef, is_needed: bool) -> Result<Vec<String>> {
    let shown_as = match array.data_type() {
        // Arrow displays named time zones only with a zone database.
        DataType::Timestamp(unit, Some(_)) => DataType::Timestamp(*unit, Some("+00:00".into())),
        // Some writers store text as plain bytes, which Arrow would display in hexadecimal.
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView if is_needed => DataType::LargeUtf8,
        other => other.clone(),
    };
    let array = cast_with_options(array, &shown_as, &CastOptions { safe: false, ..Default::default() })?;
    let formatter = ArrayFormatter::try_new(&array, &FormatOptions::default())?;
    (0..array.len()).map(|i| Ok(formatter.value(i).try_to_string()?)).collect()
}
