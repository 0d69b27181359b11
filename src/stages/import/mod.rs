//! The `import` stage.

mod graph;
mod labels;

use std::path::{Path, PathBuf};

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::{Ancestor, Artifact, Facts, Fold, TOKENIZER_REFUSAL};
use crate::engine::{Port, Setup, Stage, Task};
use crate::maths::task::TaskType;
use crate::model::checkpoint::{
    CONFIG_FILE, Checkpoint, Config, Head, ModelFiles, ModelLocation, PairReading, TextTokenizer,
    classifier_labels, problem_type,
};
use crate::model::encoder::CLASSIFIER_BIAS;
use crate::model::{Classifier, ModelFormat, Rounding};
use crate::stages::shared::{Label, Published};
use crate::support::error::{bad_input, require};
use crate::support::files;

/// Takes a classifier that is already trained, in place of `finetune` and `export`. It also gives the
/// model's tokenizer, to a stage that reads no other.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Import {
    /// A folder saved by Transformers, or an `.onnx` file. `{fold}` and `{member}` stand for the task's.
    path: Option<PathBuf>,
    /// A classifier on the Hugging Face hub, in place of `path`.
    name: Option<String>,
    /// The hub's branch, tag or commit; `main` unless given. The lock file pins it to a commit.
    revision: Option<String>,
    /// The corpus's class for each of the model's outputs; by default the names in its `config.json`.
    /// If it has none, a corpus whose labels count from 0 gives the order.
    labels: Option<Vec<Label>>,
    /// An ONNX graph's output of class scores; `logits`, or else its first, unless given.
    logits: Option<String>,
    /// Whether that output is probabilities already.
    probabilities: bool,
    /// The tensor that is an ONNX graph's latent. Unless given, an output named `latent`, `last_hidden_state` or
    /// `pooler_output`, or else the input of the final dense layer.
    latent: Option<String>,
}

impl Import {
    fn prepare_named(&mut self, setup: &mut Setup, name: String) -> Result<()> {
        require!(setup.axes["member"] == 0, "`name` is one model. Set `matrix.member` to 1");
        self.refuse_graph_settings()?;
        let mut model = Published { name, revision: self.revision.take() };
        if let Some(folder) = model.prepare(setup, ModelFiles::Everything)? {
            classifier_labels(&folder)?;
        }
        setup.originate(Ancestor::Models, &(model.identity(setup), &self.labels))?;
        model.originate_tokenizer(setup)?;
        self.name = Some(model.name);
        self.revision = model.revision;
        Ok(())
    }

    fn prepare_path(&mut self, setup: &mut Setup, pattern: &Path) -> Result<()> {
        require!(
            self.revision.is_none(),
            "`revision` is for a hub model's `name`, and `path` is on this machine"
        );
        let text = pattern.to_string_lossy();
        let index = |axis: &str| setup.axes[axis].to_string();
        require!(
            text.contains("{member}") || index("member") == "0",
            "`path` has no `{{member}}`, so every member would be one model. Add it, or set `matrix.member` to 1"
        );
        let path = text.replace("{fold}", &index("fold")).replace("{member}", &index("member"));
        let path = setup.resolve("path", Path::new(&path));
        // All folds and members of the stage have one origin.
        let models = setup.resolve("path", pattern);
        setup.originate(Ancestor::Models, &(models, &self.labels, &self.logits))?;
        let mut content = if path.is_dir() {
            self.refuse_graph_settings()?;
            let content = ModelLocation::hash_folder(&path, ModelFiles::Weights, |file| setup.hash(file))?;
            setup.facts.layers = Some(Config::read(&path)?.layers);
            classifier_labels(&path)?;
            content
        } else {
            setup.facts.has_own_graph = true;
            self.prepare_graph(setup, &path)?
        };

        let folder = folder_of(&path).to_owned();
        if TextTokenizer::is_in(&folder) {
            let identity =
                ModelLocation::hash_folder(&folder, ModelFiles::Tokenizer, |file| setup.hash(file))?;
            // The pipeline may use another stage's tokenizer, so one that cannot be read is no fault.
            let fingerprint = move || Ok(TextTokenizer::read(&folder).and_then(|own| own.fingerprint()).ok());
            setup.originate_with(Ancestor::Tokenizer, &identity, Some(Box::new(fingerprint)))?;
            content += &identity;
        }
        setup.source("path", path.display(), blake3::hash(content.as_bytes()).to_string());
        self.path = Some(path);
        Ok(())
    }

    fn refuse_graph_settings(&self) -> Result<()> {
        require!(
            self.logits.is_none() && self.latent.is_none() && !self.probabilities,
            "`logits`, `latent` and `probabilities` describe an ONNX graph, and this model is a checkpoint"
        );
        Ok(())
    }
}

/// A softmax's logits read through sigmoids, or the reverse, would give probabilities that mean nothing.
fn check_task(task: &Task, folder: &Path, of_corpus: TaskType) -> Result<()> {
    let stated = problem_type(folder)?;
    let about = of_corpus.about();
    if let Some(own) = stated.filter(|&own| own != of_corpus) {
        return Err(bad_input!(
            "by the `problem_type` in its {CONFIG_FILE}, the model was trained for {}, and the corpus has {}. Import another \
             model, or give the labels as it was trained on them",
            own.about().title,
            about.title
        ));
    }
    if stated.is_none() && of_corpus != TaskType::default() {
        task.note(format!(
            "The imported model does not state its task, so its logits are read through a {}, for {}.",
            about.link, about.title
        ));
    }
    Ok(())
}

/// Where a model's tokenizer and `config.json` are.
fn folder_of(model: &Path) -> &Path {
    if model.is_dir() { model } else { files::parent(model) }
}

impl Stage for Import {
    const KIND: &str = "import";
    const VERSION: u32 = 4;
    const PROVIDES: &[&str] = &[Classifier::PORT, TextTokenizer::PORT];
    const YIELDS: &[&str] = &[TextTokenizer::PORT];
    const SHAPES_MODEL: bool = true;

    fn ports(&self) -> Vec<Port> {
        vec![Port::one::<Fold>()]
    }

    fn axis(&self, _: &Facts) -> Option<(&'static str, usize)> {
        Some(("member", 1))
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        setup.environment.classes_numbered_from_zero =
            setup.facts.labels_are_positions && self.labels.is_none();
        setup.environment.text_pairs = setup.facts.has_pairs;
        match (self.path.clone(), self.name.clone()) {
            (Some(pattern), None) => self.prepare_path(setup, &pattern),
            (None, Some(name)) => self.prepare_named(setup, name),
            (None, None) => Err(bad_input!("the key `path` is missing. Give it, or a hub model's `name`")),
            _ => Err(bad_input!("give `path` or `name`, not both. --set STAGE.KEY=null removes a key")),
        }
    }

    fn run(&self, task: &Task) -> Result<()> {
        let Fold { classes, task: task_type, .. } = task.one::<Fold>()?;
        let path = match self.name.clone() {
            Some(name) => {
                Published { name, revision: self.revision.clone() }.fetch(ModelFiles::Everything)?
            }
            None => self.path.clone().unwrap_or_default(),
        };
        check_task(task, folder_of(&path), task_type)?;
        let (form, published) = if path.is_dir() {
            let published = classifier_labels(&path)?;
            let Checkpoint { config, weights } = Checkpoint::convert(&path, task.dir, Head::Required)?;
            let outputs = weights.get(CLASSIFIER_BIAS)?.values.len();
            require!(
                outputs == classes.len(),
                "{} has {outputs} outputs, and the corpus has {} classes",
                self.name.clone().unwrap_or(path.display().to_string()),
                classes.len()
            );
            let config =
                Config { pairs: task.environment().text_pairs.then_some(PairReading::Jointly), ..config };
            (ModelFormat::Encoder { config, frozen: None }, published)
        } else {
            self.copy_graph(task, &path)?
        };
        match TextTokenizer::read(folder_of(&path)) {
            Ok(mut tokenizer) => tokenizer.save(task.dir)?,
            Err(error) if self.name.is_some() => return Err(error),
            Err(_) if !TextTokenizer::is_in(folder_of(&path)) => {}
            // The pipeline may use another stage's tokenizer, so only a stage that reads this one fails.
            Err(error) => files::write(&task.dir.join(TOKENIZER_REFUSAL), format!("{error:#}"))?,
        }
        task.note("The models were imported. The figures hold only if none was trained on its fold's validation, calibration or test rows, which duda cannot check.");
        let outputs = match &self.labels {
            Some(labels) => labels::given(&classes, labels)?,
            None => labels::stated(&classes, &published, task.environment().classes_numbered_from_zero)?,
        };
        let rounding = Rounding::default();
        Classifier { form, outputs, task: task_type, class_weights: None, rounding, dir: task.dir.into() }
            .save()
    }
}
