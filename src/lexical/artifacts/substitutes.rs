//! Systems' ranked lists of substitutes.

use std::path::{Path, PathBuf};

use anyhow::Result;
use indexmap::IndexMap;

use crate::artifacts::tables::{self, ReplyRow, SubstituteRow};
use crate::artifacts::{Ancestor, Artifact, DRAW, Input, axis_index};
use crate::support::error::require;
use crate::support::files;

/// The items' digest and the systems' names. A system that proposed nothing has no row, and must still be scored.
const NAMES: &str = "systems.json";
/// How the systems work, in a sentence or two for the report.
const METHOD: &str = "method.json";

/// A substitute with its score and confidence.
pub type Ranked = (String, Option<f64>, Option<f64>);

/// Each item's rows, best first.
pub type Lists = Vec<Vec<SubstituteRow>>;

pub type Systems = IndexMap<String, Lists>;

/// One system's lists in each of its samples, by their `draw`. A system that was not sampled has one, with no `draw`.
pub type SampledLists = IndexMap<Option<usize>, Lists>;

pub struct Substitutes {
    dir: PathBuf,
    draw: Option<usize>,
}

impl Artifact for Substitutes {
    const PORT: &str = "substitutes";
    const ANCESTORS: &[Ancestor] = &[Ancestor::Items];

    fn open(input: &Input) -> Result<Self> {
        Ok(Self { dir: input.dir.clone(), draw: axis_index(&input.axes, DRAW).ok() })
    }
}

impl Substitutes {
    /// Each system has a list for each of the `items`.
    pub fn write(
        dir: &Path,
        items: &Input,
        method: &str,
        systems: impl IntoIterator<Item = (String, Vec<Vec<Ranked>>)>,
    ) -> Result<()> {
        let mut names = Vec::new();
        let mut writer = tables::Writer::new(dir);
        for (system, lists) in systems {
            for (item, list) in lists.into_iter().enumerate() {
                for ((substitute, score, confidence), rank) in list.into_iter().zip(1..) {
                    let system = system.clone();
                    writer.push(SubstituteRow { item, system, rank, substitute, score, confidence })?;
                }
            }
            names.push(system);
        }
        writer.finish()?;
        files::write_json(&dir.join(METHOD), &(&names, method))?;
        files::write_json(&dir.join(NAMES), &(&items.digest, names))
    }

    /// None if the folder is another kind of artifact.
    pub fn in_folder(dir: PathBuf) -> Option<Self> {
        dir.join(NAMES).exists().then_some(Self { dir, draw: None })
    }

    /// The systems of several artifacts, which are for this many items. Of several samples, it gives the first.
    pub fn systems(all: &[Self], items: usize) -> Result<Systems> {
        let first = |(name, samples): (String, SampledLists)| Some((name, samples.into_values().next()?));
        Ok(Self::samples(all, items)?.into_iter().filter_map(first).collect())
    }

    /// The same, with every sample.
    pub fn samples(all: &[Self], items: usize) -> Result<IndexMap<String, SampledLists>> {
        let mut systems: IndexMap<String, SampledLists> = IndexMap::new();
        for Self { dir, draw } in all {
            let (_, names): (String, Vec<String>) = files::read_json(&dir.join(NAMES))?;
            for name in names {
                let samples = systems.entry(name.clone()).or_default();
                require!(
                    samples.keys().all(|known| known.is_some() && draw.is_some() && known != draw),
                    "two systems are named `{name}`; give one another `name`"
                );
                samples.insert(*draw, vec![Vec::new(); items]);
            }
            for row in tables::stream::<SubstituteRow>(dir)? {
                let row = row?;
                if let Some(list) = systems[&row.system][draw].get_mut(row.item) {
                    list.push(row);
                }
            }
        }
        Ok(systems)
    }

    /// The systems' names, and how they work.
    pub fn method(&self) -> Result<(Vec<String>, String)> {
        files::read_json(&self.dir.join(METHOD))
    }

    /// The chat replies that the substitutes were found in, if any.
    pub fn replies(&self) -> Result<Vec<ReplyRow>> {
        tables::read(&self.dir)
    }
}

pub fn words_of(list: &[SubstituteRow]) -> Vec<String> {
    list.iter().map(|row| row.substitute.clone()).collect()
}

/// A system's name becomes a file's.
pub fn check_system_name(name: &str) -> Result<()> {
    require!(
        name.starts_with(char::is_alphanumeric)
            && name.len() <= 100
            && name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c)),
        "`{name}` cannot name a system: set `name` to at most 100 letters, digits, `_`, `-` and `.`"
    );
    Ok(())
}
