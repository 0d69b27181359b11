//! A file of probabilities: the members' predictions, or the Monte Carlo passes.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anyhow::{Context, Result};

use super::classes::Classes;
use super::example_index::{ExampleIndex, Place};
use super::further::holds_answers;
use super::records::{Record, RecordFile};
use super::vector::{self, Layout};
use crate::artifacts::Role;
use crate::input::corpus::without_point;
use crate::maths::probability::mean_probs;
use crate::maths::stats::argmax;
use crate::maths::task::TaskType;
use crate::support::error::bad_input;

/// One row of probabilities: a member's prediction, or a pass.
pub struct Draw {
    pub place: Place,
    pub rate: Option<f64>,
    /// The member or pass.
    pub index: usize,
    row: usize,
    pub probs: Vec<f64>,
    /// The row's own answers, each with its column's name.
    answers: Vec<(String, String)>,
}

impl Draw {
    /// Draws that share it belong together. A rate is not negative, so its bits keep its order.
    pub fn series(&self) -> (usize, Option<u64>, usize) {
        (self.place.fold, self.rate.map(f64::to_bits), self.place.entry)
    }
}

/// A file's draws. Each text's follow one another, and are numbered from 0.
#[derive(Default)]
pub struct Draws(pub Vec<Draw>);

impl Draws {
    pub fn read<'a>(
        source: RecordFile<'a>,
        counter: &'static str,
        example_index: &mut ExampleIndex<'a>,
        length: &mut Option<usize>,
    ) -> Result<(Self, Layout)> {
        let mut draws = Vec::new();
        let file = source.path.display();
        let layout = source.for_each(true, |record: Record| {
            let place = example_index.enter(source.path, &record, Role::Test)?;
            if place.role != Role::Train {
                let probs = vector::probabilities(record.values)?;
                vector::check_length(&probs, length, "probs")?;
                let rate = if counter == "pass" { record.number_in("rate")? } else { None };
                let own = record.further.iter().filter(|(name, cell)| {
                    counter != "pass" && holds_answers(name) && !cell.trim().is_empty()
                });
                let answers =
                    own.map(|&(name, cell)| (name.into(), without_point(cell.trim().into()))).collect();
                draws.push(Draw {
                    place,
                    rate,
                    index: record.index(counter)?,
                    row: record.number,
                    probs,
                    answers,
                });
            }
            Ok(())
        })?;
        draws.sort_by_key(|draw| (draw.series(), draw.index));
        let indices: BTreeSet<usize> = draws.iter().map(|draw| draw.index).collect();
        for series in draws.chunk_by_mut(|a, b| a.series() == b.series()) {
            let id = example_index.id(series[0].place.entry);
            let row = series[0].row;
            if let Some([first, second]) = series.windows(2).find(|pair| pair[0].index == pair[1].index) {
                return Err(bad_input!(
                    "{file}: row {}: the id `{id}` is repeated from row {}. Drop one, or tell them apart with `fold` or `{counter}`",
                    second.row,
                    first.row
                ));
            }
            if let Some(lacking) =
                indices.iter().find(|&&index| series.binary_search_by_key(&index, |draw| draw.index).is_err())
            {
                return Err(bad_input!(
                    "{file}: row {row}: the id `{id}` lacks `{counter}` {lacking}, which others have. Add it"
                ));
            }
            series.iter_mut().enumerate().for_each(|(index, draw)| draw.index = index);
        }
        Ok((Self(draws), layout))
    }

    /// Holds the probabilities to the task, which only the labels of all the files tell.
    pub fn check(&mut self, task: TaskType, file: Option<&Path>) -> Result<()> {
        let mut in_order = Vec::from_iter(&mut self.0);
        in_order.sort_by_key(|draw| draw.row);
        for draw in in_order {
            let place = || format!("{}: row {}", file.unwrap_or(Path::new("")).display(), draw.row);
            draw.probs = task.checked_probabilities(&draw.probs).with_context(place)?;
        }
        Ok(())
    }

    /// Refuses a row whose own answer is not its likeliest class, since duda would report on another. That answer breaks a tie.
    pub fn check_answers(&mut self, classes: &Classes) -> Result<()> {
        // A column that mostly holds something else, such as a number, is no column of answers.
        let mut leads: HashMap<String, i64> = HashMap::new();
        for (name, answer) in self.0.iter().flat_map(|draw| &draw.answers) {
            *leads.entry(name.clone()).or_default() +=
                if classes.position(answer).is_some() { 1 } else { -1 };
        }
        let mut in_order = Vec::from_iter(&mut self.0);
        in_order.sort_by_key(|draw| draw.row);
        for Draw { row, probs, answers, .. } in in_order {
            for (name, answer) in answers.iter().filter(|(name, _)| leads[name] > 0) {
                let likeliest = argmax(probs);
                match classes.position(answer).filter(|&class| probs[class] == probs[likeliest]) {
                    Some(class) if class != likeliest => probs[class] = probs[class].next_up(),
                    Some(_) => {}
                    None => {
                        return Err(bad_input!(
                            "row {row}: `{name}` is `{answer}`, but `probs` make `{}` the likeliest class. To audit those answers, use \
                             `duda study FILE --predicted {name}`. To audit the probabilities, check their order, or drop that column",
                            classes.names[likeliest]
                        ));
                    }
                }
            }
        }
        Ok(())
    }

    /// One prediction for each text: the mean of its passes at the lowest rate.
    pub fn means(&self) -> Self {
        let mut seen = BTreeSet::new();
        let series = self.0.chunk_by(|a, b| a.series() == b.series());
        let mean = |passes: &[Draw]| {
            let probs = mean_probs(&passes.iter().map(|pass| pass.probs.clone()).collect::<Vec<_>>());
            Draw { rate: None, probs, answers: Vec::new(), ..passes[0] }
        };
        Self(
            series
                .filter(|passes| seen.insert((passes[0].place.fold, passes[0].place.entry)))
                .map(mean)
                .collect(),
        )
    }
}
