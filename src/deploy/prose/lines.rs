//! Decodes a stream a line at a time. Line ends are kept, so that offsets are the source's own.

use std::io::Read;

use anyhow::Result;
use encoding_rs::{Decoder, DecoderResult};

use super::Pause;
use crate::input::table::{Format, undecodable};
use crate::support::error::{bad_input, require};

/// A line is held whole, and copied a few times on its way to the output.
pub const MOST_LINE_BYTES: usize = 24 << 20;
const CHUNK: usize = 1 << 16;

pub struct Lines<R> {
    source: R,
    decoder: Decoder,
    text: String,
    /// How much of `text` has been handed out, and how much is known to hold no line end.
    taken: usize,
    searched: usize,
    /// Of the line that is being read.
    number: usize,
    /// How the source stopped, once it has.
    end: Option<DecoderResult>,
}

impl<R: Read> Lines<R> {
    pub fn new(source: R, format: &Format) -> Result<Self> {
        Ok(Self {
            source,
            decoder: format.encoding()?.new_decoder(),
            text: String::new(),
            taken: 0,
            searched: 0,
            number: 1,
            end: None,
        })
    }

    /// Whether the source has stopped, for now, in the middle of a line.
    pub fn is_within_a_line(&self) -> bool {
        self.taken < self.text.len()
    }

    /// The next line with its number. After a [`Pause`], it can be asked for again.
    pub fn next_line(&mut self) -> Result<Option<(usize, String)>> {
        loop {
            let found = self.text[self.searched..].find(['\n', '\r']).map(|at| self.searched + at);
            self.searched = found.unwrap_or(self.text.len());
            let stop = match (&self.text[self.searched..], &self.end) {
                ("" | "\r", None) => {
                    self.read_more()?;
                    continue;
                }
                ("", Some(DecoderResult::Malformed(..))) => {
                    return Err(undecodable(self.number, self.decoder.encoding()));
                }
                (rest, _) if rest.starts_with("\r\n") => self.searched + 2,
                (rest, _) => self.searched + rest.len().min(1),
            };
            let line = self.text[self.taken..stop].to_owned();
            require!(
                !line.contains('\0'),
                "line {} holds a zero byte, so this is not text. Save it as UTF-8, or set `encoding`",
                self.number
            );
            self.taken = stop;
            self.searched = stop;
            self.number += 1;
            return Ok((!line.is_empty()).then_some((self.number - 1, line)));
        }
    }

    fn read_more(&mut self) -> Result<()> {
        self.text.drain(..self.taken);
        self.searched -= self.taken;
        self.taken = 0;
        require!(
            self.text.len() <= MOST_LINE_BYTES,
            "line {} is over {} MiB. Break it into paragraphs",
            self.number,
            MOST_LINE_BYTES >> 20
        );
        let mut bytes = vec![0; CHUNK];
        let length = self.source.read(&mut bytes).map_err(|error| match error.downcast::<Pause>() {
            Ok(pause) => pause.into(),
            Err(error) => bad_input!("cannot be read: {error}. Check the path"),
        })?;
        // No byte decodes to more than three, and a few may be held over from the last chunk.
        self.text.reserve(3 * length + 32);
        let (result, _) =
            self.decoder.decode_to_string_without_replacement(&bytes[..length], &mut self.text, length == 0);
        self.end = (length == 0 || result != DecoderResult::InputEmpty).then_some(result);
        Ok(())
    }
}
