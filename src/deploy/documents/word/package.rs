//! A Word file's archive: its parts, and the relationships that name them.

use std::collections::BTreeMap;
use std::io::{Cursor, Read, Write};

use anyhow::{Context, Result};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::xml::{Node, walk};
use crate::deploy::documents::{MOST_UNPACKED_BYTES, check_unpacked};

pub struct Package {
    archive: ZipArchive<Cursor<Vec<u8>>>,
    unpacked: usize,
}

impl Package {
    pub fn open(bytes: Vec<u8>) -> Result<Self> {
        Ok(Self { archive: ZipArchive::new(Cursor::new(bytes))?, unpacked: 0 })
    }

    pub fn has(&self, name: &str) -> bool {
        self.archive.index_for_name(name).is_some()
    }

    pub fn part(&mut self, name: &str) -> Result<String> {
        let part = self.archive.by_name(name).with_context(|| name.to_owned())?;
        let mut bytes = Vec::new();
        part.take(MOST_UNPACKED_BYTES as u64 + 1).read_to_end(&mut bytes).with_context(|| name.to_owned())?;
        self.unpacked += bytes.len();
        check_unpacked(self.unpacked)?;
        Ok(encoding_rs::UTF_8.decode(&bytes).0.into())
    }

    /// The part that another names for a purpose, such as `styles`. The package's own name is empty.
    pub fn related(&mut self, from: &str, purpose: &str) -> Result<Option<String>> {
        let relationships = relationships_of(from);
        if !self.has(&relationships) {
            return Ok(None);
        }
        let mut target = None;
        walk(&self.part(&relationships)?, |node, _| {
            if let Node::Open(tag) = node
                && tag.attribute("Type").is_some_and(|kind| kind.rsplit('/').next() == Some(purpose))
            {
                target = tag.attribute("Target");
            }
        })?;
        Ok(target
            .map(|target| target.strip_prefix('/').map_or(format!("{}{target}", folder(from)), String::from)))
    }

    /// A copy with these parts replaced or added. The others keep their bytes.
    pub fn with(&mut self, mut parts: BTreeMap<String, String>) -> Result<Vec<u8>> {
        let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
        let write = |writer: &mut ZipWriter<_>, (name, xml): (String, String)| {
            writer.start_file(
                name,
                SimpleFileOptions::DEFAULT.compression_method(zip::CompressionMethod::Deflated),
            )?;
            anyhow::Ok(writer.write_all(xml.as_bytes())?)
        };
        for index in 0..self.archive.len() {
            let file = self.archive.by_index_raw(index)?;
            let name = String::from_utf8_lossy(file.name_raw()).into_owned();
            match parts.remove_entry(&name) {
                Some(part) => write(&mut writer, part)?,
                None => writer.raw_copy_file(file)?,
            }
        }
        parts.into_iter().try_for_each(|part| write(&mut writer, part))?;
        Ok(writer.finish()?.into_inner())
    }
}

/// With its last slash.
pub fn folder(part: &str) -> &str {
    &part[..part.rfind('/').map_or(0, |slash| slash + 1)]
}

pub fn relationships_of(part: &str) -> String {
    let (folder, name) = part.split_at(folder(part).len());
    format!("{folder}_rels/{name}.rels")
}
