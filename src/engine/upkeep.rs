//! Looking after a store: who uses it, what is damaged, and what can go.

use std::collections::HashSet;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::{ArtifactRecord, Store};
use crate::support::files;

/// Proof that nothing else is using the store, for as long as it is held.
pub struct ExclusiveLock(#[expect(dead_code)] File);

impl Store {
    fn lock_file(&self) -> Result<File> {
        let path = self.root().join("in-use.lock");
        // A store that cannot be written to can still be locked through a handle that only reads.
        files::lock_file(&path).or_else(|error| File::open(&path).map_err(|_| error))
    }

    fn listed(&self, folder: &str) -> Result<Vec<PathBuf>> {
        let folder = self.root().join(folder);
        if folder.exists() { files::entries(&folder) } else { Ok(Vec::new()) }
    }

    /// Keeps every artifact from being removed, for as long as it is held.
    pub fn lease(&self) -> Result<File> {
        let file = self.lock_file()?;
        file.lock_shared().with_context(|| format!("cannot lock {}", self.root().display()))?;
        Ok(file)
    }

    /// None while a run or a worker holds a lease.
    pub fn try_exclusive_lock(&self) -> Result<Option<ExclusiveLock>> {
        let file = self.lock_file()?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => Ok(None),
            locked => Ok(locked.map(|()| Some(ExclusiveLock(file)))?),
        }
    }

    fn registration(&self, out: &Path) -> PathBuf {
        let name = blake3::hash(out.as_os_str().as_encoded_bytes()).to_hex();
        self.root().join("users").join(&name[..32])
    }

    /// Records that an output folder's runs use this store.
    pub fn register(&self, out: &Path) -> Result<()> {
        let out = out.canonicalize()?;
        // A link would send `cp -L` and backups round in a circle.
        files::write(&self.registration(&out), out.as_os_str().as_encoded_bytes())
    }

    /// `out` is one of the [`Self::registered`] folders.
    pub fn unregister(&self, out: &Path) -> Result<()> {
        files::remove(&self.registration(out))
    }

    pub fn registered(&self) -> Result<Vec<PathBuf>> {
        let read = |path: PathBuf| {
            Ok(<std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(std::fs::read(path)?).into())
        };
        self.listed("users")?.into_iter().map(read).collect()
    }

    /// A folder on the store's own disk. Hold a lease while it is in use.
    pub fn temporary(&self) -> Result<tempfile::TempDir> {
        files::create_dir(&self.root().join("scratch"))?;
        Ok(tempfile::tempdir_in(self.root().join("scratch"))?)
    }

    /// The artifacts, saved epochs and Slurm files that are not `used`, and are older than `spared_from`.
    pub fn unused(&self, used: &HashSet<String>, spared_from: SystemTime) -> Result<Vec<PathBuf>> {
        let mut found = [self.listed("artifacts")?, self.listed("resume")?, self.listed("slurm")?].concat();
        found.retain(|dir| {
            let is_used = dir.file_name().is_some_and(|key| used.contains(&*key.to_string_lossy()));
            !is_used
                && dir.metadata().is_ok_and(|found| {
                    found.is_dir() && found.modified().is_ok_and(|time| time < spared_from)
                })
        });
        Ok(found)
    }

    /// Removes what killed workers left, and the lock files.
    pub fn clear_leftovers(&self, _: &ExclusiveLock) -> Result<()> {
        ["scratch", "locks"].iter().try_for_each(|name| files::remove(&self.root().join(name)))
    }

    /// How many artifacts there are, and a line on each damaged one, which `repair` removes.
    pub fn verify(&self, repair: bool) -> Result<(usize, Vec<String>)> {
        // Checking alone needs no lock, so that it works on a store that cannot be written to.
        let _lease = if repair { Some(self.lease()?) } else { self.lease().ok() };
        let dirs = self.listed("artifacts")?;
        let mut damaged = Vec::new();
        for dir in dirs.iter().filter(|dir| ArtifactRecord::verify(dir).is_err()) {
            // A worker may have been replacing it, so it is checked again under that worker's lock.
            let lock = self.lock(&dir.file_name().unwrap_or_default().to_string_lossy());
            if let Err(fault) = ArtifactRecord::verify(dir) {
                damaged.push(format!("{}: {fault:#}", dir.display()));
                if repair {
                    let _lock = lock?;
                    files::remove(dir)?;
                }
            }
        }
        Ok((dirs.len(), damaged))
    }
}
