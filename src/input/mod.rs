//! Users' files. `table` reads one as cells, `corpus` as labelled texts, and `own` as a model's results.

pub mod answers;
pub mod corpus;
pub mod label_cells;
pub mod own;
pub mod review;
pub mod table;
pub mod text;
mod text_columns;

pub use text_columns::TextColumns;
