//! The `corpus` stage.

mod paths;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use arrow_array::{ArrayRef, StringArray};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::paths::{CorpusPaths, Files};
use crate::artifacts::tables::{self, ExampleRow};
use crate::artifacts::{
    Ancestor, Artifact, Audit, CorpusCopy, Examples, Facts, FurtherColumns, Preview, StatedAnswers, TextId,
};
use crate::engine::{Locate, Setup, Stage, Task};
use crate::input::TextColumns;
use crate::input::corpus::{Columns, Corpus, CorpusFile, CorpusSettings, Example, short_names};
use crate::input::label_cells::{EmptyLabel, LabelSettings};
use crate::input::review::{Corrections, Labelled, read_corrections};
use crate::input::table::Format;
use crate::stages::shared::{Label, corrections, fetched, spelled};
use crate::support::error::{bad_input, require};

/// Reads labelled texts or rewrites, cleans and groups them, and audits them.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CorpusStage {
    /// A CSV, TSV, XLSX, JSON, JSON Lines or Parquet file, or a folder of Parquet files. Or a list of such files, or a map from `train`, `validation`, `calibration` and `test` to them.
    pub path: Option<CorpusPaths>,
    /// Where to download the file from, in place of `path`.
    pub url: Option<String>,
    /// The SHA-256 of the file at `url`.
    pub sha256: Option<String>,
    /// The column of each rewrite's complex text; `complex` unless `text` is given.
    pub complex: Option<String>,
    /// The column of each rewrite's simple text; `simple` unless `text` is given.
    pub simple: Option<String>,
    /// The column of texts, in a corpus of labelled texts. A list of two, such as `[premise, hypothesis]`, makes each row a pair of texts. Only the `answers` stage can do without it.
    pub text: Option<TextColumns>,
    /// The column of their labels. A column of lists gives a text several labels. So does a list of columns, which hold either 0 and 1 or labels.
    pub label: Option<ColumnNames>,
    /// What parts the labels in one cell, such as `,`. It gives a text several labels.
    pub label_separator: Option<String>,
    /// What an empty cell means where a text may have several labels; `unlabelled` unless given.
    pub empty_label: Option<EmptyLabel>,
    /// The classes' names, where the labels number them from 0.
    pub classes: Option<Vec<Label>>,
    /// A column whose rows stay in one role when they share a value, such as a document's id.
    pub group: Option<String>,
    /// Read only this many rows of each file: the first of each class, in proportion, so that a sorted file keeps every class.
    pub limit: Option<usize>,
    /// Keep the rewrites whose two sides are the same text.
    pub keep_identical: bool,
    /// Take every label as a class, even one that looks like several labels in one cell, or like a misspelling of another.
    pub keep_labels: bool,
    /// The labels, such as `[-1]`, that mark a row as having none. Those rows are left out.
    pub unlabelled: Option<Vec<Label>>,
    /// The `corpus` column of the `examples` table; `corpus` unless given.
    pub name: Option<String>,
    /// The text's encoding, such as `windows-1252`, if it is not UTF-8 and has no byte order mark.
    pub encoding: Option<String>,
    /// The character between cells, if the header leaves it in doubt.
    pub separator: Option<String>,
    /// False if the first row is data. The columns are then `column_1`, `column_2` and so on, or just their numbers.
    pub header: Option<bool>,
    /// The workbook's sheet, if several have the columns.
    pub sheet: Option<String>,
    /// A run's `label_review.xlsx` with its column `corrected` filled in. Those labels replace the corpus's, whose files stay as they are.
    pub corrections: Option<PathBuf>,
    /// The encoding of that sheet, if it was saved as CSV and not in UTF-8.
    pub corrections_encoding: Option<String>,
}

/// One column, or several.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "give a column's name in quotes, or a list of names")]
pub enum ColumnNames {
    One(String),
    Several(Vec<String>),
}

impl ColumnNames {
    pub fn of(mut names: Vec<String>) -> Option<Self> {
        if names.len() > 1 { Some(Self::Several(names)) } else { names.pop().map(Self::One) }
    }

    fn into_vec(self) -> Vec<String> {
        match self {
            Self::One(name) => vec![name],
            Self::Several(names) => names,
        }
    }
}

impl CorpusStage {
    pub fn read(&self, files: &[CorpusFile]) -> Result<Corpus> {
        let columns = match (self.complex.clone(), self.simple.clone(), self.text.clone(), self.label.clone())
        {
            (None, None, text, Some(label)) => {
                let labels = label.into_vec();
                require!(!labels.is_empty(), "`label` is an empty list. Name a column in it");
                match text {
                    Some(text) => Columns::Labelled { text, labels },
                    None => Columns::LabelsOnly { labels },
                }
            }
            (complex, simple, None, None) => Columns::Rewrites {
                complex: complex.unwrap_or_else(|| "complex".into()),
                simple: simple.unwrap_or_else(|| "simple".into()),
            },
            _ => {
                return Err(bad_input!(
                    "give `complex` and `simple` for rewrites, or `text` and `label` for labelled texts, and \
                     not both. --set STAGE.KEY=null removes a key"
                ));
            }
        };
        let format = Format {
            encoding: self.encoding.clone(),
            separator: self.separator.clone(),
            sheet: self.sheet.clone(),
            has_no_header: self.header == Some(false),
            list_columns: self.label.clone().map(ColumnNames::into_vec).unwrap_or_default(),
        };

        let group = self.group.clone();
        let Self { limit, keep_identical, keep_labels, .. } = *self;
        for (key, is_set) in [
            ("unlabelled", self.unlabelled.is_some()),
            ("keep_labels", keep_labels),
            ("classes", self.classes.is_some()),
            ("label_separator", self.label_separator.is_some()),
            ("empty_label", self.empty_label.is_some()),
        ] {
            require!(
                !is_set || !matches!(columns, Columns::Rewrites { .. }),
                "`{key}` is for labelled texts, and this is a corpus of rewrites. Remove it"
            );
        }
        let [unlabelled, classes] = [&self.unlabelled, &self.classes]
            .map(|labels| labels.as_ref().map(|labels| labels.iter().map(spelled).collect()));
        Corpus::read_all(
            files,
            &CorpusSettings {
                columns,
                group,
                limit,
                keep_identical,
                labels: LabelSettings::new(&self.label_separator, self.empty_label, keep_labels)?,
                unlabelled,
                classes,
                format,
            },
        )
    }

    /// Gives the corpus the labels of the review sheet, if there is one.
    fn correct(&self, corpus: &mut Corpus) -> Result<Option<Corrections>> {
        let Some(path) = &self.corrections else { return Ok(None) };
        let texts = corpus
            .examples
            .iter()
            .map(|example| Labelled { identity: corpus.identity(example), labels: &example.labels });
        let encoding = self.corrections_encoding.clone();
        let numbers = corpus.class_numbers.as_deref().unwrap_or_default();
        let corrections = read_corrections(
            path,
            encoding,
            &Vec::from_iter(texts),
            (corpus.task, &corpus.classes),
            numbers,
        )?;
        corrections.labels.iter().for_each(|(id, labels)| corpus.examples[*id].labels = labels.clone());
        Ok(Some(corrections))
    }

    /// Puts the files' content in the key. There are none if a dry run would have to download one.
    fn resolve(&mut self, setup: &mut Setup) -> Result<Vec<CorpusFile>> {
        let mut one: Option<PathBuf> = match &mut self.path {
            None => None,
            Some(CorpusPaths::Files(Files::One(path))) => Some(path.clone()),
            Some(several) => {
                require!(
                    self.url.is_none() && self.sha256.is_none(),
                    "give either `path`, or `url` and `sha256`"
                );
                let hashes = several.each_mut().into_iter().map(|path| setup.hashed("path", path));
                let hashes: Vec<String> = hashes.collect::<Result<_>>()?;
                let files = several.files()?;
                let places: Vec<String> = files.iter().map(|file| file.path.display().to_string()).collect();
                if let Some(twice) = (1..places.len()).find(|&last| places[..last].contains(&places[last])) {
                    return Err(bad_input!("`path` names {} twice. Name each file once", places[twice]));
                }
                let roles: Vec<_> = files.iter().map(|file| file.role).collect();
                let content = blake3::hash(&serde_json::to_vec(&(hashes, roles, short_names(&files)))?);
                setup.source("path", places.join(", "), content.to_string());
                return Ok(files);
            }
        };
        let found = fetched(setup, &mut one, &mut self.url, &mut self.sha256)?;
        self.path = one.map(|path| CorpusPaths::Files(Files::One(path)));
        Ok(found.into_iter().map(|path| CorpusFile { path, role: None }).collect())
    }
}

impl Stage for CorpusStage {
    const KIND: &str = "corpus";
    const VERSION: u32 = 7;
    const PROVIDES: &[&str] = &[Examples::PORT];

    fn survey(&self, _: &Locate) -> Facts {
        Facts { has_roles: matches!(self.path, Some(CorpusPaths::ByRole(_))), ..Facts::default() }
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        let files = self.resolve(setup)?;
        corrections::resolve(setup, &mut self.corrections, self.corrections_encoding.as_ref())?;
        setup.facts.has_roles = files.iter().any(|file| file.role.is_some());
        setup.facts.has_pairs = self.text.as_ref().and_then(TextColumns::pair).is_some();
        setup.facts.lacks_texts = self.text.is_none() && self.label.is_some();
        setup.originate(Ancestor::Corpus, self)?;
        if files.is_empty() {
            return Ok(());
        }
        // Reading it now refuses a bad corpus, or more folds than it allows, before any work.
        let mut corpus = self.read(&files)?;
        self.correct(&mut corpus)?;
        let copy = setup
            .read_for
            .contains(&StatedAnswers::PORT)
            .then(|| CorpusCopy::new(|dir| self.write(dir, &corpus)));
        let columns = FurtherColumns(tables::free_names::<ExampleRow>(&corpus.extra_columns));
        setup.preview = Some(Preview::Corpus(columns, copy.transpose()?));
        let classes = 0..corpus.classes.len();
        setup.facts.labels_are_positions = match &corpus.class_numbers {
            Some(numbers) => numbers.iter().copied().eq(classes),
            None => classes.map(|class| class.to_string()).eq(corpus.classes.iter().cloned()),
        };
        setup.facts.task = Some(corpus.task);
        setup.facts.groups = Some(corpus.groups());
        setup.facts.texts = Some(corpus.examples.len());
        Ok(())
    }

    fn run(&self, task: &Task) -> Result<()> {
        let Some(path) = &self.path else { anyhow::bail!("the corpus has no path") };
        let mut corpus = self.read(&path.files()?)?;
        corrections::record(task, self.correct(&mut corpus)?)?;
        corpus
            .unlabelled_warning()
            .filter(|_| self.unlabelled.is_none())
            .into_iter()
            .for_each(|warning| task.note(warning));
        let of_empty_cells = corpus.empty_cell_warning().filter(|_| self.empty_label.is_none());
        corpus.pair_warning().into_iter().chain(of_empty_cells).for_each(|warning| task.note(warning));
        self.write(task.dir, &corpus)
    }
}

impl CorpusStage {
    fn write(&self, dir: &Path, corpus: &Corpus) -> Result<()> {
        let row = |(id, example): (usize, &Example)| {
            let mut row = ExampleRow {
                id: TextId(id),
                corpus: self.name.clone().unwrap_or_else(|| "corpus".into()),
                text: example.text.clone(),
                label: None,
                label_index: None,
                label_indices: None,
                group: example.group,
                pair: example.rewrite,
                source_row: example.row,
                second_text: example.second_text.clone(),
            };
            row.set_labels(corpus.task, &example.labels, &corpus.classes);
            row
        };
        let rows: Vec<ExampleRow> = corpus.examples.iter().enumerate().map(row).collect();
        let column = |(index, name): (usize, String)| {
            let cells = corpus
                .examples
                .iter()
                .map(|example| Some(&example.extra[index]).filter(|cell| !cell.is_empty()));
            (name, Arc::new(cells.collect::<StringArray>()) as ArrayRef)
        };
        let others = tables::free_names::<ExampleRow>(&corpus.extra_columns)
            .into_iter()
            .enumerate()
            .map(column)
            .collect();
        Examples::write(dir, &rows, others, &Audit::of(corpus))
    }
}
