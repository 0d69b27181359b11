//! What the pages and `duda history` say of a record.

use minijinja::{Value, context};

use super::record::{Comparison, Record};
use crate::engine::runs::{RunStatus, start_time};
use crate::report::page::Answer;

/// When the run with this id began, such as `2026-03-01 02:00:07`, in UTC.
pub fn started(id: &str) -> String {
    start_time(id).map_or(id.into(), |time| time.strftime("%Y-%m-%d %H:%M:%S").to_string())
}

fn sentence(text: &str) -> String {
    format!("{}.", text.trim_end_matches('.'))
}

impl Record {
    /// For the macro `stamp`.
    pub(super) fn stamp(&self) -> Value {
        context! { id => self.run, started => started(&self.run), corpus => self.corpus, model => self.model }
    }

    /// How it ended, unless it succeeded.
    pub(super) fn ending(&self) -> Vec<String> {
        match (self.status, &self.failure) {
            (RunStatus::Succeeded, _) => Vec::new(),
            (RunStatus::Gated, _) if self.gates.is_empty() => vec!["A gate tripped.".into()],
            (RunStatus::Gated, _) => {
                self.gates.iter().map(|gate| format!("A gate tripped: {}", sentence(gate))).collect()
            }
            (RunStatus::Partial, _) => vec!["Only some stages were run.".into()],
            (RunStatus::Interrupted, _) => vec!["It was interrupted.".into()],
            (RunStatus::Failed, Some(cause)) => vec![format!("It failed: {}", sentence(cause))],
            (RunStatus::Failed, None) => vec!["It failed.".into()],
        }
    }

    /// The drop in a word or two, and then in a sentence.
    fn drop_in_words(&self) -> Option<(&'static str, String)> {
        let drop = self.drop.as_ref()?;
        let short = if drop.first == self.run { "Worse" } else { "Still worse" };
        Some((short, format!("Since the run of {}, {}", started(&drop.since), drop.detail)))
    }

    /// What its report cannot know: a failure, the gates, and a drop.
    pub(super) fn alarms(&self) -> Vec<String> {
        if self.accepted || self.status == RunStatus::Partial {
            return Vec::new();
        }
        let drop = self.drop_in_words().map(|(short, detail)| {
            format!("{short}. {detail} This stays until it recovers, or until `duda accept`.")
        });
        self.ending().into_iter().chain(drop).collect()
    }

    pub(super) fn is_bad(&self) -> bool {
        let has_ended_badly = !matches!(self.status, RunStatus::Succeeded | RunStatus::Partial);
        has_ended_badly
            || self.drop.is_some()
            || !self.rule_alarms.is_empty()
            || self.comparisons.iter().any(|comparison| comparison.is_worse)
    }

    /// How it ended, and how it compares with the last good run.
    pub fn outcome(&self) -> String {
        let mut parts = self.ending();
        let standing =
            self.drop_in_words().filter(|_| self.drop.as_ref().is_some_and(|drop| drop.first != self.run));
        parts.extend(standing.map(|(short, detail)| format!("{short}. {detail}")));
        parts.extend(self.comparisons.iter().map(|own| format!("{}: {}", own.reading, own.detail)));
        parts.extend(self.is_same.then(|| "Its results are exactly those of the last good run.".into()));
        if parts.is_empty() {
            let is_first = self.since.is_none();
            parts.push(
                if is_first { "The first good run." } else { "Its results differ from the last good run's." }
                    .into(),
            );
        }
        parts.extend(self.rule_alarms.iter().cloned());
        parts.extend(self.accepted.then(|| "It was accepted.".into()));
        parts.join(" ")
    }

    /// `link` leads to the texts that broke, or else to the history.
    pub(super) fn answer(&self, link: &str) -> Answer {
        let answer = |short: &str, detail: &str| {
            let broken = self.broken.iter().map(String::as_str);
            let parts = [detail].into_iter().chain(broken).chain(self.accepted.then_some("It was accepted."));
            Answer::new("Did it get worse?", link, short, Vec::from_iter(parts).join(" "))
        };
        if let Some((short, detail)) = self.drop_in_words() {
            return Answer { is_bad: !self.accepted, ..answer(short, &detail) };
        }
        match self.comparisons.iter().find(|comparison| comparison.is_worse).or(self.comparisons.first()) {
            Some(Comparison { reading, detail, is_worse }) => {
                Answer { is_bad: *is_worse, ..answer(reading, &format!("Since the last good run, {detail}")) }
            }
            None if !self.status.is_whole() => {
                answer("Not compared", "Only a run of the whole pipeline is held against the last good one.")
            }
            None if self.since.is_none() => {
                answer("First run", "There is no earlier good run to hold it against.")
            }
            None if self.is_same => answer("No change", "It gave exactly the results of the last good run."),
            None => answer(
                "Not comparable",
                "It shares no classifier with the last good run, or their tables cannot be read.",
            ),
        }
    }
}
