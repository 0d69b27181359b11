//! How good the predictions are, and how far a cue that reads no word gets.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Texts;
use super::failures::Answer;
use crate::artifacts::tables::{ConfusionRow, MetricRow, PredictionRow, Writer};
use crate::artifacts::{FoldId, MetricWriter, Predictions, Role, TextId};
use crate::engine::Task;
use crate::input::corpus::{Cue, cue_hits};
use crate::maths::probability::mean_probs;
use crate::maths::stats::{Labels, Metric, confusions};
use crate::maths::task::judge_answers;

/// With more classes, a confusion matrix is nearly all zeros, which are left out.
const MOST_DENSE_CLASSES: usize = 1000;

/// Each fold's test texts, in the order of their ids.
pub type Tested = BTreeMap<FoldId, Vec<TextId>>;

/// Judges the single model and the ensemble. It also gives what the single model said.
pub fn judge(
    task: &Task,
    classes: &[String],
    texts: &Texts,
    ece_bins: usize,
    metrics: &mut MetricWriter,
) -> Result<(Tested, Vec<Answer>)> {
    let mut folds: BTreeMap<FoldId, BTreeMap<TextId, Vec<PredictionRow>>> = BTreeMap::new();
    for predictions in task.all::<Predictions>()? {
        for row in predictions.rows_in(&[Role::Test])? {
            let row = row?;
            let members = folds.entry(row.fold).or_default().entry(row.id).or_default();
            members.insert(if row.member == 0 { 0 } else { members.len() }, row);
        }
    }
    let size = folds.values().flat_map(BTreeMap::values).map(Vec::len).min().unwrap_or(0);
    let mut counts = Writer::new(task.dir);
    for (method, n) in [("classifier", 1), ("ensemble", size)].into_iter().take(size.min(2)) {
        for fold in folds.keys().copied().map(Some).chain([None]) {
            let chosen = folds.iter().filter(|(index, _)| fold.is_none_or(|fold| fold == **index));
            let (rows, labels): (Vec<&[PredictionRow]>, Vec<Labels>) = chosen
                .flat_map(|(_, predicted)| predicted)
                .filter_map(|(&id, members)| Some((&members[..n], texts.all.get(id.0)?.labels.clone()?)))
                .unzip();
            let mean = |members: &[PredictionRow], of: fn(&PredictionRow) -> &Vec<f64>| {
                mean_probs(&Vec::from_iter(members.iter().map(of).cloned()))
            };
            let answer = |members: &&[PredictionRow]| match members {
                [single] => single.answer(),
                _ => texts.task.answer(&mean(members, PredictionRow::answer_probs)),
            };
            let answers = Vec::from_iter(rows.iter().map(answer));
            let probs = Vec::from_iter(rows.iter().map(|members| mean(members, |row| &row.probs)));
            let mut figures = judge_answers(
                texts.task,
                |text| answers[text].clone(),
                &probs,
                &labels,
                classes.len(),
                ece_bins,
            );
            figures.push((Metric::Texts, Ok(labels.len() as f64)));
            metrics.add(&MetricRow { n: Some(n), ..MetricRow::blank(method, fold) }, figures)?;

            for (label, predicted, count) in confusion(classes, labels.iter().zip(answers)) {
                counts.push(ConfusionRow { fold, method: method.into(), label, predicted, count })?;
            }
        }
    }
    counts.finish()?;
    let answer = |(&id, members): (&TextId, &Vec<PredictionRow>)| {
        Some(Answer {
            id,
            labels: texts.all.get(id.0)?.labels.clone()?,
            predicted: members[0].answer(),
            confidence: members[0].confidence(),
        })
    };
    let answers = folds.values().flatten().filter_map(answer).collect();
    Ok((
        folds.into_iter().map(|(fold, predicted)| (fold, predicted.into_keys().collect())).collect(),
        answers,
    ))
}

/// The cells of the confusion matrix, by label and then by predicted class. "No label" comes last, if it occurs.
fn confusion<'a>(
    classes: &[String],
    texts: impl Iterator<Item = (&'a Labels, Labels)>,
) -> Vec<(String, String, usize)> {
    let mut counts: BTreeMap<[usize; 2], usize> = BTreeMap::new();
    for (label, predicted) in texts.flat_map(|(labels, answer)| confusions(labels, &answer)) {
        *counts.entry([label, predicted].map(|class| class.unwrap_or(classes.len()))).or_default() += 1;
    }
    if classes.len() <= MOST_DENSE_CLASSES {
        let size = counts.keys().flatten().fold(classes.len(), |size, class| size.max(class + 1));
        for cell in (0..size).flat_map(|label| (0..size).map(move |predicted| [label, predicted])) {
            counts.entry(cell).or_default();
        }
    }
    let name = |class: usize| classes.get(class).map_or(Labels::NONE, String::as_str).to_owned();
    counts.into_iter().map(|([label, predicted], count)| (name(label), name(predicted), count)).collect()
}

pub fn judge_cues(texts: &Texts, tested: &Tested, metrics: &mut MetricWriter) -> Result<()> {
    let labelled = texts
        .all
        .iter()
        .enumerate()
        .filter_map(|(id, text)| Some((TextId(id), text.cues?, text.labels.as_ref()?)));
    for (index, cue) in Cue::ALL.into_iter().enumerate() {
        let mut pooled = (0, 0);
        for (&fold, ids) in tested {
            let (test, others): (Vec<_>, Vec<_>) =
                labelled.clone().partition(|(id, ..)| ids.binary_search(id).is_ok());
            // A user's tables may lack the texts, or hold only test rows.
            if test.len() == ids.len() && !others.is_empty() {
                let [test, others] = [test, others].map(|rows| {
                    rows.into_iter().map(|(_, cues, label)| (cues[index], label)).collect::<Vec<_>>()
                });
                let right = cue_hits(&others, &test);
                pooled = (pooled.0 + right, pooled.1 + test.len());
                let accuracy = right as f64 / test.len() as f64;
                metrics.add(&MetricRow::blank(cue.name(), Some(fold)), [(Metric::Accuracy, Ok(accuracy))])?;
            }
        }
        if pooled.1 > 0 {
            let accuracy = pooled.0 as f64 / pooled.1 as f64;
            metrics.add(&MetricRow::blank(cue.name(), None), [(Metric::Accuracy, Ok(accuracy))])?;
        }
    }
    Ok(())
}
