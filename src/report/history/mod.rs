//! A study's runs, night by night. Each run leaves a small record, which outlasts the run's own folder.
//!
//! `record` sums a run up, `headlines` measures its figures, and `page` shows them all.

mod headlines;
mod page;
mod record;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use minijinja::context;

pub use self::record::Record;
use super::page::{Answer, page};
use crate::engine::runs;
use crate::support::files;

pub const PAGE: &str = "history.html";
const RECORDS: &str = "nights";
/// A report is made from one run's artifacts alone. The run's copy gets its comparison between these marks.
pub(super) const CHANGE_MARKS: [&str; 2] = ["<!--change-->", "<!--/change-->"];

pub(super) fn change(short: &str, detail: &str) -> Answer {
    Answer::new("Did it get worse?", PAGE, short, detail)
}

/// Oldest first.
pub struct History(pub Vec<Record>);

impl History {
    /// Records each finished run that has no record yet, and writes the study's page.
    pub fn update(out: &Path) -> Result<Self> {
        let folder = out.join(RECORDS);
        files::create_dir(&folder)?;
        let mut records: BTreeMap<String, Record> = BTreeMap::new();
        for path in files::entries(&folder)?.iter().filter(|path| files::has_extension(path, "json")) {
            let record = Record::read(path)?;
            records.insert(record.run.clone(), record);
        }
        for dir in runs::finished(out)? {
            let id = dir.file_name().unwrap_or_default().to_string_lossy().into_owned();
            if records.contains_key(&id) {
                continue;
            }
            // A run whose manifest is damaged is left for `duda gc` to name.
            let Ok((last_good, run)) = runs::since_last_good(out, &dir) else { continue };
            let earlier = last_good.as_ref().and_then(|good| Some((good, records.get(&good.id)?)));
            let record = Record::of(&run, earlier);
            files::write_json(&folder.join(format!("{id}.json")), &record)?;
            records.insert(id, record);
        }
        let history = Self(records.into_values().collect());
        files::write(&out.join(PAGE), page::render(&history.0)?)?;
        Ok(history)
    }

    /// Puts the page as it stands now beside a run's report, and has the report say whether the run got worse.
    pub fn inform(&self, out: &Path, run: &Path) -> Result<()> {
        let report = run.join("report.html");
        let record = self.0.iter().find(|record| run.ends_with(&record.run));
        let Some(record) = record.filter(|_| report.exists()) else { return Ok(()) };
        files::link(&out.join(PAGE), &run.join(PAGE))?;
        let text = std::fs::read_to_string(&report)?;
        let Some(((before, _), (_, after))) =
            text.split_once(CHANGE_MARKS[0]).zip(text.split_once(CHANGE_MARKS[1]))
        else {
            return Ok(());
        };
        let template = r#"{% from "parts.html" import answer %}{{ answer(change) }}"#;
        let answer = page(template, context! { change => record.answer() })?;
        files::write(&report, [before, &answer, after].concat())
    }
}
