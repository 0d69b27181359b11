//! Where a command's result goes: standard output, or a file that appears whole or not at all.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use crate::support::error::{bad_input, require};
use crate::support::files;

pub struct Destination(Option<(NamedTempFile, PathBuf)>);

impl Destination {
    /// `inputs` are the files that the command reads, under whatever name; `-` is standard input.
    pub fn new(path: Option<&Path>, inputs: &[PathBuf]) -> Result<Self> {
        let Some(path) = path.filter(|path| *path != "-") else { return Ok(Self(None)) };
        let place = path.display();
        if let Ok(existing) = path.metadata() {
            require!(existing.is_file(), "{place} is not a regular file. Give --output a file's name");
            let mut found = inputs
                .iter()
                .flat_map(|input| if input == "-" { Path::new("/dev/stdin") } else { input }.metadata());
            require!(
                !found.any(|input| (input.dev(), input.ino()) == (existing.dev(), existing.ino())),
                "{place} is one of this command's inputs, and would be lost. Give --output another name"
            );
        }
        let partial = tempfile::Builder::new().make_in(files::parent(path), |name| File::create_new(name));
        let partial = partial
            .map_err(|error| bad_input!("cannot write {place}: {}. Check its folder", error.kind()))?;
        Ok(Self(Some((partial, path.to_owned()))))
    }

    /// The file to write to until it is finished.
    pub fn partial(&self) -> Option<&Path> {
        self.0.as_ref().map(|(partial, _)| partial.path())
    }

    pub fn write(&mut self, content: impl AsRef<[u8]>) -> Result<()> {
        match &mut self.0 {
            Some((partial, path)) => partial
                .as_file_mut()
                .write_all(content.as_ref())
                .with_context(|| format!("cannot write {}", path.display())),
            None => Ok(std::io::stdout().write_all(content.as_ref())?),
        }
    }

    pub fn finish(self) -> Result<()> {
        let Some((partial, path)) = self.0 else { return Ok(()) };
        let place = || format!("cannot write {}", path.display());
        partial.as_file().sync_all().with_context(place)?;
        partial.persist(&path).map(drop).with_context(place)
    }
}
