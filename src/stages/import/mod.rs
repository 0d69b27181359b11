//! The `import` stage.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::{Ancestor, Artifact, Facts, Fold};
use crate::engine::{Port, Setup, Stage, Task};
use crate::model::checkpoint::{Checkpoint, Config, Head, ModelFiles, ModelLocation, TextTokenizer};
use crate::model::onnx::foreign::ForeignGraph;
use crate::model::{Classifier, ModelFormat};
use crate::stages::shared::spelled;
use crate::support::error::{bad_input, require, suggest};
use crate::support::files;

/// Takes a classifier that is already trained, in place of `finetune` and `export`.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Import {
    /// A folder saved by Transformers, or an `.onnx` file. `{fold}` and `{member}` stand for the task's.
    path: PathBuf,
    /// The corpus's class for each of the model's outputs; by default the checkpoint's `id2label`
    /// if it names them, and else the corpus's own order.
    labels: Option<Vec<Label>>,
    /// An ONNX graph's output of class scores; `logits`, or else its first, unless given.
    logits: Option<String>,
    /// Whether that output is probabilities already.
    probabilities: bool,
    /// An ONNX graph's latent output; `latent`, `last_hidden_state` or `pooler_output` unless given.
    latent: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Label {
    Name(String),
    Number(i64),
}

impl Import {
    fn onnx_form(&self, graph: &ForeignGraph) -> Result<ModelFormat> {
        let names = || graph.outputs.iter().map(|output| output.name.clone());
        let find = |key: &str, given: &Option<String>, usual: &[&str]| match given {
            Some(name) if names().any(|known| known == *name) => Ok(Some(name.clone())),
            Some(name) => {
                Err(bad_input!("`{key}`: the graph has no output `{name}`; {}", suggest(name, names())))
            }
            None => Ok(usual.iter().find_map(|usual| names().find(|name| name == usual))),
        };
        Ok(ModelFormat::Onnx {
            logits: find("logits", &self.logits, &["logits"])?.or(names().next()).unwrap_or_default(),
            probabilities: self.probabilities,
            latent: find("latent", &self.latent, &["latent", "last_hidden_state", "pooler_output"])?,
        })
    }

    /// For each of the corpus's classes, the model's output.
    fn outputs(&self, task: &Task, classes: &[String], published: &[String]) -> Result<Vec<usize>> {
        let place = |names: &[String]| {
            let find =
                |class: &String| names.iter().position(|name| name.to_lowercase() == class.to_lowercase());
            classes.iter().map(find).collect::<Option<Vec<_>>>().filter(|_| names.len() == classes.len())
        };
        let listed = classes.join("`, `");
        if let Some(labels) = &self.labels {
            let names: Vec<String> = labels.iter().map(spelled).collect();
            return place(&names).ok_or_else(|| {
                bad_input!("`labels` must list each of the corpus's classes once: `{listed}`")
            });
        }
        Ok(place(published).unwrap_or_else(|| {
            task.note(format!("The imported model's outputs are taken to be `{listed}`, in that order. Set `labels` if they are not."));
            (0..classes.len()).collect()
        }))
    }
}

impl Stage for Import {
    const KIND: &str = "import";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &[Classifier::PORT];

    fn ports(&self) -> Vec<Port> {
        vec![Port::one::<Fold>()]
    }

    fn axis(&self, _: &Facts) -> Option<(&'static str, usize)> {
        Some(("member", 1))
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        let pattern = self.path.to_string_lossy().into_owned();
        require!(!pattern.is_empty(), "the key `path` is missing");
        let index = |axis: &str| setup.axes[axis].to_string();
        require!(
            pattern.contains("{member}") || index("member") == "0",
            "`path` has no `{{member}}`, so every member would be one model. Add it, or set `matrix.member` to 1"
        );
        let path = pattern.replace("{fold}", &index("fold")).replace("{member}", &index("member"));
        // All folds and members of the stage have one origin.
        let models = setup.resolve("path", &self.path);
        setup.originate(Ancestor::Models, &(models, &self.labels, &self.logits))?;
        self.path = setup.resolve("path", Path::new(&path));
        if self.path.is_dir() {
            require!(
                self.logits.is_none() && self.latent.is_none() && !self.probabilities,
                "`logits`, `latent` and `probabilities` describe an ONNX graph, and `path` is a folder"
            );
            let content =
                ModelLocation::hash_folder(&self.path, ModelFiles::Weights, |file| setup.hash(file))?;
            setup.source("path", self.path.display(), content);
            if TextTokenizer::is_in(&self.path) {
                // It is only compared, so one that cannot be read is no fault.
                let folder = self.path.clone();
                let fingerprint =
                    move || Ok(TextTokenizer::read(&folder).and_then(|own| own.fingerprint()).ok());
                let identity =
                    ModelLocation::hash_folder(&self.path, ModelFiles::Tokenizer, files::content_hash)?;
                setup.originate_with(Ancestor::Tokenizer, &identity, Some(Box::new(fingerprint)))?;
            }
            setup.facts.layers = Some(Config::read(&self.path)?.layers);
            return Ok(());
        }
        require!(
            self.path.is_file(),
            "`path`: there is no folder or file {}. Point it at your fine-tuned models",
            self.path.display()
        );
        let graph = ForeignGraph::read(&self.path)?;
        self.onnx_form(&graph)?;
        let mut hasher = blake3::Hasher::new();
        for file in
            graph.data_files.iter().map(|file| self.path.with_file_name(file)).chain([self.path.clone()])
        {
            let missing = || {
                bad_input!("`path`: the graph's weights {} are missing. Copy them beside it", file.display())
            };
            hasher.update(setup.hash(&file)?.ok_or_else(missing)?.as_bytes());
        }
        setup.source("path", self.path.display(), hasher.finalize().to_string());
        Ok(())
    }

    fn run(&self, task: &Task) -> Result<()> {
        let classes = task.one::<Fold>()?.classes;
        let (form, published) = if self.path.is_dir() {
            let Checkpoint { config, weights } = Checkpoint::convert(&self.path, task.dir, Head::Required)?;
            let outputs = weights.get("classifier.bias")?.values.len();
            require!(
                outputs == classes.len(),
                "{} has {outputs} outputs, and the corpus has {} classes",
                self.path.display(),
                classes.len()
            );
            let published = config.labels.clone();
            (ModelFormat::Encoder { config, frozen: None }, published)
        } else {
            let graph = ForeignGraph::read(&self.path)?;
            let data =
                graph.data_files.iter().map(|file| (self.path.with_file_name(file), task.dir.join(file)));
            for (from, to) in data.chain([(self.path.clone(), task.dir.join(Classifier::GRAPH))]) {
                files::create_dir(files::parent(&to))?;
                std::fs::copy(&from, to).with_context(|| format!("cannot copy {}", from.display()))?;
            }
            (self.onnx_form(&graph)?, Vec::new())
        };
        task.note("The models were imported. The figures hold only if none was trained on its fold's test rows, which duda cannot check.");
        Classifier { form, outputs: self.outputs(task, &classes, &published)?, dir: task.dir.into() }.save()
    }
}
