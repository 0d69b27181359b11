//! Reads a filled-in sheet, and matches its corrections to the texts.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::Result;

use super::key::{keys, of_text};
use super::{CORRECTED, KEY, LABEL};
use crate::artifacts::TextId;
use crate::artifacts::tables::CorrectionRow;
use crate::input::corpus::without_point;
use crate::input::table::{Format, Table};
use crate::input::text::{clean, loose};
use crate::maths::stats::Labels;
use crate::maths::task::TaskType;
use crate::support::error::{bad_input, require, some_of};

const FAULTS_SHOWN: usize = 10;

/// An example and its labels in the source file.
pub struct Labelled<'a> {
    /// That of its text or pair, or its id where there are no texts.
    pub identity: String,
    pub labels: &'a Labels,
}

pub struct Corrections {
    /// The labels that each reviewed text is to have.
    pub labels: Vec<(TextId, Labels)>,
    pub rows: Vec<CorrectionRow>,
    /// What the user should know of the sheet.
    pub note: String,
}

/// What a line of the sheet asks for.
enum Request {
    Nothing,
    /// The source file has been corrected since.
    AlreadySo,
    Give(TextId, Labels),
}

struct Corpus<'a> {
    task: TaskType,
    texts: &'a [Labelled<'a>],
    classes: &'a [String],
    loose_classes: HashMap<String, usize>,
    by_key: HashMap<&'a str, usize>,
    by_text: HashMap<&'a str, Vec<usize>>,
}

impl Corpus<'_> {
    /// A spreadsheet may keep the apostrophe that marks a cell as text.
    fn class(&self, cell: &str) -> Option<usize> {
        let find = |name: &str| self.loose_classes.get(&loose(&without_point(clean(name)))).copied();
        find(cell).or_else(|| find(cell.strip_prefix('\'')?))
    }

    /// The error is the part of the cell that names no class.
    fn labels<'a>(&self, cell: &'a str) -> Result<Labels, &'a str> {
        match self.class(cell) {
            Some(class) => Ok(Labels::one(class)),
            None if self.task.about().is_exclusive => Err(cell),
            None if loose(cell) == loose(Labels::NONE) => Ok(Labels::default()),
            None => {
                // A name may hold a comma, so those part the names only in a cell that has no joiner.
                let separators = if cell.contains(Labels::JOINER) { Labels::JOINER } else { ",;" };
                let names = cell.split(|mark| separators.contains(mark));
                names.map(|name| self.class(name).ok_or(name.trim())).collect()
            }
        }
    }

    fn request(&self, key: &str, label: &str, corrected: &str) -> Result<Request, String> {
        let found = self.by_key.get(key).copied();
        if corrected.is_empty() {
            let is_edited = found
                .zip(self.labels(label).ok())
                .is_some_and(|(id, labels)| *self.texts[id].labels != labels);
            let fault = format!("`{LABEL}` was changed, and is not read. Put the new class in `{CORRECTED}`");
            return if is_edited { Err(fault) } else { Ok(Request::Nothing) };
        }
        let labels = self.labels(corrected).map_err(|corrected| {
            let mut nearest: Vec<&String> = self.classes.iter().collect();
            nearest.sort_by_cached_key(|name| strsim::levenshtein(&loose(name), &loose(corrected)));
            format!("there is no class {}. Give one of {}", some_of(&[corrected]), some_of(&nearest))
        })?;
        match (found, self.by_text.get(of_text(key))) {
            (Some(id), _) => Ok(Request::Give(TextId(id), labels)),
            (None, Some(alike)) if alike.iter().any(|&id| *self.texts[id].labels == labels) => {
                Ok(Request::AlreadySo)
            }
            (None, Some(_)) => Err("the corpus has changed that row's label since. Delete the line".into()),
            (None, None) if key.is_empty() => {
                Err(format!("`{KEY}` is empty. Copy the row from a run's sheet"))
            }
            (None, None) => {
                Err("that row is gone from the corpus, or its text has changed. Delete the line".into())
            }
        }
    }
}

/// A sheet may call the classes by the `numbers` that the source file has for them, if it has any.
pub fn read_corrections(
    path: &Path,
    encoding: Option<String>,
    texts: &[Labelled],
    (task, classes): (TaskType, &[String]),
    numbers: &[usize],
) -> Result<Corrections> {
    let table =
        Table::read(path, &Format { encoding, ..Format::default() }, &[KEY, CORRECTED]).map_err(|cause| {
            bad_input!("`corrections`: {}", cause.to_string().replace("`encoding`", "`corrections_encoding`"))
        })?;
    let numbers = Vec::from_iter(numbers.iter().map(usize::to_string));
    let [numbered_keys, keys] = [&numbers, classes].map(|names| {
        let named =
            Vec::from_iter(texts.iter().filter(|_| !names.is_empty()).map(|text| text.labels.names(names)));
        keys(texts.iter().zip(&named).map(|(text, labels)| (text.identity.as_str(), labels.as_str())))
    });
    let mut by_text: HashMap<&str, Vec<usize>> = HashMap::new();
    keys.iter().enumerate().for_each(|(id, key)| by_text.entry(of_text(key)).or_default().push(id));
    let corpus = Corpus {
        task,
        texts,
        classes,
        loose_classes: [&numbers, classes]
            .iter()
            .flat_map(|names| names.iter().map(|name| loose(name)).zip(0..))
            .collect(),
        by_key: [&numbered_keys, &keys]
            .iter()
            .flat_map(|keys| keys.iter().map(String::as_str).zip(0..))
            .collect(),
        by_text,
    };

    let columns = [KEY, LABEL, CORRECTED].map(|name| table.column(name));
    let mut given: BTreeMap<TextId, (Labels, usize)> = BTreeMap::new();
    let mut already = 0;
    let mut faults = Vec::new();
    for row in &table.rows {
        let [key, label, corrected] =
            columns.map(|column| column.map_or("", |column| row.cells[column].trim()));
        let line = row.number;
        match corpus.request(&key.to_lowercase(), label, corrected) {
            Ok(Request::Nothing) => {}
            Ok(Request::AlreadySo) => already += 1,
            Ok(Request::Give(id, labels)) => {
                let (earlier, first) = given.entry(id).or_insert((labels.clone(), line));
                let fault = format!("line {line}: line {first} gives that row another class. Delete one");
                faults.extend((*earlier != labels).then_some(fault));
            }
            Err(fault) => faults.push(format!("line {line}: {fault}")),
        }
    }
    let more = faults.len().saturating_sub(FAULTS_SHOWN);
    faults.truncate(FAULTS_SHOWN);
    faults.extend((more > 0).then(|| format!("and so do {more} more lines")));
    require!(faults.is_empty(), "{}: {}", path.display(), faults.join("; "));

    let row = |(&id, (labels, line)): (&TextId, &(Labels, usize))| CorrectionRow {
        id,
        source_label: texts[id.0].labels.names(classes),
        label: labels.names(classes),
        line: *line,
    };
    let rows: Vec<CorrectionRow> = given.iter().map(row).collect();
    let changed = rows.iter().filter(|row| row.label != row.source_label).count();
    let mut note =
        format!("The review sheet changes {changed} labels and confirms {}.", rows.len() - changed);
    if already > 0 {
        note += &format!(" The corpus already has {already} more of its corrections.");
    }
    Ok(Corrections { labels: given.into_iter().map(|(id, (labels, _))| (id, labels)).collect(), rows, note })
}
