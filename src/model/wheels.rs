//! Installs pinned Python wheels into duda's cache with pip, and checks that they are still whole.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;

use crate::support::error::{bad_input, require};
use crate::support::files;
use crate::support::log::log;

/// A hash names one build of a wheel, so pip must pick that one under any Python.
const HASHED_BUILD: [&str; 3] = ["--require-hashes", "--ignore-requires-python", "--python-version=3.11"];
const PLATFORMS: [&str; 3] = ["manylinux_2_28", "manylinux_2_27", "manylinux2014"];

pub struct Wheel {
    pub name: &'static str,
    pub version: &'static str,
    /// The download, rounded up.
    pub megabytes: u32,
    /// Of its build for Python 3.11.
    pub sha256: &'static str,
}

/// Wheels that are unpacked into one folder of the cache.
pub struct Wheels {
    /// What a message calls them.
    pub title: &'static str,
    pub folder: &'static str,
    pub wheels: &'static [Wheel],
    /// Completes the folder, once they are unpacked in it.
    pub arrange: fn(&Path) -> Result<()>,
    /// What to do when they cannot be installed.
    pub remedy: &'static str,
}

impl Wheels {
    pub fn home(&self) -> Result<PathBuf> {
        Ok(files::cache_dir()?.join(self.folder))
    }

    /// Reads every installed file.
    pub fn is_whole(&self) -> bool {
        self.home().is_ok_and(|home| self.verify(&home).is_ok())
    }

    /// Installs the wheels if they are missing or damaged. The folder is replaced whole or not at all.
    pub fn install(&self) -> Result<()> {
        let home = self.home()?;
        if self.verify(&home).is_ok() {
            return Ok(());
        }
        let cache = files::cache_dir()?;
        let _lock = files::lock(&cache.join("install.lock"))?;
        let Err(fault) = self.verify(&home) else { return Ok(()) };
        let fault = if home.exists() { format!("{fault:#}") } else { format!("{} is missing", self.title) };
        let megabytes: u32 = self.wheels.iter().map(|wheel| wheel.megabytes).sum();
        log(format!("{fault}: downloading {megabytes} MB into {}", home.display()));

        let scratch = tempfile::tempdir_in(&cache)?;
        let target = scratch.path().join("wheels");
        self.pip(&scratch.path().join("requirements.txt"), &target)
            .and_then(|()| self.verify(&target))
            .map_err(|error| {
                bad_input!("{fault}, and pip could not install it ({error:#}). {}", self.remedy)
            })?;
        (self.arrange)(&target)?;
        files::remove(&home)?;
        Ok(std::fs::rename(target, home)?)
    }

    fn pip(&self, requirements: &Path, target: &Path) -> Result<()> {
        let line = |Wheel { name, version, sha256, .. }: &Wheel| {
            format!("{name}=={version} --hash=sha256:{sha256}\n")
        };
        files::write(requirements, self.wheels.iter().map(line).collect::<String>())?;
        let mut pip = Command::new(python());
        pip.args(["-m", "pip", "install", "--no-deps", "--no-compile", "--only-binary=:all:"]);
        pip.args(HASHED_BUILD)
            .args(PLATFORMS.map(|platform| format!("--platform={platform}_{}", std::env::consts::ARCH)));
        pip.arg("--requirement").arg(requirements).arg("--target").arg(target);
        // pip shows its progress on standard output, which duda keeps for results.
        let output = pip.stdout(std::io::stderr()).output().context("python3")?;
        let said = String::from_utf8_lossy(&output.stderr);
        let cause = said.lines().rfind(|line| line.starts_with("ERROR")).or(said.lines().last());
        require!(output.status.success(), "{}", cause.unwrap_or("no message"));
        Ok(())
    }

    /// Holds each file to the hash in its wheel's `RECORD`.
    fn verify(&self, home: &Path) -> Result<()> {
        for Wheel { name, version, .. } in self.wheels {
            let record = home.join(format!("{}-{version}.dist-info/RECORD", name.replace('-', "_")));
            let damaged = |path: &Path| format!("{} is damaged", path.display());
            let mut reader = csv::ReaderBuilder::new();
            let rows = reader.has_headers(false).from_path(&record).with_context(|| damaged(&record))?;
            for row in rows.into_deserialize() {
                let (file, hash, _size): (String, String, String) = row.with_context(|| damaged(&record))?;
                // Scripts are listed outside the folder, and duda runs none of them.
                if let Some(hash) = hash.strip_prefix("sha256=").filter(|_| !file.starts_with("..")) {
                    let path = home.join(file);
                    let found = files::sha256(&path).map(|found| BASE64_URL_SAFE_NO_PAD.encode(found));
                    anyhow::ensure!(found.is_ok_and(|found| found == hash), damaged(&path));
                }
            }
        }
        Ok(())
    }
}

/// That of the virtual environment that duda is installed in, if it has pip. cron does not put it on the path.
fn python() -> PathBuf {
    let beside = std::env::current_exe().ok().filter(|own| own.with_file_name("pip3").is_file());
    beside
        .map(|own| own.with_file_name("python3"))
        .filter(|python| python.is_file())
        .unwrap_or("python3".into())
}
