//! Whether this machine can run pipelines. Each fault comes with its remedy.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::engine::{Device, DeviceChoice, Hardware, driver_version};
use crate::files;
use crate::model::runtime::{self, Engine};
use crate::model::{onnx, training};

#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    pub ok: bool,
    pub finding: String,
}

/// Installs ONNX Runtime if a run would, since nothing else shows that it works.
pub fn examine(choice: DeviceChoice) -> Vec<Check> {
    let hardware = Hardware::detect(choice);
    let device = hardware.as_ref().map_or(Device::Cpu, Hardware::device);
    let mut found = vec![
        ("devices", hardware.map(|hardware| hardware.describe())),
        ("driver", driver(choice)),
        ("runtime", describe_runtime(device)),
    ];
    if found.last().is_some_and(|(_, runtime)| runtime.is_ok()) {
        found.push(("providers", runtime::providers(device).map(|names| names.join(", "))));
        found.push(("inference", try_inference(device)));
    }
    found.extend([
        ("training", training::try_device(device).map(|()| format!("works on {}", device.name()))),
        ("duda's cache", files::cache_dir().and_then(|dir| writable(&dir, "XDG_CACHE_HOME"))),
        ("model cache", writable(&hf_hub::resolve_cache_dir(), "HF_HOME")),
    ]);
    let check = |(name, result): (_, Result<String>)| Check {
        name,
        ok: result.is_ok(),
        finding: result.unwrap_or_else(|error| format!("{error:#}")),
    };
    found.into_iter().map(check).collect()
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

fn describe_runtime(device: Device) -> Result<String> {
    Ok(format!("ONNX Runtime {} at {}", runtime::version(device, true)?, runtime::path(device)?.display()))
}

fn try_inference(device: Device) -> Result<String> {
    let mut session =
        runtime::Session::open(&onnx::squaring_graph(), Path::new("."), Engine { device, threads: 1 })?;
    let (_, square) =
        session.run(vec![("x", vec![2, 2], runtime::Feed::Floats(vec![1.0, 2.0, 3.0, 4.0]))], "square")?;
    anyhow::ensure!(
        square == [7.0, 10.0, 15.0, 22.0],
        "a matrix product came out wrong. Reinstall ONNX Runtime"
    );
    Ok(format!("works on {}", device.name()))
}

fn writable(dir: &Path, variable: &str) -> Result<String> {
    let written = std::fs::create_dir_all(dir).and_then(|()| tempfile::tempfile_in(dir));
    written.ok().with_context(|| {
        format!("{} is not writable. Point {variable} at a folder that is", dir.display())
    })?;
    Ok(dir.display().to_string())
}
