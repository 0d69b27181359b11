//! The `tables` and `unpack` stages, which start an experiment from a user's own results.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use arrow_array::{ArrayRef, StringArray};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::artifacts::tables::{
    self, ExampleRow, FoldRow, LatentRow, PredictionRow, SampleRow, Table, Writer,
};
use crate::artifacts::{
    Ancestor, Artifact, Audit, Examples, Facts, Fold, FoldId, Latents, OwnTables, Predictions, Role,
    RowCounts, Samples, TextId,
};
use crate::engine::{Locate, Port, Setup, Stage, Task, describe_value};
use crate::input::TextColumns;
use crate::input::corpus::{Corpus, Example};
use crate::input::label_cells::{EmptyLabel, LabelSettings};
use crate::input::own::{Experiment, Files, MOST_FOLDS, MOST_FURTHER, Order};
use crate::input::review::{Corrections, Labelled, read_corrections};
use crate::input::table::Format;
use crate::stages::shared::corrections;
use crate::support::error::{require, some_of};

const CLASSES_NAMED: usize = 20;

/// Reads and checks predictions, samples and latents that were made elsewhere. The keys may name one file.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Tables {
    /// A table with `id`, `label` and `probs`. Without it, the prediction is the mean of the samples.
    predictions: Option<PathBuf>,
    /// A table of Monte Carlo passes, with `id`, `pass` and `probs`.
    samples: Option<PathBuf>,
    /// A table with `id` and `latent`. It includes the training rows, with their `label`.
    latents: Option<PathBuf>,
    /// The classes, in the order of `probs`.
    classes: Option<Vec<Value>>,
    /// As in the `corpus` stage. A `label` that is a list also gives a text several labels.
    label_separator: Option<String>,
    /// As in the `corpus` stage.
    empty_label: Option<EmptyLabel>,
    /// As in the `corpus` stage.
    encoding: Option<String>,
    /// As in the `corpus` stage.
    separator: Option<String>,
    /// As in the `corpus` stage. The predictions stay as they are, and are judged against the corrected labels.
    corrections: Option<PathBuf>,
    /// As in the `corpus` stage.
    corrections_encoding: Option<String>,
}

impl Tables {
    fn files<'a>(&'a self, classes: Option<&'a [String]>) -> Result<Files<'a>> {
        let [predictions, samples, latents] =
            [&self.predictions, &self.samples, &self.latents].map(Option::as_deref);
        let format = Format {
            encoding: self.encoding.clone(),
            separator: self.separator.clone(),
            list_columns: vec!["label".into()],
            ..Format::default()
        };
        let labels = LabelSettings::new(&self.label_separator, self.empty_label, false)?;
        Ok(Files { predictions, samples, latents, classes, format, labels })
    }

    fn class_names(&self) -> Option<Vec<String>> {
        Some(self.classes.as_ref()?.iter().map(describe_value).collect())
    }
}

impl Stage for Tables {
    const KIND: &str = "tables";
    const VERSION: u32 = 7;
    const PROVIDES: &[&str] = &[Examples::PORT, OwnTables::PORT];

    /// A file that cannot be read counts as one fold here. The task then says what is wrong with it.
    fn survey(&self, locate: &Locate) -> Facts {
        let paths = [("predictions", &self.predictions), ("samples", &self.samples)];
        let [predictions, samples] = paths.map(|(key, path)| Some(locate(key, path.as_ref()?)));
        let count = |files| {
            Files { predictions: predictions.as_deref(), samples: samples.as_deref(), ..files }.count_folds()
        };
        Facts {
            folds: Some(self.files(None).and_then(count).unwrap_or(1).clamp(1, MOST_FOLDS)),
            ..Facts::default()
        }
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        require!(
            self.predictions.is_some() || self.samples.is_some(),
            "name a table of `predictions` or of `samples`, as with --set STAGE.predictions=FILE"
        );
        if let Some(names) = self.class_names() {
            let distinct: BTreeSet<String> =
                names.iter().map(|name| crate::input::text::loose(name)).collect();
            require!(distinct.len() == names.len(), "`classes` lists a class twice; list each once");
        }
        let Self { predictions, samples, latents, .. } = self;
        for (key, path) in [("predictions", predictions), ("samples", samples), ("latents", latents)] {
            path.iter_mut().try_for_each(|path| setup.file(key, path))?;
        }
        corrections::resolve(setup, &mut self.corrections, self.corrections_encoding.as_ref())?;
        for ancestor in [Ancestor::Corpus, Ancestor::Split, Ancestor::Models] {
            setup.originate(ancestor, self)?;
        }
        setup.facts.is_own_tables = true;
        // Only the files can tell, so a score checks its `n` when it runs.
        setup.facts.members = Some(10_000);
        setup.facts.passes = Some(10_000);
        Ok(())
    }

    fn run(&self, task: &Task) -> Result<()> {
        let names = self.class_names();
        let files = self.files(names.as_deref())?;
        let mut experiment = Experiment::read(&files)?;
        require!(
            self.empty_label.is_none() || !experiment.task.about().is_exclusive,
            "`empty_label` is for several labels a text, and `label` has one class a row. Remove it"
        );
        corrections::record(task, self.correct(&mut experiment)?)?;
        let folds = experiment.folds.len();
        require!(
            folds <= MOST_FOLDS,
            "`fold` has {folds} different values; at most {MOST_FOLDS} are allowed"
        );
        let dirs: Vec<PathBuf> = (0..folds).map(|fold| OwnTables::fold_dir(task.dir, FoldId(fold))).collect();
        deal(&dirs, |row: &LatentRow| row.fold, |push| experiment.each_latent(push))?;
        let weights = experiment.threshold_weights();
        deal(
            &dirs,
            |row: &PredictionRow| row.fold,
            |push| experiment.predictions(&weights).try_for_each(push),
        )?;
        deal(&dirs, |row: &SampleRow| row.fold, |push| experiment.samples(&weights).try_for_each(push))?;
        write_folds(task, &experiment, &dirs)?;
        self.explain(task, &experiment, weights.len());
        write_examples(task.dir, experiment)
    }
}

impl Tables {
    /// Gives the texts the labels of the review sheet, if there is one.
    fn correct(
        &self,
        Experiment { examples, task, classes, .. }: &mut Experiment,
    ) -> Result<Option<Corrections>> {
        let Some(path) = &self.corrections else { return Ok(None) };
        let texts = examples.iter().filter_map(|(row, id)| {
            let identity = if row.text.is_empty() { id.clone() } else { row.text_or_pair().identity() };
            Some(Labelled { identity, labels: row.label_indices.as_ref()? })
        });
        let encoding = self.corrections_encoding.clone();
        let corrections =
            read_corrections(path, encoding, &Vec::from_iter(texts), (*task, &classes.names), &[])?;
        for (id, labels) in &corrections.labels {
            examples[*id].0.set_labels(*task, labels, &classes.names);
        }
        Ok(Some(corrections))
    }

    fn explain(&self, task: &Task, experiment: &Experiment, folds_with_thresholds: usize) {
        let Experiment { classes, folds, .. } = experiment;
        let assumed = format!(
            "`probs` is taken to be in the order {}, which fits the labels better than any other. If it is not, set `classes`.",
            match classes.names.len() {
                ..=CLASSES_NAMED => classes.names.join(", "),
                _ => format!("{} and so on, as sorted", classes.names[..CLASSES_NAMED].join(", ")),
            }
        );
        let left_out = &experiment.further.left_out;
        let unkept = format!(
            "These columns are not kept, since they differ between the rows of one text or come after the first \
             {MOST_FURTHER}: {}.",
            some_of(left_out)
        );
        let has_thresholds = experiment.task.has_thresholds();
        let are_chosen = folds_with_thresholds == folds.len();
        let notes = [
            (
                true,
                "The predictions come from your own tables. duda ran no model, and cannot check how they were made.",
            ),
            (classes.order == Order::Sorted, &assumed),
            (!left_out.is_empty(), &unkept),
            (
                has_thresholds && are_chosen,
                "Each label's threshold was chosen on the validation rows. The `calibrate` stage lists them.",
            ),
            (
                has_thresholds && !are_chosen,
                "In a fold with no `validation` rows to choose thresholds on, a label is given where its probability is at least 0.5.",
            ),
            (!folds.iter().copied().eq(0..folds.len()), "The folds are renumbered from 0, in their order."),
            (
                self.predictions.is_none(),
                "There is no table of `predictions`, so the mean of the passes stands for the single model, and `softmax` is not free.",
            ),
            (self.samples.is_none(), "`mcd` is left out: there is no table of `samples`."),
            (self.latents.is_none(), "The scores on latents are left out: there is no table of `latents`."),
        ];
        notes.into_iter().filter(|(holds, _)| *holds).for_each(|(_, note)| task.note(note));
    }
}

/// Writes each row that `produce` hands over into its fold's folder. With no rows, there is no file.
fn deal<T: Table>(
    dirs: &[PathBuf],
    fold: impl Fn(&T) -> FoldId,
    produce: impl FnOnce(&mut dyn FnMut(T) -> Result<()>) -> Result<()>,
) -> Result<()> {
    let mut writers: Vec<Option<Writer<T>>> = dirs.iter().map(|_| None).collect();
    produce(&mut |row| {
        let FoldId(fold) = fold(&row);
        writers[fold].get_or_insert_with(|| Writer::new(&dirs[fold])).push(row)
    })?;
    writers.into_iter().flatten().try_for_each(Writer::finish)
}

fn write_folds(task: &Task, experiment: &Experiment, dirs: &[PathBuf]) -> Result<()> {
    let mut roles = experiment.roles();
    roles.retain(|&(.., role)| role != Role::Ood);
    let tested: Vec<TextId> =
        roles.iter().filter(|(.., role)| *role == Role::Test).map(|&(id, ..)| id).collect();
    if tested.windows(2).any(|pair| pair[0] == pair[1]) {
        task.note(
            "Some texts are tested in several folds, so the tests and intervals are too sure of themselves.",
        );
    }
    let labelled =
        experiment.examples.iter().filter_map(|(example, _)| Some((example.labels()?, example.group)));
    let (labels, groups) = labelled.unzip();
    let mut kept = Fold {
        task: experiment.task,
        classes: experiment.classes.names.clone(),
        labels,
        groups,
        roles: Vec::new(),
        is_dealt_by_group: false,
    };
    for (fold, dir) in dirs.iter().enumerate() {
        let own = roles.iter().filter(|place| place.1 == FoldId(fold));
        kept.roles = vec![Role::Train; kept.labels.len()];
        own.clone().for_each(|&(id, _, role)| kept.roles[id] = role);
        if let Some(warning) = kept.leak_warning(&kept.groups, own.clone().map(|&(id, ..)| id)) {
            task.note(warning);
        }
        kept.write(dir, own.map(|&(id, fold, role)| FoldRow { id, fold, role }))?;
    }
    Ok(())
}

fn write_examples(dir: &Path, Experiment { examples, task, classes, further, .. }: Experiment) -> Result<()> {
    let (rows, ids): (Vec<ExampleRow>, Vec<String>) = examples.into_iter().unzip();
    let ids = (Examples::SOURCE_ID.into(), ids.into_iter().map(Some).collect());
    // A user's `correct` or `score` would make duda's own ambiguous in every query that joins `examples`.
    let joined = tables::catalogue().into_values().filter(|columns| columns[0].name == "id");
    let (names, cells): (Vec<String>, Vec<Vec<_>>) = [ids].into_iter().chain(further.columns).unzip();
    let arrays = cells.into_iter().map(|cells| Arc::new(StringArray::from(cells)) as ArrayRef);
    let others =
        tables::names_apart_from(&Vec::from_iter(joined.flatten()), &names).into_iter().zip(arrays).collect();
    let example = |ExampleRow { text, second_text, label_indices, group, pair, source_row, .. }| {
        Some(Example {
            text,
            second_text,
            labels: label_indices?,
            group,
            rewrite: pair,
            row: source_row,
            extra: Vec::new(),
        })
    };
    let examples: Vec<Example> = rows.iter().cloned().filter_map(example).collect();
    let row_counts = RowCounts { rows: examples.len(), ..RowCounts::default() };
    let has_pairs = examples.iter().any(|example| example.second_text.is_some());
    let corpus = Corpus {
        task,
        classes: classes.names,
        class_numbers: None,
        examples,
        extra_columns: Vec::new(),
        row_counts,
        text_columns: Some(if has_pairs {
            TextColumns::Pair(["text", "second_text"].map(String::from))
        } else {
            TextColumns::default()
        }),
        loose_pairs: 0,
    };
    Examples::write(dir, &rows, others, &Audit::of(&corpus))
}

/// Hands on one fold of a `tables` stage, in place of `split`, `infer`, `dropout` and `extract`. It gives
/// the `fold` axis to the stages after it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Unpack {}

impl Stage for Unpack {
    const KIND: &str = "unpack";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &[Fold::PORT, Predictions::PORT, Samples::PORT, Latents::PORT];

    fn ports(&self) -> Vec<Port> {
        vec![Port::one::<OwnTables>()]
    }

    fn axis(&self, surveyed: &Facts) -> Option<(&'static str, usize)> {
        Some(("fold", surveyed.folds?))
    }

    fn run(&self, task: &Task) -> Result<()> {
        task.one::<OwnTables>()?.link_fold(task.fold()?, task.dir)
    }
}
