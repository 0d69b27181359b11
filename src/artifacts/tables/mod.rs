//! The tables: typed rows, their Arrow schemas, and Parquet files written a batch at a time.

mod answers;
mod cell;
mod decisions;
mod diagnoses;
mod io;
mod lexical;
mod reference;
mod rows;

pub use answers::*;
pub use cell::{Cell, Vector};
pub use decisions::*;
pub use diagnoses::*;
pub use io::{
    Column, Sink, Table, Writer, column_names, copy_with_columns, free_names, named_column, names_apart_from,
    read, stream, stream_file, stream_in, text_column, widen, write, write_with_columns,
};
pub use lexical::*;
pub use reference::{catalogue, reference};
pub use rows::*;
