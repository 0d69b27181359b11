//! The classes that a column of labels holds.

use std::cmp::Reverse;

use anyhow::{Context, Result};
use indexmap::IndexMap;

use super::{CorpusFile, Example};
use crate::input::table::parquet;
use crate::input::text::{clean, loose};
use crate::maths::stats::Labels;
use crate::support::error::{bad_input, require, suggest};

/// How other tools write a missing value.
const MISSING: [&str; 5] = ["na", "n/a", "<na>", "nan", "null"];

/// The names that files give to the numbers in their column of labels.
#[derive(Default)]
pub struct StatedNames {
    by_file: Vec<Option<Vec<String>>>,
    /// Whether they are the user's setting, which every label must then be among.
    is_given: bool,
}

impl StatedNames {
    pub fn read(files: &[CorpusFile], column: &str) -> Result<Self> {
        let names = |file: &CorpusFile| {
            parquet::class_names(&file.path, column).with_context(|| file.path.display().to_string())
        };
        Ok(Self { by_file: files.iter().map(names).collect::<Result<_>>()?, is_given: false })
    }

    pub fn given(names: &[String]) -> Result<Self> {
        let stated = Self { by_file: vec![Some(names.into())], is_given: true };
        for (number, name) in names.iter().enumerate() {
            require!(
                !clean(name).is_empty() && stated.number(name) == Some(number),
                "`classes` has `{name}`, which is empty or stands twice. Name each class once"
            );
        }
        Ok(stated)
    }

    /// For columns that each say yes or no to the label that they are named for.
    pub fn of_columns(columns: &[String]) -> Self {
        Self { by_file: vec![Some(columns.into())], is_given: true }
    }

    /// The first names that any file gives. They serve the files that give none.
    fn first(&self) -> Option<&Vec<String>> {
        self.by_file.iter().flatten().next()
    }

    /// The names of a row's labels. None if one of them says that nobody has labelled the row.
    pub fn names(
        &self,
        file: usize,
        labels: Vec<String>,
        is_marker: impl Fn(&str) -> bool,
    ) -> Result<Option<Vec<String>>> {
        let name = |label: String| if is_marker(&label) { Ok(None) } else { self.name(file, label) };
        labels.into_iter().map(|label| Ok(name(label)?.filter(|name| !is_marker(name)))).collect()
    }

    /// The name of a label in a file. It is `None` for −1, which there means that a row has no label.
    fn name(&self, file: usize, label: String) -> Result<Option<String>> {
        let names = self.by_file.get(file).and_then(Option::as_ref).or(self.first());
        if self.is_given && label.parse::<i64>().is_err() {
            require!(
                self.number(&label).is_some(),
                "the label is `{label}`, which is no number and is not in `classes`; {}",
                suggest(&label, names.into_iter().flatten())
            );
        }
        let (Some(names), Ok(number)) = (names, label.parse::<i64>()) else { return Ok(Some(label)) };
        match usize::try_from(number).ok().and_then(|number| names.get(number)) {
            Some(name) => Ok(Some(clean(name))),
            None if number == -1 => Ok(None),
            None => Err(bad_input!(
                "the label is {number}, and {} names only {} classes, from 0. Correct one of them",
                if self.is_given { "`classes`" } else { "the Parquet metadata" },
                names.len()
            )),
        }
    }

    /// The number that stands for a class.
    pub fn number(&self, class: &str) -> Option<usize> {
        self.first()?.iter().position(|name| loose(name) == loose(class))
    }
}

/// pandas writes the label 1 as `1.0` as soon as one label is missing, and NumPy as `1.000e+00`.
/// A plain `1.000` stays, since it may be a thousand.
pub fn without_point(label: String) -> String {
    let is_float = label.ends_with(".0") || label.contains("e+") || label.contains("E+");
    match label.parse::<f64>() {
        Ok(number) if is_float && number.fract() == 0.0 => number.to_string(),
        _ => label,
    }
}

pub fn is_missing_marker(label: &str) -> bool {
    MISSING.contains(&loose(label).trim_start_matches('#'))
}

/// Among numbered classes, R's `NA` or a spreadsheet's `#N/A` is far likelier a gap than a class.
pub fn missing_marker(classes: &[String]) -> Option<usize> {
    let is_marker = |name: &String| name.starts_with('#') || is_missing_marker(name);
    let mut others = classes.iter().filter(|name| !is_marker(name)).peekable();
    let is_numbered = others.peek().is_some() && others.all(|name| name.parse::<i64>().is_ok());
    classes.iter().position(is_marker).filter(|_| is_numbered)
}

/// Sets each example's labels, and returns the classes, each under its commonest spelling. They are in the order
/// that the files state, and else sorted. With `keeps_unused`, a stated class that no row has is one too.
pub fn assign_classes(
    examples: &mut [Example],
    labels: &[Vec<String>],
    stated: &StatedNames,
    keeps_unused: bool,
) -> Vec<String> {
    let mut counts: IndexMap<&str, usize> = IndexMap::new();
    for label in labels.iter().flatten() {
        *counts.entry(label).or_default() += 1;
    }
    for name in stated.first().into_iter().flatten().filter(|_| keeps_unused) {
        counts.entry(name).or_default();
    }
    counts.sort_by_key(|_, count| Reverse(*count));
    // Keyed loosely, so that the order does not depend on which spelling won.
    let mut classes: IndexMap<String, &str> = IndexMap::new();
    for spelling in counts.keys() {
        classes.entry(loose(spelling)).or_insert(spelling);
    }
    classes.sort_keys();
    if classes.keys().all(|key| key.parse::<i64>().is_ok()) {
        classes.sort_by_key(|key, _| key.parse::<i64>().ok());
    }
    classes.sort_by_cached_key(|key, _| stated.number(key).unwrap_or(usize::MAX));
    for (example, names) in examples.iter_mut().zip(labels) {
        example.labels =
            Labels::from_iter(names.iter().filter_map(|name| classes.get_index_of(&loose(name))));
    }
    classes.into_values().map(String::from).collect()
}
