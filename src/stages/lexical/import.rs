//! The `import_substitutes` stage.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::artifacts::{Artifact, Preview};
use crate::engine::{Port, Setup, Stage, Task};
use crate::input::table::Format;
use crate::lexical::artifacts::{ItemSet, Substitutes, check_system_name};
use crate::lexical::items::{Item, by_key, read_tsar};
use crate::support::error::{bad_input, require};

const METHOD: &str = "Substitutes from a file, in its own order.";

/// Reads another system's substitutes from a file, to score and compare them as duda's own are.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ImportSubstitutes {
    /// A file in TSAR's format: on each line a sentence, its hard word and the substitutes, best first, between tabs.
    path: PathBuf,
    /// The system's name; the file's own unless given.
    name: Option<String>,
    /// As in the `corpus` stage.
    encoding: Option<String>,
}

impl ImportSubstitutes {
    /// Each item's substitutes, or `None` where the file has no line for it.
    fn lists(&self, set: &ItemSet) -> Result<Vec<Option<Vec<String>>>> {
        let lines = read_tsar(&self.path, &Format { encoding: self.encoding.clone(), ..Format::default() })?;
        let predicted = by_key(&lines, &self.path)?;
        // The metrics skip repeats and the hard word, so those take none of the ten places.
        let list = |item: &Item| {
            let substitutes = predicted.get(&item.key())?.substitutes.iter().filter(|own| **own != item.word);
            Some(IndexSet::<&String>::from_iter(substitutes).into_iter().cloned().collect())
        };
        let lists = Vec::from_iter(set.items.iter().map(list));
        let path = self.path.display();
        require!(
            lists.iter().any(Option::is_some),
            "{path}: no line has the sentence and the word of any item. Check that it is for the same items"
        );
        // Spare lines are harmless, and so are gaps. Both at once are likely one item, spelt in two ways.
        let known = HashSet::<_>::from_iter(set.items.iter().map(Item::key));
        let spare = lines.iter().find(|line| !known.contains(&line.key()));
        let missing = set.items.iter().find(|item| !predicted.contains_key(&item.key()));
        if let Some((spare, missing)) = spare.zip(missing) {
            return Err(bad_input!(
                "{path}: line {} ({}) matches no item, and the item on line {} ({}) has no line here. Spell each sentence \
                 and word as the items do, or give that item a line with no substitutes",
                spare.line,
                spare.word,
                missing.line,
                missing.word
            ));
        }
        Ok(lists)
    }
}

impl Stage for ImportSubstitutes {
    const KIND: &str = "import_substitutes";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &[Substitutes::PORT];

    fn ports(&self) -> Vec<Port> {
        vec![Port::one::<ItemSet>()]
    }

    fn prepare(&mut self, setup: &mut Setup) -> Result<()> {
        let stem = self.path.file_stem().unwrap_or_default().to_string_lossy();
        check_system_name(self.name.get_or_insert(stem.replace(' ', "-")))?;
        setup.file("path", &mut self.path)?;
        if let [Preview::Items(set)] = setup.previews[..] {
            self.lists(set)?;
        }
        Ok(())
    }

    fn run(&self, task: &Task) -> Result<()> {
        let set = task.one::<ItemSet>()?;
        let lists = self.lists(&set)?;
        let name = self.name.clone().unwrap_or_default();
        let missing = Vec::from_iter(set.items.iter().zip(&lists).filter(|(_, list)| list.is_none()));
        if let Some((first, _)) = missing.first() {
            task.note(format!(
                "`{name}` has no line for {} of the {} items, which count as wrong. The first is line {} ({}) of the items.",
                missing.len(),
                lists.len(),
                first.line,
                first.word
            ));
        }
        let ranked =
            |list: Option<Vec<String>>| list.into_iter().flatten().map(|word| (word, None, None)).collect();
        let lists = lists.into_iter().map(ranked).collect();
        Substitutes::write(task.dir, task.input::<ItemSet>()?, METHOD, [(name, lists)])
    }
}
