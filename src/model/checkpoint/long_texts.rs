//! Tokenizes texts of any length in little memory. A tokenizer takes over 100 bytes for each byte that it is
//! given, so it is given only the end of a long text that a model reads.

use rayon::prelude::*;
use tokenizers::{
    OffsetReferential, OffsetType, PreTokenizedString, PreTokenizer, Result, Tokenizer, TruncationDirection,
};

/// A text of up to this many bytes is tokenized whole, beside others. Longer ones take turns.
const SHORT_BYTES: usize = 16 << 10;
/// The most that is tokenized of a text with very few breaks between words. A table's cell is no longer.
const MOST_BYTES: usize = 1 << 20;
/// A cut changes the word that it falls in, or the few that an added token would have joined.
const SPARE_WORDS: usize = 64;

/// Applies `encode` to every item: side by side to those with few `bytes`, and to the others in turn.
pub fn encode_each<T: Sync, E: Send>(
    items: &[T],
    bytes: impl Fn(&T) -> usize + Sync,
    encode: impl Fn(&T) -> Result<E> + Sync,
) -> Result<Vec<E>> {
    let short: Vec<_> =
        items.par_iter().map(|item| (bytes(item) <= SHORT_BYTES).then(|| encode(item))).collect();
    short.into_iter().zip(items).map(|(done, item)| done.unwrap_or_else(|| encode(item))).collect()
}

/// A text's ids under the tokenizer's truncation, and whether any of the text was lost.
pub fn encode(tokenizer: &Tokenizer, text: &str) -> Result<(Vec<u32>, bool)> {
    let part = needed_part(tokenizer, text)?;
    let encoding = tokenizer.encode_fast(part, true)?;
    Ok((encoding.get_ids().into(), part.len() < text.len() || !encoding.get_overflowing().is_empty()))
}

/// A part with more words than the truncation keeps tokens. Each word is tokenized by itself and gives at least
/// one token, so the part's ids are those of the whole text.
pub fn needed_part<'a>(tokenizer: &Tokenizer, text: &'a str) -> Result<&'a str> {
    let Some(truncation) = tokenizer.get_truncation() else { return Ok(text) };
    let mut bytes = SHORT_BYTES;
    while bytes < text.len() {
        let part = match truncation.direction {
            TruncationDirection::Right => &text[..text.floor_char_boundary(bytes)],
            TruncationDirection::Left => &text[text.ceil_char_boundary(text.len() - bytes)..],
        };
        if bytes >= MOST_BYTES || count_words(tokenizer, part)? >= truncation.max_length + SPARE_WORDS {
            return Ok(part);
        }
        bytes *= 4;
    }
    Ok(text)
}

fn count_words(tokenizer: &Tokenizer, text: &str) -> Result<usize> {
    Ok(split_words(tokenizer, text)?.get_splits(OffsetReferential::Normalized, OffsetType::None).len())
}

/// The pieces that the tokenizer's model is handed one by one.
pub fn split_words(tokenizer: &Tokenizer, text: &str) -> Result<PreTokenizedString> {
    let mut words = tokenizer.get_added_vocabulary().extract_and_normalize(tokenizer.get_normalizer(), text);
    if let Some(splitter) = tokenizer.get_pre_tokenizer() {
        splitter.pre_tokenize(&mut words)?;
    }
    Ok(words)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use tokenizers::TruncationParams;

    use super::*;

    /// One tokenizer of each kind of model, with that kind's usual way to split words.
    fn tokenizers() -> [Tokenizer; 3] {
        let numbered = |tokens: &str| Value::from_iter(tokens.split(' ').zip(0..));
        let pieces: Vec<Value> =
            "<unk> ▁ a b ñ , aa ab ▁a aab".split(' ').map(|piece| json!([piece, -1.0])).collect();
        [
            json!({
                "normalizer": {"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "lowercase": false},
                "pre_tokenizer": {"type": "BertPreTokenizer"},
                "model": {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
                    "max_input_chars_per_word": 100, "vocab": numbered("[UNK] a b ñ , ab ##a ##b ##ñ")},
            }),
            json!({
                "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true},
                "model": {"type": "BPE", "vocab": numbered("a b Ġ Ã ± , aa ab Ġa"), "merges": ["a a", "a b", "Ġ a"]},
            }),
            json!({
                "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"},
                "model": {"type": "Unigram", "unk_id": 0, "vocab": pieces},
            }),
        ]
        .map(|described| described.to_string().parse().unwrap())
    }

    #[test]
    fn a_long_text_gets_the_ids_of_the_whole_text() {
        let words = "ab ñaa b, aab ".repeat(2000);
        let texts = [
            "ab ña".into(),
            words.clone(),
            words.replace(' ', ""),
            format!("b {} {words} {} b", "a".repeat(20_001), "ñ".repeat(9000)),
            format!("b{}ab", " ".repeat(20_000)),
        ];
        for mut tokenizer in tokenizers() {
            for direction in [TruncationDirection::Right, TruncationDirection::Left] {
                let truncation = TruncationParams { max_length: 31, direction, ..Default::default() };
                tokenizer.with_truncation(Some(truncation)).unwrap();
                assert!(needed_part(&tokenizer, &words).unwrap().len() <= SHORT_BYTES);
                let found = encode_each(&texts, String::len, |text| encode(&tokenizer, text)).unwrap();
                for (text, (ids, _)) in texts.iter().zip(&found) {
                    assert_eq!(ids, tokenizer.encode_fast(text.as_str(), true).unwrap().get_ids());
                }
                assert_eq!((found[0].1, found[1].1), (false, true));
            }
        }
    }
}
