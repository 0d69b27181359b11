//! A Word file (Office Open XML): `text` reads its paragraphs, and `comments` writes a copy with comments.

mod comments;
mod package;
mod text;
mod xml;

use anyhow::{Context, Result};

pub use self::comments::Comment;
use self::package::Package;
use self::text::{Piece, Styles};
use super::Paragraph;
use crate::support::error::{bad_input, is_bad_input, require};

/// The start of the container that holds both an old `.doc` and an encrypted `.docx`.
const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0";
const ENCRYPTION_STREAM: &str = "EncryptedPackage";

pub struct WordFile {
    package: Package,
    /// The body, then the footnotes and the endnotes.
    parts: Vec<Part>,
    /// For each paragraph, its part and where its text stands there.
    places: Vec<(usize, Vec<Piece>)>,
}

struct Part {
    name: String,
    xml: String,
    /// That of Word's own elements, with its colon: nearly always `w:`.
    prefix: String,
    namespace: String,
}

impl WordFile {
    pub(super) fn read(bytes: Vec<u8>) -> Result<(Self, Vec<Paragraph>)> {
        if bytes.starts_with(COMPOUND_FILE) {
            let stream: Vec<u8> = ENCRYPTION_STREAM.encode_utf16().flat_map(u16::to_le_bytes).collect();
            return Err(match bytes.windows(stream.len()).any(|window| window == stream) {
                true => bad_input!("it is encrypted. Open it in Word, and save a copy with no password"),
                false => bad_input!("it is in Word's old .doc format, whatever its name. Save it as .docx"),
            });
        }
        Self::unpack(bytes).map_err(|error| match is_bad_input(&error) {
            true => error,
            false => bad_input!(
                "it is damaged, or no Word file ({error:#}). Open it in Word, and save it as .docx"
            ),
        })
    }

    fn unpack(bytes: Vec<u8>) -> Result<(Self, Vec<Paragraph>)> {
        let mut package = Package::open(bytes)?;
        let body = package.related("", "officeDocument")?.context("it names no document")?;
        let styles = match package.related(&body, "styles")? {
            Some(name) => Styles::read(&package.part(&name)?)?,
            None => Styles::default(),
        };
        let notes = [package.related(&body, "footnotes")?, package.related(&body, "endnotes")?];
        let mut file = Self { package, parts: Vec::new(), places: Vec::new() };
        let mut paragraphs = Vec::new();
        for name in [body].into_iter().chain(notes.into_iter().flatten()) {
            let xml = file.package.part(&name)?;
            let (part, found) = text::read(name, xml, &styles)?;
            for (paragraph, pieces) in found {
                paragraphs.push(paragraph);
                file.places.push((file.parts.len(), pieces));
            }
            file.parts.push(part);
        }
        let has_pictures = ["drawing>", "pict>"].iter().any(|end| file.parts[0].xml.contains(end));
        require!(
            !paragraphs.is_empty() || !has_pictures,
            "it has pictures and no text, so it is probably scanned. Run OCR on it"
        );
        Ok((file, paragraphs))
    }
}
