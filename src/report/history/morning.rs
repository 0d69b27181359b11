//! `morning.html`: the last night, however it ended.

use anyhow::Result;
use minijinja::context;

use super::record::Record;
use super::words::started;
use super::{History, PAGE, REPORT, broken, last_whole};
use crate::engine::runs::{self, Run, RunStatus};
use crate::report::page::{Answer, FirstScreen, page};

pub fn render(history: &History) -> Result<String> {
    // Running a few stages by day must not hide the night.
    let whole_pipeline = history.records.iter().rfind(|record| record.status != RunStatus::Partial);
    let night = whole_pipeline.or(history.records.last());
    let unfinished = runs::unfinished(&history.out)?.filter(|id| night.is_none_or(|night| night.run < *id));
    let mut alarms = Vec::from_iter(unfinished.as_ref().map(|id| {
        format!(
            "The run that started on {} UTC has not ended. It is still going, or it was killed.",
            started(id)
        )
    }));
    let mut answers = Vec::new();
    let mut links = Vec::new();
    let mut notes = Vec::new();
    if let Some(night) = night {
        let report = history.link(night, REPORT);
        let changes = history.link(night, broken::PAGE);
        let first_screen = FirstScreen::of_run(&history.folder(night));
        alarms.extend(night.alarms());
        alarms.extend(night.rule_alarms.iter().filter(|alarm| !first_screen.alarms.contains(alarm)).cloned());
        alarms.extend(first_screen.alarms);
        let in_report =
            |answer: Answer| Some(Answer { link: format!("{}{}", report.as_ref()?, answer.link), ..answer });
        answers.extend(first_screen.answers.into_iter().filter_map(in_report));
        if night.status.is_whole() {
            answers.insert(answers.len().min(1), night.answer(changes.as_deref().unwrap_or(PAGE)));
        }
        // A run with no report, such as a test for drift, has its findings in its notes.
        notes.extend(
            Run::open(&history.folder(night))
                .into_iter()
                .filter(|_| report.is_none())
                .flat_map(|run| run.notes),
        );
        links.extend(report.map(|link| (link, "The run's report")));
        links.extend(changes.map(|link| (link, "The texts that broke")));
        links.extend(
            history
                .link(night, "logs")
                .filter(|_| !night.status.is_whole())
                .map(|link| (link, "The tasks' logs")),
        );
    }
    links.push((PAGE.into(), "The history"));
    let earlier =
        last_whole(history.records.iter()).filter(|_| night.is_some_and(|night| !night.status.is_whole()));
    let earlier = earlier.map(|record| {
        context! { started => started(&record.run), report => history.link(record, REPORT), alarms => record.alarms() }
    });
    let context = context! {
        title => if unfinished.is_some() { "The last run has not ended" } else { night.map_or("No run has ended yet", title) },
        run => night.map(Record::stamp),
        is_superseded => unfinished.is_some(),
        is_whole => night.is_some_and(|night| night.status.is_whole()),
        changes => night.map(|night| &night.changes),
        alarms, answers, notes, links, earlier,
    };
    page(include_str!("morning.html"), context)
}

fn title(night: &Record) -> &'static str {
    match night.status {
        _ if night.accepted => "The last run was accepted",
        RunStatus::Failed => "The last run failed",
        RunStatus::Interrupted => "The last run was interrupted",
        RunStatus::Gated => "The last run tripped a gate",
        RunStatus::Partial => "Only some stages have been run",
        RunStatus::Succeeded if night.drop.is_some() => "The last run finished, and its classifier is worse",
        RunStatus::Succeeded if night.is_bad() => "The last run finished, and needs attention",
        RunStatus::Succeeded => "The last run passed",
    }
}
