//! The `checkpoint`, `masked_model` and `tokenizer` stages: a published model, or its tokenizer alone.

use std::path::Path;

use anyhow::{Result, anyhow};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::{Ancestor, Artifact, MaskedCheckpoint};
use crate::engine::{Setup, Stage, Task};
use crate::model::checkpoint::{
    Checkpoint, Head, ModelFiles, ModelLocation, SentenceSettings, TextTokenizer,
};
use crate::stages::shared::Published;
use crate::support::files;

fn convert(model: &Published, task: &Task, head: Head, prompt: &str) -> Result<()> {
    let folder = model.fetch(ModelFiles::Everything)?;
    std::thread::scope(|scope| {
        let weights = scope.spawn(|| Checkpoint::convert(&folder, task.dir, head).map(drop));
        let mut tokenizer = TextTokenizer::read(&folder)?;
        tokenizer.prompt = prompt.into();
        tokenizer.save(task.dir)?;
        weights.join().map_err(|_| anyhow!("the weights could not be converted"))?
    })
}

/// Fetches a pre-trained encoder and its tokenizer.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CheckpointStage {
    /// A model on the Hugging Face hub, or a folder that holds one.
    name: String,
    /// The hub's branch, tag or commit; `main` unless given. The lock file pins it to a commit.
    revision: Option<String>,
    /// What to put before every text, such as `"query: "`. Unless given, the checkpoint's own default prompt, or its prompt for classifying.
    prompt: Option<String>,
}

impl CheckpointStage {
    fn published(&self) -> Published {
        Published { name: self.name.clone(), revision: self.revision.clone() }
    }
}

impl Stage for CheckpointStage {
    const KIND: &str = "checkpoint";
    const VERSION: u32 = 5;
    const PROVIDES: &[&str] = &[Checkpoint::PORT, TextTokenizer::PORT];
    const SHAPES_MODEL: bool = true;

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        let mut model = self.published();
        model.prepare(setup, ModelFiles::Everything)?;
        if model.revision.is_none() {
            let content = ModelLocation::hash_folder(Path::new(&model.name), ModelFiles::Sentence, |file| {
                setup.hash(file)
            })?;
            setup.environment.sentence_settings = Some(content);
        }
        setup.facts.has_checkpoint = true;
        setup.originate(Ancestor::Checkpoint, &(model.identity(setup), &self.prompt))?;
        model.originate_tokenizer(setup)?;
        (self.name, self.revision) = (model.name, model.revision);
        Ok(())
    }

    fn run(&self, task: &Task) -> Result<()> {
        let model = self.published();
        // With the vocabulary in the cache, a run that is offline does without the settings that follow.
        model.fetch(ModelFiles::Tokenizer)?;
        let settings = SentenceSettings::read(&model.fetch(ModelFiles::Sentence)?)?;
        let prompt = self.prompt.as_ref().unwrap_or(&settings.prompt);
        if !prompt.is_empty() {
            task.note(format!("Every text is read after the prompt {prompt:?}."));
        }
        files::write_json(&task.dir.join(Checkpoint::SENTENCE), &settings)?;
        convert(&model, task, Head::Dropped, prompt)
    }
}

/// Fetches such a checkpoint with the head that predicts masked words.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct MaskedModel(Published);

impl Stage for MaskedModel {
    const KIND: &str = "masked_model";
    const VERSION: u32 = 3;
    const PROVIDES: &[&str] = &[MaskedCheckpoint::PORT];

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        self.0.prepare(setup, ModelFiles::Everything).map(drop)
    }

    fn run(&self, task: &Task) -> Result<()> {
        convert(&self.0, task, Head::Masked, "")
    }
}

/// Fetches a tokenizer alone, for models that `import` brings.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct TokenizerStage(Published);

impl Stage for TokenizerStage {
    const KIND: &str = "tokenizer";
    const VERSION: u32 = 4;
    const PROVIDES: &[&str] = &[TextTokenizer::PORT];

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        self.0.prepare(setup, ModelFiles::Tokenizer)?;
        self.0.originate_tokenizer(setup)
    }

    fn run(&self, task: &Task) -> Result<()> {
        TextTokenizer::read(&self.0.fetch(ModelFiles::Tokenizer)?)?.save(task.dir)
    }
}
