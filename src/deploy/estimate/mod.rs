//! `duda estimate`: reads a batch's answers and labels, and gives each class's share. `sample` draws the rows to label.

pub mod sample;

use std::collections::BTreeMap;

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};
use rand::seq::SliceRandom;
use serde::Serialize;

use crate::input::answers::{ClassFinder, stated_confidence, without_decoration};
use crate::input::corpus::{StatedNames, is_missing_marker, without_point};
use crate::input::table::Table;
use crate::input::text::{clean, loose};
use crate::maths::prevalence::{Kind, Prevalence, SampledRow, estimate};
use crate::maths::worth::Stated;
use crate::support::error::{bad_input, require, some_of, suggest};
use crate::support::random::{SEED, Seed};

/// The interval has been checked by simulation from this many.
pub const FEWEST_LABELS: usize = 30;
const MOST_CLASSES: usize = 1000;

/// The columns to read, and what the user says of them.
pub struct Request<'a> {
    pub predicted: &'a str,
    pub label: &'a str,
    pub confidence: Option<&'a str>,
    pub classes: Option<&'a [String]>,
    pub are_labels_random: bool,
}

#[derive(Serialize)]
pub struct ClassShare {
    pub class: String,
    pub share: f64,
    pub low: f64,
    pub high: f64,
    /// The share of all rows that the model gives this class.
    #[serde(skip)]
    pub of_answers: f64,
    /// The labelled rows of this class.
    #[serde(skip)]
    pub labelled: usize,
}

impl Request<'_> {
    pub fn columns(&self) -> Vec<&str> {
        [self.predicted, self.label].into_iter().chain(self.confidence).collect()
    }

    /// `warn` is told of the answers that are no class.
    pub fn shares(&self, table: &Table, warn: impl Fn(&str)) -> Result<Vec<ClassShare>> {
        let mut places = IndexSet::new();
        for name in self.columns() {
            let place =
                table.column(name).ok_or_else(|| bad_input!("`{name}` is empty. Name another column"))?;
            require!(places.insert(place), "the column `{name}` is given twice. Name different ones");
        }
        let cells = |column: usize| {
            Vec::from_iter(
                table
                    .rows
                    .iter()
                    .map(|row| places.get_index(column).map_or("", |&place| row.cells[place].trim())),
            )
        };
        let [answers, labels, confidences] = [0, 1, 2].map(cells);

        let classes = self.class_names(&labels)?;
        // Numbers stand for the classes that --classes names, unless the names are numbers themselves.
        let are_numbered = self.classes.is_some() && classes.iter().all(|name| name.parse::<i64>().is_err());
        let numbers = Vec::from_iter((0..classes.len()).filter(|_| are_numbered));
        let finder = ClassFinder::new(&classes, Some(&numbers));
        let class_of = |(label, row): (&&str, usize)| match finder.class_of(label) {
            None if !label.is_empty() && !may_mean_unlabelled(label) => Err(bad_input!(
                "row {row}: the label is `{label}`, which is not in --classes; {}",
                suggest(label, &classes)
            )),
            class => Ok(class),
        };
        let labels: Vec<Option<usize>> = labels
            .iter()
            .zip(table.rows.iter().map(|row| row.number))
            .map(class_of)
            .collect::<Result<_>>()?;
        let is_labelled = Vec::from_iter(labels.iter().map(Option::is_some));
        if !self.are_labels_random {
            sample::check(table, &is_labelled)?;
        }
        let labelled = labels.iter().flatten().count();
        require!(
            labelled >= FEWEST_LABELS,
            "`{}` has {labelled} labels, and an interval takes {FEWEST_LABELS}. Label more rows",
            self.label
        );
        require!(
            classes.len() > 1,
            "every label is {}. Name all the classes with --classes",
            some_of(&classes)
        );
        finder.check_column(self.predicted, answers.iter().copied())?;

        let mut kinds: IndexMap<(&str, &str), Kind> = IndexMap::new();
        let mut sample = Vec::new();
        let mut answered = vec![0; classes.len()];
        let mut unknown = IndexSet::new();
        for ((answer, confidence), label) in answers.iter().zip(confidences).zip(labels) {
            let entry = kinds.entry((answer, confidence));
            let kind = entry.index();
            let stated = || {
                finder
                    .class_of(answer)
                    .map(|class| Stated { class, signals: vec![stated_confidence(confidence)] })
            };
            let (stated, unlabelled) = entry.or_insert_with(|| (stated(), 0));
            match stated {
                Some(stated) => answered[stated.class] += 1,
                None => drop(unknown.insert(answer.chars().take(40).collect::<String>())),
            }
            match label {
                Some(label) => sample.push(SampledRow { kind, label }),
                None => *unlabelled += 1,
            }
        }
        if !unknown.is_empty() {
            let remedy = if self.classes.is_none() {
                " If one is a class that the sample missed, name them all with --classes"
            } else {
                ""
            };
            let count = answers.len() - answered.iter().sum::<usize>();
            warn(&format!(
                "{count} answers are no class: {}. Their rows still count.{remedy}",
                some_of(&Vec::from_iter(unknown))
            ));
        }
        // Sorted first, so that the order of the file's rows changes nothing.
        sample.sort_by_key(|row| (kinds.get_index(row.kind).map(|(key, _)| *key), row.label));
        sample.shuffle(&mut Seed::new(SEED).rng());
        let found = estimate(classes.len(), &Vec::from_iter(kinds.into_values()), &sample);
        let row = |(class, Prevalence { share, low, high }): (usize, Prevalence)| ClassShare {
            class: classes[class].clone(),
            share,
            low,
            high,
            of_answers: answered[class] as f64 / answers.len() as f64,
            labelled: sample.iter().filter(|row| row.label == class).count(),
        };
        Ok(found.into_iter().enumerate().map(row).collect())
    }

    /// Those that the user names, or else the labels, sorted.
    fn class_names(&self, labels: &[&str]) -> Result<Vec<String>> {
        if let Some(classes) = self.classes {
            return StatedNames::given(classes).map(|_| classes.iter().map(|name| clean(name)).collect());
        }
        let mut names = BTreeMap::new();
        for name in labels.iter().filter(|label| !label.is_empty()).map(|label| without_point(clean(label))) {
            names.entry((name.parse::<i64>().ok(), loose(&name))).or_insert(name);
        }
        let names = Vec::from_iter(names.into_values());
        require!(
            names.len() <= MOST_CLASSES,
            "`{}` has over {MOST_CLASSES} different labels. Name the column of classes",
            self.label
        );
        let is_twin = |name: &&String| {
            let bare = without_decoration(name);
            bare != *name && names.iter().any(|other| loose(other) == loose(bare))
        };
        if let Some(name) = names.iter().find(is_twin) {
            return Err(bad_input!(
                "the label `{name}` looks like a misspelling of another. Correct it, or name the classes with --classes"
            ));
        }
        match names.iter().find(|name| may_mean_unlabelled(name)).filter(|_| names != ["-1", "1"]) {
            Some(name) => Err(bad_input!(
                "the label `{name}` may be a class, or may mean that the row has none. Name the classes with --classes"
            )),
            None => Ok(names),
        }
    }
}

/// As R, pandas, a spreadsheet or scikit-learn writes a missing label.
fn may_mean_unlabelled(label: &str) -> bool {
    is_missing_marker(label) || without_point(label.into()) == "-1"
}
