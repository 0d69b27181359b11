//! What is kept of a run: its headline figures, and what changed since the last good run.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::change;
use super::headlines::{Headline, headlines};
use crate::engine::runs::{Change, Run, RunStatus, setup_changes};
use crate::report::nights::{LEVEL, RESAMPLES, Shared, Tested, shown_value};
use crate::report::page::Answer;
use crate::support::error::{bad_input, require};
use crate::support::files;

const FORMAT: u64 = 1;

/// Its fields are a public contract.
#[derive(Serialize, Deserialize)]
pub struct Record {
    format: u64,
    pub run: String,
    pub status: RunStatus,
    /// None unless the whole pipeline ran.
    pub headlines: Vec<Headline>,
    /// The last good run before it.
    pub since: Option<String>,
    /// Whether every task gave what it gave in that run.
    pub is_same: bool,
    /// For each classifier, on the texts that both runs tested.
    pub comparisons: Vec<Comparison>,
    /// The settings, inputs and versions that differ, and what the comparison left out.
    pub changes: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Comparison {
    /// `Worse`, `Better`, `Within noise` or `Not comparable`.
    pub reading: String,
    pub detail: String,
    pub is_worse: bool,
}

impl Record {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let damaged =
            |cause: String| bad_input!("{} is no run's record ({cause}). Delete it", path.display());
        let json: serde_json::Value =
            files::read_json(path).map_err(|cause| damaged(cause.root_cause().to_string()))?;
        let is_known = json["format"].as_u64().is_none_or(|format| format <= FORMAT);
        require!(is_known, "{} is from a newer duda; upgrade this one", path.display());
        serde_json::from_value(json).map_err(|cause| damaged(cause.to_string()))
    }

    /// `earlier` is the last good run, with its record.
    pub(super) fn of(run: &Run, earlier: Option<(&Run, &Self)>) -> Self {
        let results =
            |run: &Run| Vec::from_iter(run.tasks.iter().map(|task| (task.task.clone(), task.digest.clone())));
        let changes = earlier.iter().filter(|_| run.status != RunStatus::Partial);
        let mut record = Self {
            format: FORMAT,
            run: run.id.clone(),
            status: run.status,
            headlines: Vec::new(),
            since: earlier.map(|(good, _)| good.id.clone()),
            is_same: earlier.is_some_and(|(good, _)| results(good) == results(run)),
            comparisons: Vec::new(),
            changes: changes.flat_map(|(good, _)| setup_changes(good, run)).map(in_words).collect(),
        };
        match earlier {
            _ if !matches!(run.status, RunStatus::Succeeded | RunStatus::Gated) => {}
            Some((_, theirs)) if record.is_same && !theirs.headlines.is_empty() => {
                record.headlines = theirs.headlines.clone()
            }
            _ => {
                // One run whose tables are damaged must not stop the history of the later ones.
                if let Err(error) = record.measure(run, earlier.map(|(good, _)| good)) {
                    record.changes.insert(0, format!("Its figures are incomplete: {error:#}."));
                }
            }
        }
        record
    }

    fn measure(&mut self, run: &Run, last_good: Option<&Run>) -> Result<()> {
        let later = Tested::winners(run)?;
        self.headlines = headlines(run, &later)?;
        if let Some(good) = last_good {
            self.compare(&Tested::winners(good)?, &later);
        }
        Ok(())
    }

    fn compare(&mut self, earlier: &[Tested], later: &[Tested]) {
        let (classifiers, mut notes) = Shared::all(earlier, later);
        for shared in classifiers {
            let accuracy = shared.of_classifier("accuracy", None, RESAMPLES);
            let (reading, detail) = accuracy.reading();
            let name = if later.len() > 1 { format!("for {}, ", accuracy.classifier) } else { String::new() };
            let is_worse = accuracy.is_worse(LEVEL) == Some(true);
            self.comparisons.push(Comparison { reading: reading.into(), detail: name + &detail, is_worse });
            let [before, after] = shared.sides.map(|tested| &tested.name);
            notes.extend((before != after).then(|| format!("The classifier: {before} → {after}.")));
            notes.extend(shared.notes);
        }
        notes.dedup();
        self.changes.extend(notes);
    }

    /// The comparison that matters most.
    pub fn comparison(&self) -> Option<&Comparison> {
        self.comparisons.iter().find(|comparison| comparison.is_worse).or(self.comparisons.first())
    }

    /// It names no run, and is the same for a first run and for a repeat, so that equal runs have equal reports.
    pub(super) fn answer(&self) -> Answer {
        match self.comparison() {
            Some(Comparison { reading, detail, is_worse }) => {
                Answer { is_bad: *is_worse, ..change(reading, &format!("Since the last good run, {detail}")) }
            }
            None if self.status != RunStatus::Succeeded && !self.is_same && self.headlines.is_empty() => {
                change("Not compared", "Only a run of the whole pipeline is held against the last good one.")
            }
            None if self.since.is_none() || self.is_same => change(
                "No change",
                "This is the study's first good run, or it gave exactly the results of the last.",
            ),
            None => change(
                "Not comparable",
                "It shares no classifier with the last good run, or their tables cannot be read.",
            ),
        }
    }
}

fn in_words(Change { kind, name, a, b }: Change) -> String {
    match kind {
        "input" if !a.is_null() && !b.is_null() => format!("The content of {name} changed."),
        "input" => format!("{name} was {}.", if a.is_null() { "added" } else { "removed" }),
        "version" => format!("The version of {name}: {} → {}.", shown_value(&a), shown_value(&b)),
        _ => format!("{name}: {} → {}.", shown_value(&a), shown_value(&b)),
    }
}
