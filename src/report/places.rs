//! Names a text as its owner knows it: by their own id, if they gave one, and by its row in their file.

use std::path::Path;

use anyhow::Result;

use crate::artifacts::{Examples, tables};
use crate::input::corpus::FILE_COLUMN;

/// For each text of an `examples` table, a name such as `id A17, row 12 of train.csv`.
pub fn places(examples: &Path) -> Result<Vec<String>> {
    let column = |name: &str| tables::named_column(examples, name);
    let (ids, files) = (column(Examples::SOURCE_ID)?, column(FILE_COLUMN)?);
    let place = |(text, row): (usize, &String)| {
        let id = ids.get(text).filter(|id| !id.is_empty()).map(|id| format!("id {id}, "));
        let file = files.get(text).map(|file| format!(" of {file}"));
        format!("{}row {row}{}", id.unwrap_or_default(), file.unwrap_or_default())
    };
    Ok(column("source_row")?.iter().enumerate().map(place).collect())
}
