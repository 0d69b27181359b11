//! Systems' ranked lists, as the lexical stages hand them on.

use std::path::{Path, PathBuf};

use anyhow::Result;
use indexmap::IndexMap;

use crate::artifacts::tables::{self, SubstituteRow};
use crate::engine::Task;
use crate::support::error::require;
use crate::support::files;

pub const PORT: &str = "substitutes";
/// A system that proposed nothing has no row, and must still be scored.
const NAMES: &str = "systems.json";

/// A substitute with its score and confidence.
pub type Ranked = (String, Option<f64>, Option<f64>);

/// For each system, each item's rows, best first.
pub type Systems = IndexMap<String, Vec<Vec<SubstituteRow>>>;

pub fn write(task: &Task, systems: impl IntoIterator<Item = (String, Vec<Vec<Ranked>>)>) -> Result<()> {
    let (mut names, mut writer) = (Vec::new(), tables::Writer::new(task.dir));
    for (system, lists) in systems {
        for (item, list) in lists.into_iter().enumerate() {
            for ((substitute, score, confidence), rank) in list.into_iter().zip(1..) {
                writer.push(SubstituteRow {
                    item,
                    system: system.clone(),
                    rank,
                    substitute,
                    score,
                    confidence,
                })?;
            }
        }
        names.push(system);
    }
    writer.finish()?;
    files::write_json(&task.dir.join(NAMES), &(&task.input("items")?.digest, names))
}

pub fn read(task: &Task, items: usize) -> Result<Systems> {
    let mut systems = Systems::new();
    for input in task.inputs(PORT) {
        let digest = add(&input.dir, items, &mut systems)?;
        require!(
            digest == task.input("items")?.digest,
            "this stage and those that it reads must read one `items`"
        );
    }
    Ok(systems)
}

/// Each system's substitutes for each item, from those of a run's artifacts that hold any.
pub fn proposed_substitutes(
    dirs: impl Iterator<Item = PathBuf>,
    items: usize,
) -> Result<IndexMap<String, Vec<Vec<String>>>> {
    let mut systems = Systems::new();
    for dir in dirs.filter(|dir| dir.join(NAMES).exists()) {
        add(&dir, items, &mut systems)?;
    }
    Ok(systems
        .into_iter()
        .map(|(name, lists)| (name, lists.iter().map(|list| words(list)).collect()))
        .collect())
}

/// Gives the digest of the items that the artifact's systems are for.
fn add(dir: &Path, items: usize, systems: &mut Systems) -> Result<String> {
    let (digest, names): (String, Vec<String>) = files::read_json(&dir.join(NAMES))?;
    for name in names {
        require!(!systems.contains_key(&name), "two systems are named `{name}`; give one another `name`");
        systems.insert(name, vec![Vec::new(); items]);
    }
    tables::for_each(dir, |row: SubstituteRow| {
        systems[&row.system].get_mut(row.item).into_iter().for_each(|list| list.push(row.clone()));
        Ok(())
    })?;
    Ok(digest)
}

pub fn words(list: &[SubstituteRow]) -> Vec<String> {
    list.iter().map(|row| row.substitute.clone()).collect()
}

/// A system's name becomes a file's.
pub fn check_name(name: &str) -> Result<()> {
    require!(
        name.starts_with(char::is_alphanumeric)
            && name.len() <= 100
            && name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c)),
        "`{name}` cannot name a system: set `name` to at most 100 letters, digits, `_`, `-` and `.`"
    );
    Ok(())
}
