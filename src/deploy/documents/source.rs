//! A document's whole text, and where its paragraphs are in it.

use std::ops::Range;

use super::{Paragraph, Role, WordFile};

#[derive(Default)]
pub struct Source {
    /// A text file's own characters. A document's paragraphs, with a blank line between them.
    pub text: String,
    pub is_markdown: bool,
    /// Empty for a text file.
    pub paragraphs: Vec<Placed>,
    pub word_file: Option<WordFile>,
}

pub struct Placed {
    pub bytes: Range<usize>,
    /// How many characters stand before it.
    pub start: usize,
    pub is_heading: bool,
}

impl Source {
    pub(super) fn of(paragraphs: &[Paragraph]) -> Self {
        let mut source = Self::default();
        let mut start = 0;
        for Paragraph { text, role } in paragraphs {
            let gap = if source.paragraphs.is_empty() { "" } else { "\n\n" };
            let mark = if *role == Role::ListEntry { "- " } else { "" };
            source.text.extend([gap, mark, text]);
            start += gap.len() + mark.len();
            let bytes = source.text.len() - text.len()..source.text.len();
            source.paragraphs.push(Placed { bytes, start, is_heading: *role == Role::Heading });
            start += text.chars().count();
        }
        source
    }

    /// The paragraph that holds a byte of the text, and the byte's place in it.
    pub fn locate(&self, byte: usize) -> Option<(usize, usize)> {
        let paragraph =
            self.paragraphs.partition_point(|placed| placed.bytes.start <= byte).checked_sub(1)?;
        Some((paragraph, byte - self.paragraphs[paragraph].bytes.start))
    }
}
