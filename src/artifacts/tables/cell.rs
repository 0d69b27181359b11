//! How each Rust type of a row's field is held in an Arrow column.

use std::sync::Arc;

use anyhow::{Context, Result};
use arrow_array::builder::{BooleanBuilder, ListBuilder, StringBuilder};
use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int64Type, UInt32Type};
use arrow_array::{
    Array, ArrayRef, BooleanArray, FixedSizeListArray, Float32Array, Float64Array, Int64Array, ListArray,
    StringArray,
};
use arrow_schema::{DataType, Field};

use crate::artifacts::{Conclusion, FoldId, Role, TextId};
use crate::maths::stats::{Labels, Metric};
use crate::maths::task::TaskType;

const WRONG_TYPE: &str = "the column has another type";

pub trait Cell: Sized {
    /// The type as the documentation names it.
    const TYPE: &'static str;
    const NULLABLE: bool = false;

    fn array<'a>(cells: impl Iterator<Item = Option<&'a Self>>) -> ArrayRef
    where
        Self: 'a;

    fn read(array: &dyn Array, row: usize) -> Result<Self>;
}

macro_rules! cell {
    ($type:ty, $name:literal, |$cells:ident| $array:expr, |$column:ident, $row:ident| $read:expr) => {
        impl Cell for $type {
            const TYPE: &'static str = $name;

            fn array<'a>($cells: impl Iterator<Item = Option<&'a Self>>) -> ArrayRef {
                Arc::new($array)
            }

            fn read($column: &dyn Array, $row: usize) -> Result<Self> {
                (|| Some($read))().context(WRONG_TYPE)
            }
        }
    };
}

cell!(
    usize,
    "int64",
    |cells| cells.map(|cell| cell.map(|&n| n as i64)).collect::<Int64Array>(),
    |column, row| column.as_primitive_opt::<Int64Type>()?.value(row) as usize
);
cell!(
    TextId,
    "int64",
    |cells| cells.map(|cell| cell.map(|id| id.0 as i64)).collect::<Int64Array>(),
    |column, row| TextId(usize::read(column, row).ok()?)
);
cell!(
    FoldId,
    "int64",
    |cells| cells.map(|cell| cell.map(|fold| fold.0 as i64)).collect::<Int64Array>(),
    |column, row| FoldId(usize::read(column, row).ok()?)
);
cell!(f64, "double", |cells| cells.map(Option::<&f64>::copied).collect::<Float64Array>(), |column, row| {
    column.as_primitive_opt::<Float64Type>()?.value(row)
});
cell!(
    bool,
    "boolean",
    |cells| cells.map(Option::<&bool>::copied).collect::<BooleanArray>(),
    |column, row| column.as_boolean_opt()?.value(row)
);
cell!(
    Conclusion,
    "string",
    |cells| cells.map(|cell| cell.map(|conclusion| conclusion.name())).collect::<StringArray>(),
    |column, row| Conclusion::parse(column.as_string_opt::<i32>()?.value(row))?
);
cell!(
    Metric,
    "string",
    |cells| cells.map(|cell| cell.map(|metric| metric.name())).collect::<StringArray>(),
    |column, row| Metric::named(column.as_string_opt::<i32>()?.value(row))
);
cell!(String, "string", |cells| cells.collect::<StringArray>(), |column, row| column
    .as_string_opt::<i32>()?
    .value(row)
    .to_owned());
cell!(
    Role,
    "string",
    |cells| cells.map(|cell| cell.map(|role| role.name())).collect::<StringArray>(),
    |column, row| Role::parse(column.as_string_opt::<i32>()?.value(row))?
);
cell!(
    Vec<f64>,
    "list of double",
    |cells| ListArray::from_iter_primitive::<Float64Type, _, _>(
        cells.map(|cell| Some(cell?.iter().copied().map(Some)))
    ),
    |column, row| column
        .as_list_opt::<i32>()?
        .value(row)
        .as_primitive_opt::<Float64Type>()?
        .values()
        .to_vec()
);
cell!(
    Labels,
    "list of int64",
    |cells| ListArray::from_iter_primitive::<Int64Type, _, _>(
        cells.map(|cell| Some(cell?.iter().map(|class| Some(class as i64))))
    ),
    |column, row| column
        .as_list_opt::<i32>()?
        .value(row)
        .as_primitive_opt::<Int64Type>()?
        .values()
        .iter()
        .map(|&class| class as usize)
        .collect()
);
cell!(
    TaskType,
    "string",
    |cells| cells.map(|cell| cell.map(|task| task.about().name)).collect::<StringArray>(),
    |column, row| {
        let name = column.as_string_opt::<i32>()?.value(row);
        TaskType::ALL.into_iter().find(|task| task.about().name == name)?
    }
);
cell!(
    Vec<u32>,
    "list of uint32",
    |cells| ListArray::from_iter_primitive::<UInt32Type, _, _>(
        cells.map(|cell| Some(cell?.iter().copied().map(Some)))
    ),
    |column, row| column.as_list_opt::<i32>()?.value(row).as_primitive_opt::<UInt32Type>()?.values().to_vec()
);

cell!(Vec<bool>, "list of boolean", |cells| boolean_lists(cells), |column, row| column
    .as_list_opt::<i32>()?
    .value(row)
    .as_boolean_opt()?
    .values()
    .iter()
    .collect());

fn boolean_lists<'a>(cells: impl Iterator<Item = Option<&'a Vec<bool>>>) -> ListArray {
    let mut lists = ListBuilder::new(BooleanBuilder::new());
    lists.extend(cells.map(|cell| Some(cell?.iter().copied().map(Some))));
    lists.finish()
}

cell!(Vec<String>, "list of string", |cells| string_lists(cells), |column, row| column
    .as_list_opt::<i32>()?
    .value(row)
    .as_string_opt::<i32>()?
    .iter()
    .flatten()
    .map(String::from)
    .collect());

fn string_lists<'a>(cells: impl Iterator<Item = Option<&'a Vec<String>>>) -> ListArray {
    let mut lists = ListBuilder::new(StringBuilder::new());
    lists.extend(cells.map(|cell| Some(cell?.iter().map(Some))));
    lists.finish()
}

/// A list that has one length in every row of a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Vector(pub Vec<f32>);

cell!(
    Vector,
    "fixed-size list of float",
    |cells| fixed_size_list(cells.flatten().collect()),
    |column, row| Vector(
        column.as_fixed_size_list_opt()?.value(row).as_primitive_opt::<Float32Type>()?.values().to_vec()
    )
);

fn fixed_size_list(vectors: Vec<&Vector>) -> FixedSizeListArray {
    let width = vectors.first().map_or(1, |vector| vector.0.len());
    let values = Float32Array::from_iter_values(vectors.iter().flat_map(|vector| vector.0.iter().copied()));
    let item = Arc::new(Field::new_list_field(DataType::Float32, true));
    FixedSizeListArray::new(item, width as i32, Arc::new(values), None)
}

impl<T: Cell> Cell for Option<T> {
    const TYPE: &'static str = T::TYPE;
    const NULLABLE: bool = true;

    fn array<'a>(cells: impl Iterator<Item = Option<&'a Self>>) -> ArrayRef
    where
        Self: 'a,
    {
        T::array(cells.map(|cell| cell?.as_ref()))
    }

    fn read(array: &dyn Array, row: usize) -> Result<Self> {
        array.is_valid(row).then(|| T::read(array, row)).transpose()
    }
}
