//! `changes.html`: the texts that an earlier run got right and this one gets wrong, and their classes.

use anyhow::Result;
use indexmap::IndexMap;
use minijinja::context;

use super::record::Record;
use super::words::started;
use crate::input::text::loose;
use crate::maths::stats::Labels;
use crate::report::grid::{Grid, line};
use crate::report::nights::{Shared, TestText};
use crate::report::page::page;
use crate::report::{percent, places, quoted};
use crate::support::error::some_of;

pub const PAGE: &str = "changes.html";
const MOST_TEXTS: usize = 1000;
const CLASSES_NAMED: usize = 3;

pub struct Broken {
    since: String,
    /// By label, first those that lost the most.
    classes: IndexMap<String, Counts>,
    /// The cells of each broken text, in the order of their classes.
    texts: Vec<Vec<String>>,
    fixed: usize,
}

#[derive(Default)]
struct Counts {
    texts: usize,
    right_before: usize,
    broken: usize,
    fixed: usize,
}

impl Broken {
    /// None if the runs share no text.
    pub fn of(classifiers: &[Shared]) -> Result<Option<Self>> {
        let mut classes: IndexMap<String, Counts> = IndexMap::new();
        let mut texts = Vec::new();
        let mut fixed = 0;
        for shared in classifiers {
            let later = shared.sides[1];
            let places = places(&later.corpus)?;
            let may_quote = later.run.stages.values().all(|stage| stage["settings"]["errors"] != 0);
            let name = if classifiers.len() > 1 { later.name.as_str() } else { "" };
            for ([before, after], text) in shared.pairs.iter().zip(&shared.texts) {
                for class in &after.label_names {
                    let is_found =
                        |text: &TestText| text.predicted_names.iter().any(|name| loose(name) == loose(class));
                    let counts = classes.entry(class.clone()).or_default();
                    counts.texts += 1;
                    counts.right_before += usize::from(is_found(before));
                    counts.broken += usize::from(is_found(before) && !is_found(after));
                    counts.fixed += usize::from(!is_found(before) && is_found(after));
                }
                fixed += usize::from(text.is_right_only_in(1));
                if text.is_right_only_in(0) {
                    let quote = if may_quote { quoted(after.text_or_pair()) } else { String::new() };
                    texts.push(line(
                        &places[after.id],
                        [
                            Labels::shown(&after.label).into(),
                            Labels::shown(&after.predicted).into(),
                            name.into(),
                            quote,
                        ],
                    ));
                }
            }
        }
        classes.sort_by_cached_key(|_, counts| counts.fixed as isize - counts.broken as isize);
        texts.sort_by_cached_key(|cells| classes.get_index_of(&cells[1]));
        let since =
            classifiers.first().filter(|_| !classes.is_empty()).map(|shared| shared.sides[0].run.id.clone());
        Ok(since.map(|since| Self { since, classes, texts, fixed }))
    }

    pub fn summary(&self) -> String {
        let fixed = self.fixed;
        let losers =
            self.classes.iter().filter(|(_, counts)| counts.broken > counts.fixed).take(CLASSES_NAMED);
        let losers = Vec::from_iter(losers.map(|(class, _)| class));
        let most = if losers.is_empty() {
            String::new()
        } else {
            format!(" The most were lost in {}.", some_of(&losers))
        };
        format!("Texts that broke: {}. Fixed: {fixed}.{most}", self.texts.len())
    }

    pub fn render(&self, record: &Record) -> Result<String> {
        let changed = self.classes.iter().filter(|(_, counts)| counts.broken + counts.fixed > 0);
        let rows = changed.map(|(class, &Counts { texts, right_before, broken, fixed })| {
            let shares = [right_before, right_before + fixed - broken]
                .map(|right| percent(Some(right as f64 / texts as f64)));
            line(class, [texts, broken, fixed].map(|count| count.to_string()).into_iter().chain(shares))
        });
        let header = ["Class", "Texts", "Now wrong", "Now right", "Recall before", "Recall now"];
        let classes = Grid::new("classes", "The classes whose answers changed", header, rows)
            .ordered("first those that lost most");
        let caption = match self.texts.len() {
            all if all > MOST_TEXTS => {
                format!("{MOST_TEXTS} of the {all} texts that broke, which duda diff --json lists")
            }
            all => format!("All {all} texts that broke"),
        };
        let header = ["Where", "Label", "Now predicted", "Classifier", "Text"];
        let texts = Grid::new("broken", caption, header, self.texts.iter().take(MOST_TEXTS).cloned());
        let tables = [classes, texts.ordered("by class").without_empty_columns()];
        let context = context! {
            title => "Which texts broke?",
            run => record.stamp(),
            since => started(&self.since),
            answer => record.answer(PAGE),
            tables => Vec::from_iter(tables.into_iter().filter(|table| !table.is_empty())),
            changes => record.changes,
        };
        page(include_str!("changes.html"), context)
    }
}
