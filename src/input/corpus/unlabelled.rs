//! Texts with no labels, such as an out-of-domain corpus.

use std::path::Path;

use anyhow::Result;
use indexmap::IndexMap;

use crate::input::TextColumns;
use crate::input::table::{Format, Table};
use crate::input::text::clean;
use crate::support::error::require;
use crate::support::files;
use crate::support::text_or_pair::TextOrPair;

pub struct UnlabelledText {
    /// The first row that has it.
    pub row: usize,
    pub text: String,
    pub second_text: Option<String>,
}

impl UnlabelledText {
    pub fn text_or_pair(&self) -> TextOrPair<'_> {
        TextOrPair::new(&self.text, &self.second_text)
    }
}

/// The distinct, cleaned texts or pairs. A `.txt` file has one text a line, unless columns are named.
pub fn unlabelled_texts(
    path: &Path,
    format: &Format,
    columns: Option<&TextColumns>,
    limit: Option<usize>,
) -> Result<Vec<UnlabelledText>> {
    let is_lines = columns.is_none() && files::has_extension(path, "txt");
    let columns = columns.cloned().unwrap_or_default();
    let names = columns.names();
    let table =
        if is_lines { Table::lines(path, format, names[0])? } else { Table::read(path, format, &names)? };
    let (first, second) = columns.find(&table, &path.display().to_string())?;
    let mut texts = IndexMap::new();
    for row in table.rows.iter().take(limit.unwrap_or(usize::MAX)) {
        let text = clean(&row.cells[first]);
        let second_text = second.map(|column| clean(&row.cells[column]));
        if !TextOrPair::new(&text, &second_text).sides().any(str::is_empty) {
            texts.entry((text, second_text)).or_insert(row.number);
        }
    }
    require!(!texts.is_empty(), "{}: there is no text in it. Fill it in, or raise `limit`", path.display());
    Ok(texts
        .into_iter()
        .map(|((text, second_text), row)| UnlabelledText { row, text, second_text })
        .collect())
}
