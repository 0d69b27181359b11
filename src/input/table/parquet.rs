//! Parquet files, with each value as Arrow displays it and nulls as empty cells.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::DataType;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde_json::Value;

use super::{Format, Row, Table, Unpacked, header, position};
use crate::support::error::{bad_input, require};
use crate::support::files;

pub type Reader = ParquetRecordBatchReaderBuilder<File>;

/// A Parquet file, or a folder, which can only be a table in several of them.
pub fn is_parquet(path: &Path) -> bool {
    path.is_dir() || files::has_extension(path, "parquet")
}

/// Opens the file, or each part in the folder in turn. All parts must have the same columns.
pub fn for_each_part(path: &Path, mut read: impl FnMut(Reader) -> Result<()>) -> Result<()> {
    let mut first_columns = None;
    for part in files::parts(path)? {
        let mut read_part = || {
            let file =
                File::open(&part).map_err(|cause| bad_input!("cannot be read: {cause}. Check the path"))?;
            let reader = Reader::try_new(file).map_err(unreadable)?;
            let columns = column_names(&reader);
            let expected = first_columns.get_or_insert_with(|| columns.clone());
            require!(
                columns == *expected,
                "its columns are not those of the first part, `{}`. Write all parts alike",
                expected.join("`, `")
            );
            read(reader)
        };
        match part.file_name().filter(|_| part != path) {
            Some(name) => read_part().with_context(|| name.display().to_string())?,
            None => read_part()?,
        }
    }
    Ok(())
}

pub fn column_names(reader: &Reader) -> Vec<String> {
    reader.schema().fields().iter().map(|field| field.name().clone()).collect()
}

/// The names of the classes that a column numbers from 0, if Hugging Face's `datasets` wrote it as a `ClassLabel`.
pub fn class_names(path: &Path, column: &str) -> Result<Option<Vec<String>>> {
    let names_in = |part: &Reader| {
        let columns = column_names(part);
        let metadata: Value = serde_json::from_str(part.schema().metadata().get("huggingface")?).ok()?;
        let feature = &metadata["info"]["features"][&columns[position(&columns, column)?]];
        // A list of labels is a `Sequence` or a `List` of them, and was once written as an array of one.
        let names =
            [feature, &feature["feature"], &feature[0]].into_iter().find_map(|own| own.get("names"))?;
        serde_json::from_value::<Vec<String>>(names.clone()).ok()
    };
    let mut first = None;
    if is_parquet(path) {
        for_each_part(path, |part| {
            let names = names_in(&part);
            require!(
                *first.get_or_insert_with(|| names.clone()) == names,
                "it names the classes of `{column}` otherwise than the first part does. Write all parts alike"
            );
            Ok(())
        })?;
    }
    Ok(first.flatten())
}

/// Rows are numbered on through all the parts.
pub fn read(path: &Path, format: &Format, wanted: &[&str]) -> Result<Table> {
    let mut names = Vec::new();
    let mut rows = Vec::new();
    let mut unpacked = Unpacked::default();
    for_each_part(path, |part| {
        names = column_names(&part);
        read_part(part, format, wanted, &mut rows, &mut unpacked)
    })?;
    Ok(header::table(&names, rows))
}

fn read_part(
    builder: Reader,
    format: &Format,
    wanted: &[&str],
    rows: &mut Vec<Row>,
    unpacked: &mut Unpacked,
) -> Result<()> {
    let fields = builder.schema().fields().clone();
    let names = column_names(&builder);
    let needed = header::locate(&names, wanted)?;
    for &column in &needed {
        require!(
            !fields[column].data_type().is_nested()
                || (is_plain_list(fields[column].data_type()) && format.allows_lists_in(&names[column])),
            "`{}` holds lists or records. Give it one text or number a row",
            names[column]
        );
    }
    let declared = builder.metadata().row_groups().iter().map(|group| group.total_byte_size().unsigned_abs());
    Unpacked(declared.fold(0, u64::saturating_add)).check()?;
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
    Ok(())
}

pub fn unreadable(cause: impl std::fmt::Display) -> anyhow::Error {
    bad_input!("not a readable Parquet file ({cause}). Export it again, with Snappy or Zstandard compression")
}

fn is_plain_list(kind: &DataType) -> bool {
    matches!(kind, DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) if !item.data_type().is_nested())
}

/// Each list as a JSON array of its items' texts.
fn lists(array: &ArrayRef) -> Result<Vec<String>> {
    let cell = |row: usize| {
        let items = match array.data_type() {
            _ if array.is_null(row) => return Ok(String::new()),
            DataType::List(_) => array.as_list::<i32>().value(row),
            DataType::LargeList(_) => array.as_list::<i64>().value(row),
            _ => array.as_fixed_size_list().value(row),
        };
        Ok(serde_json::to_string(&texts(&items, true)?)?)
    };
    (0..array.len()).map(cell).collect()
}

pub fn texts(array: &ArrayRef, is_needed: bool) -> Result<Vec<String>> {
    if is_needed && is_plain_list(array.data_type()) {
        return lists(array);
    }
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
