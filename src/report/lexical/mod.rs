//! The report of a lexical run: each system beside the published ones, and each item against its gold.

mod answers;
mod differences;

use std::cmp::Reverse;

use anyhow::Result;
use indexmap::IndexMap;
use minijinja::{Value, context};

pub use self::differences::reading;
use super::chart::{Axis, Emphasis, Figure, Row, drawn, ranges};
use super::grid::{Grid, line};
use super::page::{page, table_files};
use super::{UNDEFINED, figure};
use crate::artifacts::tables::{
    LexicalComparisonRow, LexicalItemRow, LexicalMetricRow, LexicalSampleRow, ReplyRow, SubstituteRow,
};
use crate::lexical::tsar::{METRICS, truncated, votes};
use crate::lexical::{Language, MOST_SUBSTITUTES, published};
use crate::maths::stats::Metric;

const STATUSES: [&str; 6] = ["ok", "truncated", "refused", "empty", "unparsed", "unreadable"];
const MOST_FAULTS: usize = 50;

pub struct ReportData {
    pub title: String,
    pub notes: Vec<String>,
    pub language: Language,
    pub items: Vec<LexicalItemRow>,
    /// How many items to show one by one.
    pub shown: usize,
    /// Of several samples, the first.
    pub systems: IndexMap<String, Vec<Vec<SubstituteRow>>>,
    /// The names of some systems, and how they work.
    pub methods: Vec<(Vec<String>, String)>,
    pub metrics: Vec<LexicalMetricRow>,
    pub samples: Vec<LexicalSampleRow>,
    /// Each pair's ten rows, from the best system and the second.
    pub comparisons: Vec<LexicalComparisonRow>,
    pub replies: Vec<ReplyRow>,
}

impl ReportData {
    pub fn render(&self) -> Result<Vec<(String, String)>> {
        let mut tables = IndexMap::from([
            ("metrics", Grid::cut_alike([self.metrics(), self.published()]).into()),
            ("pairs", self.pair_tables()),
            ("samples", vec![self.spread_table()]),
            ("confidence", vec![self.confidence()]),
            ("replies", vec![self.replies()]),
            ("faults", vec![self.faults()]),
        ]);
        tables.values_mut().for_each(|grids| grids.retain(|grid| !grid.is_empty()));
        let mut items = Vec::from_iter(self.items.iter().take(self.shown));
        let best_shown = self.ranking().into_iter().find_map(|row| self.systems.get(&row.system));
        // An item with no hit at all is the worst, and one with no gold comes last.
        items.sort_by_cached_key(|item| {
            let hit = best_shown.and_then(|lists| first_hit(item, &lists[item.item]));
            (item.gold.is_empty(), Reverse(hit.unwrap_or(usize::MAX)))
        });
        let items: Vec<Value> = items.into_iter().map(|item| self.item(item)).collect();
        let figures = self.figures()?;
        let answers = self.answers();
        let title = &self.title;
        let notes = &self.notes;
        let headline = self.headline();
        let total = self.items.len();
        let language = Value::from_serialize(self.language);
        let (methods, alarms) = (&self.methods, self.alarms());
        let context = context! { methods, alarms, title, notes, headline, answers, tables, figures, items, total, language };
        let mut files = vec![("report.html".into(), page(include_str!("report.html"), context)?)];
        files.extend(table_files(tables.values().flatten())?);
        files.extend(figures.into_iter().map(Figure::into_file));
        Ok(files)
    }

    fn figures(&self) -> Result<Vec<Figure>> {
        let row = |row: &LexicalMetricRow| {
            Some(Row {
                name: row.system.clone(),
                value: row.value?,
                interval: row.low.zip(row.high),
                emphasis: Emphasis::Good,
                ..Row::default()
            })
        };
        let mut rows = Vec::from_iter(self.ranking().into_iter().filter_map(row));
        let cited = |&(name, value): &(&str, f64)| Row {
            name: format!("{name} (published)"),
            value,
            ..Row::default()
        };
        rows.extend(self.comparable().iter().map(cited));
        rows.sort_by(|a, b| b.value.total_cmp(&a.value));
        let caption =
            "How often each system's first substitute is in the gold. This run's have 95% intervals";
        drawn([ranges("systems", caption, Axis::Percent("hits"), &rows, None)])
    }

    /// The published systems with their ACC@1, best first. None unless as many items are scored as their test set has.
    fn comparable(&self) -> Vec<(&'static str, f64)> {
        let (size, systems) = published(self.language);
        let is_test_set = self.ranking().first().is_some_and(|row| row.items == size);
        systems.iter().filter(|_| is_test_set).map(|(name, figures)| (*name, figures[0])).collect()
    }

    /// Each system's ACC@1, best first.
    fn ranking(&self) -> Vec<&LexicalMetricRow> {
        let mut rows: Vec<_> =
            self.metrics.iter().filter(|row| row.metric == Metric::AccAt1 && row.value.is_some()).collect();
        rows.sort_by(|a, b| b.value.unwrap_or(0.0).total_cmp(&a.value.unwrap_or(0.0)));
        rows
    }

    fn find(&self, system: &str, metric: Metric) -> Option<&LexicalMetricRow> {
        self.metrics.iter().find(|row| row.system == system && row.metric == metric)
    }

    fn headline(&self) -> String {
        let ranking = self.ranking();
        let Some(best) = ranking.first() else { return "No item has gold, so nothing is scored.".into() };
        let chosen = flattery(ranking.len());
        format!(
            "{} has an ACC@1 of {} on {} items.{chosen}",
            best.system,
            with_interval(Some(best)),
            best.items
        )
    }

    fn metrics(&self) -> Grid {
        let row = |best: &&LexicalMetricRow| {
            line(&best.system, METRICS.map(|metric| with_interval(self.find(&best.system, metric))))
        };
        let caption = "This run, with 95% bootstrap intervals over the hard words";
        Grid::new(
            "tsar",
            caption,
            line("system", METRICS.map(|metric| metric.to_string())),
            self.ranking().iter().map(row),
        )
    }

    fn published(&self) -> Grid {
        let (size, systems) = published(self.language);
        let scored = self.ranking().first().map_or(0, |row| row.items);
        let caveat = if scored == size {
            "They compare with this run only if its items are that set".into()
        } else {
            format!("This run scores {scored} items, so the two do not compare")
        };
        let language = self.language.names()[0];
        let caption = format!(
            "As their authors published them for TSAR-2022's {size} {language} test items, not reproduced here. {caveat}"
        );
        let rows = systems
            .iter()
            .filter(|_| scored > 0)
            .map(|(name, figures)| line(name, figures.map(|value| format!("{value:.4}"))));
        Grid::new("published", caption, line("system", METRICS.map(|metric| metric.to_string())), rows)
    }

    fn confidence(&self) -> Grid {
        let row = |auroc: &LexicalMetricRow| {
            let verdict = match (auroc.low, auroc.high) {
                _ if self.too_few_to_judge(&auroc.system).is_some() => "too few hits or misses to tell",
                (Some(low), _) if low > 0.5 => "yes",
                (_, Some(high)) if high < 0.5 => "no: it points the wrong way",
                _ => auroc.reason.as_deref().unwrap_or("not shown: the interval holds 0.5"),
            };
            let halves = [Metric::AccAt1SurerHalf, Metric::AccAt1OtherHalf]
                .map(|metric| figure(self.find(&auroc.system, metric).and_then(|row| row.value)));
            line(
                &auroc.system,
                [with_interval(Some(auroc))].into_iter().chain(halves).chain([verdict.into()]),
            )
        };
        let header = ["system", "Hit AUROC", "ACC@1, surer half", "ACC@1, other half", "predicts a hit"];
        let rows = self.metrics.iter().filter(|row| row.metric == Metric::ConfidenceAuroc).map(row);
        Grid::new("confidence", "Items with at least one substitute", header, rows)
    }

    fn replies(&self) -> Grid {
        let mut systems: IndexMap<&str, Vec<&ReplyRow>> = IndexMap::new();
        self.replies.iter().for_each(|row| systems.entry(&row.system).or_default().push(row));
        let row = |(system, rows): (&str, Vec<&ReplyRow>)| {
            line(
                system,
                STATUSES.map(|status| rows.iter().filter(|row| row.status == status).count().to_string()),
            )
        };
        Grid::new(
            "replies",
            "Replies by their outcome",
            line("system", STATUSES.map(String::from)),
            systems.into_iter().map(row),
        )
    }

    fn faults(&self) -> Grid {
        let mut faults: Vec<&ReplyRow> =
            self.replies.iter().filter(|row| row.status != "ok" && row.item < self.shown).collect();
        // A truncated reply usually still gives a list.
        faults.sort_by_key(|row| row.status == "truncated");
        let row = |row: &ReplyRow| {
            let start = row.reply.iter().flat_map(|reply| reply.chars()).take(300).collect();
            line(&self.items[row.item].word, [row.system.clone(), row.status.clone(), start])
        };
        let caption = format!("The start of up to {MOST_FAULTS} replies that went wrong");
        Grid::new(
            "faults",
            caption,
            ["word", "system", "outcome", "reply"],
            faults.into_iter().take(MOST_FAULTS).map(row),
        )
    }

    fn item(&self, item: &LexicalItemRow) -> Value {
        let gold = votes(&item.word, &item.gold);
        let list = |(name, lists): (&String, &Vec<Vec<SubstituteRow>>)| {
            let rows = &lists[item.item];
            let marked = rows
                .iter()
                .take(MOST_SUBSTITUTES)
                .map(|row| (&row.substitute, gold.contains_key(&*row.substitute)));
            let confidence = rows.first().and_then(|row| row.confidence).map(|value| format!("{value:.2}"));
            context! { name, confidence, substitutes => marked.collect::<Vec<_>>() }
        };
        context! {
            word => item.word,
            sentence => item.sentence,
            gold => gold.iter().collect::<Vec<_>>(),
            systems => self.systems.iter().rev().map(list).collect::<Vec<_>>(),
        }
    }
}

/// The sentence that follows the figure of the best of so many systems.
fn flattery(systems: usize) -> String {
    match systems {
        1 => String::new(),
        count => format!(" It is the best of {count} on these same items, which flatters it."),
    }
}

/// Where the first substitute that is in the gold stands, from 0.
fn first_hit(item: &LexicalItemRow, substitutes: &[SubstituteRow]) -> Option<usize> {
    let gold = votes(&item.word, &item.gold);
    substitutes.iter().take(MOST_SUBSTITUTES).position(|row| gold.contains_key(&*row.substitute))
}

fn with_interval(row: Option<&LexicalMetricRow>) -> String {
    match row.map(|row| (row.value, row.low, row.high)) {
        Some((Some(value), low, high)) => {
            format!("{:.4} ({}\u{a0}to\u{a0}{})", truncated(value), figure(low), figure(high))
        }
        _ => UNDEFINED.into(),
    }
}
