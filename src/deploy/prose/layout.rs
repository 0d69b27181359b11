//! Joins lines into paragraphs, leaves Markdown's marks and code out, and hands on the sentences.

use std::collections::VecDeque;
use std::io::Read;

use anyhow::Result;

use super::Lines;
use super::boundaries::{split, starts_sentence};
use crate::input::text::{clean, is_among};
use crate::support::patterns::patterns;

/// A paragraph of more bytes gives up its finished sentences, so that memory stays flat.
const HELD: usize = 4096;
/// A line of this many characters was probably wrapped, and so goes on in the next.
const WRAPPED: std::ops::Range<usize> = 60..125;
/// A line that ends in one of these goes on too.
const LINKS: &str = "a al con de del e el en la las los o para por que un una y";

patterns! {
    ENTRY = r"^\s*(?:[-*+•·–]|[0-9]{1,3}[.)]|[a-z]\))\s+";
    QUOTE = r"^(?:\s*>)+";
    HEADING = r"^\s*#{1,6}\s";
    FENCE = r"^\s*(```|~~~)";
    DEFINITION = r"^\s*\[[^\]]+\]:\s*\S+\s*$";
    // With no letter in it, `[3][4]` is the marks of two notes.
    LINK = r"!?\[([^\[\]]*)\]\([^()]*\)|!?\[([^\[\]]*\pL[^\[\]]*)\]\[[^\[\]]*\]";
    INLINE = r"\*+\b|\b\*+|\*\*+|\b_+|_+\b|`+|</?[A-Za-z][^<>]*>|<!--.*?-->";
}

#[derive(Debug, PartialEq)]
pub struct Sentence {
    /// The line that it starts on, from 1.
    pub line: usize,
    /// Its characters in the source, from 0 and after any byte order mark.
    pub start: usize,
    pub end: usize,
    pub text: String,
}

pub struct Prose<R> {
    lines: Lines<R>,
    is_markdown: bool,
    /// The mark that will close the code or the front matter being skipped.
    fence: Option<String>,
    /// The source's latest characters, with spaces for those that are only marks.
    held: String,
    /// Where `held` starts.
    line: usize,
    offset: usize,
    /// Whether the last line can end a sentence that has no stop.
    may_end: bool,
    ready: VecDeque<Sentence>,
}

impl<R: Read> Prose<R> {
    pub fn new(lines: Lines<R>, is_markdown: bool) -> Self {
        Self {
            lines,
            is_markdown,
            fence: None,
            held: String::new(),
            line: 1,
            offset: 0,
            may_end: false,
            ready: VecDeque::new(),
        }
    }

    fn add(&mut self, number: usize, line: &str) {
        let quote = QUOTE.find(line).filter(|_| self.is_markdown).map_or(0, |found| found.end());
        let body = &line[quote..];
        let heading = HEADING.find(body).filter(|_| self.is_markdown);
        let is_code = self.is_markdown && self.is_code(number, body);
        let is_row = self.is_markdown && body.trim_start().starts_with('|');
        let mark = heading.or_else(|| ENTRY.find(body)).map(|found| quote + found.end());
        let is_blank =
            !body.contains(char::is_alphanumeric) && !body.trim_start().starts_with(['.', '»', '”', ')']);
        if is_code || is_row || is_blank || mark.is_some() || (self.may_end && starts_sentence(body)) {
            self.release(true);
        }
        let (marks, words) = line.split_at(if is_code { line.len() } else { mark.unwrap_or(quote) });
        self.held.extend(marks.chars().map(|c| if "\r\n".contains(c) { c } else { ' ' }));
        for cell in words.split_inclusive(|c| is_row && c == '|') {
            self.held += &if is_row { cell.replace('|', " ") } else { cell.into() };
            if is_row || heading.is_some() {
                self.release(true);
            }
        }
        let words = words.trim_end();
        self.may_end = !WRAPPED.contains(&words.chars().count())
            && !words.ends_with([',', '.'])
            && !is_among(words.rsplit(' ').next().unwrap_or_default(), LINKS);
        if self.held.len() > HELD {
            self.release(false);
        }
    }

    fn is_code(&mut self, number: usize, line: &str) -> bool {
        if let Some(fence) = &self.fence {
            self.fence = (!line.trim_start().starts_with(fence)).then(|| fence.clone());
            return true;
        }
        let front_matter = (number == 1 && line.trim_end() == "---").then(|| "---".into());
        self.fence = FENCE.captures(line).map(|found| found[1].to_owned()).or(front_matter);
        self.fence.is_some() || DEFINITION.is_match(line)
    }

    /// Hands on the held sentences. Unless the paragraph has ended, the last may go on.
    fn release(&mut self, has_ended: bool) {
        let held = self.held.clone();
        let mut spans = split(&self.held);
        let kept = if has_ended { None } else { spans.pop_if(|last| last.len() < 16 * HELD) };
        let mut passed = 0;
        let mut pass = |to: usize| {
            let text = &held[std::mem::replace(&mut passed, to)..to];
            self.line += text.matches(['\n', '\r']).count() - text.matches("\r\n").count();
            self.offset += text.chars().count();
            (self.line, self.offset)
        };
        for span in spans {
            let (line, start) = pass(span.start);
            let (_, end) = pass(span.end);
            let text = clean(&held[span]);
            let text = if self.is_markdown {
                clean(&INLINE.replace_all(&LINK.replace_all(&text, "$1$2"), ""))
            } else {
                text
            };
            self.ready.extend(text.contains(char::is_alphanumeric).then_some(Sentence {
                line,
                start,
                end,
                text,
            }));
        }
        let rest = kept.map_or(held.len(), |span| span.start);
        pass(rest);
        self.held.drain(..rest);
    }
}

impl<R: Read> Iterator for Prose<R> {
    type Item = Result<Sentence>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.ready.is_empty() {
            match self.lines.next_line() {
                Ok(Some((number, line))) => self.add(number, &line),
                Ok(None) if self.held.is_empty() => return None,
                Ok(None) => self.release(true),
                Err(error) => return Some(Err(error)),
            }
        }
        self.ready.pop_front().map(Ok)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::table::Format;

    fn read(source: &[u8], is_markdown: bool) -> Result<Vec<Sentence>> {
        Prose::new(Lines::new(source, &Format::default())?, is_markdown).collect()
    }

    fn texts(source: &str, is_markdown: bool) -> String {
        let found = read(source.as_bytes(), is_markdown).unwrap();
        found
            .iter()
            .map(|sentence| format!("{}:{}", sentence.line, sentence.text))
            .collect::<Vec<_>>()
            .join("|")
    }

    #[test]
    fn titles_and_entries_stand_alone_and_wrapped_lines_join() {
        let source = "Título\nLa carta llegó de\nMadrid y\nera breve. Dice:\n- uno\n2) dos\n\nfin";
        for end in ["\n", "\r\n", "\r"] {
            let expected = "1:Título|2:La carta llegó de Madrid y era breve.|4:Dice:|5:uno|6:dos|8:fin";
            assert_eq!(texts(&source.replace('\n', end), false), expected);
        }
    }

    #[test]
    fn markdown_loses_its_marks_and_its_code() {
        let source = "---\na: b\n---\n# Un *título*\nvea [esto](http://a.b/c). **Ya.**\n```sh\nls. Más\n```\n> Cita\n> larga.\n\n| a | b |\n|---|---|\n";
        assert_eq!(texts(source, true), "4:Un título|5:vea esto.|5:Ya.|9:Cita larga.|12:a|12:b");
    }

    #[test]
    fn offsets_are_the_sources_characters_in_any_encoding_and_at_any_length() {
        let source = "¿Él comió ñoquis? Sí, señor.\r\n".repeat(5000);
        let characters: Vec<char> = source.chars().collect();
        let found = read(source.as_bytes(), false).unwrap();
        assert_eq!((found.len(), found[9999].line), (10_000, 5000));
        assert!(found.iter().all(|sentence| String::from_iter(&characters[sentence.start..sentence.end]) == sentence.text));
        let utf16: Vec<u8> = format!("\u{feff}{source}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(read(&utf16, false).unwrap(), found);
        assert!(
            read(b"Hola.\nAdi\xf3s.", false).unwrap_err().to_string().contains("line 2 is not valid UTF-8")
        );
    }
}
