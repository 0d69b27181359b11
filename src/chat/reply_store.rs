//! The replies that have been paid for: one file each in the store, which stays until its owner asks.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Request;
use super::completion::is_final;
use crate::support::error::require;
use crate::support::files;

const FORMAT: u32 = 1;

pub struct ReplyStore {
    folder: PathBuf,
    /// Whether new replies are stored without their requests, and for their owner alone.
    is_private: bool,
}

#[derive(Serialize, Deserialize)]
struct Record {
    format: u32,
    /// None in a private reply.
    request: Option<Request>,
    received: String,
    /// The response's body as it came, for any later parser.
    response: String,
}

impl Record {
    fn read(path: &Path) -> Result<Self> {
        let record: Self = files::read_json(path).context("delete a damaged reply to ask for it again")?;
        require!(record.format <= FORMAT, "{} is from a newer duda; upgrade this one", path.display());
        anyhow::ensure!(
            record.request.as_ref().is_none_or(|request| path.file_stem() == Some(request.key().as_ref())),
            "{} holds another request's reply",
            path.display()
        );
        Ok(record)
    }
}

impl ReplyStore {
    pub fn in_store(root: &Path) -> Self {
        Self { folder: root.join("replies"), is_private: false }
    }

    pub fn private_if(self, is_private: bool) -> Self {
        Self { is_private, ..self }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    fn path(&self, request: &Request) -> PathBuf {
        self.folder.join(request.key()).with_extension("json")
    }

    /// An earlier release also stored responses that are not final, which count as none.
    fn stored(&self, request: &Request) -> Result<Option<String>> {
        let path = self.path(request);
        let record = path.exists().then(|| Record::read(&path)).transpose()?;
        Ok(record.map(|record| record.response).filter(|response| is_final(response)))
    }

    /// A damaged reply counts, since it stops the run and is not asked for again.
    pub fn has(&self, request: &Request) -> bool {
        !matches!(self.stored(request), Ok(None))
    }

    /// How often the request has had a response that was not final.
    pub fn failures(&self, request: &Request) -> u64 {
        self.tally(request).metadata().map_or(0, |file| file.len())
    }

    /// A file with a byte for each of those times.
    fn tally(&self, request: &Request) -> PathBuf {
        self.path(request).with_extension("failures")
    }

    fn paths(&self) -> Result<Vec<PathBuf>> {
        let mut paths = files::entries_if_any(&self.folder)?;
        paths.retain(|path| files::has_extension(path, "json"));
        Ok(paths)
    }

    /// How many replies there are, and a line on each damaged one.
    pub fn verify(&self) -> Result<(usize, Vec<String>)> {
        let paths = self.paths()?;
        Ok((
            paths.len(),
            paths.iter().filter_map(|path| Some(format!("{:#}", Record::read(path).err()?))).collect(),
        ))
    }

    /// The files of the private replies, with any that a kill left half written, and those of the other replies.
    pub fn private_and_other(&self) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
        let is_private = |path: &PathBuf| Record::read(path).is_ok_and(|record| record.request.is_none());
        let (mut private, other): (Vec<_>, _) = self.paths()?.into_iter().partition(is_private);
        private.extend(
            files::entries_if_any(&self.folder)?.into_iter().filter(|path| files::is_temporary(path)),
        );
        Ok((private, other))
    }

    /// Has another store read and write these replies, if there are any.
    pub fn share_with(&self, root: &Path) -> Result<()> {
        if self.folder.exists() {
            std::os::unix::fs::symlink(&self.folder, Self::in_store(root).folder)?;
        }
        Ok(())
    }

    /// The stored response, or else the one that `ask` gets. A final one is on disk before this returns.
    pub fn get_or_ask(&self, request: &Request, ask: impl FnOnce() -> Result<String>) -> Result<String> {
        // Another run on this store may be asking the same.
        let _lock =
            files::lock(&self.folder.with_file_name("locks").join(format!("reply-{}", request.key())))?;
        if let Some(stored) = self.stored(request)? {
            return Ok(stored);
        }
        let response = ask()?;
        if is_final(&response) {
            let path = self.path(request);
            self.save(request, &response, &path)
                .with_context(|| format!("cannot write {}", path.display()))?;
        } else {
            files::append_to(&self.tally(request))?.write_all(b"\n")?;
        }
        Ok(response)
    }

    fn save(&self, request: &Request, response: &str, path: &Path) -> Result<()> {
        let record = Record {
            format: FORMAT,
            request: (!self.is_private).then(|| request.clone()),
            received: jiff::Timestamp::now().to_string(),
            response: response.into(),
        };
        let mut file = files::temporary(&self.folder)?;
        if self.is_private {
            files::make_private(file.path())?;
        }
        writeln!(file, "{}", serde_json::to_string_pretty(&record)?)?;
        file.as_file().sync_all()?;
        files::keep(file, path)
    }
}
