//! The `checkpoint`, `masked_model` and `tokenizer` stages: a published model, or its tokenizer alone.

use std::path::{Path, PathBuf};

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::{Ancestor, Artifact, MaskedCheckpoint};
use crate::engine::{Setup, Stage, Task};
use crate::model::checkpoint::{Checkpoint, Config, Head, ModelFiles, ModelLocation, TextTokenizer, hub};

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Published {
    /// A model on the Hugging Face hub, or a folder that holds one.
    name: String,
    /// The hub's branch, tag or commit; `main` unless given. The lock file pins it to a commit.
    revision: Option<String>,
}

impl Published {
    /// Leaves `name` an absolute folder, or `revision` a commit.
    fn prepare(&mut self, setup: &mut Setup, needs: ModelFiles) -> Result<()> {
        let name = match ModelLocation::new(&self.name, setup.resolve("name", Path::new(&self.name)))? {
            ModelLocation::Hub(name) => name,
            ModelLocation::Folder(folder) => {
                let content = ModelLocation::hash_folder(&folder, needs, |file| setup.hash(file))?;
                setup.source("name", folder.display(), content);
                if needs == ModelFiles::Everything {
                    let config = Config::read(&folder)?;
                    setup.facts.layers = Some(config.layers);
                }
                self.name = folder.to_string_lossy().into();
                self.revision = None;
                return Ok(());
            }
        };
        let revision = self.revision.as_deref().unwrap_or("main");
        let pin = format!("{name}@{revision}");
        if !setup.context.pins.contains_key(&pin) && !setup.context.dry_run {
            setup.context.pins.insert(pin.clone(), hub::commit(&name, revision)?);
        }
        let commit =
            setup.context.pins.get(&pin).cloned().unwrap_or_else(|| "a commit not pinned yet".into());
        setup.source("name", name, commit.clone());
        self.revision = Some(commit);
        Ok(())
    }

    /// What tells the model from any other. It follows [`Self::prepare`].
    fn identity(&self, setup: &Setup) -> String {
        match &self.revision {
            Some(commit) => format!("{}@{commit}", self.name),
            None => setup.sources["name"].content.clone(),
        }
    }

    /// Different models often share a tokenizer, so two are compared by what they do.
    fn originate_tokenizer(&self, setup: &mut Setup) -> Result<()> {
        let model = self.clone();
        let may_download = self.revision.is_some();
        let is_unknown = may_download && setup.context.dry_run;
        let fingerprint = move || match is_unknown {
            true => Ok(None),
            false => TextTokenizer::read(&model.fetch(ModelFiles::Tokenizer)?)?.fingerprint().map(Some),
        };
        setup.originate_with(Ancestor::Tokenizer, &self.identity(setup), Some(Box::new(fingerprint)))
    }

    fn convert(&self, task: &Task, head: Head) -> Result<()> {
        let folder = self.fetch(ModelFiles::Everything)?;
        TextTokenizer::read(&folder)?.save(task.dir)?;
        Checkpoint::convert(&folder, task.dir, head).map(drop)
    }

    fn fetch(&self, needs: ModelFiles) -> Result<PathBuf> {
        match &self.revision {
            Some(commit) => hub::fetch(&self.name, commit, needs),
            None => Ok(self.name.clone().into()),
        }
    }
}

/// Fetches a BERT, RoBERTa or XLM-RoBERTa checkpoint and its tokenizer.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CheckpointStage(Published);

impl Stage for CheckpointStage {
    const KIND: &str = "checkpoint";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &[Checkpoint::PORT, TextTokenizer::PORT];

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        self.0.prepare(setup, ModelFiles::Everything)?;
        setup.originate(Ancestor::Checkpoint, &self.0.identity(setup))?;
        self.0.originate_tokenizer(setup)
    }

    fn run(&self, task: &Task) -> Result<()> {
        self.0.convert(task, Head::Dropped)
    }
}

/// Fetches such a checkpoint with the head that predicts masked words.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct MaskedModel(Published);

impl Stage for MaskedModel {
    const KIND: &str = "masked_model";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &[MaskedCheckpoint::PORT];

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        self.0.prepare(setup, ModelFiles::Everything)
    }

    fn run(&self, task: &Task) -> Result<()> {
        self.0.convert(task, Head::Masked)
    }
}

/// Fetches a tokenizer alone, for models that `import` brings.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct TokenizerStage(Published);

impl Stage for TokenizerStage {
    const KIND: &str = "tokenizer";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &[TextTokenizer::PORT];

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        self.0.prepare(setup, ModelFiles::Tokenizer)?;
        self.0.originate_tokenizer(setup)
    }

    fn run(&self, task: &Task) -> Result<()> {
        TextTokenizer::read(&self.0.fetch(ModelFiles::Tokenizer)?)?.save(task.dir)
    }
}
