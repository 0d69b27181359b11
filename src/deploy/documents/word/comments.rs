//! Writes a copy of a Word file with comments. A run is split where a comment starts or ends, and each half
//! keeps its format.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::{Context, Result};
use quick_xml::escape::escape;

use super::package::{folder, relationships_of};
use super::text::Piece;
use super::xml::{Node, appended, local, walk};
use super::{Part, WordFile};
use crate::deploy::documents::is_unseen;

const CONTENT_TYPES: &str = "[Content_Types].xml";
const COMMENTS_TYPE: &str = "application/vnd.openxmlformats-officedocument.wordprocessingml.comments+xml";
const TRANSITIONAL_COMMENTS: &str =
    "http://schemas.openxmlformats.org/officeDocument/2006/relationships/comments";
const STRICT_COMMENTS: &str = "http://purl.oclc.org/ooxml/officeDocument/relationships/comments";
const NO_RELATIONSHIPS: &str =
    r#"<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships"/>"#;

pub struct Comment {
    pub paragraph: usize,
    /// What it is about, in the paragraph's text.
    pub bytes: Range<usize>,
    pub text: String,
}

/// Bytes of a part's XML, and what takes their place.
type Edit = (Range<usize>, String);

impl WordFile {
    pub fn with_comments(&mut self, comments: &[Comment]) -> Result<Vec<u8>> {
        let mut changed = BTreeMap::new();
        if comments.is_empty() {
            return self.package.with(changed);
        }
        let (name, existing) = self.comments_part(&mut changed)?;
        let mut first_id = 0;
        walk(&existing, |node, _| {
            if let Node::Open(tag) = node
                && local(tag.name()) == "comment"
            {
                first_id = first_id.max(
                    tag.attribute("id").and_then(|id| id.parse().ok()).map_or(0, |id: u32| u64::from(id) + 1),
                );
            }
        })?;

        let mut edits = vec![Vec::new(); self.parts.len()];
        let mut added = String::new();
        for (comment, id) in comments.iter().zip(first_id..) {
            let (part, pieces) = &self.places[comment.paragraph];
            edits[*part].extend(
                self.parts[*part].anchors(pieces, &comment.bytes, id).context("a comment has no text")?,
            );
            added += &format!(
                r#"<w:comment xmlns:w="{}" w:id="{id}" w:author="duda" w:initials="d"><w:p><w:r><w:t>{}</w:t></w:r></w:p></w:comment>"#,
                escape(&self.parts[0].namespace),
                escape(comment.text.replace(is_unseen, ""))
            );
        }
        changed.insert(name, appended(&existing, &added)?);
        for (part, edits) in self.parts.iter().zip(edits).filter(|(_, edits)| !edits.is_empty()) {
            changed.insert(part.name.clone(), edited(&part.xml, edits));
        }
        self.package.with(changed)
    }

    /// Its name and XML. If the file has none, `changed` gets the parts that must name a new one.
    fn comments_part(&mut self, changed: &mut BTreeMap<String, String>) -> Result<(String, String)> {
        let Part { name: body, namespace, .. } = &self.parts[0];
        if let Some(name) = self.package.related(body, "comments")? {
            return Ok((name.clone(), self.package.part(&name)?));
        }
        let name = format!("{}comments.xml", folder(body));
        let kind = if namespace.contains("purl.oclc.org") { STRICT_COMMENTS } else { TRANSITIONAL_COMMENTS };
        let list = relationships_of(body);
        let listed =
            if self.package.has(&list) { self.package.part(&list)? } else { NO_RELATIONSHIPS.into() };
        let relationship = format!(r#"<Relationship Id="rIdComments" Type="{kind}" Target="comments.xml"/>"#);
        changed.insert(list, appended(&listed, &relationship)?);
        let content_type =
            format!(r#"<Override PartName="/{}" ContentType="{COMMENTS_TYPE}"/>"#, escape(&name));
        changed.insert(CONTENT_TYPES.into(), appended(&self.package.part(CONTENT_TYPES)?, &content_type)?);
        Ok((
            name,
            format!(r#"<?xml version="1.0" encoding="UTF-8"?><w:comments xmlns:w="{}"/>"#, escape(namespace)),
        ))
    }
}

impl Part {
    /// The edits that mark where a comment starts and ends.
    fn anchors(&self, pieces: &[Piece], bytes: &Range<usize>, id: u64) -> Option<Vec<Edit>> {
        let w = &self.prefix;
        let start_mark = format!(r#"<{w}commentRangeStart {w}id="{id}"/>"#);
        let end_mark =
            format!(r#"<{w}commentRangeEnd {w}id="{id}"/><{w}r><{w}commentReference {w}id="{id}"/></{w}r>"#);
        let first = pieces.iter().find(|piece| piece.in_paragraph.end > bytes.start)?;
        let last = pieces.iter().rfind(|piece| piece.in_paragraph.start < bytes.end)?;
        // Word has no comments in a text box, so they go just before it.
        if let Some(at) = first.text_box {
            return Some(vec![(at..at, start_mark + &end_mark)]);
        }
        let text_tag = format!(r#"<{w}t xml:space="preserve">"#);
        let split = |piece: &Piece, at: usize, mark: String| {
            let format = &self.xml[piece.run.format.clone()];
            let halves = format!("</{w}t></{w}r>{mark}<{w}r>{format}{text_tag}");
            [(piece.run.text_tag.clone(), text_tag.clone()), (at..at, halves)]
        };
        let start = first.position(bytes.start).unwrap_or(first.in_xml.start);
        let end = last.position(bytes.end).unwrap_or(last.in_xml.end);
        Some([split(first, start, start_mark), split(last, end, end_mark)].concat())
    }
}

impl Piece {
    /// Where a byte of the paragraph is in the XML. None in an entity, which cannot be split.
    fn position(&self, byte: usize) -> Option<usize> {
        let offset = byte.checked_sub(self.in_paragraph.start)?;
        (self.in_paragraph.len() == self.in_xml.len() && offset <= self.in_xml.len())
            .then_some(self.in_xml.start + offset)
    }
}

fn edited(xml: &str, mut edits: Vec<Edit>) -> String {
    // Several comments may replace one start tag.
    let mut replaced = BTreeSet::new();
    edits.retain(|(bytes, _)| bytes.is_empty() || replaced.insert(bytes.start));
    edits.sort_by_key(|(bytes, _)| bytes.start);
    let mut result = String::new();
    let mut copied = 0;
    for (bytes, new) in edits {
        result.extend([&xml[copied..bytes.start], &new]);
        copied = bytes.end;
    }
    result + &xml[copied..]
}
