//! Simple rivals of the single model. Each learns from a fold's training rows, and answers for its test rows.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;

use super::Texts;
use super::classifiers::Tested;
use super::failures::{Answer, repeats_outcome};
use crate::artifacts::tables::BaselineRow;
use crate::artifacts::{
    Artifact, Examples, FurtherColumns, Predictions, ProbeAnswers, Role, TextId, axis_index, single_model,
};
use crate::engine::Task;
use crate::input::corpus::{FILE_COLUMN, ROLE_COLUMN, threshold_rule};
use crate::maths::ngrams::Ngrams;
use crate::maths::stats::{self, Figure, PairedText, Pairs, holm, wilson};
use crate::support::random::Seed;

const RESAMPLES: usize = 4000;
/// A column of numbers with more values than this is cut into as many bins, or four for each class.
const BINS: usize = 20;

/// One fold's rows, by id.
struct Split {
    fold: usize,
    train: Vec<usize>,
    test: Vec<usize>,
}

struct Learning<'a> {
    labels: Vec<usize>,
    classes: usize,
    splits: &'a [Split],
    seed: Seed,
}

/// `answers` are the single model's, in the order of `tested`.
pub fn judge(
    task: &Task,
    texts: &Texts,
    tested: &Tested,
    answers: &[Answer],
    seed: Seed,
) -> Result<Vec<BaselineRow>> {
    if answers.is_empty() {
        return Ok(Vec::new());
    }
    let corpus = task.one::<Examples>()?;
    let labels = Vec::from_iter(texts.all.iter().map_while(|text| text.label));
    let splits = &splits(task, tested, labels.len())?;
    let learning = Learning { labels, classes: corpus.classes()?.len(), splits, seed };

    // Where no row trains, as in some users' own tables, the test rows say which class is the commonest.
    let commonest = learning.each_fold(|Split { train, test, .. }| {
        vec![learning.commonest(if train.is_empty() { test } else { train }); test.len()]
    });
    let mut rivals = vec![("commonest".to_owned(), commonest)];
    let can_learn = splits.iter().all(|split| !split.train.is_empty());
    let wordings = corpus.column_named("text")?.unwrap_or_default();
    if can_learn && wordings.iter().all(|text| !text.is_empty()) {
        let length = |id: usize| texts.all[id].length().unwrap_or(0);
        let by_length = learning.each_fold(|Split { train, test, .. }| {
            let rule =
                threshold_rule(&Vec::from_iter(train.iter().map(|&id| (length(id), learning.labels[id]))));
            test.iter().map(|&id| rule(length(id))).collect()
        });
        rivals.push(("length".into(), by_length));
        rivals.push(("ngrams".into(), learning.each_fold(|split| learning.by_ngrams(&wordings, split))));
    }
    rivals.extend(probes_answers(task, splits)?.map(|classes| ("probe".into(), classes)));
    let FurtherColumns(columns) = corpus.further_columns()?;
    // Where the files give the roles, a row's file only repeats its role.
    let has_roles = columns.iter().any(|name| name == ROLE_COLUMN);
    let is_own =
        |name: &str| [ROLE_COLUMN, Examples::SOURCE_ID].contains(&name) || (has_roles && name == FILE_COLUMN);
    for name in columns.iter().filter(|name| can_learn && !is_own(name) && !repeats_outcome(name)) {
        let cells = corpus.column_named(name)?.unwrap_or_default();
        rivals
            .push((format!("column:{name}"), learning.each_fold(|split| learning.by_column(&cells, split))));
    }
    Ok(compare(rivals, texts, answers, learning.classes, seed))
}

/// A fold trains on the rows that its single model did not predict as held out.
fn splits(task: &Task, tested: &Tested, rows: usize) -> Result<Vec<Split>> {
    let predictions = task.all::<Predictions>()?;
    let mut splits = Vec::new();
    for (&fold, test) in tested {
        let predicted = single_model(&predictions, fold)?.into_iter().filter(|row| row.role != Role::Train);
        let held_out: HashSet<TextId> = predicted.map(|row| row.id).chain(test.iter().copied()).collect();
        let train = (0..rows).filter(|&id| !held_out.contains(&TextId(id))).collect();
        splits.push(Split { fold: fold.0, train, test: test.iter().map(|id| id.0).collect() });
    }
    Ok(splits)
}

/// None unless the task reads a probe for every fold.
fn probes_answers(task: &Task, splits: &[Split]) -> Result<Option<Vec<usize>>> {
    let mut classes = Vec::new();
    for split in splits {
        let mut probes = task.inputs::<ProbeAnswers>();
        let Some(input) = probes.find(|input| axis_index(&input.axes, "fold").ok() == Some(split.fold))
        else {
            return Ok(None);
        };
        let probe = ProbeAnswers::open(input)?;
        classes.extend(split.test.iter().map(|&id| probe.classes[id]));
    }
    Ok(Some(classes))
}

impl Learning<'_> {
    fn each_fold(&self, answer: impl Fn(&Split) -> Vec<usize>) -> Vec<usize> {
        self.splits.iter().flat_map(answer).collect()
    }

    fn commonest(&self, ids: &[usize]) -> usize {
        let mut counts = BTreeMap::new();
        ids.iter().for_each(|&id| *counts.entry(self.labels[id]).or_insert(0) += 1);
        counts.into_iter().min_by_key(|&(_, count)| Reverse(count)).map_or(0, |(class, _)| class)
    }

    fn by_ngrams(&self, cells: &[String], Split { train, test, .. }: &Split) -> Vec<usize> {
        let rows = Vec::from_iter(train.iter().map(|&id| (cells[id].as_str(), self.labels[id])));
        let model = Ngrams::fit(&rows, self.classes, self.seed);
        test.iter().map(|&id| model.predict(&cells[id])).collect()
    }

    /// A column of a few values gives each its commonest class, and so does one of numbers, in bins. Any other,
    /// such as a title or an address, is read by its n-grams.
    fn by_column(&self, cells: &[String], split: &Split) -> Vec<usize> {
        let filled =
            Vec::from_iter(split.train.iter().map(|&id| cells[id].trim()).filter(|cell| !cell.is_empty()));
        let distinct = HashSet::<&&str>::from_iter(&filled).len();
        let bins = BINS.max(4 * self.classes);
        match filled.iter().map(|cell| cell.parse().ok()).collect::<Option<Vec<f64>>>() {
            Some(mut numbers) if distinct > bins => {
                numbers.sort_by(f64::total_cmp);
                let bin = |number: f64| {
                    numbers.partition_point(|&other| other < number).min(numbers.len() - 1) * bins
                        / numbers.len()
                };
                self.by_value(|id| cells[id].trim().parse().ok().map(bin), split)
            }
            None if 2 * distinct > filled.len() => self.by_ngrams(cells, split),
            _ => self.by_value(|id| cells[id].trim(), split),
        }
    }

    fn by_value<V: Eq + std::hash::Hash>(&self, value: impl Fn(usize) -> V, split: &Split) -> Vec<usize> {
        let mut rows: HashMap<V, Vec<usize>> = HashMap::new();
        split.train.iter().for_each(|&id| rows.entry(value(id)).or_default().push(id));
        let classes: HashMap<V, usize> =
            rows.into_iter().map(|(value, ids)| (value, self.commonest(&ids))).collect();
        let otherwise = self.commonest(&split.train);
        split.test.iter().map(|&id| classes.get(&value(id)).copied().unwrap_or(otherwise)).collect()
    }
}

/// The first rival is the commonest class.
fn compare(
    rivals: Vec<(String, Vec<usize>)>,
    texts: &Texts,
    answers: &[Answer],
    classes: usize,
    seed: Seed,
) -> Vec<BaselineRow> {
    let count = answers.len();
    let right = |classes: &[usize]| {
        answers.iter().zip(classes).filter(|(answer, class)| answer.label == **class).count()
    };
    let models = answers.iter().filter(|answer| answer.label == answer.predicted).count();
    let commonests = right(&rivals[0].1);
    let p_value = |(_, own): &(String, Vec<usize>)| {
        let pair = |(answer, &class): (&Answer, &usize)| PairedText {
            group: texts.all[answer.id].group as usize,
            label: answer.label,
            answers: [answer.predicted, class].map(|predicted| stats::Answer { predicted, loss: 0.0 }),
        };
        // Texts that both get right, or both wrong, have no say in the test.
        let pairs = answers
            .iter()
            .zip(own)
            .map(pair)
            .filter(|pair| pair.is_right_only_in(0) || pair.is_right_only_in(1));
        Pairs::new(&Vec::from_iter(pairs), classes, Figure::Accuracy).p_value(RESAMPLES, seed).unwrap_or(1.0)
    };
    let p_values = Vec::from_iter(rivals.iter().map(p_value));
    let row = |(((name, own), p_holm), &p_value): (((String, Vec<usize>), f64), &f64)| {
        let right = right(&own);
        let is_sure = wilson(right, count).0 > commonests as f64 / count as f64;
        BaselineRow {
            accuracy: right as f64 / count as f64,
            difference: (right as f64 - models as f64) / count as f64,
            p_value,
            p_holm,
            leaks: name.starts_with("column:") && is_sure && 3 * (count - right) < count - commonests,
            name,
        }
    };
    rivals.into_iter().zip(holm(&p_values)).zip(&p_values).map(row).collect()
}
