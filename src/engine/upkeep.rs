//! Looking after a store: who uses it, what is damaged, and what can go.

use std::fs::{File, Permissions, TryLockError};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::{ArtifactRecord, Store};
use crate::support::files;
use crate::support::patterns::patterns;

patterns! {
    // A key, or a copy of the binary for Slurm. A store may be a folder that also holds its user's files.
    OWN_NAME = r"^(?:[0-9a-f]{32}|bin-[0-9a-f]{16})$";
}

/// Proof that nothing else is using the store, for as long as it is held.
pub struct ExclusiveLock(#[expect(dead_code)] File);

impl Store {
    fn lock_file(&self) -> Result<File> {
        let path = self.root().join("in-use.lock");
        // A store that cannot be written to can still be locked through a handle that only reads.
        files::lock_file(&path).or_else(|error| File::open(&path).map_err(|_| error))
    }

    /// What duda has named in one of the store's folders.
    fn listed(&self, folder: &str) -> Result<Vec<PathBuf>> {
        let mut paths = files::entries_if_any(&self.root().join(folder))?;
        paths.retain(|path| OWN_NAME.is_match(&files::name(path)));
        Ok(paths)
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

    /// Records that an output folder's runs use this store. It writes nothing if that is known.
    pub fn register(&self, out: &Path) -> Result<()> {
        let out = out.canonicalize()?;
        let registration = self.registration(&out);
        // A link would send `cp -L` and backups round in a circle.
        if registration.exists() {
            Ok(())
        } else {
            files::write(&registration, out.as_os_str().as_encoded_bytes())
        }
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

    /// A private folder on the store's own disk, whose name ends in any `-suffix`. Hold a lease while it is in use.
    pub fn temporary(&self, suffix: &str) -> Result<tempfile::TempDir> {
        let scratch = self.root().join("scratch");
        files::create_dir(&scratch)?;
        let mut builder = tempfile::Builder::new();
        let made = builder.suffix(suffix).permissions(Permissions::from_mode(0o700)).tempdir_in(&scratch);
        made.with_context(|| format!("cannot write to {}", scratch.display()))
    }

    /// Those folders, and any that a killed process left.
    pub fn temporaries(&self) -> Result<Vec<PathBuf>> {
        let mut paths = files::entries_if_any(&self.root().join("scratch"))?;
        paths.retain(|path| files::is_temporary(path));
        Ok(paths)
    }

    /// Has a new store read this one's artifacts and wait on its locks. What that store makes stays there.
    pub fn share_with(&self, other: &Self) -> Result<()> {
        files::create_dir(&self.root().join("locks"))?;
        files::create_dir(&other.root().join("artifacts"))?;
        for path in self.listed("artifacts")?.into_iter().chain([self.root().join("locks")]) {
            std::os::unix::fs::symlink(&path, other.root().join(path.strip_prefix(self.root())?))?;
        }
        Ok(())
    }

    /// The artifacts, saved epochs and Slurm files whose keys are not used, and that are older than `spared_from`.
    pub fn unused(&self, is_used: impl Fn(&str) -> bool, spared_from: SystemTime) -> Result<Vec<PathBuf>> {
        let mut found = [self.listed("artifacts")?, self.listed("resume")?, self.listed("slurm")?].concat();
        found.retain(|dir| {
            !is_used(&files::name(dir))
                && dir.metadata().is_ok_and(|found| {
                    found.is_dir() && found.modified().is_ok_and(|time| time < spared_from)
                })
        });
        Ok(found)
    }

    /// Removes what killed processes left, and the lock files.
    pub fn clear_leftovers(&self, _: &ExclusiveLock) -> Result<()> {
        for folder in ["artifacts", "resume", "slurm"] {
            files::clear_discarded(&self.root().join(folder))?;
        }
        let mut locks = files::entries_if_any(&self.root().join("locks"))?;
        let is_lock = |path: &PathBuf| path.metadata().is_ok_and(|lock| lock.is_file() && lock.len() == 0);
        locks.retain(|path| is_lock(path) || files::has_extension(path, Self::SHARED));
        [self.listed("scratch")?, self.temporaries()?, locks]
            .concat()
            .iter()
            .try_for_each(|path| files::remove(path))
    }

    /// How many artifacts there are, and a line on each damaged one, which `repair` removes.
    pub fn verify(&self, repair: bool) -> Result<(usize, Vec<String>)> {
        // Checking alone needs no lock, so that it works on a store that cannot be written to.
        let _lease = if repair { Some(self.lease()?) } else { self.lease().ok() };
        let dirs = self.listed("artifacts")?;
        let mut damaged = Vec::new();
        for dir in dirs.iter().filter(|dir| ArtifactRecord::verify(dir).is_err()) {
            // A worker may have been replacing it, so it is checked again under that worker's lock.
            let lock = self.lock(&files::name(dir));
            if let Err(fault) = ArtifactRecord::verify(dir) {
                damaged.push(format!("{}: {fault:#}", dir.display()));
                if repair {
                    let _lock = lock?;
                    files::discard(dir)?;
                }
            }
        }
        Ok((dirs.len(), damaged))
    }
}
