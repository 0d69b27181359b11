//! Runs a job through Slurm, on a node that sees the store under the same path.
//!
//! A job's name comes from its store and its key, so a restarted run finds the jobs that are still going.

mod queue;

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use self::queue::{Entry, Queue, call};
use super::handling::Resources;
use super::local::own_binary;
use super::worker::{Failure, JOB_FILE, Job, RESULT_FILE};
use super::{Artifact, Device, Store, interrupt};
use crate::files;

/// Paths reach it as arguments, so no name is ever read by the shell.
const SCRIPT: &str = "#!/bin/sh\nexec \"$1\" worker \"$2\" >/dev/null\n";
const SCRIPT_FILE: &str = "job.sh";
const LOG_FILE: &str = "log";
/// How long a shared file system may take to show a file that another node wrote.
const FILE_DELAY: Duration = Duration::from_secs(90);
/// How long the controller may be out of reach before a task gives up on its job.
const CONTROLLER_DELAY: Duration = Duration::from_secs(600);

pub struct Slurm {
    /// A copy in the store, which every node can see and no rebuild replaces.
    binary: PathBuf,
    queue: Queue,
}

impl Slurm {
    pub fn connect(store: &Store) -> Result<Self> {
        let (queue, own) = (Queue::open()?, own_binary()?);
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

    pub(super) fn attempt(&self, job: &Job, resources: &Resources, log: &Path) -> Result<Artifact, Failure> {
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
        // Without the folder, a listed job is one whose result has been taken.
        let (_, going) =
            self.queue.find(|entry| entry.name == name && !entry.has_ended() && folder.exists())?;
        let id = match going.into_iter().next() {
            Some(entry) => entry.id,
            None => self.submit(job, resources, &folder, &name)?,
        };
        let result = self.wait(&id, &folder).inspect_err(|_| drop(call("scancel", ["--quiet", &id])));
        let said = std::fs::read_to_string(folder.join(LOG_FILE)).unwrap_or_default();
        let _ = files::append_to(log).map(|mut log| write!(log, "Slurm job {id}\n{said}"));
        // On NFS it stays while the worker has its log open, and `duda gc` then takes it.
        let _ = files::remove(&folder);
        result?.map_err(|failure| Failure {
            message: format!("{} (Slurm job {id})", failure.message),
            ..failure
        })
    }

    fn submit(&self, job: &Job, resources: &Resources, folder: &Path, name: &str) -> Result<String> {
        files::remove(&folder.join(RESULT_FILE))?;
        files::write_json(&folder.join(JOB_FILE), job)?;
        files::write(&folder.join(SCRIPT_FILE), SCRIPT)?;
        // Requeueing is off, since retries are counted here. `--output` reads `%` as a pattern.
        let fixed =
            ["--parsable", "--no-requeue", "--nodes=1", "--ntasks=1", "--export=ALL"].map(String::from);
        let output = folder.join(LOG_FILE).to_string_lossy().replace('%', "%%");
        let own = [format!("--job-name={name}"), format!("--output={output}")];
        let flags = fixed
            .into_iter()
            .chain(own)
            .chain(resources.flags(job.device == Device::Cuda))
            .map(OsString::from);
        let printed = call(
            "sbatch",
            flags.chain([folder.join(SCRIPT_FILE), self.binary.clone(), folder.into()].map(OsString::from)),
        )?;
        // The last line is the id, and after a semicolon any cluster's name.
        let id = printed
            .lines()
            .last()
            .and_then(|line| line.split(';').next())
            .filter(|id| id.parse::<u64>().is_ok());
        Ok(id.with_context(|| format!("`sbatch` printed no job id: {printed}"))?.into())
    }

    /// The job's own result, or how it ended without one. An error means that it may still be going.
    fn wait(&self, id: &str, folder: &Path) -> Result<Result<Artifact, Failure>> {
        let (since, mut heard) = (Instant::now(), Instant::now());
        loop {
            let listed = self.queue.find(|entry| entry.id == id);
            if folder.join(RESULT_FILE).exists() {
                return files::read_json(&folder.join(RESULT_FILE));
            }
            match listed {
                Ok((at, entries)) if at > since && entries.iter().all(Entry::has_ended) => {
                    let state = entries.first().map_or("GONE", |entry| &entry.state);
                    if !matches!(state, "COMPLETED" | "GONE") || heard.elapsed() > FILE_DELAY {
                        return Ok(Err(ended(state)));
                    }
                }
                Ok(_) => heard = Instant::now(),
                Err(error) if heard.elapsed() > CONTROLLER_DELAY => return Err(error),
                Err(_) => {}
            }
            pause()?;
        }
    }
}

fn pause() -> Result<()> {
    std::thread::sleep(interrupt::GLANCE);
    interrupt::check()
}

/// Why a job left no result, and whether another try is as likely to succeed as the first.
fn ended(state: &str) -> Failure {
    let (cause, lost) = match state {
        "CANCELLED" => ("its job was cancelled", false),
        "TIMEOUT" | "DEADLINE" => ("its job ran out of time; raise `slurm.time`", false),
        "OUT_OF_MEMORY" => ("its job needed more memory; raise `slurm.memory`", false),
        "PREEMPTED" => ("its job was pre-empted", true),
        "NODE_FAIL" | "BOOT_FAIL" => ("its job's node failed", true),
        "FAILED" => ("its job failed; see its log, and check that the node sees the store", true),
        _ => ("its job left the queue with no result", true),
    };
    Failure::new(cause.into(), lost)
}
