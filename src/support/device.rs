//! The processors that work can run on, and what NVIDIA's driver says of them.

use std::collections::BTreeMap;
use std::process::Command;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::error::require;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Device {
    #[default]
    Cpu,
    Cuda,
}

impl Device {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Cuda => "cuda",
        }
    }
}

/// The two uses of a GPU. They need different libraries, so one may work where the other does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Work {
    Training,
    Inference,
}

impl Work {
    pub fn name(self) -> &'static str {
        match self {
            Self::Training => "training",
            Self::Inference => "inference",
        }
    }
}

/// The releases of CUDA whose libraries duda installs, oldest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum CudaRelease {
    V12_0,
    V12_8,
    V13_0,
}

impl CudaRelease {
    pub fn name(self) -> &'static str {
        match self {
            Self::V12_0 => "12.0",
            Self::V12_8 => "12.8",
            Self::V13_0 => "13.0",
        }
    }
}

/// What the driver says of a GPU.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Card {
    /// The compute capability times ten: 86 for 8.6.
    pub capability: u32,
    /// In bytes.
    pub free_memory: u64,
    /// The libraries that suit the card and its driver.
    pub release: CudaRelease,
}

/// Environment variables, by name.
pub type Variables = BTreeMap<String, String>;

/// None if no NVIDIA driver is installed.
pub fn driver_version() -> Result<Option<String>> {
    Ok(nvidia_smi("driver_version")?.map(|printed| printed.lines().next().unwrap_or_default().into()))
}

/// These fields of each GPU, a line each. None if there is no `nvidia-smi`.
pub fn nvidia_smi(fields: &str) -> Result<Option<String>> {
    let flags = [&format!("--query-gpu={fields}"), "--format=csv,noheader"];
    let Ok(output) = Command::new("nvidia-smi").args(flags).output() else { return Ok(None) };
    let printed = String::from_utf8_lossy(&output.stdout);
    let line = printed.lines().next().unwrap_or("no message");
    require!(output.status.success(), "`nvidia-smi` fails ({line}). Reboot, or reinstall NVIDIA's driver");
    Ok(Some(printed.into()))
}
