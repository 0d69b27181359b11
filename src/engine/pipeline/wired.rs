//! A stage whose inputs and axes are settled, and the search through the stages that it is made from.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::document::StageText;
use super::matrix::{self, Matrix};
use crate::artifacts::Facts;
use crate::engine::{Kind, Port};

pub struct Wired<'a> {
    pub text: &'a StageText,
    pub kind: &'static Kind,
    /// Those that the pipeline names, and those that were found for it.
    pub reads: Vec<&'a str>,
    /// Its own, and those that it shares with another stage.
    pub settings: Map<String, Value>,
    pub matrix: Matrix,
    /// The axes of its own `matrix` that give values to settings. The others only narrow what it reads.
    pub setting_axes: Vec<String>,
    /// Each port, with a stage that feeds it.
    pub links: Vec<(Port, &'a str)>,
    /// The axes over which it sweeps models.
    pub swept: Matrix,
    /// What its [`survey`](crate::engine::Stage::survey) found.
    pub surveyed: Facts,
}

/// The stages by name, each after those that it reads.
pub type Wiring<'a> = IndexMap<&'a str, Wired<'a>>;

impl Wired<'_> {
    pub fn size(&self) -> usize {
        matrix::size(&self.matrix)
    }
}

/// The nearest wanted stage among those that `stage` reads, directly or through others.
pub fn nearest<'a>(
    stage: &Wired<'a>,
    earlier: &Wiring<'a>,
    is_wanted: impl Fn(&Wired<'a>) -> bool,
) -> Option<&'a str> {
    let mut queue: Vec<&str> = stage.links.iter().map(|(_, read)| *read).collect();
    let mut seen = BTreeSet::new();
    let mut next = 0;
    while let Some(&name) = queue.get(next) {
        if is_wanted(&earlier[name]) {
            return Some(name);
        }
        queue.extend(earlier[name].links.iter().map(|(_, read)| *read).filter(|read| seen.insert(*read)));
        next += 1;
    }
    None
}
