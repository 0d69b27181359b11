//! What names a text in a review sheet. It outlasts new rows and a new order, and a spreadsheet leaves it alone.
//!
//! Users keep their sheets, so the form must never change.

use std::collections::HashMap;

use crate::input::text::loose;

/// The part of a key that stands for the text.
pub fn of_text(key: &str) -> &str {
    key.split('-').next().unwrap_or(key)
}

/// From the identity of each text or pair, or its id where there are no texts, and its label in the source file. A
/// key has a hash of each, and numbers the rows that repeat both.
pub fn keys<'a>(rows: impl Iterator<Item = (&'a str, &'a str)>) -> Vec<String> {
    let mut seen: HashMap<String, usize> = HashMap::new();
    let key = |(text, label): (&str, &str)| {
        let [text, label] = [text, &loose(label)].map(|part| blake3::hash(part.as_bytes()).to_hex());
        let stem = format!("t{}-{}", &text[..14], &label[..6]);
        let count = seen.entry(stem.clone()).or_default();
        *count += 1;
        format!("{stem}-{count}")
    };
    rows.map(key).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The hash is BLAKE3's published one of the empty input.
    #[test]
    fn the_form_stays_and_repeats_are_numbered() {
        assert_eq!(
            keys([("", ""), ("", " ")].into_iter()),
            ["taf1349b9f5f9a1-af1349-1", "taf1349b9f5f9a1-af1349-2"]
        );
    }
}
