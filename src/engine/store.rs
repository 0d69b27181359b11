//! The store: one folder per key, written aside and published by one rename.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::key::KeyInputs;
use crate::artifacts::Input;
use crate::support::files;

const FORMAT: u32 = 1;
const RECORD: &str = "artifact.json";

#[derive(Clone, Serialize, Deserialize)]
pub struct Store {
    root: PathBuf,
}

/// The record of a finished task.
#[derive(Clone, Serialize, Deserialize)]
pub struct ArtifactRecord {
    format: u32,
    pub key: String,
    pub ingredients: KeyInputs,
    /// Covers the files and the notes. Later tasks' keys hold this, not `key`, so a rerun that
    /// gives the same result reruns nothing after it.
    pub digest: String,
    pub files: BTreeMap<String, FileRecord>,
    /// What the task had to tell the user.
    pub notes: Vec<String>,
    /// How long the work took when it was done.
    pub seconds: f64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FileRecord {
    bytes: u64,
    pub(super) blake3: String,
}

impl ArtifactRecord {
    pub(super) fn read(dir: &Path) -> Result<Self> {
        files::read_json(&dir.join(RECORD))
    }

    /// The recorded files that are missing or changed. A file is hashed if it has up to `hashed_bytes`, or was
    /// written to after the record: a run's tables are links to these files, and can be edited in place.
    fn damaged_files(&self, dir: &Path, hashed_bytes: u64) -> impl Iterator<Item = PathBuf> {
        let sealed = fs::metadata(dir.join(RECORD)).and_then(|record| record.modified()).ok();
        self.files.iter().filter_map(move |(name, recorded)| {
            let path = dir.join(name);
            let is_intact = fs::metadata(&path).is_ok_and(|found| {
                let is_trusted =
                    found.len() > hashed_bytes && found.modified().is_ok_and(|time| Some(time) <= sealed);
                found.len() == recorded.bytes
                    && (is_trusted || files::hash(&path).is_ok_and(|hash| hash == recorded.blake3))
            });
            (!is_intact).then_some(path)
        })
    }

    fn is_intact(&self, dir: &Path, hashed_bytes: u64) -> bool {
        self.damaged_files(dir, hashed_bytes).next().is_none()
    }

    /// A file that someone added to an artifact's folder, or changed there.
    pub(super) fn users_file(dir: &Path) -> Option<PathBuf> {
        let record = Self::read(dir).ok()?;
        let added = files::walk(dir).ok()?.into_iter().find(|name| {
            name != RECORD && !record.files.contains_key(name) && !files::is_file_browsers(name)
        });
        added.map(|name| dir.join(name)).or_else(|| record.damaged_files(dir, 0).find(|path| path.exists()))
    }

    /// Fails unless an input's folder still holds the artifact whose digest is in the task's key.
    pub(super) fn check_input(input: &Input, hashed_bytes: u64) -> Result<()> {
        let record = Self::read(&input.dir)?;
        let dir = input.dir.display();
        ensure!(record.digest == input.digest, "another run has replaced its input {dir}. Run again");
        ensure!(
            record.is_intact(&input.dir, hashed_bytes),
            "its input {dir} is damaged. Run `duda verify --repair`, and then run again"
        );
        Ok(())
    }

    /// Checks the record against itself, and every file against the record.
    pub(super) fn verify(dir: &Path) -> Result<()> {
        let Self { key, ingredients, digest, files, notes, .. } = Self::read(dir)?;
        let is_sound =
            dir.ends_with(&key) && key == ingredients.key() && digest == digest_of(&files, &notes)?;
        ensure!(is_sound, "{RECORD} has been changed");
        for (name, record) in files {
            ensure!(files::hash(&dir.join(&name))? == record.blake3, "{name} has been changed");
        }
        Ok(())
    }
}

fn digest_of(files: &BTreeMap<String, FileRecord>, notes: &[String]) -> Result<String> {
    Ok(blake3::hash(&serde_json::to_vec(&(files, notes))?).to_string())
}

impl Store {
    /// The extension of a [shared file](Self::shared_file).
    pub(super) const SHARED: &str = "shared";

    pub fn new(root: &Path) -> Result<Self> {
        Ok(Self { root: std::path::absolute(root)? })
    }

    /// A file that one stage's tasks share in one run. It goes with the locks.
    pub(super) fn shared_file(&self, run_id: u64, stage: usize) -> PathBuf {
        self.root.join("locks").join(format!("{run_id:x}-{stage}.{}", Self::SHARED))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn dir(&self, key: &str) -> PathBuf {
        self.root.join("artifacts").join(key)
    }

    pub(super) fn resume_dir(&self, key: &str) -> PathBuf {
        self.root.join("resume").join(key)
    }

    pub(super) fn lock(&self, name: &str) -> Result<fs::File> {
        files::lock(&self.root.join("locks").join(name))
    }

    fn wait_for_lock(&self, name: &str, waiting: impl Fn()) -> Result<fs::File> {
        let path = self.root.join("locks").join(name);
        let file = files::lock_file(&path)?;
        loop {
            match file.try_lock() {
                Err(fs::TryLockError::WouldBlock) => waiting(),
                locked => {
                    return locked.map(|()| file).with_context(|| format!("cannot lock {}", path.display()));
                }
            }
            std::thread::sleep(super::interrupt::GLANCE);
        }
    }

    /// The artifact under a key, unless it is absent, of another format, or visibly damaged.
    pub fn find(&self, key: &str) -> Option<ArtifactRecord> {
        let dir = self.dir(key);
        let artifact = ArtifactRecord::read(&dir).ok()?;
        (artifact.format == FORMAT && artifact.is_intact(&dir, 0)).then_some(artifact)
    }

    /// Has `work` fill a folder and return its notes, then publishes the folder. If another
    /// process makes the same artifact meanwhile, that one is taken, unless `replace` is set.
    /// `waiting` is called again and again while that process works.
    pub fn make(
        &self,
        ingredients: KeyInputs,
        replace: bool,
        waiting: impl Fn(),
        work: impl FnOnce(&Path) -> Result<Vec<String>>,
    ) -> Result<ArtifactRecord> {
        let key = ingredients.key();
        let _lease = self.lease()?;
        let _lock = self.wait_for_lock(&key, waiting)?;
        if let Some(artifact) = self.find(&key).filter(|_| !replace) {
            return Ok(artifact);
        }
        // The lock makes this folder ours, whatever a killed process left in it.
        let scratch = self.root.join("scratch").join(&key);
        files::remove(&scratch)?;
        let published = self.publish(&scratch, key, ingredients, work);
        let _ = files::remove(&scratch);
        if let Ok(artifact) = &published {
            let _ = files::remove(&self.resume_dir(&artifact.key));
        }
        published
    }

    /// Moves an artifact here from a store on the same disk, unless this one has it. Hold a lease meanwhile.
    pub fn take_from(&self, other: &Self, key: &str) -> Result<()> {
        let _lock = self.lock(key)?;
        if self.find(key).is_some() {
            return Ok(());
        }
        let dir = self.dir(key);
        files::create_dir(files::parent(&dir))?;
        files::discard(&dir)?;
        fs::rename(other.dir(key), &dir).with_context(|| format!("cannot publish {}", dir.display()))
    }

    fn publish(
        &self,
        scratch: &Path,
        key: String,
        ingredients: KeyInputs,
        work: impl FnOnce(&Path) -> Result<Vec<String>>,
    ) -> Result<ArtifactRecord> {
        let new = scratch.join("new");
        files::create_dir(&new)?;
        let start = std::time::Instant::now();
        let notes = work(&new)?;
        let seconds = start.elapsed().as_secs_f64();

        let mut files = BTreeMap::new();
        seal(&new, "", &mut files)?;
        let digest = digest_of(&files, &notes)?;
        let artifact = ArtifactRecord { format: FORMAT, key, ingredients, digest, files, notes, seconds };
        files::write_json(&new.join(RECORD), &artifact)?;

        let dir = self.dir(&artifact.key);
        files::create_dir(files::parent(&dir))?;
        if dir.exists() {
            fs::rename(&dir, scratch.join("old"))?;
        }
        fs::rename(&new, &dir).with_context(|| format!("cannot publish {}", dir.display()))?;
        Ok(artifact)
    }
}

/// Flushes and hashes every file, and makes it read-only: runs share the files by hard links.
fn seal(dir: &Path, prefix: &str, records: &mut BTreeMap<String, FileRecord>) -> Result<()> {
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        let path = entry.path();
        let metadata = entry.metadata()?;
        let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
        if metadata.is_dir() {
            seal(&path, &format!("{name}/"), records)?;
            continue;
        }
        fs::File::open(&path)?.sync_all().with_context(|| format!("cannot write {}", path.display()))?;
        let mut permissions = metadata.permissions();
        if !permissions.readonly() {
            permissions.set_readonly(true);
            fs::set_permissions(&path, permissions)?;
        }
        records.insert(name, FileRecord { bytes: metadata.len(), blake3: files::hash(&path)? });
    }
    Ok(())
}
