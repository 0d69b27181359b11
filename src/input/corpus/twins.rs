//! Texts that differ only in what many tokenizers ignore, so that a model may read them as one.

use std::collections::HashSet;

use unicode_normalization::UnicodeNormalization;

use crate::support::patterns::patterns;
use crate::support::text_or_pair::TextOrPair;

patterns! {
    // Accents, controls and invisible characters, spaces, and the mark of an undecodable one.
    IGNORED = r"[\p{M}\p{Cc}\p{Cf}\p{Co}\s\u{fffd}]+";
}

/// What twins have in common: the text without case, accents, spacing, invisible characters, and forms such as
/// ligatures and full-width letters. It depends on no model, so that every model gets the same folds.
pub fn twin_key(text: &str) -> String {
    let lower: String = text.nfkd().flat_map(char::to_lowercase).collect();
    // A capital sigma is lowered without regard to its place in the word.
    IGNORED.replace_all(&lower, "").replace('ς', "σ")
}

/// What twins have in common, where they may be pairs: the [`twin_key`] of each side, in order.
pub fn twins_identity(text: TextOrPair) -> String {
    text.identity_by(twin_key)
}

/// The texts that some pairs have on either side, to find other pairs that share one.
pub struct KnownSides(HashSet<String>);

impl KnownSides {
    pub fn of<'a>(pairs: impl Iterator<Item = TextOrPair<'a>>) -> Self {
        Self(pairs.flat_map(TextOrPair::sides).map(twin_key).collect())
    }

    pub fn has_any_of(&self, pair: TextOrPair) -> bool {
        pair.sides().any(|side| self.0.contains(&twin_key(side)))
    }
}
