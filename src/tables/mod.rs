//! The tables: typed rows, their Arrow schemas, and Parquet files written a batch at a time.

mod cell;
mod io;
mod rows;

pub use cell::{Cell, Vector};
pub use io::{
    Column, Table, Writer, copy_with_columns, first_in, for_each, for_each_in, read, stream, write,
    write_with_columns,
};
pub use rows::*;
