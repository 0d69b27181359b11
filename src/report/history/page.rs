//! `history.html`.

use std::ops::Range;

use anyhow::Result;
use indexmap::IndexSet;
use minijinja::context;

use super::headlines::{HEADLINES, Headline};
use super::record::Record;
use super::words::started;
use super::{History, REPORT};
use crate::maths::stats::{Metric, Notation};
use crate::report::chart::Axis::{Named, Percent, Plain};
use crate::report::chart::{Emphasis, Figure, MOST_SERIES, Mark, Series, drawn, lines};
use crate::report::grid::{Grid, RowExtra, line};
use crate::report::page::page;
use crate::report::{figure, shown, shown_interval};

/// The records of earlier runs are kept, and `duda history --json` has them.
const MOST_RUNS: usize = 400;
const CHANGES_SHOWN: usize = 12;

/// The runs that the page shows.
struct Shown<'a> {
    history: &'a History,
    /// Oldest first.
    records: &'a [Record],
    /// Those that have figures.
    measured: Vec<&'a Record>,
    /// The first with the highest first headline, among those that went well. None unless another is lower.
    best: Option<&'a Record>,
}

pub fn render(history: &History) -> Result<String> {
    let records = &history.records[history.records.len().saturating_sub(MOST_RUNS)..];
    let measured = Vec::from_iter(records.iter().filter(|record| !record.headlines.is_empty()));
    let value = |record: &Record| record.headlines[0].value;
    let best =
        measured.iter().rev().filter(|record| !record.is_bad()).max_by(|a, b| value(a).total_cmp(&value(b)));
    let best = best.copied().filter(|best| measured.iter().any(|other| value(other) < value(best)));
    let has =
        |metric: Metric| measured.iter().flat_map(|record| &record.headlines).any(|own| own.metric == metric);
    let metrics = Vec::from_iter(HEADLINES.into_iter().filter(|(metric, ..)| has(*metric)));
    let shown = Shown { history, records, measured, best };
    let mut figures = Vec::new();
    for (metric, title, _) in metrics.iter().filter(|(metric, ..)| *metric != Metric::DecidedByFreeScore) {
        figures.extend(shown.trend(*metric, title)?);
    }
    let last = records.last();
    page(
        include_str!("history.html"),
        context! {
            title => "How has this study changed?",
            run => last.map(Record::stamp),
            headline => last.map(|last| format!("The run of {}: {}", started(&last.run), last.outcome())),
            is_bad => last.is_some_and(Record::is_bad),
            runs => history.records.len(),
            shown => records.len(),
            figures,
            changes => [shown.changes()],
            values => Vec::from_iter(Some(shown.values(&metrics)).filter(|grid| !grid.is_empty())),
            meanings => Vec::from_iter(metrics.iter().map(|(_, title, meaning)| (title, meaning))),
        },
    )
}

impl Record {
    fn find(&self, metric: Metric, subject: &str) -> Option<&Headline> {
        self.headlines.iter().find(|own| own.metric == metric && own.subject == subject)
    }

    fn subjects(&self) -> IndexSet<&str> {
        self.headlines.iter().map(|own| own.subject.as_str()).collect()
    }
}

/// Each run's name on an axis: the shortest part of its start that tells the runs apart, or else its number.
fn ticks(records: &[&Record]) -> Vec<String> {
    let starts = Vec::from_iter(records.iter().map(|record| started(&record.run)));
    let parts = |range: Range<usize>| {
        Vec::from_iter(starts.iter().map(|start| start.get(range.clone()).unwrap_or("").to_owned()))
    };
    let is_one_day = IndexSet::<String>::from_iter(parts(0..10)).len() == 1;
    let tried = if is_one_day { vec![11..16, 11..19] } else { vec![5..10, 0..10] };
    let distinct =
        tried.into_iter().map(parts).find(|ticks| IndexSet::<&String>::from_iter(ticks).len() == ticks.len());
    distinct.unwrap_or_else(|| (1..=records.len()).map(|number| number.to_string()).collect())
}

impl Shown<'_> {
    fn emphasis(&self, record: &Record) -> Emphasis {
        match self.best {
            _ if record.is_bad() => Emphasis::Bad,
            Some(best) if best.run == record.run => Emphasis::Good,
            _ => Emphasis::None,
        }
    }

    fn extra(&self, record: &Record) -> RowExtra {
        let class = ["", "bad", "good"][self.emphasis(record) as usize];
        RowExtra { link: self.history.link(record, REPORT), class }
    }

    fn subjects(&self) -> IndexSet<&str> {
        self.measured.iter().rev().flat_map(|record| record.subjects()).collect()
    }

    fn trend(&self, metric: Metric, title: &str) -> Result<Vec<Figure>> {
        let subjects = self.subjects();
        let ticks = ticks(&self.measured);
        let series = |(style, subject): (usize, &&str)| {
            let records = self.measured.iter().enumerate();
            let found = Vec::from_iter(
                records.filter_map(|(at, record)| Some((at as f64, record, record.find(metric, subject)?))),
            );
            let name = if subjects.len() > 1 { subject } else { "" };
            let labels = found
                .iter()
                .map(|(_, record, _)| format!("{} {name}", record.run).trim().to_owned())
                .collect();
            let intervals = found.iter().map(|(.., own)| own.interval).collect();
            let points = found.iter().map(|(at, _, own)| (*at, own.value));
            let mut all = vec![
                Series::new(name, style, Mark::Line, points).with_labels(labels).with_intervals(intervals),
            ];
            // With several lines, these shapes would be theirs too.
            for (emphasis, name) in [(Emphasis::Bad, "a bad night"), (Emphasis::Good, "the best night")] {
                let marked = found
                    .iter()
                    .filter(|(_, record, _)| subjects.len() == 1 && self.emphasis(record) == emphasis);
                all.push(Series::new(
                    name,
                    emphasis as usize,
                    Mark::Flag,
                    marked.map(|(at, _, own)| (*at, own.value)),
                ));
            }
            all
        };
        let vertical = match metric.notation() {
            Notation::Percent => Percent(title),
            Notation::Decimal => Plain(metric.title()),
        };
        drawn(Vec::from_iter(subjects.iter().copied()).chunks(MOST_SERIES).map(|some| {
            lines(
                metric.name(),
                title,
                [Named("run", &ticks), vertical],
                some.iter().enumerate().flat_map(series).collect(),
            )
        }))
    }

    fn changes(&self) -> Grid {
        let row = |record: &Record| {
            let mut changes = Vec::from_iter(record.changes.iter().take(CHANGES_SHOWN).cloned());
            let more = record.changes.len() - changes.len();
            changes.extend((more > 0).then(|| format!("And {more} more, which duda history --json lists.")));
            let changes = if changes.is_empty() && record.since.is_some() {
                "Nothing.".into()
            } else {
                changes.join(" ")
            };
            let report = match self.history.link(record, REPORT) {
                Some(_) => "kept",
                None if record.status.is_whole() && !self.history.folder(record).exists() => "removed",
                None => "none",
            };
            let mark = ["", "bad", "best"][self.emphasis(record) as usize];
            line(started(&record.run), [mark.into(), report.into(), record.outcome(), changes])
        };
        let header = ["Run (UTC)", "Night", "Report", "Outcome", "What changed"];
        Grid::new(
            "changes",
            "Each run against the last good one before it",
            header,
            self.records.iter().rev().map(row),
        )
        .ordered("the newest first")
        .with_extras(self.records.iter().rev().map(|record| self.extra(record)))
        .without_empty_columns()
    }

    fn values(&self, metrics: &[(Metric, &str, &str)]) -> Grid {
        let cell = |own: Option<&Headline>| {
            let Some(own) = own else { return figure(None) };
            let (low, high) = own.interval.unzip();
            let value = shown(own.metric, Some(own.value));
            let interval = shown_interval(own.metric, low, high);
            if low.is_some() { format!("{value} ({interval})") } else { value }
        };
        let has_several = self.subjects().len() > 1;
        let row = |record: &Record, subject: &str| {
            let name = if has_several { subject.to_owned() } else { String::new() };
            let cells = metrics.iter().map(|(metric, ..)| cell(record.find(*metric, subject)));
            (line(started(&record.run), [name].into_iter().chain(cells)), self.extra(record))
        };
        let newest_first = self.measured.iter().rev();
        let (rows, extras): (Vec<_>, Vec<_>) = newest_first
            .flat_map(|record| record.subjects().into_iter().map(|subject| row(record, subject)))
            .unzip();
        let header = ["Run (UTC)", "Of"].into_iter().chain(metrics.iter().map(|(_, title, _)| *title));
        Grid::new("headlines", "The headline figures, with 95% intervals", header, rows)
            .with_extras(extras)
            .without_empty_columns()
    }
}
