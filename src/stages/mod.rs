//! The stage kinds. Each file holds one kind's settings, and reads, calls the maths, and writes.

mod calibrate;
mod checkpoint;
mod compare;
mod corpus;
mod density;
mod dropout;
mod evaluate;
mod export;
mod extract;
mod finetune;
mod freeze;
mod import;
mod infer;
mod ood;
mod own_tables;
mod report;
mod score;
mod serving;
mod split;
mod tokenize;

use anyhow::Result;

use crate::engine::{Kind, Task};
use crate::error::require;
use crate::tables::{self, Table};

pub use checkpoint::fetch_tokenizer;
pub use corpus::CorpusStage;

pub static KINDS: &[Kind] = &[
    Kind::of::<corpus::CorpusStage>(),
    Kind::of::<split::Split>(),
    Kind::of::<checkpoint::CheckpointStage>(),
    Kind::of::<checkpoint::TokenizerStage>(),
    Kind::of::<tokenize::Tokenize>(),
    Kind::of::<freeze::Freeze>(),
    Kind::of::<ood::Ood>(),
    Kind::of::<finetune::Finetune>(),
    Kind::of::<export::Export>(),
    Kind::of::<import::Import>(),
    Kind::of::<infer::Infer>(),
    Kind::of::<dropout::MonteCarlo>(),
    Kind::of::<extract::Extract>(),
    Kind::of::<own_tables::Tables>(),
    Kind::of::<own_tables::Unpack>(),
    Kind::of::<density::Density>(),
    Kind::of::<score::Score>(),
    Kind::of::<calibrate::Calibrate>(),
    Kind::of::<evaluate::Evaluate>(),
    Kind::of::<compare::Compare>(),
    Kind::of::<report::Report>(),
];

/// Every stage's seed, unless the pipeline gives another.
pub const SEED: u64 = 42;

/// A setting's value as the YAML spells it.
fn spelled(value: &impl serde::Serialize) -> String {
    crate::engine::describe_value(&serde_json::to_value(value).unwrap_or_default())
}

/// A table's rows from every artifact on a port.
fn gathered<T: Table>(task: &Task, port: &str) -> Result<Vec<T>> {
    let mut rows = Vec::new();
    for input in task.inputs(port) {
        rows.extend(tables::read(&input.dir)?);
    }
    Ok(rows)
}

/// Bounds a setting that counts bins, draws or passes.
fn check_count(key: &str, count: usize, least: usize) -> Result<()> {
    require!((least..=10_000).contains(&count), "`{key}` is {count}; it must be from {least} to 10000");
    Ok(())
}
