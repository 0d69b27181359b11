//! The paragraphs of a Word file's part, as they read with every tracked change accepted.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Result, ensure};

use super::Part;
use super::xml::{Node, Tag, local, walk};
use crate::deploy::documents::{Paragraph, Role, is_unseen, raised};
use crate::input::text::is_among;

/// Text that was deleted or moved away, formats as they were, and a second copy for older programs.
const SKIPPED: &str = "del movefrom pprchange rprchange fallback";
/// The outline level of body text.
const NO_LEVEL: &str = "9";
/// Bounds a chain of styles that are based on each other.
const MOST_ANCESTORS: usize = 16;

/// A stretch of a paragraph's text, and where it stands in the XML.
pub struct Piece {
    pub in_paragraph: Range<usize>,
    pub in_xml: Range<usize>,
    pub run: Run,
    /// Where the run that holds its text box starts, if it is in one.
    pub text_box: Option<usize>,
}

/// Word's unit of text in one format.
#[derive(Clone, Default)]
pub struct Run {
    start: usize,
    /// The element that holds its format.
    pub format: Range<usize>,
    /// The start tag of its latest text.
    pub text_tag: Range<usize>,
    is_hidden: bool,
    is_raised: bool,
}

/// By each style's id, the role that it gives and the style that it is based on.
#[derive(Default)]
pub struct Styles(HashMap<String, (Option<Role>, String)>);

impl Styles {
    /// An id is in the user's language, but the names of Word's own styles are in English.
    pub fn read(xml: &str) -> Result<Self> {
        let mut styles = Self::default();
        let mut id = String::new();
        walk(xml, |node, _| {
            let Node::Open(tag) = node else { return };
            id = tag.attribute("styleId").unwrap_or(std::mem::take(&mut id));
            let (role, based_on) = styles.0.entry(id.clone()).or_default();
            let value = tag.attribute("val").unwrap_or_default();
            match local(tag.name()) {
                "name" if is_among(value.split(' ').next().unwrap_or_default(), "heading title subtitle") => {
                    *role = Some(Role::Heading);
                }
                "basedOn" => *based_on = value,
                _ => *role = role.filter(|role| *role == Role::Heading).or(role_of(&tag)).or(*role),
            }
        })?;
        Ok(styles)
    }

    fn role(&self, id: &str) -> Option<Role> {
        let chain = std::iter::successors(self.0.get(id), |(_, based_on)| self.0.get(based_on));
        chain.take(MOST_ANCESTORS).find_map(|(role, _)| *role)
    }
}

/// The role that a paragraph's property gives it.
fn role_of(tag: &Tag) -> Option<Role> {
    match (local(tag.name()), tag.attribute("val")?.as_str()) {
        ("outlineLvl", level) if level != NO_LEVEL => Some(Role::Heading),
        ("numId", list) if list != "0" => Some(Role::ListEntry),
        _ => None,
    }
}

type Placed = (Paragraph, Vec<Piece>);

pub fn read(name: String, xml: String, styles: &Styles) -> Result<(Part, Vec<Placed>)> {
    let mut reader = Reader::default();
    walk(&xml, |node, bytes| match node {
        Node::Open(tag) => reader.open(&tag, bytes, styles),
        Node::Close(name) => reader.close(name, bytes),
        Node::Text(text) if reader.is_in_text => reader.add(text, bytes),
        Node::Text(_) => {}
    })?;
    let (prefix, namespace) = reader.root.unwrap_or_default();
    ensure!(namespace.contains("wordprocessingml"), "{name} is not Word's XML");
    Ok((Part { name, xml, prefix, namespace }, reader.finished))
}

#[derive(Default)]
struct Reader {
    /// The root element's prefix and namespace.
    root: Option<(String, String)>,
    finished: Vec<Placed>,
    /// A text box has paragraphs of its own, inside a run.
    paragraphs: Vec<Placed>,
    runs: Vec<Run>,
    /// How many elements are open in one that is being skipped.
    skipped: usize,
    is_in_text: bool,
}

impl Reader {
    /// Drawings and formulas have a `p`, an `r` and a `t` too, under other prefixes.
    fn own_name<'a>(&self, name: &'a str) -> &'a str {
        self.root.as_ref().and_then(|(prefix, _)| name.strip_prefix(prefix)).unwrap_or_default()
    }

    fn open(&mut self, tag: &Tag, bytes: Range<usize>, styles: &Styles) {
        self.root.get_or_insert_with(|| {
            let prefix = tag.name().trim_end_matches(local(tag.name()));
            (prefix.into(), tag.attribute(prefix.trim_end_matches(':')).unwrap_or_default())
        });
        if self.skipped > 0 || is_among(local(tag.name()), SKIPPED) {
            self.skipped += 1;
            return;
        }
        let name = self.own_name(tag.name());
        let is_in_run = !self.runs.is_empty() && self.runs.len() >= self.paragraphs.len();
        match (name, self.runs.last_mut().filter(|_| is_in_run)) {
            ("p", _) => self.paragraphs.push(Placed::default()),
            ("r", _) => self.runs.push(Run { start: bytes.start, ..Run::default() }),
            ("rPr", Some(run)) => run.format = bytes,
            ("vanish", Some(run)) => {
                run.is_hidden = !is_among(&tag.attribute("val").unwrap_or_default(), "0 false off")
            }
            ("vertAlign", Some(run)) => {
                run.is_raised = tag.attribute("val").as_deref() == Some("superscript")
            }
            ("t", Some(run)) => {
                run.text_tag = bytes;
                self.is_in_text = true;
            }
            ("tab", Some(_)) => self.add("\t", 0..0),
            ("br" | "cr", Some(_)) => self.add("\n", 0..0),
            ("noBreakHyphen", Some(_)) => self.add("-", 0..0),
            (_, None) => {
                let styled =
                    tag.attribute("val").filter(|_| name == "pStyle").and_then(|id| styles.role(&id));
                // A numbered heading is a heading.
                let open =
                    self.paragraphs.last_mut().filter(|(paragraph, _)| paragraph.role != Role::Heading);
                if let (Some((paragraph, _)), Some(role)) = (open, styled.or(role_of(tag))) {
                    paragraph.role = role;
                }
            }
            _ => {}
        }
    }

    fn close(&mut self, name: &str, bytes: Range<usize>) {
        if self.skipped > 0 {
            self.skipped -= 1;
            return;
        }
        let is_in_run = self.runs.len() >= self.paragraphs.len();
        match (self.own_name(name), self.runs.last_mut().filter(|_| is_in_run)) {
            ("p", _) => {
                let paragraph = self.paragraphs.pop();
                self.finished.extend(paragraph.filter(|(paragraph, _)| !paragraph.text.trim().is_empty()));
            }
            ("r", _) => drop(self.runs.pop()),
            ("rPr", Some(run)) => run.format.end = bytes.end,
            ("t", _) => self.is_in_text = false,
            _ => {}
        }
    }

    /// `bytes` are empty for a character that an element stands for.
    fn add(&mut self, text: &str, bytes: Range<usize>) {
        let text_box = self.runs.first().filter(|_| self.paragraphs.len() > 1).map(|run| run.start);
        let (Some(run), Some((paragraph, pieces))) = (self.runs.last(), self.paragraphs.last_mut()) else {
            return;
        };
        if run.is_hidden {
            return;
        }
        for stretch in text.split(is_unseen) {
            let start = paragraph.text.len();
            paragraph.text += &if run.is_raised { raised(stretch) } else { stretch.into() };
            let offset = bytes.start + (stretch.as_ptr().addr() - text.as_ptr().addr());
            let in_xml =
                if bytes.len() == text.len() { offset..offset + stretch.len() } else { bytes.clone() };
            if !in_xml.is_empty() {
                pieces.push(Piece {
                    in_paragraph: start..paragraph.text.len(),
                    in_xml,
                    run: run.clone(),
                    text_box,
                });
            }
        }
    }
}
