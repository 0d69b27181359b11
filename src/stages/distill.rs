//! The `distill` stage.

use std::collections::HashSet;

use anyhow::Result;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::shared::TextFile;
use super::shared::contest::{USUAL_BATCH, rate_for, usual_epochs};
use super::shared::recipe::{Recipe, ids_in, leave_out_held_out_tokens};
use crate::artifacts::{Artifact, Examples, Fold, Role, Student, Tokens};
use crate::engine::{Port, Setup, Stage, Task};
use crate::input::corpus::twins_identity;
use crate::model::checkpoint::TextTokenizer;
use crate::model::encoder::Wanted;
use crate::model::student::with_layers;
use crate::model::training::{Objective, Runner, StepReport, TrainingJob};
use crate::model::{Classifier, KnownOutputs, ModelFormat, Precision, Rounding, Text, Weights};
use crate::support::error::{bad_input, require};
use crate::support::random::{SEED, Seed};

/// Trains a smaller student to give the single model's probabilities, on the fold's training texts and on any
/// unlabelled ones. It starts from evenly spaced layers of its teacher. A `bundle` stage that reads this also writes
/// `student/`, a bundle with a rule of its own.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Distill {
    /// The student's layers; a third of the teacher's unless given.
    layers: Option<usize>,
    /// Files of further texts by name, each as in the `ood` stage. A text that the corpus has is left out.
    unlabelled: IndexMap<String, TextFile>,
    /// The most passes over the texts. Unless given, twice those of the `race` stage. The best epoch is kept.
    epochs: Option<usize>,
    /// Texts a step.
    batch_size: usize,
    /// AdamW's rate. Unless given, 3e-4 for a model 384 wide, and less for a wider one.
    learning_rate: Option<f64>,
    /// Both models' logits are divided by this, which brings out the teacher's second choices.
    temperature: f32,
    /// Seeds the order and the dropout.
    seed: u64,
    /// As in the `finetune` stage.
    precision: Precision,
}

impl Default for Distill {
    fn default() -> Self {
        Self {
            layers: None,
            unlabelled: IndexMap::new(),
            epochs: None,
            batch_size: USUAL_BATCH,
            learning_rate: None,
            temperature: 2.0,
            seed: SEED,
            precision: Precision::Auto,
        }
    }
}

impl Stage for Distill {
    const KIND: &str = "distill";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &[Student::PORT];
    const HEAVY: bool = true;

    fn ports(&self) -> Vec<Port> {
        vec![
            Port::one::<Examples>(),
            Port::one::<TextTokenizer>(),
            Port::one::<Tokens>(),
            Port::one::<Fold>(),
            Port::one::<Classifier>(),
        ]
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        require!(
            setup.axes["member"] == 0,
            "the teacher is the single model, so add `member: [0]` to the stage's `matrix`"
        );
        require!(self.temperature > 0.0, "`temperature` must be above 0");
        setup.facts.layers.map(|layers| self.layers(layers)).transpose()?;
        if !self.unlabelled.is_empty() {
            TextFile::resolve_all(setup, "unlabelled", &mut self.unlabelled)?;
        }
        self.recipe(1, 0.0).place(setup)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let teacher = task.one::<Classifier>()?;
        let ModelFormat::Encoder { config, .. } = &teacher.form else {
            return Err(bad_input!(
                "a student starts from its teacher's layers, so import the checkpoint, not an ONNX graph"
            ));
        };
        require!(
            !config.is_pair_probe(),
            "the teacher is a probe on pairs of texts, which has no student. Fine-tune it, as `race.candidates: [finetune]` does"
        );
        let fold = task.one::<Fold>()?;
        let mut texts = task.one::<Tokens>()?.texts(|_| true)?;
        let mut rows = ids_in(&fold.roles, Role::Train);
        leave_out_held_out_tokens(task, &fold, &texts, &mut rows)?;
        texts.extend(self.further_texts(task, &texts)?);
        rows.extend(fold.roles.len()..texts.len());
        require!(!rows.is_empty(), "the fold has no training row. Give the student texts in `unlabelled`");
        let validation = ids_in(&fold.roles, Role::Validation);

        let recipe = self.recipe(
            2 * usual_epochs(rows.len(), fold.classes.len(), self.batch_size, config.pairs.is_some()),
            rate_for(config.width, 3e-4),
        );
        let settings = recipe.hyperparameters(task.memory_failures)?;
        let runner =
            Runner { config, frozen: None, device: task.device, piece_tokens: settings.piece_tokens };
        let logits = teachers_logits(&teacher, &runner, &texts, &[&rows[..], &validation].concat())?;
        let (student, start) =
            with_layers(config, &teacher.weights()?, self.layers(config.layers)?, teacher.outputs.len())?;
        let job = TrainingJob {
            config: &student,
            texts: &texts,
            objective: Objective::Teacher { task: fold.task, logits: &logits, temperature: self.temperature },
            frozen: None,
            train: rows,
            validation,
            resume: Some(&task.resume),
            after_epoch: None,
        };
        let progress = |report: StepReport| task.progress_with(report.step, report.steps, report.to_string());
        let seed = Seed::new(self.seed).at("fold", task.fold()?.0);
        Weights::save(
            &recipe.fit(task, &job, &settings, start, seed, progress)?.parameters,
            &task.dir.join(Classifier::TRAINED),
        )?;
        let form = ModelFormat::Encoder { config: student, frozen: None };
        Classifier { form, rounding: Rounding::default(), dir: task.dir.into(), ..teacher }.save()
    }
}

impl Distill {
    fn layers(&self, teachers: usize) -> Result<usize> {
        let layers = self.layers.unwrap_or(teachers.div_ceil(3));
        require!(
            (1..teachers).contains(&layers),
            "the student would have {layers} layers; `layers` must be at least 1, and fewer than the teacher's {teachers}"
        );
        Ok(layers)
    }

    /// The two arguments stand in for settings that are not given.
    fn recipe(&self, epochs: usize, learning_rate: f64) -> Recipe {
        let learning_rate = self.learning_rate.unwrap_or(learning_rate);
        Recipe::brief(self.epochs.unwrap_or(epochs), self.batch_size, learning_rate, self.precision)
    }

    /// The unlabelled texts, with ids that follow the corpus's. None may be a held-out text in another guise.
    fn further_texts(&self, task: &Task, corpus: &[Text]) -> Result<Vec<Text>> {
        if self.unlabelled.is_empty() {
            return Ok(Vec::new());
        }
        let rows = task.one::<Examples>()?.rows()?;
        let mut seen: HashSet<String> =
            rows.map(|row| Ok(twins_identity(row?.text_or_pair()))).collect::<Result<_>>()?;
        let mut new = Vec::new();
        for file in self.unlabelled.values() {
            let unseen =
                file.read()?.into_iter().filter(|text| seen.insert(twins_identity(text.text_or_pair())));
            new.extend(unseen.map(|text| (text.text, text.second_text)));
        }
        let (mut texts, _) =
            task.one::<TextTokenizer>()?.encode_batch(new, task.one::<Tokens>()?.audit()?.limit)?;
        let known: HashSet<&[u32]> = corpus.iter().map(|text| &text.tokens[..]).collect();
        texts.retain(|text| !text.tokens.is_empty() && !known.contains(&text.tokens[..]));
        task.note(format!("The student also learnt from {} unlabelled texts.", texts.len()));
        Ok(texts.into_iter().zip(corpus.len()..).map(|(text, id)| Text { id, ..text }).collect())
    }
}

/// By id, and empty for a text that is not wanted. The teacher runs only on those whose outputs it has not kept.
fn teachers_logits(
    teacher: &Classifier,
    runner: &Runner,
    texts: &[Text],
    wanted: &[usize],
) -> Result<Vec<Vec<f32>>> {
    let classes = teacher.outputs.len();
    let known = KnownOutputs::open_if_any(&teacher.dir)?;
    let mut logits = vec![Vec::new(); texts.len()];
    let mut unknown = Vec::new();
    for text in wanted.iter().map(|&id| &texts[id]) {
        match known.as_ref().and_then(|known| known.get(text)) {
            Some(outputs) => logits[text.id] = outputs[..classes].into(),
            None => unknown.push(text),
        }
    }
    if !unknown.is_empty() {
        let (_, parameters) = with_layers(runner.config, &teacher.weights()?, runner.config.layers, classes)?;
        let computed = runner.outputs(&parameters, Wanted::Logits { classes }, &unknown)?;
        unknown.iter().zip(computed.chunks(classes)).for_each(|(text, own)| logits[text.id] = own.into());
    }
    Ok(logits)
}
