//! CSV that a spreadsheet opens without running any of it.

use anyhow::Result;
use serde_json::Value;

/// Puts an apostrophe before text that would be taken for a formula.
pub fn as_text(cell: &str) -> String {
    if cell.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{cell}") } else { cell.into() }
}

/// The same, but a negative number stays one.
pub fn as_number_or_text(cell: &str) -> String {
    if cell.replace(',', ".").parse::<f64>().is_ok_and(f64::is_finite) { cell.into() } else { as_text(cell) }
}

pub fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => as_text(text),
        other => other.to_string(),
    }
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
