//! The `items` stage.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::tables::LexicalItemRow;
use crate::artifacts::{Ancestor, Artifact, Preview};
use crate::engine::{Setup, Stage, Task};
use crate::input::table::Format;
use crate::lexical::Language;
use crate::lexical::artifacts::ItemSet;
use crate::lexical::items::{self, Columns, Item, locate};
use crate::stages::shared::{fetched, spelled};
use crate::support::error::require;

const MOST_LINES_NAMED: usize = 20;

/// Reads sentences with a hard word each, and their gold substitutes if there are any.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Items {
    /// TSAR's TSV, EASIER's CSV, or any table that `corpus` reads.
    path: Option<PathBuf>,
    /// Where to download the file from, in place of `path`.
    url: Option<String>,
    /// The SHA-256 of the file at `url`.
    sha256: Option<String>,
    /// The sentences' language.
    language: Language,
    /// A table's column of sentences; `sentence` unless given.
    sentence: Option<String>,
    /// Its column of hard words; `word` unless given.
    word: Option<String>,
    /// Its column of gold substitutes, with `,`, `;` or `|` between them; `gold` if there is one.
    gold: Option<String>,
    /// Read only the first items of the file.
    limit: Option<usize>,
    /// Take a repeatable draw of this many items, each with a different word that is no phrase.
    sample: Option<usize>,
    /// A second file of items, which are all added after those.
    also: Option<PathBuf>,
    /// A file of items with gold, whose first ones are the prompts' examples.
    examples: Option<PathBuf>,
    /// How many of those to take. They are left out of every system's scoring.
    example_count: usize,
    /// As in the `corpus` stage.
    encoding: Option<String>,
    /// As in the `corpus` stage.
    separator: Option<String>,
    /// As in the `corpus` stage.
    sheet: Option<String>,
}

impl Default for Items {
    fn default() -> Self {
        Self {
            path: None,
            url: None,
            sha256: None,
            language: Language::Es,
            sentence: None,
            word: None,
            gold: None,
            limit: None,
            sample: None,
            also: None,
            examples: None,
            example_count: 2,
            encoding: None,
            separator: None,
            sheet: None,
        }
    }
}

fn is_example(set: &ItemSet, item: &Item) -> bool {
    set.examples.iter().any(|example| example.key() == item.key())
}

/// The line and the word of each item that `keep` accepts.
fn lines(set: &ItemSet, keep: impl Fn(&Item) -> bool) -> Vec<String> {
    let kept = set.items.iter().filter(|item| keep(item));
    kept.map(|item| format!("line {} ({})", item.line, item.word)).collect()
}

fn is_astray(item: &Item) -> bool {
    locate(&item.sentence, &item.word).is_none()
}

/// The items with the lowest hashes, in the order of the file.
fn sampled(mut items: Vec<Item>, count: usize) -> Vec<Item> {
    let mut words = HashSet::new();
    items.sort_by_cached_key(|item| {
        *blake3::hash(format!("{}\t{}", item.sentence, item.word).as_bytes()).as_bytes()
    });
    items.retain(|item| {
        !item.word.contains(' ') && !is_astray(item) && words.insert(item.word.to_lowercase())
    });
    items.truncate(count);
    items.sort_by_key(|item| item.line);
    items
}

impl Items {
    fn read(&self, path: &Path) -> Result<ItemSet> {
        let format = Format {
            encoding: self.encoding.clone(),
            separator: self.separator.clone(),
            sheet: self.sheet.clone(),
            ..Format::default()
        };
        let columns = Columns {
            sentence: self.sentence.as_deref(),
            word: self.word.as_deref(),
            gold: self.gold.as_deref(),
        };
        let mut set = ItemSet {
            language: self.language,
            items: items::read(path, &format, &columns)?,
            examples: Vec::new(),
        };
        require!(self.limit != Some(0), "`limit` is 0; raise or remove it");
        set.items.truncate(self.limit.unwrap_or(usize::MAX));
        if let Some(count) = self.sample {
            set.items = sampled(set.items, count);
            require!(
                !set.items.is_empty(),
                "`sample` is 0, or no item has a single word that is in its sentence"
            );
        }
        if let Some(path) = &self.also {
            set.items.extend(items::read(path, &Format::default(), &Columns::default())?);
        }
        let astray = lines(&set, is_astray);
        require!(
            astray.len() < set.items.len(),
            "{}: no word is in its sentence, starting at {}. Check the order of the cells, or name the columns \
             with `sentence` and `word`",
            path.display(),
            astray[0]
        );
        if let Some(path) = &self.examples {
            set.examples = items::read(path, &Format::default(), &Columns::default())?;
            set.examples.retain(|example| !example.substitutes.is_empty());
            set.examples.truncate(self.example_count);
        }
        Ok(set)
    }
}

impl Stage for Items {
    const KIND: &str = "items";
    const VERSION: u32 = 2;
    const PROVIDES: &[&str] = &[ItemSet::PORT];

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        if let Some(examples) = &mut self.examples {
            setup.file("examples", examples)?;
        }
        if let Some(also) = &mut self.also {
            setup.file("also", also)?;
        }
        if let Some(path) = fetched(setup, &mut self.path, &mut self.url, &mut self.sha256)? {
            setup.preview = Some(Preview::Items(self.read(&path)?));
        }
        setup.originate(Ancestor::Items, self)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let set = self.read(self.path.as_ref().context("the items have no path")?)?;
        let has_gold = set.items.iter().any(|item| !item.substitutes.is_empty());
        for (what, lines) in [
            ("The word is not in its sentence, so a masked model sees it alone", lines(&set, is_astray)),
            (
                "Used as a prompt's example, and left out of the scoring",
                lines(&set, |item| is_example(&set, item)),
            ),
            (
                "Without gold, and left out of the scoring",
                lines(&set, |item| has_gold && item.substitutes.is_empty()),
            ),
        ] {
            let rest =
                lines.len().checked_sub(MOST_LINES_NAMED + 1).map(|more| format!(" and {} more", more + 1));
            if !lines.is_empty() {
                let named = lines[..lines.len().min(MOST_LINES_NAMED)].join(", ");
                task.note(format!("{what}: {named}{}.", rest.unwrap_or_default()));
            }
        }
        let row = |(number, item): (usize, &Item)| LexicalItemRow {
            item: number,
            language: spelled(&set.language),
            sentence: item.sentence.clone(),
            word: item.word.clone(),
            start: locate(&item.sentence, &item.word).map(|span| item.sentence[..span.start].chars().count()),
            gold: item.substitutes.clone(),
            scored: !item.substitutes.is_empty() && !is_example(&set, item),
            source_row: item.line,
        };
        set.write(task.dir, set.items.iter().enumerate().map(row))
    }
}
