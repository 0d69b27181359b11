//! A user's file of labelled texts as `study` and `init` take it, and the pipeline that suits it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::predict::log_warning;
use crate::deploy::starter::{AnswerStage, Request, Starter, language};
use crate::engine::{DeviceChoice, Hardware};
use crate::input::TextColumns;
use crate::input::corpus::{Corpus, CorpusFile};
use crate::input::label_cells::EmptyLabel;
use crate::input::table::{Format, Table};
use crate::model::checkpoint::{Config, ModelFiles, SentenceSettings, fetch_newest};
use crate::model::training::HAS_CUDA;
use crate::stages::{ColumnNames, CorpusStage};
use crate::support::error::bad_input;
use crate::support::log::log;

pub const USUAL_TARGET_ERROR: f64 = 0.05;

#[derive(clap::Args)]
#[group(id = "labelled")]
pub struct LabelledArgs {
    /// The test texts, if they are a file of their own
    #[arg(long, value_name = "FILE")]
    test: Option<PathBuf>,
    /// The column of texts. Give it twice for pairs of texts, such as a premise and a hypothesis [default: text]
    #[arg(long, value_name = "COL")]
    text: Vec<String>,
    /// The column of labels; several columns, or one of lists, give a text several [default: label, or the only other column]
    #[arg(long, value_name = "COL")]
    label: Vec<String>,
    /// What parts the labels in one cell. In `duda study`, --separator says the same
    #[arg(long, value_name = "TEXT")]
    pub label_separator: Option<String>,
    /// What an empty cell means where a text may have several labels [default: unlabelled]
    #[arg(long, value_enum, value_name = "MEANING")]
    empty_label: Option<EmptyLabel>,
    /// The column of each rewrite's complex text, in place of --text and --label
    #[arg(long, value_name = "COL", requires = "simple", conflicts_with_all = ["text", "label"])]
    complex: Option<String>,
    /// The column of each rewrite's simple text
    #[arg(long, value_name = "COL", requires = "complex")]
    simple: Option<String>,
    /// A column whose rows must stay together, such as a document's id
    #[arg(long, value_name = "COL")]
    group: Option<String>,
    /// The names of the classes, where the labels number them from 0
    #[arg(long, value_name = "A,B…", value_delimiter = ',')]
    classes: Option<Vec<String>>,
    /// Take every label as a class, even one that looks like several labels or like a misspelling
    #[arg(long)]
    keep_labels: bool,
    /// The hub model or the folder to start from [default: a small one for the texts' language]
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
}

type Locate<'a> = dyn Fn(&Path) -> Result<PathBuf> + 'a;

fn named(path: &Path, locate: &Locate) -> Result<Value> {
    let located = locate(path)?;
    located
        .to_str()
        .map(Value::from)
        .ok_or_else(|| bad_input!("{} is not named in UTF-8. Rename it", located.display()))
}

pub struct Labelled {
    /// Those of the `corpus` stage.
    pub settings: Value,
    pub corpus: Corpus,
    pub test: Option<Corpus>,
    /// As in [`Request`].
    unlabelled: Option<Value>,
}

pub struct Prepared {
    pub starter: Starter,
    pub corpus: Corpus,
    pub test: Option<Corpus>,
    /// The model's name, with the reason if duda chose it.
    pub model: String,
}

impl LabelledArgs {
    /// Reads and checks the files. `locate` gives a path as the pipeline is to name it. `answers` are the columns of a
    /// model's answers where nothing needs the texts, and the file may then lack those.
    pub fn read(&self, file: &Path, format: &Format, locate: &Locate, answers: &[&str]) -> Result<Labelled> {
        let named = |path: &Path| named(path, locate);
        let (text, [label, complex, simple]) = self.columns(file, format, answers)?;
        let labels = if self.label.is_empty() { Vec::from_iter(label) } else { self.label.clone() };
        let Format { encoding, separator, sheet, .. } = format;
        let header = format.has_no_header.then_some(false);
        let settings = without_nulls(json!({
                    "path": match &self.test {
                        Some(test) => json!({"train": named(file)?, "test": named(test)?}),
                        None => named(file)?,
                    },
                    "text": text,
                    "label": ColumnNames::of(labels.clone()),
        "label_separator": self.label_separator,
        "empty_label": self.empty_label,
                    "complex": complex,
                    "simple": simple,
                    "group": self.group,
                    "classes": self.classes,
                    "keep_labels": self.keep_labels.then_some(true),
                    "encoding": encoding,
                    "separator": separator,
                    "sheet": sheet,
        "header": header,
        }));
        let stage: CorpusStage = serde_json::from_value(settings.clone())?;
        let read = |path: &Path| stage.read(&[CorpusFile { path: path.into(), role: None }]);
        let corpus = read(file).map_err(|error| {
            let columns = Vec::from_iter(
                text.iter().flat_map(TextColumns::names).chain(labels.iter().map(String::as_str)),
            );
            let lacks_a_column = Table::read(file, format, &[])
                .is_ok_and(|table| columns.iter().any(|name| table.column(name).is_none()));
            if lacks_a_column { bad_input!("{error:#}. --text and --label name the columns") } else { error }
        })?;
        let test = self.test.as_deref().map(read).transpose()?;
        let of_empty_cells = corpus.empty_cell_warning().filter(|_| self.empty_label.is_none());
        corpus
            .unlabelled_warning()
            .into_iter()
            .chain(of_empty_cells)
            .chain(corpus.pair_warning())
            .for_each(|warning| log(format!("warning: {warning}")));

        let has_unlabelled = text.is_some() && corpus.row_counts.empty + corpus.row_counts.unlabelled > 0;
        let unlabelled = json!({"path": named(file)?, "text": text, "encoding": encoding, "separator": separator, "sheet": sheet, "header": header});
        Ok(Labelled { settings, corpus, test, unlabelled: has_unlabelled.then(|| without_nulls(unlabelled)) })
    }

    pub fn has_model(&self) -> bool {
        self.model.is_some()
    }

    /// Reads the files, and finds the model and the settings to train on them. `cascade` is as in [`Request`].
    pub fn prepare(
        &self,
        file: &Path,
        format: &Format,
        locate: &Locate,
        cascade: Option<(AnswerStage, Value)>,
    ) -> Result<Prepared> {
        let Labelled { settings, corpus, test, unlabelled } = self.read(file, format, locate, &[])?;
        let (usual, reason) =
            language::model_for(corpus.examples.iter().flat_map(|example| example.text_or_pair().sides()));
        let name = self.model.as_deref().unwrap_or(usual);
        let folder = fetch_newest(name, &[ModelFiles::Config, ModelFiles::Tokenizer, ModelFiles::Sentence])?;
        let request = Request {
            name: None,
            corpus: settings,
            model: if Path::new(name).is_dir() { named(Path::new(name), locate)? } else { name.into() },
            config: Config::read(&folder)?,
            models_tokens: SentenceSettings::read(&folder)?.max_tokens,
            has_test_file: test.is_some(),
            has_gpu: HAS_CUDA && !Hardware::detect(DeviceChoice::Auto)?.gpus.is_empty(),
            target_error: USUAL_TARGET_ERROR,
            races: true,
            student: false,
            unlabelled,
            cascade,
        };
        let model = self.model.clone().unwrap_or_else(|| format!("{usual}, since {reason}"));
        Ok(Prepared { starter: Starter::new(&corpus, request), corpus, test, model })
    }

    /// The columns of the text, the label if no flag names any, and the complex and simple sides. One that no flag names is taken only
    /// where the header leaves no doubt. Otherwise it gets its usual name, and reading says if that is not there.
    fn columns(
        &self,
        file: &Path,
        format: &Format,
        answers: &[&str],
    ) -> Result<(Option<TextColumns>, [Option<String>; 3])> {
        if self.complex.is_some() {
            return Ok((None, [None, self.complex.clone(), self.simple.clone()]));
        }
        let text = TextColumns::of_flags(&self.text)?.unwrap_or_default();
        if !answers.is_empty()
            && self.text.is_empty()
            && Table::read(file, format, answers)?.column("text").is_none()
        {
            log_warning(
                "the file has no column `text`, so the report quotes no text and tries no baseline on them. --text names it",
            );
            return Ok((None, [Some("label".into()), None, None]));
        }
        if !self.label.is_empty() {
            return Ok((Some(text), [None, None, None]));
        }
        let names = text.names();
        let table = Table::read(file, format, &names);
        let sides = ["complex", "simple"];
        if table.is_err() && self.text.is_empty() && Table::read(file, format, &sides).is_ok() {
            return Ok((None, [None, Some(sides[0].into()), Some(sides[1].into())]));
        }
        let names = [&names[..], answers].concat();
        let other = table.ok().filter(|table| table.columns.len() == names.len() + 1).and_then(|table| {
            let is_other = |&index: &usize| names.iter().all(|name| table.column(name) != Some(index));
            Some(table.columns[(0..table.columns.len()).find(is_other)?].clone())
        });
        Ok((Some(text), [other.or(Some("label".into())), None, None]))
    }
}

pub fn without_nulls(mut settings: Value) -> Value {
    settings.as_object_mut().into_iter().for_each(|keys| keys.retain(|_, value| !value.is_null()));
    settings
}

/// A file's stem as a plain name for a pipeline or a folder.
pub fn plain_name(file: &Path) -> String {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let name: String = stem.chars().take(60).map(|c| if c.is_alphanumeric() { c } else { '-' }).collect();
    Some(name.trim_start_matches('-')).filter(|name| !name.is_empty()).unwrap_or("texts").into()
}
