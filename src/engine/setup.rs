//! What a stage may ask and declare while the pipeline is checked, before any task runs.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use serde::Serialize;

use super::{Environment, Hardware, HashedFiles, Placement, Store};
use crate::artifacts::{Ancestor, Axes, Examples, Facts, Fingerprint, Lineage, Origin, Preview};
use crate::support::error::bad_input;

/// What running a task would spend, such as requests, by name.
pub type Estimate = BTreeMap<&'static str, f64>;

/// Outside names whose meaning can move, such as a hub model's, and what each is pinned to.
pub type Pins = BTreeMap<String, String>;

/// Where a path points, given the key of the setting that holds it.
pub type Locate<'a> = dyn Fn(&str, &Path) -> PathBuf + 'a;

/// What all the tasks of a run are prepared in.
pub struct RunContext {
    pub hardware: Hardware,
    /// A dry run downloads and installs nothing.
    pub dry_run: bool,
    pub pins: Pins,
    pub store: Store,
    /// The files that any task has hashed so far.
    pub files: HashedFiles,
    /// The keys of the chat requests that any task has counted in its estimate.
    pub planned_requests: HashSet<String>,
}

/// Something outside the store that a setting names.
#[derive(Clone, Serialize)]
pub struct ExternalInput {
    pub location: String,
    /// A hash or a commit. It stands for the setting in the key.
    pub content: String,
}

pub struct Setup<'a> {
    pub context: &'a mut RunContext,
    pub stage: &'a str,
    pub axes: &'a Axes,
    /// Each model of the stage's sweep, by its values on the swept axes. Empty without a sweep.
    pub sweep: &'a [Axes],
    /// What the stages that read this one provide, by their ports' names.
    pub read_for: &'a [&'a str],
    pub facts: Facts,
    /// What the task's inputs descend from, and then what its own artifact does.
    pub lineage: Lineage,
    /// The previews that the task's inputs offer.
    pub previews: Vec<&'a Preview>,
    /// What this task offers to the stages that read it.
    pub preview: Option<Preview>,
    /// A dry run adds up the estimates of the tasks that would run.
    pub estimate: Estimate,
    pub locate: &'a Locate<'a>,
    pub sources: BTreeMap<&'static str, ExternalInput>,
    /// The files behind the `sources`, which the task's worker checks again.
    pub files: HashedFiles,
    /// What else changes the result, such as a runtime's version.
    pub environment: Environment,
    pub placement: Placement,
}

impl<'a> Setup<'a> {
    /// The corpus that the task reads, if it offers a copy.
    pub fn corpus_copy(&self) -> Option<&'a Examples> {
        self.previews.iter().find_map(|preview| match preview {
            Preview::Corpus(_, Some(copy)) => Some(&copy.examples),
            _ => None,
        })
    }

    /// The absolute form of the path that the setting `key` holds.
    pub fn resolve(&self, key: &str, path: &Path) -> PathBuf {
        let path = (self.locate)(key, path);
        path.canonicalize().or_else(|_| std::path::absolute(&path)).unwrap_or(path)
    }

    /// Puts content in the key in place of the setting `key`, so that moving a file reruns nothing.
    pub fn source(&mut self, key: &'static str, location: impl ToString, content: String) {
        self.sources.insert(key, ExternalInput { location: location.to_string(), content });
    }

    /// Resolves the file that the setting `key` names, and puts its content in the key.
    pub fn file(&mut self, key: &'static str, path: &mut PathBuf) -> Result<()> {
        let content = self.hashed(key, path)?;
        self.source(key, path.display(), content);
        Ok(())
    }

    /// Resolves the file that the setting `key` names, and gives its hash.
    pub fn hashed(&mut self, key: &str, path: &mut PathBuf) -> Result<String> {
        *path = self.resolve(key, path);
        self.hash(path)?.ok_or_else(|| {
            bad_input!(
                "`{key}`: there is no file {}. A path in the pipeline starts from the pipeline's folder, \
             and one given with --set from the current folder",
                path.display()
            )
        })
    }

    /// The hash of a file that the task depends on, or `None` if it is not there. The task fails if either changes.
    pub fn hash(&mut self, path: &Path) -> Result<Option<String>> {
        let hash = self.context.files.hash(path)?;
        self.files.insert(path, hash.clone());
        Ok(hash)
    }

    /// Makes this stage the origin of an ancestor, which `settings` identify. A file among them counts by
    /// its content, so this comes after the files are resolved.
    pub fn originate(&mut self, ancestor: Ancestor, settings: &impl Serialize) -> Result<()> {
        self.originate_with(ancestor, settings, None)
    }

    pub fn originate_with(
        &mut self,
        ancestor: Ancestor,
        settings: &impl Serialize,
        fingerprint: Option<Fingerprint>,
    ) -> Result<()> {
        let mut settings = serde_json::to_value(settings)?;
        for (key, source) in &self.sources {
            if let Some(value) = settings.get_mut(key) {
                *value = source.content.clone().into();
            }
        }
        let identity = blake3::hash(settings.to_string().as_bytes());
        self.lineage.set(ancestor, Rc::new(Origin { stage: self.stage.into(), identity, fingerprint }));
        Ok(())
    }

    /// The layers that a `freeze` stage leaves to train, if this stage reads one directly.
    pub fn frozen_input(&self) -> Option<usize> {
        self.previews.iter().find_map(|preview| match preview {
            Preview::Frozen { top_layers } => Some(*top_layers),
            _ => None,
        })
    }

    pub fn run_on(&mut self, placement: Placement) {
        self.environment.device = Some(placement.device());
        self.placement = placement;
    }
}
