//! Refuses a task whose inputs descend from different corpora, splits, tokenizers or models.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::artifacts::{Ancestor, Fingerprints, Lineage};
use crate::engine::Port;
use crate::support::error::bad_input;

/// One input of the task that is being planned.
pub struct Parent<'a> {
    pub port: &'a Port,
    pub stage: &'a str,
    pub lineage: &'a Lineage,
}

/// The ancestors that the parents hand down, if they agree.
pub fn common_lineage(parents: &[Parent], fingerprints: &mut Fingerprints) -> Result<Lineage> {
    let mut common = Lineage::default();
    let mut brought_by: BTreeMap<Ancestor, &str> = BTreeMap::new();
    for parent in parents {
        for ancestor in parent.port.ancestors() {
            let Some(origin) = parent.lineage.get(ancestor) else { continue };
            let Some(known) = common.get(ancestor) else {
                common.set(ancestor, origin.clone());
                brought_by.insert(ancestor, parent.stage);
                continue;
            };
            if !fingerprints.agree(known, origin)? {
                let first = describe(brought_by[&ancestor], &known.stage);
                let second = describe(parent.stage, &origin.stage);
                let (plural, harm) = ancestor.describe();
                return Err(bad_input!(
                    "it reads {first} and {second}, which are of different {plural}. {harm}. Change `reads`, \
                     here or earlier, so that both come from one stage"
                ));
            }
        }
    }
    Ok(common)
}

fn describe(read: &str, origin: &str) -> String {
    if read == origin { format!("`{read}`") } else { format!("`{read}` (from `{origin}`)") }
}
