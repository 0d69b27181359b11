//! The `corpus` stage.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use arrow_array::{ArrayRef, StringArray};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::tables::{self, ExampleRow};
use crate::artifacts::{Ancestor, Artifact, Audit, Examples, TextId};
use crate::engine::{Setup, Stage, Task};
use crate::input::corpus::{Columns, Corpus, CorpusSettings, Example};
use crate::input::table::Format;
use crate::stages::shared::fetched;
use crate::support::error::bad_input;

/// Reads pairs or labelled texts, cleans and groups them, and audits them.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CorpusStage {
    /// A CSV, TSV, XLSX, JSON, JSON Lines or Parquet file, or a folder of Parquet files.
    pub path: Option<PathBuf>,
    /// Where to download the file from, in place of `path`.
    pub url: Option<String>,
    /// The SHA-256 of the file at `url`.
    pub sha256: Option<String>,
    /// The column of each pair's complex text; `complex` unless `text` is given.
    pub complex: Option<String>,
    /// The column of each pair's simple text; `simple` unless `text` is given.
    pub simple: Option<String>,
    /// The column of texts, in a corpus of labelled texts.
    pub text: Option<String>,
    /// The column of their labels.
    pub label: Option<String>,
    /// A column whose rows stay in one role when they share a value, such as a document's id.
    pub group: Option<String>,
    /// Read only the first rows of the file.
    pub limit: Option<usize>,
    /// Keep the pairs whose two sides are the same text.
    pub keep_identical: bool,
    /// The `corpus` column of the `examples` table; `corpus` unless given.
    pub name: Option<String>,
    /// The text's encoding, such as `windows-1252`, if it is not UTF-8 and has no byte order mark.
    pub encoding: Option<String>,
    /// The character between cells, if the header leaves it in doubt.
    pub separator: Option<String>,
    /// The workbook's sheet, if several have the columns.
    pub sheet: Option<String>,
}

impl CorpusStage {
    pub fn read(&self, path: &Path) -> Result<Corpus> {
        let columns = match (self.complex.clone(), self.simple.clone(), self.text.clone(), self.label.clone())
        {
            (None, None, Some(text), Some(label)) => Columns::Labelled { text, label },
            (complex, simple, None, None) => Columns::Pairs {
                complex: complex.unwrap_or_else(|| "complex".into()),
                simple: simple.unwrap_or_else(|| "simple".into()),
            },
            _ => {
                return Err(bad_input!(
                    "give `complex` and `simple` for pairs, or `text` and `label` for labelled texts, and \
                     not both. --set STAGE.KEY=null removes a key"
                ));
            }
        };
        let format = Format {
            encoding: self.encoding.clone(),
            separator: self.separator.clone(),
            sheet: self.sheet.clone(),
        };
        let group = self.group.clone();
        let limit = self.limit;
        let keep_identical = self.keep_identical;
        Corpus::read(path, &CorpusSettings { columns, group, limit, keep_identical, format })
    }
}

impl Stage for CorpusStage {
    const KIND: &str = "corpus";
    const VERSION: u32 = 2;
    const PROVIDES: &[&str] = &[Examples::PORT];

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        let path = fetched(setup, &mut self.path, &mut self.url, &mut self.sha256)?;
        setup.originate(Ancestor::Corpus, self)?;
        let Some(path) = path else { return Ok(()) };
        // Reading it now refuses a bad corpus, or more folds than it allows, before any work.
        let corpus = self.read(&path)?;
        setup.facts.groups = Some(corpus.groups());
        setup.facts.texts = Some(corpus.examples.len());
        Ok(())
    }

    fn run(&self, task: &Task) -> Result<()> {
        let Some(path) = &self.path else { anyhow::bail!("the corpus has no path") };
        let corpus = self.read(path)?;
        let row = |(id, example): (usize, &Example)| ExampleRow {
            id: TextId(id),
            corpus: self.name.clone().unwrap_or_else(|| "corpus".into()),
            text: example.text.clone(),
            label: Some(corpus.classes[example.label].clone()),
            label_index: Some(example.label),
            group: example.group,
            pair: example.pair,
            source_row: example.row,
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
        Examples::write(task.dir, &rows, others, &Audit::of(&corpus))
    }
}
