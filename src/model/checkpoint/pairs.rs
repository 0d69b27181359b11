//! Encodes a pair of texts as Transformers' `tokenizer(first, second, truncation=True, max_length=n)` does.

use tokenizers::{Encoding, Model, OffsetType, PostProcessor, Result, Tokenizer};

use super::long_texts::{needed_part, split_words};
use crate::model::Text;

/// How many special tokens a pair's joint encoding has.
pub fn special_tokens(tokenizer: &Tokenizer) -> usize {
    tokenizer.get_post_processor().map_or(0, |processor| processor.added_tokens(true))
}

/// The pair under the tokenizer's truncation, and whether any of it was lost. Each side alone has the words that
/// the joint encoding keeps of it.
///
/// The sides are cut here, because the tokenizer would pair every lost part of one with every lost part of the other.
pub fn encode(tokenizer: &Tokenizer, texts: [&str; 2], has_types: bool) -> Result<(Vec<u32>, bool)> {
    let truncation = tokenizer.get_truncation().ok_or("a pair needs a limit on its tokens")?;
    let mut sides = [Encoding::default(), Encoding::default()];
    let mut lengths = [0; 2];
    let mut is_cut = false;
    for (index, text) in texts.into_iter().enumerate() {
        let part = needed_part(tokenizer, text)?;
        is_cut |= part.len() < text.len();
        sides[index] = encode_uncut(tokenizer, part, index as u32)?;
        // Of a text too long to tokenize whole, the length is estimated. It decides only which side gets an odd token.
        lengths[index] = sides[index].len() * text.len().max(1) / part.len().max(1);
    }
    let kept = longest_first(lengths, truncation.max_length.saturating_sub(special_tokens(tokenizer)));
    for (side, kept) in sides.iter_mut().zip(kept) {
        side.truncate(kept, 0, truncation.direction);
        side.take_overflowing();
    }
    let [first, second] = sides;
    let alone = |side: &Encoding| tokenizer.post_process(side.clone(), None, true);
    let alone = [alone(&first)?, alone(&second)?];
    let joint = tokenizer.post_process(first, Some(second), true)?;
    let types = if has_types { joint.get_type_ids() } else { &[] };
    let pair = Text::pair(0, joint.get_ids(), types, alone.each_ref().map(Encoding::get_ids));
    Ok((pair.tokens, is_cut || kept != lengths))
}

/// A text's tokens with no special ones. The tokenizer's own method stops at its limit, which hides the longer side.
fn encode_uncut(tokenizer: &Tokenizer, text: &str, token_type: u32) -> Result<Encoding> {
    let mut words = split_words(tokenizer, text)?;
    words.tokenize(|word| tokenizer.get_model().tokenize(word.get()))?;
    // Without offsets, the type would be dropped.
    words.into_encoding(None, token_type, OffsetType::Byte)
}

/// How many tokens each side keeps when the longer is cut first. An odd token goes to the longer side, or to the
/// second if they are equal.
fn longest_first([first, second]: [usize; 2], room: usize) -> [usize; 2] {
    if first + second <= room {
        return [first, second];
    }
    let shorter = first.min(second).min(room / 2);
    if first > second { [room - shorter, shorter] } else { [shorter, room - shorter] }
}
