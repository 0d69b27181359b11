//! CSV that a spreadsheet opens without running any of it.

use anyhow::Result;

/// Puts an apostrophe before text that would be taken for a formula.
pub fn as_text(cell: &str) -> String {
    if cell.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{cell}") } else { cell.into() }
}

/// Text is quoted if it holds a semicolon or a tab too, since some locales split cells at those.
pub fn csv(rows: impl IntoIterator<Item = Vec<String>>) -> Result<String> {
    let mut bytes = Vec::new();
    for row in rows {
        let splits = row.iter().any(|cell| cell.contains([';', '\t']));
        let style = if splits { csv::QuoteStyle::NonNumeric } else { csv::QuoteStyle::Necessary };
        let mut writer = csv::WriterBuilder::new().quote_style(style).from_writer(&mut bytes);
        writer.write_record(row)?;
        writer.flush()?;
    }
    Ok(String::from_utf8(bytes)?)
}
