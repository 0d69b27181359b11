//! A pipeline file as written, with the command line's overrides applied.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::Gate;
use super::yaml::{MOST_BYTES, parse as yaml};
use crate::engine::TaskPolicy;
use crate::support::error::{bad_input, require, suggest};
use crate::support::files;

const MOST_STAGES: usize = 1000;

pub struct Document {
    pub path: PathBuf,
    pub name: String,
    pub stages: IndexMap<String, StageText>,
    pub gates: Vec<Gate>,
}

pub struct StageText {
    pub kind: String,
    pub reads: Vec<String>,
    pub matrix: Map<String, Value>,
    pub settings: Map<String, Value>,
    pub policy: TaskPolicy,
    /// The settings given with `--set`.
    overridden: BTreeSet<String>,
}

impl Document {
    /// `overrides` have the form `STAGE.KEY=VALUE`.
    pub fn load(path: &Path, overrides: &[String]) -> Result<Self> {
        Self::read(path, overrides).with_context(|| path.display().to_string())
    }

    pub fn default_name(path: &Path) -> String {
        // A stem of dots alone would name a folder above `out`.
        path.file_stem().filter(|stem| *stem != "..").unwrap_or("pipeline".as_ref()).to_string_lossy().into()
    }

    fn read(path: &Path, overrides: &[String]) -> Result<Self> {
        let size = path.metadata().map_or(0, |file| file.len());
        require!(size <= MOST_BYTES as u64, "the pipeline is over 1 MiB; use a `matrix` for what repeats");
        require!(path.exists(), "there is no such pipeline. `duda init DIR` writes pipelines to start from");
        let text = crate::input::table::read_text(path, &Default::default())
            .map_err(|_| bad_input!("the pipeline cannot be read as text; save it as UTF-8"))?;
        let mut top = mapping(yaml(&text)?, "a pipeline")?;
        let name = match top.shift_remove("name") {
            Some(Value::String(name)) => checked_name(name)?,
            Some(other) => return Err(bad_input!("`name` must be text, not {other}")),
            None => Self::default_name(path),
        };
        let stages = top.shift_remove("stages");
        let gates = Gate::parse(top.shift_remove("gates").unwrap_or_default())?;
        let policy = TaskPolicy::take(&mut top, &TaskPolicy::default())?;
        if let Some(key) = top.keys().next() {
            return Err(bad_input!(
                "unknown key `{key}`; {}",
                suggest(key, ["name", "stages", "gates"].iter().chain(&TaskPolicy::KEYS))
            ));
        }
        let mut stages = mapping(stages.unwrap_or_default(), "`stages`")?;
        require!(!stages.is_empty(), "the pipeline has no `stages`");
        require!(
            stages.len() <= MOST_STAGES,
            "the pipeline has over {MOST_STAGES} stages; use a `matrix` for what repeats"
        );

        let mut overridden = Vec::new();
        for text in overrides {
            overridden.push(set(&mut stages, text).with_context(|| format!("--set {text}"))?);
        }
        let stages = stages.into_iter().map(|(name, body)| {
            let keys = overridden.iter().filter(|(stage, _)| *stage == name).map(|(_, key)| key.to_string());
            let stage = StageText::new(&name, body, keys.collect(), &policy)
                .with_context(|| format!("stage `{name}`"))?;
            Ok((checked_name(name)?, stage))
        });
        Ok(Self { path: path.to_owned(), name, gates, stages: stages.collect::<Result<_>>()? })
    }

    /// Where the path in a setting points. It starts from the pipeline's folder, unless --set gave it.
    pub fn locate(&self, stage: &StageText, key: &str, path: &Path) -> PathBuf {
        let covers =
            |set: &String| key.strip_prefix(set).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        let base =
            if stage.overridden.iter().any(covers) { Path::new(".") } else { files::parent(&self.path) };
        base.join(files::expand_home(path))
    }

    pub fn check_stage(&self, name: &str) -> Result<()> {
        require!(
            self.stages.contains_key(name),
            "unknown stage `{name}`; {}",
            suggest(name, self.stages.keys())
        );
        Ok(())
    }
}

impl StageText {
    fn new(name: &str, body: Value, overridden: BTreeSet<String>, defaults: &TaskPolicy) -> Result<Self> {
        let mut settings = mapping(body, "a stage")?;
        settings.retain(|_, value| !value.is_null());
        let kind = match settings.shift_remove("kind") {
            Some(Value::String(kind)) => kind,
            Some(other) => return Err(bad_input!("`kind` must be a name, not {other}")),
            None => name.to_owned(),
        };
        let reads = match settings.shift_remove("reads") {
            Some(Value::String(stage)) => vec![stage],
            Some(list) => {
                serde_json::from_value(list).map_err(|_| bad_input!("`reads` must list stages' names"))?
            }
            None => Vec::new(),
        };
        let policy = TaskPolicy::take(&mut settings, defaults)?;
        let mut matrix = mapping(settings.shift_remove("matrix").unwrap_or_default(), "`matrix`")?;
        matrix.retain(|_, values| !values.is_null());
        if let Some(key) = matrix.keys().find(|key| settings.contains_key(*key)) {
            return Err(bad_input!(
                "`{key}` is both a setting and an axis of `matrix`; keep one. To change the axis, \
                 use --set '{name}.matrix.{key}=[…]'"
            ));
        }
        Ok(Self { kind, reads, matrix, settings, policy, overridden })
    }
}

/// Applies one override, and gives the stage and the setting that it names.
fn set<'a>(stages: &mut Map<String, Value>, text: &'a str) -> Result<(&'a str, &'a str)> {
    let form = || bad_input!("write it as STAGE.KEY=VALUE, such as corpus.limit=1000");
    let (target, value) = text.split_once('=').ok_or_else(form)?;
    let (stage, keys) = target.split_once('.').ok_or_else(form)?;
    require!(stages.contains_key(stage), "unknown stage `{stage}`; {}", suggest(stage, stages.keys()));
    require!(keys.split('.').count() <= 16, "no setting lies so deep");
    let mut place = &mut stages[stage];
    for key in keys.split('.') {
        require!(place.is_object() || place.is_null(), "there is no `{key}` inside the value {place}");
        place = &mut place[key];
    }
    *place = match yaml(value) {
        _ if value.starts_with(['[', '"', '\'']) => yaml(value)?,
        // A path may start with `{fold}`.
        Ok(mapping) if value.starts_with('{') => mapping,
        Ok(scalar @ (Value::Number(_) | Value::Bool(_))) if !value.contains('#') => scalar,
        _ if matches!(value, "" | "null" | "~") => Value::Null,
        // A path or a column's name may hold `: ` or `#`, which YAML would read as more than text.
        _ => value.into(),
    };
    Ok((stage, keys.strip_prefix("matrix.").unwrap_or(keys)))
}

fn mapping(value: Value, what: &str) -> Result<Map<String, Value>> {
    match value {
        Value::Object(map) => Ok(map),
        Value::Null => Ok(Map::new()),
        _ => Err(bad_input!("{what} must be a mapping of `key: value` lines")),
    }
}

/// These names become file names.
fn checked_name(name: String) -> Result<String> {
    let allowed = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
    require!(
        name.starts_with(char::is_alphanumeric) && name.len() <= 100 && name.chars().all(allowed),
        "`{name}` cannot be a name: use up to 100 letters, digits, `_` and `-`, and start with a letter or a digit"
    );
    Ok(name)
}
