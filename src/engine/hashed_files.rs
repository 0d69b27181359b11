//! The files outside the store that a task's key hashed. The task works on those very bytes, or fails.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::support::error::require;
use crate::support::files;

/// Each path's hash when the run was planned. `None` is a file that was looked for and was not there.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct HashedFiles(BTreeMap<PathBuf, Option<String>>);

/// What any write to a file changes, even one that is undone.
#[derive(PartialEq)]
struct Stamp {
    inode: u64,
    bytes: u64,
    changed: (i64, i64),
}

impl HashedFiles {
    /// Hashes a path the first time that it is asked for, so that all tasks of a run expect one content.
    pub fn hash(&mut self, path: &Path) -> Result<Option<String>> {
        if !self.0.contains_key(path) {
            self.insert(path, files::content_hash(path)?);
        }
        Ok(self.0[path].clone())
    }

    pub fn insert(&mut self, path: &Path, hash: Option<String>) {
        self.0.insert(path.to_owned(), hash);
    }

    /// Runs `work`, and fails unless the files hold the hashed bytes from its start to its end.
    pub fn unchanged_during(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let before: Vec<Vec<Stamp>> = self.0.keys().map(|path| stamps(path)).collect();
        for (path, hash) in &self.0 {
            require_unchanged(path, files::content_hash(path)? == *hash)?;
        }
        let result = work();
        for (path, before) in self.0.keys().zip(before) {
            require_unchanged(path, stamps(path) == before)?;
        }
        result
    }
}

fn require_unchanged(path: &Path, is_unchanged: bool) -> Result<()> {
    require!(
        is_unchanged,
        "{} changed after the run began. Run again, once nothing writes to it",
        path.display()
    );
    Ok(())
}

/// The stamp of a file, or of each part in a folder.
fn stamps(path: &Path) -> Vec<Stamp> {
    // Opening a file makes NFS ask its server, where a look at the path may be answered from a cache.
    let stamp = |path: PathBuf| {
        let file = File::open(path).ok()?.metadata().ok()?;
        Some(Stamp { inode: file.ino(), bytes: file.len(), changed: (file.ctime(), file.ctime_nsec()) })
    };
    files::parts(path).unwrap_or_default().into_iter().filter_map(stamp).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::error::assert_refused;

    #[test]
    fn an_edit_fails_the_work_even_if_it_is_undone() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("corpus.csv");
        let absent = dir.path().join("tokenizer.json");
        files::write(&path, "old").unwrap();
        let mut hashed = HashedFiles::default();
        assert!(hashed.hash(&path).unwrap().is_some());
        assert!(hashed.hash(&absent).unwrap().is_none());
        hashed.unchanged_during(|| Ok(())).unwrap();

        let edit_and_restore = || files::write(&path, "new").and_then(|()| files::write(&path, "old"));
        // The clock that stamps files ticks every few milliseconds.
        std::thread::sleep(std::time::Duration::from_millis(20));
        assert_refused(hashed.unchanged_during(edit_and_restore), &["corpus.csv changed"]);
        assert_refused(hashed.unchanged_during(|| files::write(&absent, "{}")), &["tokenizer.json changed"]);
        assert_refused(hashed.unchanged_during(|| unreachable!()), &["tokenizer.json changed"]);
    }
}
