//! A model that a stage names: on the hub, or in a folder.

use std::path::{Path, PathBuf};

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::Ancestor;
use crate::engine::Setup;
use crate::model::checkpoint::{Config, ModelFiles, ModelLocation, TextTokenizer, hub};

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Published {
    /// A model on the Hugging Face hub, or a folder that holds one.
    pub name: String,
    /// The hub's branch, tag or commit; `main` unless given. The lock file pins it to a commit.
    pub revision: Option<String>,
}

impl Published {
    /// Leaves `name` an absolute folder, or `revision` a commit. Gives the folder of the model's
    /// `config.json`, if that is needed and could be checked.
    pub fn prepare(&mut self, setup: &mut Setup, needs: ModelFiles) -> Result<Option<PathBuf>> {
        let name = match ModelLocation::new(&self.name, setup.resolve("name", Path::new(&self.name)))? {
            ModelLocation::Hub(name) => name,
            ModelLocation::Folder(folder) => {
                let content = ModelLocation::hash_folder(&folder, needs, |file| setup.hash(file))?;
                setup.source("name", folder.display(), content);
                self.name = folder.to_string_lossy().into();
                self.revision = None;
                return self.check_config(setup, needs);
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
        self.check_config(setup, needs)
    }

    fn check_config(&self, setup: &mut Setup, needs: ModelFiles) -> Result<Option<PathBuf>> {
        let would_download = self.revision.is_some() && setup.context.dry_run;
        if needs != ModelFiles::Everything || would_download {
            return Ok(None);
        }
        // A cached task needs no hub, and one that runs will say why the hub cannot be reached.
        let Ok(folder) = self.fetch(ModelFiles::Config) else { return Ok(None) };
        setup.facts.layers = Some(Config::read(&folder)?.layers);
        Ok(Some(folder))
    }

    /// What tells the model from any other. It follows [`Self::prepare`].
    pub fn identity(&self, setup: &Setup) -> String {
        match &self.revision {
            Some(commit) => format!("{}@{commit}", self.name),
            None => setup.sources["name"].content.clone(),
        }
    }

    /// Different models often share a tokenizer, so two are compared by what they do.
    pub fn originate_tokenizer(&self, setup: &mut Setup) -> Result<()> {
        let model = self.clone();
        let may_download = self.revision.is_some();
        let is_unknown = may_download && setup.context.dry_run;
        let fingerprint = move || match is_unknown {
            true => Ok(None),
            false => TextTokenizer::read(&model.fetch(ModelFiles::Tokenizer)?)?.fingerprint().map(Some),
        };
        setup.originate_with(Ancestor::Tokenizer, &self.identity(setup), Some(Box::new(fingerprint)))
    }

    pub fn fetch(&self, needs: ModelFiles) -> Result<PathBuf> {
        match &self.revision {
            Some(commit) => hub::fetch(&self.name, commit, needs),
            None => Ok(self.name.clone().into()),
        }
    }
}
