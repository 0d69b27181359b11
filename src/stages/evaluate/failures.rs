//! Where the single model fails: by class, by pair of classes and by slice, and what corrected labels change.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use anyhow::Result;

use super::Texts;
use crate::artifacts::tables::{self, ClassRow, CorrectionRow, MetricRow, MistakeRow, SliceRow};
use crate::artifacts::{Examples, Leak, MetricWriter, TextId};
use crate::engine::Task;
use crate::input::corpus::slices::{MOST_VALUES, Slices, by_length, by_value};
use crate::input::table::position;
use crate::input::text::loose;
use crate::maths::stats::{
    ClassCounts, Labels, Metric, MetricValue, Outcome, Share, confusions, judge_slices,
};
use crate::report::percent;
use crate::stages::shared::find_column;
use crate::support::error::require;

const EXAMPLES_OF_A_MISTAKE: usize = 3;
const MOST_NAMED_VALUES: usize = 10_000;
/// Columns that repeat the outcome, so that their slices would be weak by definition.
const OUTCOMES: [&str; 6] = ["correct", "is_correct", "pred", "predicted", "prediction", "true_index"];

impl Texts {
    pub fn repeats_outcome(&self, column: &str) -> bool {
        self.answer_columns.iter().any(|own| own == column)
            || OUTCOMES.contains(&loose(column).trim_start_matches("source_"))
    }
}

/// What the single model said of a test text.
pub struct Answer {
    pub id: TextId,
    pub labels: Labels,
    pub predicted: Labels,
    pub confidence: f64,
}

pub struct Failures<'a> {
    task: &'a Task<'a>,
    classes: &'a [String],
    texts: &'a Texts,
    answers: &'a [Answer],
    pub outcomes: Vec<Outcome>,
}

impl<'a> Failures<'a> {
    pub fn new(task: &'a Task, classes: &'a [String], texts: &'a Texts, answers: &'a [Answer]) -> Self {
        let outcome = |answer: &Answer| {
            Outcome::of_match(texts.all[answer.id].group as usize, answer.labels == answer.predicted)
        };
        Self { task, classes, texts, answers, outcomes: answers.iter().map(outcome).collect() }
    }

    pub fn write(&self, columns: Option<&[String]>, metrics: &mut MetricWriter) -> Result<()> {
        let corpus = self.task.one::<Examples>()?;
        tables::write(self.task.dir, self.classes())?;
        tables::write(self.task.dir, self.mistakes())?;
        tables::write(self.task.dir, self.slices(&corpus, columns)?)?;
        let Some(accuracy) = Share::of(&self.outcomes) else { return Ok(()) };
        let (low, high) = accuracy.interval();
        let mut figures = vec![(Metric::AccuracyLow, Ok(low)), (Metric::AccuracyHigh, Ok(high))];
        figures.extend(self.by_leaks(&corpus)?);
        let corrections = corpus.corrections()?;
        if !corrections.is_empty() {
            let (changed, before) = self.on_source_labels(&corrections);
            figures.extend([
                (Metric::TestLabelsChanged, Ok(changed as f64)),
                (Metric::AccuracyOnSourceLabels, Ok(before)),
            ]);
            self.task.note(format!(
                "The corrections changed {changed} test labels, which moves the accuracy by itself: these predictions \
                 score {} on the source's labels, and {} on the corrected ones.",
                percent(Some(before)),
                percent(Some(accuracy.value()))
            ));
        }
        metrics.add(&MetricRow { n: Some(1), ..MetricRow::blank("classifier", None) }, figures)
    }

    fn classes(&self) -> Vec<ClassRow> {
        let answers = self.answers.iter().map(|answer| (&answer.labels, &answer.predicted));
        let counts = ClassCounts::of(self.classes.len(), answers);
        let mut outcomes = vec![Vec::new(); self.classes.len()];
        for (answer, own) in self.answers.iter().zip(&self.outcomes) {
            for label in answer.labels.iter() {
                outcomes[label].push(Outcome::of_match(own.group, answer.predicted.has(label)));
            }
        }
        let row = |((class, counts), outcomes): ((&String, ClassCounts), Vec<Outcome>)| {
            let [precision, recall, f1] = counts.figures().map(Result::ok);
            let (recall_low, recall_high) = Share::of(&outcomes).map(|share| share.interval()).unzip();
            let reason = match (counts.actual, counts.predicted) {
                (0, _) => Some("no test text has this label".into()),
                (texts, _) if texts < self.texts.task.about().fewest_to_judge => {
                    Some("it is too rare to judge".into())
                }
                (_, 0) => Some("the class is never predicted".into()),
                _ => None,
            };
            let class = class.clone();
            let ClassCounts { actual: n, predicted, .. } = counts;
            ClassRow { class, n, precision, recall, f1, predicted, recall_low, recall_high, reason }
        };
        self.classes.iter().zip(counts).zip(outcomes).map(row).collect()
    }

    /// The commonest first.
    fn mistakes(&self) -> Vec<MistakeRow> {
        let mut pairs: BTreeMap<(Option<usize>, Option<usize>), Vec<&Answer>> = BTreeMap::new();
        for answer in self.answers {
            let mistakes = confusions(&answer.labels, &answer.predicted)
                .into_iter()
                .filter(|(label, predicted)| label != predicted);
            mistakes.for_each(|pair| pairs.entry(pair).or_default().push(answer));
        }
        let name = |class: Option<usize>| class.map_or(Labels::NONE, |class| &self.classes[class]).to_owned();
        let row = |((label, predicted), mut answers): (_, Vec<&Answer>)| {
            answers.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
            MistakeRow {
                label: name(label),
                predicted: name(predicted),
                count: answers.len(),
                examples: answers
                    .iter()
                    .take(EXAMPLES_OF_A_MISTAKE)
                    .map(|answer| answer.id.0 as u32)
                    .collect(),
            }
        };
        let mut rows: Vec<MistakeRow> = pairs.into_iter().map(row).collect();
        rows.sort_by_key(|row| Reverse(row.count));
        rows
    }

    fn slices(&self, corpus: &Examples, named: Option<&[String]>) -> Result<Vec<SliceRow>> {
        let further = corpus.further_columns()?;
        let mut columns: Vec<(String, Slices)> = Vec::new();
        for name in named.unwrap_or(&further.0) {
            let name = find_column(&further, "slices", name)?;
            let cells = corpus.column_named(name)?.unwrap_or_default();
            let slices =
                by_value(&Vec::from_iter(self.answers.iter().map(|answer| cells[answer.id].as_str())));
            require!(
                named.is_none() || slices.len() <= MOST_NAMED_VALUES,
                "`slices`: `{name}` has over {MOST_NAMED_VALUES} values. Leave it out"
            );
            let has_few_values = (2..=MOST_VALUES.min(self.answers.len() / 2)).contains(&slices.len());

            let is_wanted = named.is_some() || has_few_values && !self.texts.repeats_outcome(name);
            if is_wanted && columns.iter().all(|(taken, _)| taken != name) {
                columns.push((name.clone(), slices));
            }
        }
        let lengths = Vec::from_iter(self.answers.iter().map(|answer| self.texts.all[answer.id].length()));
        let name = if position(&further.0, "length").is_some() { "length of the text" } else { "length" };
        columns.push((name.into(), by_length(&lengths)));

        let (names, positions): (Vec<_>, Vec<_>) = columns
            .into_iter()
            .flat_map(|(column, slices)| {
                slices.into_iter().map(move |(value, own)| ((column.clone(), value), own))
            })
            .unzip();
        let judged = names.into_iter().zip(judge_slices(&self.outcomes, &positions));
        let rows = judged.map(|((column, value), slice)| {
            let (low, high) = slice.share.interval();
            SliceRow {
                column,
                value,
                n: slice.share.texts,
                accuracy: slice.share.value(),
                low,
                high,
                p_holm: slice.p_holm,
                weak: slice.is_weak(),
                rest_accuracy: slice.rest_accuracy,
            }
        });
        Ok(rows.collect())
    }

    /// The accuracy on the texts that hold a character which leaks the label, and on the others.
    fn by_leaks(&self, corpus: &Examples) -> Result<Vec<(Metric, MetricValue)>> {
        let marks: Vec<char> = corpus.audit()?.leaks.iter().filter_map(Leak::mark).collect();
        if marks.is_empty() {
            return Ok(Vec::new());
        }
        let texts = corpus.rows()?.collect::<Result<Vec<_>>>()?;
        let accuracy = |holds_any: bool| {
            let own = self.answers.iter().zip(&self.outcomes);
            let own = own.filter(|(answer, _)| {
                texts[answer.id].text_or_pair().sides().any(|side| side.contains(&marks[..])) == holds_any
            });
            let share = Share::of(&Vec::from_iter(own.map(|(_, outcome)| *outcome)));
            share
                .map(|share| share.value())
                .ok_or("the test texts all hold a leaking character, or none does")
        };
        Ok(vec![(Metric::AccuracyWithLeaks, accuracy(true)), (Metric::AccuracyWithoutLeaks, accuracy(false))])
    }

    /// How many test labels the corrections changed, and the accuracy without them.
    fn on_source_labels(&self, corrections: &[CorrectionRow]) -> (usize, f64) {
        let changed = corrections.iter().filter(|row| row.label != row.source_label);
        let before: HashMap<TextId, &String> = changed.map(|row| (row.id, &row.source_label)).collect();
        let was_right = |answer: &&Answer| match before.get(&answer.id) {
            Some(&label) => *label == answer.predicted.names(self.classes),
            None => answer.labels == answer.predicted,
        };
        let changed = self.answers.iter().filter(|answer| before.contains_key(&answer.id)).count();
        (changed, self.answers.iter().filter(was_right).count() as f64 / self.answers.len() as f64)
    }
}
