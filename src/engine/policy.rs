//! How a stage's tasks are run. None of it changes their results, so none of it is in a key.

use std::time::Duration;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::support::error::{bad_input, require};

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
    /// With `--device auto`, a stage runs on a GPU if this is 1. A task uses no more than one.
    pub gpus: Option<usize>,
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
    /// Each is one argument of `sbatch`, which no shell reads.
    pub fn flags(&self, on_gpu: bool) -> impl Iterator<Item = String> {
        let flags = [
            ("cpus-per-task", Some(self.cpus.unwrap_or(1).to_string())),
            ("mem", self.memory.as_ref().map(Amount::text)),
            ("gres", on_gpu.then(|| format!("gpu:{}", self.gpus.unwrap_or(1).max(1)))),
            ("time", self.time.as_ref().map(Amount::text)),
            ("partition", self.partition.clone()),
        ];
        flags.into_iter().filter_map(|(flag, value)| Some(format!("--{flag}={}", value?)))
    }
}
