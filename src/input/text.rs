//! The one cleaning that texts get.

use unicode_normalization::{UnicodeNormalization, is_nfc};

/// NFC, with each run of whitespace as one space and none at the ends.
pub fn clean(raw: &str) -> String {
    // Unicode counts U+0085 as whitespace, but in a corpus it is a misdecoded Windows-1252 ellipsis.
    // It stays, like the other C1 controls, for the audit to show.
    let is_space = |c: char| c.is_whitespace() && c != '\u{85}';
    let mut text = String::with_capacity(raw.len());
    for word in raw.split(is_space).filter(|word| !word.is_empty()) {
        if !text.is_empty() {
            text.push(' ');
        }
        text.push_str(word);
    }
    if is_nfc(&text) { text } else { text.nfc().collect() }
}

/// What is left of a column's or a label's name when case, spacing and accent composition are ignored.
pub fn loose(name: &str) -> String {
    clean(name).to_lowercase().replace(' ', "")
}

/// Whether a word, in any case, is in a list of lower-case words with spaces between them.
pub fn is_among(word: &str, list: &str) -> bool {
    let word = word.to_lowercase();
    list.split(' ').any(|known| known == word)
}
