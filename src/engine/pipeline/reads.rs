//! Finds the stages that one reads, where the pipeline leaves that unsaid.

use anyhow::Result;
use serde_json::Value;

use super::document::{Document, StageText};
use crate::engine::{Count, Kind, Port};
use crate::support::error::require;

/// The stage's own `reads`, and the source of each input that it needs and does not name. A stage with no `reads`
/// also takes every optional input that the pipeline has.
pub fn complete<'a>(document: &'a Document, name: &str, kinds: &'static [Kind]) -> Result<Vec<&'a str>> {
    let text = &document.stages[name];
    let mut reads = Vec::from_iter(text.reads.iter().map(String::as_str));
    let kind_of = |stage: &str| Kind::find(kinds, &document.stages.get(stage)?.kind).ok();
    // An unknown kind or a bad setting is refused when the stage is wired.
    let Some((kind, ports)) = kind_of(name).and_then(|kind| Some((kind, ports(text, kind)?))) else {
        return Ok(reads);
    };
    for port in ports {
        let provides = |stage: &&str| kind_of(stage).is_some_and(|kind| kind.provides.contains(&port.name));
        let is_named = text.reads.iter().any(|read| provides(&read.as_str()));
        if is_named || (port.count == Count::Optional && !text.reads.is_empty()) {
            continue;
        }
        // Two stages that each read and give one artifact would read each other, so they look only above.
        let looks_above = kind.provides.contains(&port.name);
        let stages = document.stages.keys().map(String::as_str);
        let mut sources =
            Vec::from_iter(stages.take_while(|&other| !looks_above || other != name).filter(provides));
        let insists = |stage: &&str| kind_of(stage).is_some_and(|kind| !kind.yields.contains(&port.name));
        if sources.iter().any(insists) {
            sources.retain(insists);
        }
        require!(
            sources.len() <= 1 || port.count == Count::Many,
            "it could take `{}` from `{}`. Name one in its `reads`",
            port.name,
            sources.join("` or `")
        );
        sources.retain(|source| !reads.contains(source));
        reads.extend(sources);
    }
    Ok(reads)
}

/// A stage's ports may depend on its settings, of which those in its `matrix` have their first value.
fn ports(text: &StageText, kind: &Kind) -> Option<Vec<Port>> {
    let axes = text.matrix.iter().filter(|(axis, _)| kind.has_setting(axis));
    let mut settings = text.settings.clone();
    settings.extend(axes.map(|(axis, values)| (axis.clone(), values[0].clone())));
    Some((kind.parse)(Value::Object(settings)).ok()?.ports())
}
