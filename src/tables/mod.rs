//! The tables: typed rows, their Arrow schemas, and Parquet files written a batch at a time.

mod cell;
mod io;
mod rows;

pub use cell::{Cell, Vector};
pub use io::{Column, Table, Writer, copy_with_columns, for_each, read, write, write_with_columns};
pub use rows::*;
