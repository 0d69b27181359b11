//! A user's files as one checked experiment, numbered as duda's own tables are.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anyhow::{Context, Result};

use super::classes::Classes;
use super::draws::{Draw, Draws};
use super::example_index::{ExampleIndex, Place};
use super::further::Further;
use super::records::RecordFile;
use super::vector;
use crate::artifacts::tables::{ExampleRow, LatentRow, Predicted, PredictionRow, SampleRow, Vector};
use crate::artifacts::{FoldId, Role, TextId};
use crate::input::corpus::{Member, group};
use crate::input::label_cells::{LabelCells, LabelSettings};
use crate::input::table::Format;
use crate::maths::stats::Labels;
use crate::maths::task::TaskType;
use crate::support::error::{bad_input, require, suggest};
use crate::support::text_or_pair::TextOrPair;

/// Each has a file open while the latents are dealt out.
pub const MOST_FOLDS: usize = 100;

pub struct Files<'a> {
    pub predictions: Option<&'a Path>,
    pub samples: Option<&'a Path>,
    pub latents: Option<&'a Path>,
    pub classes: Option<&'a [String]>,
    pub format: Format,
    pub labels: LabelSettings,
}

impl<'a> Files<'a> {
    fn source(
        &'a self,
        path: &'a Path,
        wanted: &'static [&'static str],
        vector: &'static str,
    ) -> RecordFile<'a> {
        RecordFile { path, format: &self.format, wanted, vector, reads_further: true }
    }

    /// Adds the texts that have a latent to the index, and gives each one's row by its fold and entry.
    fn enter_latents(
        &'a self,
        example_index: &mut ExampleIndex<'a>,
        folds: &[usize],
    ) -> Result<HashMap<(usize, usize), usize>> {
        let mut rows = HashMap::new();
        let Some(path) = self.latents else { return Ok(rows) };
        self.source(path, &["id"], "latent").for_each(false, |record| {
            let Place { entry, fold, .. } = example_index.enter(path, &record, Role::Train)?;
            require!(folds.contains(&fold), "fold {fold} has no predictions. Number `fold` alike in every file");
            match rows.insert((fold, entry), record.number) {
                Some(first) => Err(bad_input!(
                    "the id `{}` is repeated from row {first}. Keep one latent a text, or tell them apart with `fold`",
                    example_index.id(entry)
                )),
                None => Ok(()),
            }
        })?;
        Ok(rows)
    }

    /// The names of each entry's labels.
    fn label_cells(&self, example_index: &ExampleIndex) -> Result<LabelCells> {
        let entries = &example_index.entries;
        let rows =
            Vec::from_iter(entries.values().map(|entry| vec![entry.label.as_deref().unwrap_or_default()]));
        LabelCells::read(&["label".into()], &rows, &self.labels, |_| false).map_err(|(entry, cause)| {
            bad_input!("{}: row {}: {cause}", entries[entry].file.display(), entries[entry].row)
        })
    }

    /// The folds that have a prediction, without reading the rest.
    pub fn count_folds(&self) -> Result<usize> {
        let mut folds = BTreeSet::new();
        if let Some(path) = self.predictions.or(self.samples) {
            let file = RecordFile { reads_further: false, ..self.source(path, &["id"], "probs") };
            file.for_each(false, |record| {
                folds.insert(record.index("fold")?);
                Ok(())
            })?;
        }
        Ok(folds.len())
    }
}

/// By the user's fold, what stands for the labels' thresholds.
type ThresholdWeights = HashMap<usize, Vec<f64>>;

pub struct Experiment<'a> {
    files: &'a Files<'a>,
    example_index: ExampleIndex<'a>,
    predictions: Draws,
    samples: Draws,
    /// The user's numbers of the folds, rising.
    pub folds: Vec<usize>,
    /// Each entry's id.
    ids: Vec<usize>,
    pub task: TaskType,
    pub classes: Classes,
    /// By id, each with the user's id.
    pub examples: Vec<(ExampleRow, String)>,
    pub further: Further,
}

impl<'a> Experiment<'a> {
    /// Checks all but the latents' numbers, which [`Self::each_latent`] streams.
    pub fn read(files: &'a Files<'a>) -> Result<Self> {
        let mut example_index = ExampleIndex::default();

        let mut length = None;
        let mut read = |path: Option<&'a Path>, wanted, counter| {
            let read = |path| {
                Draws::read(files.source(path, wanted, "probs"), counter, &mut example_index, &mut length)
            };
            path.map(read).transpose()
        };
        let predicted = read(files.predictions, &["id", "label"], "member")?;
        let wanted: &[&str] = if predicted.is_some() { &["id", "pass"] } else { &["id", "pass", "label"] };
        let (mut predictions, mut samples, layout) = match (predicted, read(files.samples, wanted, "pass")?) {
            (Some((predictions, layout)), None) => (predictions, Draws::default(), layout),
            (Some((predictions, layout)), Some((samples, theirs))) => {
                require!(
                    layout.suffixes == theirs.suffixes
                        || layout.suffixes.is_empty()
                        || theirs.suffixes.is_empty(),
                    "`predictions` and `samples` differ in their `probs_…` columns. Give both the same ones, in one order"
                );
                (predictions, samples, layout)
            }
            (None, Some((samples, layout))) => (Draws::default(), samples, layout),
            (None, None) => anyhow::bail!("there is neither `predictions` nor `samples`"),
        };
        let folds =
            Vec::from_iter(example_index.roles.keys().map(|&(fold, _)| fold).collect::<BTreeSet<_>>());
        let with_latent = files.enter_latents(&mut example_index, &folds)?;

        let cells = files.label_cells(&example_index)?;
        let task = cells.task;
        predictions.check(task, files.predictions)?;
        samples.check(task, files.samples)?;
        if files.predictions.is_none() {
            predictions = samples.means();
        }
        let labels = cells.rows.iter().flatten().flatten();
        let main = files.predictions.or(files.samples).unwrap_or(Path::new(""));
        let tested: Vec<Place> =
            predictions.0.iter().map(|draw| draw.place).filter(|place| place.role == Role::Test).collect();
        if let Some(fold) = folds.iter().find(|&&fold| tested.iter().all(|place| place.fold != fold)) {
            return Err(bad_input!(
                "{}: fold {fold} has no prediction whose `role` is `test`. Add some",
                main.display()
            ));
        }
        let classes = Classes::find(files.classes, &layout.suffixes, labels, length.unwrap_or(0))
            .map_err(|cause| cause.context(main.display().to_string()))?;
        if task.about().is_exclusive {
            predictions.check_answers(&classes).with_context(|| main.display().to_string())?;
        }
        let first_member =
            predictions.0.iter().filter(|draw| draw.index == 0 && draw.place.role != Role::Ood);
        let answers = first_member.filter_map(|draw| {
            Some((example_index.entries[draw.place.entry].label.as_ref()?, &draw.probs[..]))
        });
        let checked =
            if task.about().is_exclusive { classes.check_order(answers) } else { classes.check_named() };
        checked.map_err(|cause| cause.context(main.display().to_string()))?;
        let check_covers = |file: &Path, what: &str, has: &dyn Fn(&Place) -> bool| match tested
            .iter()
            .find(|place| !has(place))
        {
            Some(Place { entry, fold, .. }) => Err(bad_input!(
                "{}: the test id `{}` of fold {fold} has no {what}. Add it, or drop its prediction",
                file.display(),
                example_index.id(*entry)
            )),
            None => Ok(()),
        };
        if let Some(path) = files.latents {
            check_covers(path, "latent", &|place| with_latent.contains_key(&(place.fold, place.entry)))?;
        }
        for rate in samples.0.iter().map(|draw| draw.series().1).collect::<BTreeSet<_>>() {
            let is_sampled = |place: &Place| {
                samples.0.binary_search_by_key(&(place.fold, rate, place.entry), Draw::series).is_ok()
            };
            check_covers(files.samples.unwrap_or(main), "passes at some rate", &is_sampled)?;
        }

        let order = example_index.sorted();
        let mut ids = vec![0; example_index.entries.len()];
        order.iter().enumerate().for_each(|(id, &entry)| ids[entry] = id);
        let examples = examples(&example_index, &order, &cells, &classes)?;
        let further = std::mem::take(&mut example_index.further).by_id(&order);
        Ok(Self { files, example_index, predictions, samples, folds, ids, task, classes, examples, further })
    }

    /// A place as an id, a fold from 0, and a role.
    fn number(&self, Place { entry, fold, role }: Place) -> (TextId, FoldId, Role) {
        (TextId(self.ids[entry]), FoldId(self.folds.partition_point(|&other| other < fold)), role)
    }

    /// Every text's role in each fold that it is in.
    pub fn roles(&self) -> BTreeSet<(TextId, FoldId, Role)> {
        self.example_index
            .roles
            .iter()
            .map(|(&(fold, entry), &role)| self.number(Place { entry, fold, role }))
            .collect()
    }

    /// For each fold whose validation rows can choose them.
    pub fn threshold_weights(&self) -> ThresholdWeights {
        let of_fold = |&fold: &usize| {
            let is_chooser = |draw: &&Draw| {
                draw.index == 0 && draw.place.fold == fold && draw.place.role == Role::Validation
            };
            let row = |draw: &Draw| {
                Some((draw.probs.clone(), self.examples[self.ids[draw.place.entry]].0.labels()?))
            };
            let (probs, labels): (Vec<_>, Vec<_>) =
                self.predictions.0.iter().filter(is_chooser).filter_map(row).unzip();
            Some((fold, self.task.threshold_weights(&probs, &labels)?))
        };
        self.folds.iter().filter_map(of_fold).collect()
    }

    fn weighted(&self, draw: &Draw, weights: &ThresholdWeights) -> Option<Vec<f64>> {
        Some(self.task.with_weights(&draw.probs, weights.get(&draw.place.fold)?))
    }

    pub fn predictions(&self, weights: &ThresholdWeights) -> impl Iterator<Item = PredictionRow> {
        self.predictions.0.iter().map(move |draw| {
            let (id, fold, role) = self.number(draw.place);
            let predicted = Predicted {
                task: self.task,
                classes: &self.classes.names,
                probs: draw.probs.clone(),
                weighted_probs: self.weighted(draw, weights),
                labels: self.examples[id].0.labels(),
            };
            PredictionRow::new(id, fold, role, draw.index, predicted)
        })
    }

    pub fn samples(&self, weights: &ThresholdWeights) -> impl Iterator<Item = SampleRow> {
        self.samples.0.iter().map(move |draw| {
            let (id, fold, role) = self.number(draw.place);
            let probs = self.weighted(draw, weights).unwrap_or_else(|| draw.probs.clone());
            SampleRow { id, fold, role, member: 0, sites: None, rate: draw.rate, pass: draw.index, probs }
        })
    }

    pub fn each_latent(&self, mut visit: impl FnMut(LatentRow) -> Result<()>) -> Result<()> {
        let Some(path) = self.files.latents else { return Ok(()) };
        let mut length = None;
        let file = RecordFile { reads_further: false, ..self.files.source(path, &["id"], "latent") };
        let read = file.for_each(true, |record| {
            vector::check_finite(record.values, "latent")?;
            vector::check_length(record.values, &mut length, "latent")?;
            let (id, fold, role) = self.number(self.example_index.find(&record)?);
            let latent = Vector(record.values.iter().map(|&value| value as f32).collect());
            visit(LatentRow { id, fold, role, member: 0, layer: None, pooling: None, latent })
        });
        read.map(drop)
    }
}

/// The texts are grouped as a corpus's are.
fn examples(
    example_index: &ExampleIndex,
    order: &[usize],
    cells: &LabelCells,
    classes: &Classes,
) -> Result<Vec<(ExampleRow, String)>> {
    let members = order.iter().map(|&entry| &example_index.entries[entry]).map(|known| Member {
        text: known.text.as_deref().map(|text| TextOrPair::new(text, &known.second_text)),
        rewrite: None,
        value: known.group.as_deref(),
        part: known.is_ood,
    });
    let groups = group(&Vec::from_iter(members)).numbers;
    let has_pairs = example_index.entries.values().any(|known| known.second_text.is_some());
    let example = |(id, &entry): (usize, &usize)| {
        let known = &example_index.entries[entry];
        let source_id = example_index.id(entry);
        let place = || format!("{}: row {}", known.file.display(), known.row);
        require!(
            known.is_ood || cells.rows[entry].is_some(),
            "{}: the id `{source_id}` has no `label`. Give it its true class",
            place()
        );
        require!(
            !has_pairs || known.text.is_some() == known.second_text.is_some(),
            "{}: the id `{source_id}` has only one of `text` and `second_text`. Give a pair both, or rename `second_text` \
             if the texts are no pairs",
            place()
        );
        let position = |label: &String| {
            let unknown = || {
                bad_input!(
                    "{}: `label` is `{label}`, which is no class; {}",
                    place(),
                    suggest(label, &classes.names)
                )
            };
            let by_place = || label.parse().ok().filter(|&place| place < classes.names.len());
            if cells.are_positions { by_place() } else { classes.position(label) }.ok_or_else(unknown)
        };
        let names = cells.rows[entry].as_ref().filter(|_| !known.is_ood);
        let labels = names.map(|names| names.iter().map(position).collect::<Result<Labels>>()).transpose()?;
        let mut row = ExampleRow {
            id: TextId(id),
            corpus: known
                .corpus
                .clone()
                .unwrap_or_else(|| if known.is_ood { "ood" } else { "corpus" }.into()),
            text: known.text.clone().unwrap_or_default(),
            label: None,
            label_index: None,
            label_indices: None,
            group: groups[id],
            pair: None,
            source_row: known.row,
            second_text: known.second_text.clone(),
        };
        if let Some(labels) = labels {
            row.set_labels(cells.task, &labels, &classes.names);
        }
        Ok((row, source_id.to_owned()))
    };
    order.iter().enumerate().map(example).collect()
}
