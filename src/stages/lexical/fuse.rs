//! The `fuse` stage.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::items::ItemSet;
use super::system;
use crate::engine::{Port, Setup, Stage, Task};
use crate::lexical::Fusion;
use crate::stages::spelled;
use crate::support::error::{bad_input, suggest};

/// Joins the systems that it reads into one. How far they agree is its confidence.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Fuse {
    /// How a list's substitutes earn points.
    method: Fusion,
    /// The systems to join, in the order that breaks ties; all unless given.
    systems: Option<Vec<String>>,
    /// The new system's name; the method's unless given.
    name: Option<String>,
}

impl Stage for Fuse {
    const KIND: &str = "fuse";
    const VERSION: u32 = 1;
    const PROVIDES: &[&str] = &[system::PORT];

    fn ports(&self) -> Vec<Port> {
        vec![Port::one("items"), Port::many(system::PORT)]
    }

    fn prepare(&mut self, _: &mut Setup) -> Result<()> {
        system::check_name(self.name.get_or_insert(spelled(&self.method)))
    }

    fn run(&self, task: &Task) -> Result<()> {
        let items = ItemSet::of(task)?.items.len();
        let all = system::read(task, items)?;
        let find = |name: &String| {
            all.get(name)
                .ok_or_else(|| bad_input!("`systems`: none is named `{name}`; {}", suggest(name, all.keys())))
        };
        let joined: Vec<_> = match &self.systems {
            Some(names) => names.iter().map(find).collect::<Result<_>>()?,
            None => all.values().collect(),
        };
        let fused = |item: usize| {
            let lists: Vec<Vec<String>> = joined.iter().map(|lists| system::words(&lists[item])).collect();
            let ranked = self.method.fuse(&lists).into_iter();
            ranked
                .map(|(word, points)| (word, Some(points), Some(self.method.agreement(points, lists.len()))))
                .collect()
        };
        system::write(task, [(self.name.clone().unwrap_or_default(), (0..items).map(fused).collect())])
    }
}
