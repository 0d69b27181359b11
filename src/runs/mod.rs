//! A run's folder: its manifest, its tables and its report, and the `latest` link.

mod diff;
mod find;
mod gates;
mod gc;
mod manifest;
mod record;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::{ArrayRef, BooleanArray, Float64Array, Int64Array, StringArray};
use indexmap::IndexMap;
use serde_json::Value;

pub use diff::{Change, changes};
pub use find::{Which, find, named, output_folder, pair};
pub use gates::tripped_gates;
pub use gc::{Retention, collect_garbage};
pub use manifest::Invocation;
pub use record::Run;

use crate::engine::{Outcome, Plan, Store, describe_value};
use crate::files;
use crate::tables::{self, TaskRow};

/// Axes that are already columns of the tables that need them.
const OWN_COLUMNS: [&str; 4] = ["fold", "member", "rate", "sites"];

/// A run holds the lock on this file while it is under way.
const LIVE: &str = ".live";
const ID_FORMAT: &str = "%Y%m%dT%H%M%S%.3fZ";

/// When a run began, from its folder's name.
fn started(run: &Path) -> Option<std::time::SystemTime> {
    let time = jiff::civil::DateTime::strptime(ID_FORMAT, run.file_name()?.to_str()?).ok()?;
    Some(jiff::tz::Offset::UTC.to_timestamp(time).ok()?.into())
}

pub struct RunFolder {
    _live: fs::File,
    out: PathBuf,
    pub id: String,
    pub dir: PathBuf,
    started: jiff::Timestamp,
}

impl RunFolder {
    /// Ids sort by time.
    pub fn create(out: &Path) -> Result<Self> {
        files::create_dir(&out.join("runs"))?;
        loop {
            let started = jiff::Timestamp::now();
            let id = started.strftime(ID_FORMAT).to_string();
            let dir = out.join("runs").join(&id);
            match fs::create_dir(&dir) {
                Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {}
                made => {
                    made.with_context(|| format!("cannot create {}", dir.display()))?;
                    return Ok(Self {
                        _live: files::lock(&dir.join(LIVE))?,
                        out: out.to_owned(),
                        id,
                        dir,
                        started,
                    });
                }
            }
        }
    }

    /// Gathers what the finished tasks made, whether or not all of them finished.
    pub fn gather(&self, plan: &Plan, outcomes: &[Outcome], store: &Store) -> Result<()> {
        let mut tables: IndexMap<&str, Vec<(usize, PathBuf)>> = IndexMap::new();
        let mut pages: IndexMap<&str, Vec<(usize, PathBuf)>> = IndexMap::new();
        for (task, artifact) in
            outcomes.iter().enumerate().filter_map(|(task, outcome)| Some((task, outcome.artifact()?)))
        {
            for file in artifact.files.keys() {
                let part = (task, store.dir(&artifact.key).join(file));
                if let Some(table) =
                    file.strip_prefix("tables/").and_then(|name| name.strip_suffix(".parquet"))
                {
                    tables.entry(table).or_default().push(part);
                } else if let Some(name) = file.strip_prefix("publish/") {
                    pages.entry(name).or_default().push(part);
                }
            }
        }
        for (table, parts) in tables {
            self.add_table(plan, table, &parts)?;
        }
        for (name, parts) in pages {
            files::link(&parts[0].1, &self.dir.join(name))?;
            for (task, path) in parts.iter().filter(|_| parts.len() > 1) {
                files::link(path, &self.dir.join(plan.file_stem(*task)).join(name))?;
            }
        }
        let rows: Vec<TaskRow> =
            outcomes.iter().enumerate().map(|(task, outcome)| task_row(plan, task, outcome)).collect();
        tables::write_with_columns(&self.dir.join("tables/tasks/tasks.parquet"), &rows, Vec::new())
    }

    /// Writes the manifest, which makes the folder a run, and moves `latest` to one that succeeded.
    pub fn finish(
        &self,
        invocation: &Invocation,
        plan: &Plan,
        outcomes: &[Outcome],
        store: &Store,
    ) -> Result<()> {
        files::write_json(
            &self.dir.join(manifest::FILE),
            &manifest::build(self, invocation, plan, outcomes, store),
        )?;
        files::remove(&self.dir.join(LIVE))?;
        if invocation.status == "succeeded" { self.make_latest() } else { Ok(()) }
    }

    /// Any other axis of the tasks that wrote a table, such as a seed, becomes a column of all its files.
    fn add_table(&self, plan: &Plan, table: &str, parts: &[(usize, PathBuf)]) -> Result<()> {
        let mut axes: IndexMap<&String, Vec<&Value>> = IndexMap::new();
        for (axis, value) in parts.iter().flat_map(|(task, _)| &plan.tasks[*task].axes) {
            if !OWN_COLUMNS.contains(&axis.as_str()) {
                axes.entry(axis).or_default().push(value);
            }
        }
        for (task, from) in parts {
            let to = self.dir.join("tables").join(table).join(format!("{}.parquet", plan.file_stem(*task)));
            if axes.is_empty() {
                files::link(from, &to)?;
                continue;
            }
            let own = &plan.tasks[*task].axes;
            tables::copy_with_columns(from, &to, |rows| {
                axes.iter()
                    .map(|(axis, all)| (axis.to_string(), constant_column(own.get(*axis), all, rows)))
                    .collect()
            })?;
        }
        Ok(())
    }

    /// Moves `latest` here, by one rename.
    fn make_latest(&self) -> Result<()> {
        let (link, latest) = (self.out.join(format!(".latest-{}", self.id)), self.out.join("latest"));
        std::os::unix::fs::symlink(Path::new("runs").join(&self.id), &link)
            .and_then(|()| fs::rename(&link, &latest))
            .with_context(|| format!("cannot point {} at the run", latest.display()))
    }
}

/// `value` repeated, in the narrowest type that holds `all` the axis's values.
fn constant_column(value: Option<&Value>, all: &[&Value], rows: usize) -> ArrayRef {
    let values = std::iter::repeat_n(value, rows);
    if all.iter().all(|value| value.is_i64()) {
        Arc::new(values.map(|value| value?.as_i64()).collect::<Int64Array>())
    } else if all.iter().all(|value| value.is_number()) {
        Arc::new(values.map(|value| value?.as_f64()).collect::<Float64Array>())
    } else if all.iter().all(|value| value.is_boolean()) {
        Arc::new(values.map(|value| value?.as_bool()).collect::<BooleanArray>())
    } else {
        Arc::new(values.map(|value| value.map(describe_value)).collect::<StringArray>())
    }
}

fn task_row(plan: &Plan, task: usize, outcome: &Outcome) -> TaskRow {
    TaskRow {
        stage: plan.stage_of(task).name.clone(),
        task: plan.tasks[task].id.clone(),
        key: outcome.artifact().map(|artifact| artifact.key.clone()),
        status: outcome.status().into(),
        cached: matches!(outcome, Outcome::Cached(_)),
        seconds: outcome.artifact().map(|artifact| artifact.seconds),
        device: plan.tasks[task].device.name().into(),
    }
}
