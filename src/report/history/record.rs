//! What is kept of a run: its headline figures, and what changed since the last good run.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::broken::Broken;
use super::drop::Drop;
use super::headlines::{Headline, headlines, rule_rows};
use super::setup;
use crate::engine::runs::{Run, RunStatus};
use crate::maths::stats::Metric;
use crate::report::nights::{PairedFigure, RESAMPLES, Shared, Tested};
use crate::report::{percent, rule};
use crate::support::error::{bad_input, require};
use crate::support::files;

const FORMAT: u64 = 2;

/// Its fields are a public contract. Those after `changes` are left out where they are empty.
#[derive(Clone, Serialize, Deserialize)]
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub corpus: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Why it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// What its gates found.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gates: Vec<String>,
    /// What is amiss with its decision rule.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rule_alarms: Vec<String>,
    /// A fall in accuracy or in mean recall, in this run or in an earlier one that it has not recovered from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drop: Option<Drop>,
    /// How many texts broke, and in which classes: since the run before the drop, or else since the last good run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub broken: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub accepted: bool,
}

#[derive(Clone, Serialize, Deserialize)]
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

    pub(super) fn write(&self, folder: &Path) -> Result<()> {
        files::write_json(&folder.join(format!("{}.json", self.run)), self)
    }

    /// The record in today's terms, for the pages. Format 1 has another `decided`, and lacks what the run's manifest says.
    pub(super) fn migrated(&self, folder: &Path) -> Self {
        let mut record = self.clone();
        if self.format == 1 {
            let decided = record.headlines.iter_mut().filter(|headline| headline.metric == Metric::Decided);
            decided.for_each(|headline| headline.metric = Metric::DecidedByFreeScore);
            Run::open(folder).iter().for_each(|run| record.describe(run));
        }
        record
    }

    fn blank(run: String, status: RunStatus) -> Self {
        Self {
            format: FORMAT,
            run,
            status,
            headlines: Vec::new(),
            since: None,
            is_same: false,
            comparisons: Vec::new(),
            changes: Vec::new(),
            corpus: None,
            model: None,
            failure: None,
            gates: Vec::new(),
            rule_alarms: Vec::new(),
            drop: None,
            broken: None,
            accepted: false,
        }
    }

    pub(super) fn of_failure(run: String, cause: &str) -> Self {
        Self { failure: Some(cause.into()), ..Self::blank(run, RunStatus::Failed) }
    }

    /// `earlier` is the last good run, with its record. `standing` is a drop that has not ended yet.
    pub(super) fn of(
        run: &Run,
        earlier: Option<(&Run, &Self)>,
        standing: Option<&Drop>,
    ) -> (Self, Option<Broken>) {
        let results =
            |run: &Run| Vec::from_iter(run.tasks.iter().map(|task| (task.task.clone(), task.digest.clone())));
        let changes = earlier.iter().filter(|_| run.status != RunStatus::Partial);
        let mut record = Self {
            since: earlier.map(|(good, _)| good.id.clone()),
            is_same: earlier.is_some_and(|(good, _)| results(good) == results(run)),
            changes: changes.flat_map(|(good, _)| setup::changes(good, run)).collect(),
            accepted: run.is_accepted(),
            ..Self::blank(run.id.clone(), run.status)
        };
        record.describe(run);
        // Pinning a gate to a run that has the drop accepts it.
        let standing = standing.filter(|drop| run.pinned.iter().all(|pinned| *pinned < drop.first));
        let mut broken = None;
        match earlier {
            _ if !run.status.is_whole() => {}
            Some((_, theirs))
                if record.is_same
                    && standing.is_none()
                    && theirs.format == FORMAT
                    && !theirs.headlines.is_empty() =>
            {
                record.headlines = theirs.headlines.clone();
                record.rule_alarms = theirs.rule_alarms.clone();
            }
            _ => match record.measure(run, earlier, standing) {
                Ok(found) => broken = found,
                // One run whose tables are damaged must not stop the history of the later ones.
                Err(error) => {
                    record.changes.insert(0, format!("Its figures are incomplete: {error:#}."));
                    record.drop = standing.cloned();
                }
            },
        }
        record.broken = broken.as_ref().map(Broken::summary);
        (record, broken)
    }

    fn describe(&mut self, run: &Run) {
        self.corpus = setup::corpus(run);
        self.model = setup::model(run);
        self.gates = run.gates.clone();
        self.failure =
            run.tasks.iter().find_map(|task| Some(format!("{}: {}", task.task, task.error.as_ref()?)));
    }

    fn measure(
        &mut self,
        run: &Run,
        earlier: Option<(&Run, &Self)>,
        standing: Option<&Drop>,
    ) -> Result<Option<Broken>> {
        let later = Tested::winners(run)?;
        self.headlines = headlines(run, &later)?;
        for tested in &later {
            self.rule_alarms.extend(rule::alarms(&rule_rows(tested)?));
        }
        let mut broken = None;
        if let Some((good, theirs)) = earlier.filter(|_| !self.is_same) {
            let before = Tested::winners(good)?;
            let (shared, notes) = Shared::all(&before, &later);
            let watched = watched_figures(&shared);
            let telling = Vec::from_iter(
                watched.iter().map(|[accuracy, over_classes]| PairedFigure::telling(accuracy, over_classes)),
            );
            self.compare(&shared, &telling, notes);
            self.drop = Drop::found(&good.id, &run.id, &telling);
            broken = Broken::of(&shared)?;
            let decided = |record: &Self| {
                record.headlines.iter().find(|own| own.metric == Metric::Decided).map(|own| own.value)
            };
            if theirs.format == FORMAT && decided(theirs) > Some(0.0) && decided(self) == Some(0.0) {
                let share = percent(decided(theirs));
                self.rule_alarms
                    .push(format!("The rule decides nothing, where the last good run's decided {share}."));
            }
        }
        if let Some(drop) = standing {
            let run_before = Run::open(&files::parent(&run.dir).join(&drop.since)).ok();
            let before = run_before.as_ref().map(Tested::winners).transpose()?.unwrap_or_default();
            let (shared, _) = Shared::all(&before, &later);
            if let Some(drop) = drop.still(watched_figures(&shared).as_flattened()) {
                self.drop = Some(drop);
                broken = Broken::of(&shared)?;
            }
        }
        Ok(broken)
    }

    fn compare(&mut self, classifiers: &[Shared], figures: &[&PairedFigure], mut notes: Vec<String>) {
        for (shared, figure) in classifiers.iter().zip(figures) {
            let (reading, detail) = figure.reading();
            let name =
                if classifiers.len() > 1 { format!("for {}, ", figure.classifier) } else { String::new() };
            let is_worse = figure.has_dropped();
            self.comparisons.push(Comparison { reading: reading.into(), detail: name + &detail, is_worse });
            let [before, after] = shared.sides.map(|tested| &tested.name);
            notes.extend((before != after).then(|| format!("The classifier: {before} → {after}.")));
            let changed =
                shared.pairs.iter().filter(|[before, after]| before.predicted != after.predicted).count();
            notes.extend(
                (changed > 0).then(|| format!("{changed} of {} answers changed.", shared.pairs.len())),
            );
            notes.extend(shared.notes.iter().cloned());
        }
        notes.dedup();
        self.changes.extend(notes);
    }

    pub(super) fn standing_drop(&self) -> Option<&Drop> {
        self.drop.as_ref().filter(|_| !self.accepted)
    }
}

/// Each classifier's accuracy, and its figure over the classes.
fn watched_figures(classifiers: &[Shared]) -> Vec<[PairedFigure; 2]> {
    let of_one = |shared: &Shared| {
        [Metric::Accuracy, shared.sides[1].task.about().over_classes]
            .map(|metric| shared.of_classifier(metric, None, RESAMPLES))
    };
    classifiers.iter().map(of_one).collect()
}
