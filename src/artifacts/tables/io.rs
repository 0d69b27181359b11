//! Reading and writing an artifact's Parquet files.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch, RecordBatchReader};
use arrow_schema::DataType;
use parquet::arrow::ArrowWriter;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowPredicateFn, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder, RowFilter,
};
use parquet::basic::Compression;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::schema::types::ColumnPath;
use serde::Serialize;

use super::cell::Cell;
use crate::artifacts::Role;
use crate::support::files;

const FORMAT: &str = "1";
const BATCH_ROWS: usize = 512;
const ROW_GROUP_BYTES: usize = 16 << 20;

#[derive(Serialize)]
pub struct Column {
    pub name: &'static str,
    #[serde(rename = "type")]
    pub type_name: &'static str,
    pub nullable: bool,
    pub description: String,
}

/// A row of a table. `table!` implements it.
pub trait Table: Sized {
    const NAME: &'static str;
    /// Where the table stands in an artifact. Those under `tables/` become part of a run.
    const FILE: &'static str;

    fn columns() -> Vec<Column>;
    fn to_batch(rows: &[Self]) -> Result<RecordBatch>;
    fn from_batch(batch: &RecordBatch) -> Result<Vec<Self>>;
}

/// Declares a table by its row type: the fields are the columns, and their comments the docs.
macro_rules! table {
    ($(#[doc = $doc:literal])* $row:ident in $folder:literal $name:literal {
        $($(#[doc = $about:literal])* $field:ident: $type:ty,)*
    }) => {
        $(#[doc = $doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $row { $($(#[doc = $about])* pub $field: $type,)* }

        impl Table for $row {
            const NAME: &'static str = $name;
            const FILE: &'static str = concat!($folder, $name, ".parquet");

            fn columns() -> Vec<Column> {
                vec![$(Column {
                    name: stringify!($field),
                    type_name: <$type>::TYPE,
                    nullable: <$type>::NULLABLE,
                    description: concat!($($about),*).trim().to_owned(),
                }),*]
            }

            fn to_batch(rows: &[Self]) -> anyhow::Result<arrow_array::RecordBatch> {
                Ok(arrow_array::RecordBatch::try_from_iter_with_nullable([$((
                    stringify!($field),
                    <$type>::array(rows.iter().map(|row| Some(&row.$field))),
                    <$type>::NULLABLE,
                )),*])?)
            }

            fn from_batch(batch: &arrow_array::RecordBatch) -> anyhow::Result<Vec<Self>> {
                $(let $field = super::io::column::<$type>(batch, stringify!($field))?;)*
                (0..batch.num_rows()).map(|row| Ok(Self { $($field: Cell::read(&$field, row)?),* })).collect()
            }
        }
    };
}
pub(super) use table;

/// A column that may be null reads as all null from a file of an earlier release, which lacks it.
pub(super) fn column<T: Cell>(batch: &RecordBatch, name: &str) -> Result<ArrayRef> {
    match batch.column_by_name(name) {
        Some(column) => Ok(column.clone()),
        None if T::NULLABLE => Ok(T::array(std::iter::repeat_n(None, batch.num_rows()))),
        None => anyhow::bail!("it has no column `{name}`"),
    }
}

/// One Parquet file, which takes its schema from its first batch.
pub struct Sink {
    path: PathBuf,
    writer: Option<ArrowWriter<File>>,
}

impl Sink {
    pub fn new(path: PathBuf) -> Self {
        Self { path, writer: None }
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let mut write = || {
            let writer = match &mut self.writer {
                Some(writer) => writer,
                none => {
                    files::create_dir(files::parent(&self.path))?;
                    // Latents neither repeat nor compress, and trying costs most of the time to read them.
                    let latent = ColumnPath::new(["latent", "list", "item"].map(String::from).into());
                    let properties = WriterProperties::builder()
                        .set_compression(Compression::SNAPPY)
                        .set_column_compression(latent.clone(), Compression::UNCOMPRESSED)
                        .set_column_dictionary_enabled(latent, false)
                        .set_key_value_metadata(Some(vec![KeyValue::new(
                            "duda_format".into(),
                            FORMAT.to_owned(),
                        )]));
                    none.insert(ArrowWriter::try_new(
                        File::create(&self.path)?,
                        batch.schema(),
                        Some(properties.build()),
                    )?)
                }
            };
            writer.write(batch)?;
            if writer.in_progress_size() > ROW_GROUP_BYTES {
                writer.flush()?;
            }
            anyhow::Ok(())
        };
        write().with_context(|| format!("cannot write {}", self.path.display()))
    }

    pub fn finish(self) -> Result<()> {
        let closed = self.writer.map(ArrowWriter::close).transpose();
        closed.map(drop).with_context(|| format!("cannot write {}", self.path.display()))
    }
}

/// Streams rows into an artifact's folder.
pub struct Writer<T> {
    sink: Sink,
    rows: Vec<T>,
}

impl<T: Table> Writer<T> {
    pub fn new(dir: &Path) -> Self {
        Self { sink: Sink::new(dir.join(T::FILE)), rows: Vec::new() }
    }

    pub fn push(&mut self, row: T) -> Result<()> {
        if self.rows.len() == BATCH_ROWS {
            self.sink.write(&T::to_batch(&self.rows)?)?;
            self.rows.clear();
        }
        self.rows.push(row);
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.sink.write(&T::to_batch(&self.rows)?)?;
        self.sink.finish()
    }
}

pub fn write<T: Table>(dir: &Path, rows: impl IntoIterator<Item = T>) -> Result<()> {
    let mut writer = Writer::new(dir);
    rows.into_iter().try_for_each(|row| writer.push(row))?;
    writer.finish()
}

/// Writes the rows to `path`, followed by further columns.
pub fn write_with_columns<T: Table>(path: &Path, rows: &[T], more: Vec<(String, ArrayRef)>) -> Result<()> {
    let mut sink = Sink::new(path.to_owned());
    sink.write(&widen(&T::to_batch(rows)?, more)?)?;
    sink.finish()
}

/// A source's column that has the name of one of ours gets `source_` in front. SQL ignores case.
pub fn free_names<T: Table>(columns: &[String]) -> Vec<String> {
    names_apart_from(&T::columns(), columns)
}

/// The same, against the columns of any tables.
pub fn names_apart_from(ours: &[Column], columns: &[String]) -> Vec<String> {
    let mut taken: HashSet<String> = ours.iter().map(|column| column.name.to_owned()).collect();
    let free = |name: &String| {
        let mut name = name.clone();
        while !taken.insert(name.to_lowercase()) {
            name = format!("source_{name}");
        }
        name
    };
    columns.iter().map(free).collect()
}

/// Copies a file, adding the columns that `more` makes for a batch of a given length.
pub fn copy_with_columns(
    from: &Path,
    to: &Path,
    more: impl Fn(usize) -> Vec<(String, ArrayRef)>,
) -> Result<()> {
    let mut sink = Sink::new(to.to_owned());
    let reader = open(from)?;
    sink.write(&widen(&RecordBatch::new_empty(reader.schema()), more(0))?)?;
    for batch in reader {
        let batch = batch?;
        sink.write(&widen(&batch, more(batch.num_rows()))?)?;
    }
    sink.finish()
}

/// A further column whose name the batch already has is left out.
pub fn widen(batch: &RecordBatch, more: Vec<(String, ArrayRef)>) -> Result<RecordBatch> {
    let schema = batch.schema();
    let own = schema.fields().iter().zip(batch.columns());
    let own = own.map(|(field, column)| (field.name().clone(), column.clone(), field.is_nullable()));
    let more = more.into_iter().filter(|(name, _)| schema.index_of(name).is_err());
    Ok(RecordBatch::try_from_iter_with_nullable(own.chain(more.map(|(name, column)| (name, column, true))))?)
}

fn open(path: &Path) -> Result<ParquetRecordBatchReader> {
    let open = || anyhow::Ok(ParquetRecordBatchReader::try_new(File::open(path)?, BATCH_ROWS)?);
    open().with_context(|| format!("cannot read {}", path.display()))
}

/// An artifact's rows, holding one batch at a time. An artifact without the table has none.
pub fn stream<T: Table>(dir: &Path) -> Result<impl Iterator<Item = Result<T>> + use<T>> {
    stream_file(&dir.join(T::FILE), None)
}

/// Only the rows of some roles. The others are skipped, not decoded.
pub fn stream_in<T: Table>(dir: &Path, roles: &[Role]) -> Result<impl Iterator<Item = Result<T>> + use<T>> {
    stream_file(&dir.join(T::FILE), Some(roles.into()))
}

pub fn column_names(path: &Path) -> Result<Vec<String>> {
    Ok(open(path)?.schema().fields().iter().map(|field| field.name().clone()).collect())
}

/// A file's column, with each value as text. A null is empty.
pub fn text_column(path: &Path, index: usize) -> Result<Vec<String>> {
    let mut cells = Vec::new();
    for batch in open(path)? {
        let texts = arrow_cast::cast(batch?.column(index), &DataType::Utf8)?;
        cells.extend(texts.as_string::<i32>().iter().map(|cell| cell.unwrap_or_default().to_owned()));
    }
    Ok(cells)
}

/// The same by its name, in any case. Empty if the file has no such column.
pub fn named_column(path: &Path, name: &str) -> Result<Vec<String>> {
    let position = column_names(path)?.iter().position(|own| own.eq_ignore_ascii_case(name));
    position.map_or(Ok(Vec::new()), |position| text_column(path, position))
}

/// One file's rows: all, or those of the roles to keep.
pub fn stream_file<T: Table>(
    path: &Path,
    keep: Option<Vec<Role>>,
) -> Result<impl Iterator<Item = Result<T>> + use<T>> {
    let unreadable = format!("cannot read {}", path.display());
    let open = || {
        let mut reader = ParquetRecordBatchReaderBuilder::try_new(File::open(path)?)?;
        if let Some(keep) = keep {
            let column = ProjectionMask::columns(reader.parquet_schema(), ["role"]);
            let kept = ArrowPredicateFn::new(column, move |roles| {
                let is_kept =
                    |row| Some(Role::read(roles.column(0), row).is_ok_and(|role| keep.contains(&role)));
                Ok((0..roles.num_rows()).map(is_kept).collect())
            });
            reader = reader.with_row_filter(RowFilter::new(vec![Box::new(kept)]));
        }
        anyhow::Ok(reader.with_batch_size(BATCH_ROWS).build()?)
    };
    let batches = path.exists().then(open).transpose().context(unreadable.clone())?;
    Ok(batches.into_iter().flatten().flat_map(move |batch| {
        match batch.map_err(Into::into).and_then(|batch| T::from_batch(&batch)) {
            Ok(rows) => rows.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error.context(unreadable.clone()))],
        }
    }))
}

pub fn read<T: Table>(dir: &Path) -> Result<Vec<T>> {
    stream(dir)?.collect()
}
