//! How a stage's tasks are run. None of it changes their results, so none of it is in a key.

use std::time::Duration;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::support::error::{bad_input, require};
use crate::support::patterns::patterns;

patterns! {
    GPU_REQUEST = r"^(?:([\w.-]+):)?([0-9]+)$";
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TaskPolicy {
    /// The longest that one try of a task may take: seconds, or text such as `90m` or `2h`.
    timeout: Option<Amount>,
    /// How often to try a failed task again. Unless given, twice if its worker was killed or lost, and else never.
    pub retries: Option<u32>,
    /// What each task's job asks for, with `--executor slurm`.
    pub slurm: Resources,
}

/// Values are in the forms that `sbatch` takes. What is left out has the cluster's default.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Resources {
    /// Cores; 1 unless given.
    pub cpus: Option<usize>,
    /// Such as `16G`.
    memory: Option<Amount>,
    /// With `--device auto`, a stage runs on a GPU if this is 1, or a type and a count such as `a100:1`. A task uses one GPU.
    gpus: Option<Amount>,
    /// Minutes, or text such as `"02:00:00"`.
    time: Option<Amount>,
    /// One partition, or several with commas between.
    partition: Option<String>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "it must be a number or text")]
enum Amount {
    Number(f64),
    Text(String),
}

impl Amount {
    fn text(&self) -> String {
        match self {
            Self::Number(number) => number.to_string(),
            Self::Text(text) => text.clone(),
        }
    }
}

impl TaskPolicy {
    pub const KEYS: [&str; 3] = ["timeout", "retries", "slurm"];

    /// Takes its keys out of a mapping. Those that are missing come from `defaults`.
    pub fn take(written: &mut Map<String, Value>, defaults: &Self) -> Result<Self> {
        let own: Map<String, Value> =
            Self::KEYS.iter().filter_map(|key| written.shift_remove_entry(*key)).collect();
        let own: Self = serde_path_to_error::deserialize(own)
            .map_err(|error| bad_input!("`{}`: {}", error.path(), error.inner()))?;
        own.timeout()?;
        require!(own.slurm.cpus != Some(0), "`slurm.cpus` must be at least 1");
        own.slurm.gpu_request()?;
        let Self { timeout, retries, slurm } = own;
        let usual = defaults.clone();
        let slurm = Resources {
            cpus: slurm.cpus.or(usual.slurm.cpus),
            memory: slurm.memory.or(usual.slurm.memory),
            gpus: slurm.gpus.or(usual.slurm.gpus),
            time: slurm.time.or(usual.slurm.time),
            partition: slurm.partition.or(usual.slurm.partition),
        };
        Ok(Self { timeout: timeout.or(usual.timeout), retries: retries.or(usual.retries), slurm })
    }

    pub fn timeout(&self) -> Result<Option<Duration>> {
        let Some(amount) = &self.timeout else { return Ok(None) };
        let duration = match amount {
            Amount::Number(seconds) => Duration::try_from_secs_f64(*seconds).ok(),
            Amount::Text(text) => {
                text.parse::<jiff::SignedDuration>().ok().and_then(|found| found.try_into().ok())
            }
        };
        let duration = duration.filter(|duration| !duration.is_zero());
        duration.map(Some).ok_or_else(|| {
            bad_input!("`timeout` is `{}`; give seconds, or text such as `90m` or `2h`", amount.text())
        })
    }
}

impl Resources {
    /// The type of GPU, if one is named, and the count.
    fn gpu_request(&self) -> Result<(Option<String>, usize)> {
        let Some(text) = self.gpus.as_ref().map(Amount::text) else { return Ok((None, 0)) };
        let request = GPU_REQUEST
            .captures(&text)
            .and_then(|found| Some((found.get(1).map(|kind| kind.as_str().into()), found[2].parse().ok()?)));
        request.ok_or_else(|| {
            bad_input!("`slurm.gpus` is `{text}`; give a count, or a type and a count such as `a100:1`")
        })
    }

    pub fn has_gpu(&self) -> bool {
        self.gpu_request().is_ok_and(|(_, count)| count > 0)
    }

    /// Each is one argument of `sbatch`, which no shell reads.
    pub fn flags(&self, on_gpu: bool) -> impl Iterator<Item = String> {
        let (kind, count) = self.gpu_request().unwrap_or_default();
        let kind = kind.map(|kind| kind + ":").unwrap_or_default();
        let flags = [
            ("cpus-per-task", Some(self.cpus.unwrap_or(1).to_string())),
            ("mem", self.memory.as_ref().map(Amount::text)),
            ("gres", on_gpu.then(|| format!("gpu:{kind}{}", count.max(1)))),
            ("time", self.time.as_ref().map(Amount::text)),
            ("partition", self.partition.clone()),
        ];
        flags.into_iter().filter_map(|(flag, value)| Some(format!("--{flag}={}", value?)))
    }
}
