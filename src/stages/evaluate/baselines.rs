//! Simple rivals of the single model. Each learns from a fold's training rows, and answers for its test rows.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;

use super::Texts;
use super::classifiers::Tested;
use super::failures::Answer;
use crate::artifacts::tables::{BaselineRow, ExampleRow};
use crate::artifacts::{
    Artifact, Examples, FurtherColumns, Predictions, ProbeAnswers, Role, TextId, axis_index, single_model,
};
use crate::engine::Task;
use crate::input::corpus::{FILE_COLUMN, ROLE_COLUMN, threshold_rule};
use crate::maths::ngrams::Ngrams;
use crate::maths::stats::{self, Figure, Labels, Metric, PairedText, Pairs, holm, wilson};
use crate::maths::task::TaskType;
use crate::stages::shared::contest::FEWEST_VALIDATION_ROWS;
use crate::support::random::Seed;
use crate::support::text_or_pair::TextOrPair;

const RESAMPLES: usize = 4000;
/// Of a cross-validation.
const PARTS: u32 = 3;
/// A column of numbers with more values than this is cut into as many bins, or four for each class.
const BINS: usize = 20;

/// One fold's rows, by id.
pub struct Split {
    fold: usize,
    pub train: Vec<usize>,
    validation: Vec<usize>,
    pub test: Vec<usize>,
}

struct Learning<'a> {
    task: TaskType,
    labels: Vec<Labels>,
    groups: Vec<u32>,
    classes: usize,
    splits: &'a [Split],
    seed: Seed,
}

/// `answers` are the single model's, in the order of `tested`.
pub fn judge(
    task: &Task,
    texts: &Texts,
    splits: &[Split],
    answers: &[Answer],
    seed: Seed,
) -> Result<Vec<BaselineRow>> {
    if answers.is_empty() {
        return Ok(Vec::new());
    }
    let corpus = task.one::<Examples>()?;
    let labels = Vec::from_iter(texts.all.iter().map_while(|text| text.labels.clone()));

    let groups = texts.all.iter().map(|text| text.group).collect();
    let learning =
        Learning { task: texts.task, labels, groups, classes: corpus.classes()?.len(), splits, seed };

    // Where no row trains, as in some users' own tables, the test rows say which class is the commonest.
    let commonest = learning.each_fold(|Split { train, test, .. }| {
        vec![learning.commonest(if train.is_empty() { test } else { train }); test.len()]
    });
    let mut rivals = vec![("commonest".to_owned(), commonest)];
    let can_learn = splits.iter().all(|split| !split.train.is_empty());
    let examples: Vec<ExampleRow> = corpus.rows()?.collect::<Result<_>>()?;
    if can_learn && examples.iter().all(|row| !row.text.is_empty()) {
        let length = |id: usize| texts.all[id].length().unwrap_or(0);
        let by_length = learning.each_fold(|Split { train, test, .. }| {
            let rule =
                threshold_rule(&Vec::from_iter(train.iter().map(|&id| (length(id), &learning.labels[id]))));
            test.iter().map(|&id| rule(length(id))).collect()
        });
        rivals.push(("length".into(), by_length));
        for (name, texts) in readings(&examples) {
            rivals.push((name.into(), learning.each_fold(|split| learning.by_ngrams(|id| texts[id], split))));
        }
    }
    rivals.extend(probes_answers(task, splits)?.map(|classes| ("probe".into(), classes)));
    let FurtherColumns(columns) = corpus.further_columns()?;
    // Where the files give the roles, a row's file only repeats its role.
    let has_roles = columns.iter().any(|name| name == ROLE_COLUMN);
    let is_own =
        |name: &str| [ROLE_COLUMN, Examples::SOURCE_ID].contains(&name) || (has_roles && name == FILE_COLUMN);
    for name in columns.iter().filter(|name| can_learn && !is_own(name) && !texts.repeats_outcome(name)) {
        let cells = corpus.column_named(name)?.unwrap_or_default();
        rivals
            .push((format!("column:{name}"), learning.each_fold(|split| learning.by_column(&cells, split))));
    }
    Ok(compare(rivals, texts, answers, learning.classes, seed))
}

/// What the baselines on n-grams read, by their names: each text or pair whole, and each side of a pair alone.
fn readings(examples: &[ExampleRow]) -> Vec<(&'static str, Vec<TextOrPair<'_>>)> {
    let mut readings = vec![("ngrams", examples.iter().map(ExampleRow::text_or_pair).collect())];
    if let Some(seconds) = examples.iter().map(|row| row.second_text.as_deref().map(Into::into)).collect() {
        let firsts = examples.iter().map(|row| row.text.as_str().into()).collect();
        readings.extend([("first_text", firsts), ("second_text", seconds)]);
    }
    readings
}

/// A fold trains on the rows that its single model did not predict as held out. Against a model that states answers,
/// which trained on none of them, it takes every row that is not tested.
pub fn splits(task: &Task, tested: &Tested, texts: &Texts) -> Result<Vec<Split>> {
    let rows = texts.all.iter().take_while(|text| text.labels.is_some()).count();
    let predictions = task.all::<Predictions>()?;
    let mut splits = Vec::new();
    for (&fold, test) in tested {
        let predicted = single_model(&predictions, fold)?;
        let validation =
            predicted.iter().filter(|row| row.role == Role::Validation).map(|row| row.id.0).collect();
        let predicted =
            predicted.iter().filter(|row| row.role != Role::Train && row.stated_indices.is_none());
        let held_out: HashSet<TextId> = predicted.map(|row| row.id).chain(test.iter().copied()).collect();
        let train = (0..rows).filter(|&id| !held_out.contains(&TextId(id))).collect();
        splits.push(Split { fold: fold.0, train, validation, test: test.iter().map(|id| id.0).collect() });
    }
    Ok(splits)
}

/// None unless the task reads a probe for every fold.
fn probes_answers(task: &Task, splits: &[Split]) -> Result<Option<Vec<Labels>>> {
    let mut classes = Vec::new();
    for split in splits {
        let mut probes = task.inputs::<ProbeAnswers>();
        let Some(input) = probes.find(|input| axis_index(&input.axes, "fold").ok() == Some(split.fold))
        else {
            return Ok(None);
        };
        let probe = ProbeAnswers::open(input)?;
        classes.extend(split.test.iter().map(|&id| probe.answers[id].clone()));
    }
    Ok(Some(classes))
}

impl Learning<'_> {
    fn each_fold(&self, answer: impl Fn(&Split) -> Vec<Labels>) -> Vec<Labels> {
        self.splits.iter().flat_map(answer).collect()
    }

    fn commonest(&self, ids: &[usize]) -> Labels {
        let mut counts = BTreeMap::new();
        ids.iter().for_each(|&id| *counts.entry(&self.labels[id]).or_insert(0) += 1);
        counts
            .into_iter()
            .min_by_key(|&(_, count)| Reverse(count))
            .map(|(labels, _)| labels.clone())
            .unwrap_or_default()
    }

    fn by_ngrams<'t>(
        &self,
        text: impl Fn(usize) -> TextOrPair<'t>,
        Split { train, validation, test, .. }: &Split,
    ) -> Vec<Labels> {
        let predict = |train: &[usize], ids: &[usize]| {
            let rows = Vec::from_iter(train.iter().map(|&id| (text(id), &self.labels[id])));
            let model = Ngrams::fit(&rows, self.classes, self.seed);
            Vec::from_iter(ids.iter().map(|&id| self.task.probabilities(&model.margins(text(id)))))
        };
        let mut held_out = validation.clone();
        let mut probs = predict(train, &[&test[..], validation].concat());
        // The thresholds are chosen as the classifier's are: on the validation rows, or else by cross-validation.
        if self.task.has_thresholds() && validation.len() < FEWEST_VALIDATION_ROWS {
            for part in 0..PARTS {
                let (judged, others): (Vec<usize>, Vec<usize>) =
                    train.iter().partition(|&&id| self.groups[id] % PARTS == part);
                probs.extend(predict(&others, &judged));
                held_out.extend(judged);
            }
        }
        let labels = Vec::from_iter(held_out.iter().map(|&id| self.labels[id].clone()));
        let (tested, held_out) = probs.split_at(test.len());
        let weights = self.task.threshold_weights(held_out, &labels);
        tested.iter().map(|probs| self.task.answer_with(probs, weights.as_deref())).collect()
    }

    /// A column of a few values gives each its commonest class, and so does one of numbers, in bins. Any other,
    /// such as a title or an address, is read by its n-grams.
    fn by_column(&self, cells: &[String], split: &Split) -> Vec<Labels> {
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
            None if 2 * distinct > filled.len() => self.by_ngrams(|id| cells[id].as_str().into(), split),
            _ => self.by_value(|id| cells[id].trim(), split),
        }
    }

    fn by_value<V: Eq + std::hash::Hash>(&self, value: impl Fn(usize) -> V, split: &Split) -> Vec<Labels> {
        let mut rows: HashMap<V, Vec<usize>> = HashMap::new();
        split.train.iter().for_each(|&id| rows.entry(value(id)).or_default().push(id));
        let classes: HashMap<V, Labels> =
            rows.into_iter().map(|(value, ids)| (value, self.commonest(&ids))).collect();
        let otherwise = self.commonest(&split.train);
        split.test.iter().map(|&id| classes.get(&value(id)).unwrap_or(&otherwise).clone()).collect()
    }
}

/// The first rival is the commonest answer. Each is set against the single model in the task's headline metric.
fn compare(
    rivals: Vec<(String, Vec<Labels>)>,
    texts: &Texts,
    answers: &[Answer],
    classes: usize,
    seed: Seed,
) -> Vec<BaselineRow> {
    let count = answers.len();
    let metric = texts.task.about().headline;
    let figure = Figure::of_metric(metric, texts.task.overall_scope(classes)).unwrap_or(Figure::Accuracy);
    let right =
        |own: &[Labels]| answers.iter().zip(own).filter(|(answer, own)| answer.labels == **own).count();
    let commonests = right(&rivals[0].1);
    let row = |(name, own): (String, Vec<Labels>)| {
        let right = right(&own);
        let pair = |(answer, own): (&Answer, Labels)| PairedText {
            group: texts.all[answer.id].group as usize,
            labels: answer.labels.clone(),
            answers: [answer.predicted.clone(), own]
                .map(|predicted| stats::Answer { predicted, log_loss: 0.0 }),
        };
        let mut pairs = Vec::from_iter(answers.iter().zip(own).map(pair));
        let [models, value] = [0, 1].map(|side| {
            figure.of(classes, pairs.iter().map(|pair| (&pair.labels, &pair.answers[side], 1))).unwrap_or(0.0)
        });
        if metric == Metric::Accuracy {
            // Texts that both get right, or both wrong, have no say in the test.
            pairs.retain(|pair| pair.is_right_only_in(0) || pair.is_right_only_in(1));
        }
        let is_sure = wilson(right, count).0 > commonests as f64 / count as f64;
        BaselineRow {
            accuracy: right as f64 / count as f64,
            difference: value - models,
            p_value: Pairs::new(&pairs, classes, figure).p_value(RESAMPLES, seed).unwrap_or(1.0),
            p_holm: 1.0,
            leaks: name.starts_with("column:") && is_sure && 3 * (count - right) < count - commonests,
            name,
            metric,
            value,
        }
    };
    let mut rows = Vec::from_iter(rivals.into_iter().map(row));
    let corrected = holm(&Vec::from_iter(rows.iter().map(|row| row.p_value)));
    rows.iter_mut().zip(corrected).for_each(|(row, p_holm)| row.p_holm = p_holm);
    rows
}
