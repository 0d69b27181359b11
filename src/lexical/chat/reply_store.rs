//! The replies that have been paid for: one file each in the store, which nothing ever removes.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Completion, Request, Status, is_too_long};
use crate::support::error::require;
use crate::support::files;

const FORMAT: u32 = 1;

pub struct ReplyStore(PathBuf);

#[derive(Serialize, Deserialize)]
struct Record {
    format: u32,
    request: Request,
    received: String,
    /// The response's body as it came, for any later parser.
    response: String,
}

impl Record {
    fn read(path: &Path) -> Result<Self> {
        let record: Self = files::read_json(path).context("delete a damaged reply to ask for it again")?;
        require!(record.format <= FORMAT, "{} is from a newer duda; upgrade this one", path.display());
        anyhow::ensure!(
            path.file_stem().is_some_and(|key| *key == *record.request.key()),
            "{} holds another request's reply",
            path.display()
        );
        Ok(record)
    }
}

impl ReplyStore {
    pub fn in_store(root: &Path) -> Self {
        Self(root.join("replies"))
    }

    fn path(&self, request: &Request) -> PathBuf {
        self.0.join(request.key()).with_extension("json")
    }

    pub fn has(&self, request: &Request) -> bool {
        let path = self.path(request);
        path.exists() && !Record::read(&path).is_ok_and(|record| is_too_long(&record.response))
    }

    /// How often a server has found the request too long for its context.
    pub fn times_too_long(&self, request: &Request) -> u64 {
        self.tally(request).metadata().map_or(0, |file| file.len())
    }

    /// A file with a byte for each of those times.
    fn tally(&self, request: &Request) -> PathBuf {
        self.path(request).with_extension("too-long")
    }

    /// How many replies there are, and a line on each damaged one.
    pub fn verify(&self) -> Result<(usize, Vec<String>)> {
        let mut paths = if self.0.exists() { files::entries(&self.0)? } else { Vec::new() };
        paths.retain(|path| path.extension().is_some_and(|found| found == "json"));
        Ok((
            paths.len(),
            paths.iter().filter_map(|path| Some(format!("{:#}", Record::read(path).err()?))).collect(),
        ))
    }

    /// Has another store read and write these replies, if there are any.
    pub fn share_with(&self, root: &Path) -> Result<()> {
        if self.0.exists() {
            std::os::unix::fs::symlink(&self.0, Self::in_store(root).0)?;
        }
        Ok(())
    }

    /// The stored response, or else the one that `ask` gets, which is on disk before this returns.
    pub fn get_or_ask(&self, request: &Request, ask: impl FnOnce() -> Result<String>) -> Result<String> {
        let path = self.path(request);
        // Another run on this store may be asking the same.
        let _lock = files::lock(&self.0.with_file_name("locks").join(format!("reply-{}", request.key())))?;
        if path.exists() {
            let stored = Record::read(&path)?.response;
            if !is_too_long(&stored) {
                return Ok(stored);
            }
        }
        let response = ask()?;
        // Neither that refusal nor a proxy's error page is a reply, or may stand for one in every later run.
        if is_too_long(&response) {
            files::append_to(&self.tally(request))?.write_all(b"\n")?;
        } else if Completion::of(&response).status != Status::Unreadable {
            let request = request.clone();
            let received = jiff::Timestamp::now().to_string();
            files::write_json(
                &path,
                &Record { format: FORMAT, request, received, response: response.clone() },
            )?;
            File::open(&path)?.sync_all().with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(response)
    }
}
