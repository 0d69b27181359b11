//! Walks the XML of a Word file's part, with each node's bytes.

use std::ops::Range;

use anyhow::{Result, anyhow, ensure};
use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

pub enum Node<'a> {
    Open(Tag<'a>),
    /// The end of an element that closes itself has no bytes.
    Close(&'a str),
    /// Its bytes are its own, unless it is an entity.
    Text(&'a str),
}

pub struct Tag<'a>(&'a BytesStart<'a>);

impl Tag<'_> {
    /// With its prefix.
    pub fn name(&self) -> &str {
        self.0.name().into_inner()
    }

    /// By its name without a prefix.
    pub fn attribute(&self, name: &str) -> Option<String> {
        let found = self.0.attributes().flatten().find(|found| local(found.key.into_inner()) == name)?;
        Some(found.normalized_value(XmlVersion::Implicit1_0).ok()?.into())
    }
}

/// A name without its prefix.
pub fn local(name: &str) -> &str {
    name.rsplit(':').next().unwrap_or(name)
}

pub fn walk(xml: &str, mut visit: impl FnMut(Node, Range<usize>)) -> Result<()> {
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    let mut depth = 0;
    loop {
        let start = reader.buffer_position() as usize;
        let event = reader.read_event()?;
        let bytes = start..reader.buffer_position() as usize;
        match event {
            Event::Start(tag) => {
                depth += 1;
                visit(Node::Open(Tag(&tag)), bytes);
            }
            Event::End(tag) => {
                depth -= 1;
                visit(Node::Close(tag.name().into_inner()), bytes);
            }
            Event::Text(_) => visit(Node::Text(&xml[bytes.clone()]), bytes),
            Event::CData(text) => visit(Node::Text(&text), bytes),
            Event::GeneralRef(entity) => {
                let named = resolve_predefined_entity(&entity).map(String::from);
                let text = entity.resolve_char_ref()?.map(String::from).or(named);
                visit(Node::Text(&text.ok_or_else(|| anyhow!("it has an unknown entity"))?), bytes);
            }
            Event::Eof => break,
            _ => {}
        }
    }
    ensure!(depth == 0, "its XML is cut short");
    Ok(())
}

/// With a child added at the end of its root element.
pub fn appended(xml: &str, child: &str) -> Result<String> {
    let mut root = (String::new(), 0..0);
    walk(xml, |node, bytes| {
        if let Node::Close(name) = node {
            root = (name.into(), bytes);
        }
    })?;
    let (name, end_tag) = root;
    let (before, after) = xml.split_at(end_tag.start);
    Ok(match before.strip_suffix("/>").filter(|_| end_tag.is_empty()) {
        Some(open) => format!("{open}>{child}</{name}>{after}"),
        None => format!("{before}{child}{after}"),
    })
}
