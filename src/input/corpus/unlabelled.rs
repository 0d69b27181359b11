//! Texts with no labels, such as an out-of-domain corpus.

use std::path::Path;

use anyhow::Result;
use indexmap::IndexMap;

use crate::input::table::{Format, Table};
use crate::input::text::clean;
use crate::support::error::require;
use crate::support::files;

/// The distinct, cleaned texts, each with its first row. A `.txt` file has one a line, unless a column is named.
pub fn unlabelled_texts(
    path: &Path,
    format: &Format,
    column: Option<&str>,
    limit: Option<usize>,
) -> Result<Vec<(usize, String)>> {
    let is_lines = column.is_none() && files::has_extension(path, "txt");
    let name = column.unwrap_or("text");
    let table =
        if is_lines { Table::lines(path, format, name)? } else { Table::read(path, format, &[name])? };
    let mut texts = IndexMap::new();
    let column = table.column(name);
    for row in table.rows.iter().take(limit.unwrap_or(usize::MAX)) {
        if let Some(text) = column.map(|column| clean(&row.cells[column])).filter(|text| !text.is_empty()) {
            texts.entry(text).or_insert(row.number);
        }
    }
    require!(!texts.is_empty(), "{}: there is no text in it. Fill it in, or raise `limit`", path.display());
    Ok(texts.into_iter().map(|(text, row)| (row, text)).collect())
}
