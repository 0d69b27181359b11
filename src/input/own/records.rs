//! One file's rows, as named cells and a vector. Parquet is streamed, and other formats are read whole.

use std::path::Path;

use anyhow::{Context, Result};
use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{Array, ArrayRef};
use arrow_cast::cast;
use arrow_schema::DataType;
use parquet::arrow::ProjectionMask;

use super::further::{MOST_FURTHER, is_further};
use super::vector::Layout;
use crate::input::table::{self, Format, Table};
use crate::input::text::loose;
use crate::support::error::{bad_input, require, suggest};

const CELLS: [&str; 11] =
    ["id", "fold", "role", "label", "member", "pass", "rate", "text", "second_text", "group", "corpus"];
/// Read whole, a file takes up to ten times its size in memory.
const MOST_TEXT_BYTES: u64 = 128 << 20;

pub struct Record<'a> {
    /// The line or row, as the user's editor shows it.
    pub number: usize,
    cells: [Option<&'a str>; CELLS.len()],
    pub values: &'a [f64],
    /// The name and the cell of each other column.
    pub further: Vec<(&'a str, &'a str)>,
}

impl Record<'_> {
    fn raw(&self, name: &str) -> Option<&str> {
        self.cells[CELLS.iter().position(|known| *known == name)?]
    }

    /// None if the cell is empty, or the file has no such column.
    pub fn cell(&self, name: &str) -> Option<&str> {
        self.raw(name).map(str::trim).filter(|cell| !cell.is_empty())
    }

    /// A fold, member, pass or rate. Where there is such a column, it must be filled.
    pub fn number_in(&self, name: &str) -> Result<Option<f64>> {
        let parse = |cell: &str| {
            let number = cell.trim().replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite());
            number.ok_or_else(|| bad_input!("`{name}` is `{cell}`. Give it a number"))
        };
        self.raw(name).map(parse).transpose()
    }

    /// 0 if the file has no such column.
    pub fn index(&self, name: &str) -> Result<usize> {
        let number = self.number_in(name)?.unwrap_or(0.0);
        require!(
            number >= 0.0 && number.fract() == 0.0,
            "`{name}` is {number}. Give it a whole number, from 0 up"
        );
        Ok(number as usize)
    }
}

pub struct RecordFile<'a> {
    pub path: &'a Path,
    pub format: &'a Format,
    /// The columns that it must have, besides the vector's.
    pub wanted: &'static [&'static str],
    /// `probs` or `latent`.
    pub vector: &'static str,
    /// Whether to fill [`Record::further`].
    pub reads_further: bool,
}

impl RecordFile<'_> {
    /// Visits every row. Without `with_values`, the vectors are not decoded.
    pub fn for_each(&self, with_values: bool, mut visit: impl FnMut(Record) -> Result<()>) -> Result<Layout> {
        let file = self.path.display();
        let mut rows = 0;
        let mut visit = |number: usize, record: Result<Record>| {
            rows += 1;
            record.and_then(&mut visit).with_context(|| format!("row {number}"))
        };
        let layout = if table::parquet::is_parquet(self.path) {
            self.stream(with_values, &mut visit)
        } else {
            require!(
                self.path.metadata()?.len() <= MOST_TEXT_BYTES,
                "{file}: only Parquet files may be over {} MB. Save it as Parquet",
                MOST_TEXT_BYTES >> 20
            );
            self.walk(&Table::read(self.path, self.format, self.wanted)?, with_values, &mut visit)
        };
        let layout = layout.with_context(|| file.to_string())?;
        require!(rows > 0, "{file}: it has no rows. Fill it in, or leave its key out");
        Ok(layout)
    }

    /// One more than can be kept, so that the limit is reported.
    fn further_columns(&self, header: &[String]) -> Vec<usize> {
        if !self.reads_further {
            return Vec::new();
        }
        let is_other = |&at: &usize| !CELLS.contains(&loose(&header[at]).as_str()) && is_further(&header[at]);
        (0..header.len()).filter(is_other).take(MOST_FURTHER + 1).collect()
    }

    fn walk(&self, table: &Table, with_values: bool, visit: &mut Visit) -> Result<Layout> {
        let layout = Layout::find(&table.columns, self.vector)?;
        let columns = CELLS.map(|name| table.column(name));
        let others = self.further_columns(&table.columns);
        let mut values = Vec::new();
        for row in &table.rows {
            values.clear();
            let mut parts = layout.columns.iter().filter(|_| with_values);
            let parsed = parts.try_for_each(|&column| layout.parse(&row.cells[column], &mut values));
            let cells = columns.map(|column| Some(row.cells[column?].as_str()));
            let further = others.iter().map(|&at| (&*table.columns[at], &*row.cells[at])).collect();
            visit(
                row.number,
                parsed.map(|()| Record { number: row.number, cells, values: &values, further }),
            )?;
        }
        Ok(layout)
    }

    fn stream(&self, with_values: bool, visit: &mut Visit) -> Result<Layout> {
        let mut layout = None;
        let mut number = 0;
        table::parquet::for_each_part(self.path, |part| {
            layout = Some(self.stream_part(part, with_values, &mut number, visit)?);
            Ok(())
        })?;
        layout.context("the table has no part")
    }

    /// `number` counts the rows of all parts.
    fn stream_part(
        &self,
        file: table::parquet::Reader,
        with_values: bool,
        number: &mut usize,
        visit: &mut Visit,
    ) -> Result<Layout> {
        let header = table::parquet::column_names(&file);
        let find = |name: &str| header.iter().position(|found| loose(found) == name);
        for name in self.wanted {
            require!(
                find(name).is_some(),
                "no column is named `{name}`; {}",
                suggest(name, header.iter().take(30))
            );
        }
        let layout = Layout::find(&header, self.vector)?;
        let columns = CELLS.map(find);
        let parts = if with_values { &layout.columns[..] } else { &[] };
        let mut others = self.further_columns(&header);
        others.retain(|&at| !file.schema().field(at).data_type().is_nested());
        let mut read: Vec<usize> = columns.iter().flatten().chain(parts).chain(&others).copied().collect();
        read.sort_unstable();
        let projection = ProjectionMask::roots(file.parquet_schema(), read.iter().copied());
        let mut values = Vec::new();
        for batch in file.with_projection(projection).build().map_err(table::parquet::unreadable)? {
            let batch = batch.map_err(table::parquet::unreadable)?;
            let array = |column: usize| batch.column(read.partition_point(|&other| other < column));
            let unfit = |column: usize, cause| {
                bad_input!("`{}` cannot be read ({cause}). Convert it", header[column])
            };
            let texts = columns.iter().map(|column| {
                column
                    .map(|at| table::parquet::texts(array(at), true).map_err(|cause| unfit(at, cause)))
                    .transpose()
            });
            let texts = texts.collect::<Result<Vec<_>>>()?;
            // A column that duda does not need is no reason to refuse the file.
            let other = |&at: &usize| Some((&*header[at], table::parquet::texts(array(at), false).ok()?));
            let others: Vec<(&str, Vec<String>)> = others.iter().filter_map(other).collect();
            let parts = parts.iter().map(|&at| Part::of(array(at)).map_err(|cause| unfit(at, cause)));
            let parts = parts.collect::<Result<Vec<_>>>()?;
            for row in 0..batch.num_rows() {
                *number += 1;
                values.clear();
                let parsed = parts.iter().try_for_each(|part| part.read(row, &layout, &mut values));
                let cells = std::array::from_fn(|cell| Some(texts[cell].as_ref()?[row].as_str()));
                let further = others.iter().map(|(name, cells)| (*name, &*cells[row])).collect();
                visit(*number, parsed.map(|()| Record { number: *number, cells, values: &values, further }))?;
            }
        }
        Ok(layout)
    }
}

type Visit<'a> = dyn FnMut(usize, Result<Record>) -> Result<()> + 'a;

/// A Parquet column that holds vectors, or one number of each.
enum Part {
    Lists(ArrayRef),
    Numbers(ArrayRef),
    Texts(Vec<String>),
}

impl Part {
    fn of(array: &ArrayRef) -> Result<Self> {
        // Arrow's casts are built without optimisation, so the usual types of number are read as they are.
        let readable =
            |kind: &DataType| if *kind == DataType::Float32 { DataType::Float32 } else { DataType::Float64 };
        Ok(match array.data_type() {
            DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
                Self::Lists(cast(array, &DataType::new_list(readable(item.data_type()), true))?)
            }
            kind if kind.is_nested() => {
                Self::Lists(cast(array, &DataType::new_list(DataType::Float64, true))?)
            }
            kind if kind.is_numeric() => Self::Numbers(cast(array, &readable(kind))?),
            _ => Self::Texts(table::parquet::texts(array, true)?),
        })
    }

    /// pandas writes NaN as null.
    fn read(&self, row: usize, layout: &Layout, values: &mut Vec<f64>) -> Result<()> {
        let numbers = match self {
            Self::Lists(lists) if lists.is_null(row) => return Ok(()),
            Self::Lists(lists) => lists.as_list::<i32>().value(row),
            Self::Numbers(numbers) => numbers.slice(row, 1),
            Self::Texts(cells) => return layout.parse(&cells[row], values),
        };
        match numbers.as_primitive_opt::<Float32Type>() {
            Some(singles) => values.extend(singles.iter().map(|value| value.map_or(f64::NAN, f64::from))),
            None => values
                .extend(numbers.as_primitive::<Float64Type>().iter().map(|value| value.unwrap_or(f64::NAN))),
        }
        Ok(())
    }
}
