//! Whether this machine can run pipelines. Each fault comes with its remedy.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::engine::{DeviceChoice, Hardware, Placement};
use crate::gpu;
use crate::model::checkpoint::hub;
use crate::model::runtime::{self, Runtime, RuntimeOptions};
use crate::model::{onnx, training};
use crate::support::device::{Device, Work, driver_version};
use crate::support::files;

#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    pub ok: bool,
    pub finding: String,
}

/// Installs what a run would, and makes the same trials, since nothing else shows that they work.
pub fn examine(choice: DeviceChoice, has_own_graph: bool) -> Vec<Check> {
    let mut hardware = Hardware::detect(choice);
    let [inference, training] = [Work::Inference, Work::Training].map(|work| match &mut hardware {
        Ok(hardware) => try_work(hardware, work),
        Err(_) => Ok(Placement::default()),
    });
    let build = if training::HAS_CUDA { "trains on the CPU and on CUDA" } else { "trains on the CPU only" };
    let works = |placement: Placement| {
        let libraries = placement.cuda.map(|release| format!(", with CUDA {}", release.name()));
        format!("works on {}{}", placement.device().name(), libraries.unwrap_or_default())
    };
    let runtime = match has_own_graph || !runtime::is_pinned() {
        true => try_runtime(),
        false => Ok("the CPU needs none, except for your own ONNX graph; --onnx checks that".into()),
    };
    let found = [
        ("devices", hardware.map(|hardware| hardware.describe())),
        ("driver", driver(choice)),
        ("build", Ok(build.into())),
        ("runtime", runtime),
        ("inference", inference.map(works)),
        ("training", training.map(works)),
        ("duda's cache", files::cache_dir().and_then(|dir| writable(&dir, "XDG_CACHE_HOME"))),
        ("model cache", hub::cache_dir().and_then(|dir| writable(&dir, "HF_HOME"))),
    ];
    let check = |(name, result): (_, Result<String>)| Check {
        name,
        ok: result.is_ok(),
        finding: result.unwrap_or_else(|error| format!("{error:#}")),
    };
    found.into_iter().map(check).collect()
}

/// A listed GPU that cannot do the work is a fault, though `--device auto` would do without it.
fn try_work(hardware: &mut Hardware, work: Work) -> Result<Placement> {
    let placement = gpu::place(hardware, work, false)?;
    anyhow::ensure!(placement.cards.len() == hardware.gpus.len(), gpu::why_not(hardware, work));
    Ok(placement)
}

fn driver(choice: DeviceChoice) -> Result<String> {
    match driver_version() {
        Ok(Some(version)) => Ok(format!("NVIDIA {version}")),
        Ok(None) if choice == DeviceChoice::Cuda => {
            anyhow::bail!("there is no `nvidia-smi`. Install NVIDIA's driver")
        }
        Err(error) if choice != DeviceChoice::Cpu => Err(error),
        _ => Ok("none, and the CPU needs none".into()),
    }
}

fn try_runtime() -> Result<String> {
    let version = Runtime::CPU.version(true)?;
    let mut session =
        runtime::Session::open(&onnx::squaring_graph(), Path::new("."), RuntimeOptions::new(Device::Cpu, 1))?;
    let (_, square) =
        session.run(vec![("x", vec![2, 2], runtime::Feed::Floats(vec![1.0, 2.0, 3.0, 4.0]))], "square")?;
    anyhow::ensure!(
        square == [7.0, 10.0, 15.0, 22.0],
        "a matrix product came out wrong. Reinstall ONNX Runtime"
    );
    Ok(format!("ONNX Runtime {version} at {}", Runtime::CPU.path()?.display()))
}

fn writable(dir: &Path, variable: &str) -> Result<String> {
    let written = std::fs::create_dir_all(dir).and_then(|()| tempfile::tempfile_in(dir));
    written.ok().with_context(|| {
        format!("{} is not writable. Point {variable} at a folder that is", dir.display())
    })?;
    Ok(dir.display().to_string())
}
