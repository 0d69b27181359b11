//! Runs a job through Slurm, on a node that sees the store under the same path.
//!
//! A job's name comes from its store and its key, so a restarted run finds the jobs that are still going.

mod command;
mod queue;
mod submit;
mod watch;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use self::queue::Queue;
use super::local::own_binary;
use super::policy::Resources;
use super::worker::{Failure, Job};
use super::{ArtifactRecord, Store, interrupt};
use crate::support::files;

const LOG_FILE: &str = "log";
/// How long the controller may be out of reach before a task gives up on its job.
const CONTROLLER_DELAY: Duration = Duration::from_secs(600);

pub struct Slurm {
    /// A copy in the store, which every node can see and no rebuild replaces.
    binary: PathBuf,
    queue: Queue,
}

/// One try of one task.
struct Submission<'a> {
    slurm: &'a Slurm,
    job: &'a Job,
    name: String,
    /// Where the job's description, log and result lie.
    folder: PathBuf,
    warn: &'a dyn Fn(String),
}

impl Slurm {
    pub fn connect(store: &Store) -> Result<Self> {
        let queue = Queue::open()?;
        let own = own_binary()?;
        let binary =
            store.root().join("slurm").join(format!("bin-{}", &files::hash(&own)?[..16])).join("duda");
        let _lock = store.lock("binary")?;
        if !binary.exists() {
            let partial = binary.with_extension("partial");
            files::create_dir(files::parent(&binary))?;
            let copy = || std::fs::copy(own, &partial).and_then(|_| std::fs::rename(&partial, &binary));
            copy().with_context(|| format!("cannot write {}", binary.display()))?;
        }
        // `duda gc` goes by this time, and must spare it for jobs that are still queued.
        let _ = std::fs::File::open(files::parent(&binary))
            .and_then(|folder| folder.set_modified(std::time::SystemTime::now()));
        Ok(Self { binary, queue })
    }

    pub(super) fn attempt(
        &self,
        job: &Job,
        resources: &Resources,
        log: &Path,
        warn: &dyn Fn(String),
    ) -> Result<ArtifactRecord, Failure> {
        let key = job.ingredients.key();
        let folder = job.store.root().join("slurm").join(&key);
        // Another run on this store may be minding the same job.
        let lock = files::lock_file(&job.store.root().join("locks").join(format!("slurm-{key}")))?;
        while lock.try_lock().is_err() {
            pause()?;
        }
        if let Some(artifact) = job.store.find(&key).filter(|_| !job.replace) {
            return Ok(artifact);
        }
        let name = format!(
            "duda-{}-{}",
            job.kind,
            &blake3::hash(folder.as_os_str().as_encoded_bytes()).to_hex()[..16]
        );
        let submission = Submission { slurm: self, job, name, folder, warn };
        let Submission { name, folder, .. } = &submission;
        let id = submission.enqueue(resources)?;
        let result = submission.wait(&id).inspect_err(|_| self.queue.cancel(&id, name));
        let said = std::fs::read_to_string(folder.join(LOG_FILE)).unwrap_or_default();
        let _ = files::append_to(log).map(|mut log| write!(log, "Slurm job {id}\n{said}"));
        // On NFS it stays while the worker has its log open, and `duda gc` then takes it.
        let _ = files::remove(folder);
        result?.map_err(|failure| Failure {
            message: format!("{} (Slurm job {id})", failure.message),
            ..failure
        })
    }
}

fn pause() -> Result<()> {
    std::thread::sleep(interrupt::GLANCE);
    interrupt::check()
}
