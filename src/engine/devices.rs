//! Which processors a run may use.

use std::process::Command;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::error::require;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum DeviceChoice {
    Auto,
    Cpu,
    Cuda,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Executor {
    Local,
    Slurm,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Device {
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

#[derive(Clone, Serialize)]
pub struct Gpu {
    /// What `CUDA_VISIBLE_DEVICES` takes to show a worker this GPU alone.
    pub id: String,
    pub name: String,
}

#[derive(Clone, Serialize)]
pub struct Hardware {
    pub cores: usize,
    /// Empty when the run is to stay on the CPU.
    pub gpus: Vec<Gpu>,
    #[serde(skip)]
    pub choice: DeviceChoice,
    #[serde(skip)]
    pub executor: Executor,
}

impl Hardware {
    pub fn detect(choice: DeviceChoice) -> Result<Self> {
        let gpus = if choice == DeviceChoice::Cpu { Vec::new() } else { visible_gpus() };
        require!(
            choice != DeviceChoice::Cuda || !gpus.is_empty(),
            "--device cuda needs an NVIDIA GPU, and `nvidia-smi` shows none that CUDA_VISIBLE_DEVICES \
             allows. Check the driver, or run with --device cpu"
        );
        Ok(Self {
            cores: std::thread::available_parallelism()?.get(),
            gpus,
            choice,
            executor: Executor::Local,
        })
    }

    /// On a cluster, the GPUs of the node that submits say nothing.
    pub fn for_executor(choice: DeviceChoice, executor: Executor) -> Result<Self> {
        match executor {
            Executor::Local => Self::detect(choice),
            Executor::Slurm => Ok(Self { choice, executor, ..Self::detect(DeviceChoice::Cpu)? }),
        }
    }

    /// On a cluster, a stage has a GPU if it asks for one or `--device cuda` does.
    pub fn offer(&mut self, asked: Option<usize>) {
        if self.executor == Executor::Slurm {
            let has_gpu =
                self.choice == DeviceChoice::Cuda || (self.choice == DeviceChoice::Auto && asked > Some(0));
            self.gpus =
                Vec::from_iter(has_gpu.then(|| Gpu { id: "slurm".into(), name: "one from Slurm".into() }));
        }
    }

    pub fn device(&self) -> Device {
        if self.gpus.is_empty() { Device::Cpu } else { Device::Cuda }
    }

    pub fn describe(&self) -> String {
        let names: Vec<&str> = self.gpus.iter().map(|gpu| gpu.name.as_str()).collect();
        match (self.device(), self.choice) {
            _ if self.executor == Executor::Slurm => "Slurm".into(),
            (Device::Cuda, _) => format!("cuda ({}) and {} cores", names.join(", "), self.cores),
            (Device::Cpu, DeviceChoice::Auto) => format!("cpu, {} cores (no GPU was found)", self.cores),
            (Device::Cpu, _) => format!("cpu, {} cores", self.cores),
        }
    }
}

/// None if no NVIDIA driver is installed.
pub fn driver_version() -> Result<Option<String>> {
    let query = ["--query-gpu=driver_version", "--format=csv,noheader"];
    let Ok(output) = Command::new("nvidia-smi").args(query).output() else { return Ok(None) };
    let printed = String::from_utf8_lossy(&output.stdout);
    let line = printed.lines().next().unwrap_or("no message");
    require!(output.status.success(), "`nvidia-smi` fails ({line}). Reboot, or reinstall NVIDIA's driver");
    Ok(Some(line.into()))
}

fn visible_gpus() -> Vec<Gpu> {
    let query = ["--query-gpu=index,uuid,name", "--format=csv,noheader"];
    match Command::new("nvidia-smi").args(query).output() {
        Ok(output) if output.status.success() => {
            let allowed = std::env::var("CUDA_VISIBLE_DEVICES").ok();
            select(&String::from_utf8_lossy(&output.stdout), allowed.as_deref())
        }
        _ => Vec::new(),
    }
}

/// As in CUDA, `allowed` lists indices or the starts of UUIDs, and ends at its first invalid entry.
fn select(listing: &str, allowed: Option<&str>) -> Vec<Gpu> {
    let rows: Vec<[&str; 3]> =
        listing.lines().filter_map(|line| line.splitn(3, ", ").collect::<Vec<_>>().try_into().ok()).collect();
    let gpu = |id: &str, name: &str| Gpu { id: id.into(), name: name.into() };
    let Some(allowed) = allowed else {
        return rows.iter().map(|[_, uuid, name]| gpu(uuid, name)).collect();
    };
    let find = |id: &str| {
        if id.starts_with("MIG-") {
            return Some(gpu(id, "a MIG instance"));
        }
        let row = rows.iter().find(|[index, uuid, _]| *index == id || (id.len() > 4 && uuid.starts_with(id)));
        row.map(|[_, _, name]| gpu(id, name))
    };
    allowed.split(',').map(str::trim).map_while(find).collect()
}

#[cfg(test)]
mod tests {
    use super::select;

    #[test]
    fn visible_devices_narrow_the_listing() {
        let listing = "0, GPU-aaa1, NVIDIA A\n1, GPU-bbb2, NVIDIA B\n";
        let ids = |allowed| select(listing, allowed).into_iter().map(|gpu| gpu.id).collect::<Vec<_>>();
        assert_eq!(ids(None), ["GPU-aaa1", "GPU-bbb2"]);
        assert_eq!(ids(Some("1,GPU-aa")), ["1", "GPU-aa"]);
        assert_eq!(ids(Some("1,7,0")), ["1"]);
        assert!(ids(Some("")).is_empty() && ids(Some("-1")).is_empty());
    }
}
