//! `history.html`.

use anyhow::Result;
use indexmap::IndexSet;
use minijinja::context;

use super::headlines::{HEADLINES, Headline};
use super::record::Record;
use crate::engine::runs::{RunStatus, start_time};
use crate::report::chart::Axis::{Named, Percent, Plain};
use crate::report::chart::{Figure, MOST_SERIES, Mark, Series, drawn, lines};
use crate::report::grid::{Grid, line};
use crate::report::page::page;
use crate::report::{figure, interval, percent, percent_interval};

/// The records of earlier runs are kept, and `duda history --json` has them.
const MOST_RUNS: usize = 400;
const RUNS_DRAWN: usize = 60;
const CHANGES_SHOWN: usize = 12;

pub fn render(records: &[Record]) -> Result<String> {
    let shown = &records[records.len().saturating_sub(MOST_RUNS)..];
    let measured = Vec::from_iter(shown.iter().filter(|record| !record.headlines.is_empty()));
    let has =
        |metric: &str| measured.iter().flat_map(|record| &record.headlines).any(|own| own.metric == metric);
    let metrics = Vec::from_iter(HEADLINES.into_iter().filter(|(metric, ..)| has(metric)));
    let recent = &measured[measured.len().saturating_sub(RUNS_DRAWN)..];
    let mut figures = Vec::new();
    for (metric, title, _) in &metrics {
        figures.extend(trend(recent, metric, title)?);
    }
    let headline = shown.last().map(|last| format!("The run of {}: {}", last.started(), last.outcome()));
    page(
        include_str!("history.html"),
        context! {
            title => "How has this study changed?",
            headline,
            runs => records.len(),
            shown => shown.len(),
            figures,
            changes => [changes(shown)],
            values => Vec::from_iter(Some(values(&measured, &metrics)).filter(|grid| !grid.is_empty())),
            meanings => Vec::from_iter(metrics.iter().map(|(_, title, meaning)| (title, meaning))),
        },
    )
}

impl Record {
    /// Such as `2026-03-01 02:00:07`, in UTC.
    pub fn started(&self) -> String {
        let time = start_time(&self.run);
        time.map_or(self.run.clone(), |time| time.strftime("%Y-%m-%d %H:%M:%S").to_string())
    }

    /// How it ended, and how it compares with the last good run.
    pub fn outcome(&self) -> String {
        let ending = match self.status {
            RunStatus::Succeeded => None,
            RunStatus::Gated => Some("A gate tripped."),
            RunStatus::Partial => Some("Only some stages were run."),
            RunStatus::Interrupted => Some("It was interrupted."),
            RunStatus::Failed => Some("It failed."),
        };
        let mut parts = Vec::from_iter(ending.map(String::from));
        parts.extend(self.comparisons.iter().map(|own| format!("{}: {}", own.reading, own.detail)));
        parts.extend(self.is_same.then(|| "Its results are exactly those of the last good run.".into()));
        if parts.is_empty() {
            let is_first = self.since.is_none();
            parts.push(
                if is_first { "The first good run." } else { "Its results differ from the last good run's." }
                    .into(),
            );
        }
        parts.join(" ")
    }

    fn find(&self, metric: &str, subject: &str) -> Option<&Headline> {
        self.headlines.iter().find(|own| own.metric == metric && own.subject == subject)
    }

    fn subjects(&self) -> IndexSet<&str> {
        self.headlines.iter().map(|own| own.subject.as_str()).collect()
    }
}

fn trend(records: &[&Record], metric: &str, title: &str) -> Result<Vec<Figure>> {
    let subjects: IndexSet<&str> = records.iter().rev().flat_map(|record| record.subjects()).collect();
    let is_one_day =
        records.windows(2).all(|pair| pair[0].started().get(..10) == pair[1].started().get(..10));
    let tick = |record: &&Record| {
        record.started().get(if is_one_day { 11..16 } else { 5..10 }).unwrap_or("").to_owned()
    };
    let ticks: Vec<String> = records.iter().map(tick).collect();
    let series = |(style, subject): (usize, &&str)| {
        let found = records
            .iter()
            .enumerate()
            .filter_map(|(at, record)| Some((at, record, record.find(metric, subject)?)));
        let name = if subjects.len() > 1 { subject } else { "" };
        let labels =
            found.clone().map(|(_, record, _)| format!("{} {name}", record.run).trim().to_owned()).collect();
        let intervals = found.clone().map(|(.., own)| own.interval).collect();
        let points = found.map(|(at, _, own)| (at as f64, own.value));
        Series::new(name, style, Mark::Line, points).with_labels(labels).with_intervals(intervals)
    };
    let vertical = if metric == "auroc" { Plain("AUROC") } else { Percent(title) };
    drawn(Vec::from_iter(subjects.iter().copied()).chunks(MOST_SERIES).map(|some| {
        lines(metric, title, [Named("run", &ticks), vertical], some.iter().enumerate().map(series).collect())
    }))
}

fn changes(records: &[Record]) -> Grid {
    let row = |record: &Record| {
        let mut changes = Vec::from_iter(record.changes.iter().take(CHANGES_SHOWN).cloned());
        let more = record.changes.len() - changes.len();
        changes.extend((more > 0).then(|| format!("And {more} more, which duda history --json lists.")));
        let changes =
            if changes.is_empty() && record.since.is_some() { "Nothing.".into() } else { changes.join(" ") };
        line(record.started(), [record.outcome(), changes])
    };
    let header = ["Run (UTC)", "Outcome", "What changed"];
    Grid::new(
        "changes",
        "Each run against the last good one before it, the newest first",
        header,
        records.iter().rev().map(row),
    )
}

fn values(records: &[&Record], metrics: &[(&str, &str, &str)]) -> Grid {
    let cell = |own: Option<&Headline>| {
        let Some(own) = own else { return figure(None) };
        let (low, high) = own.interval.unzip();
        let [value, interval] = match own.metric.as_str() {
            "auroc" => [figure(Some(own.value)), interval(low, high)],
            _ => [percent(Some(own.value)), percent_interval(low, high)],
        };
        if low.is_some() { format!("{value} ({interval})") } else { value }
    };
    let has_several = records.iter().flat_map(|record| record.subjects()).collect::<IndexSet<_>>().len() > 1;
    let rows = records.iter().rev().flat_map(|record| {
        record.subjects().into_iter().map(move |subject| {
            let name = if has_several { subject.to_owned() } else { String::new() };
            let cells = metrics.iter().map(|(metric, ..)| cell(record.find(metric, subject)));
            line(record.started(), [name].into_iter().chain(cells))
        })
    });
    let header = ["Run (UTC)", "Of"].into_iter().chain(metrics.iter().map(|(_, title, _)| *title));
    Grid::new("headlines", "The headline figures, with 95% intervals", header, rows).without_empty_columns()
}
