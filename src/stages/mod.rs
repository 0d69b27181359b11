//! The stage kinds. Each file holds one kind's settings, and reads, calls the maths, and writes.

mod bundle;
mod calibrate;
mod checkpoint;
mod compare;
mod corpus;
mod density;
mod drift;
mod dropout;
mod evaluate;
mod export;
mod extract;
mod finetune;
mod freeze;
mod import;
mod infer;
mod lexical;
mod ood;
mod own_tables;
mod report;
mod score;
mod serving;
mod split;
mod tokenize;

use std::path::PathBuf;

use anyhow::Result;

use crate::artifacts::tables::{self, Table};
use crate::engine::{Kind, Setup, Stage, Task};
use crate::support::error::{bad_input, require};
use crate::support::files;
use crate::support::http::download;

pub use checkpoint::fetch_tokenizer;
pub use corpus::CorpusStage;
pub use lexical::proposed_substitutes;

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
    Kind::of::<bundle::BundleStage>(),
    Kind::of::<drift::Drift>(),
    Kind::of::<lexical::Items>(),
    Kind::of::<lexical::Prompt>(),
    Kind::of::<lexical::Generate>(),
    Kind::of::<lexical::Parse>(),
    Kind::of::<lexical::Words>(),
    Kind::of::<checkpoint::MaskedModel>(),
    Kind::of::<lexical::Fill>(),
    Kind::of::<lexical::Fuse>(),
    Kind::of::<lexical::Rerank>(),
    Kind::of::<lexical::Tsar>(),
    Kind::of::<lexical::LexicalReport>(),
];

/// The kinds whose tasks fetch a model.
pub const DOWNLOADING_KINDS: [&str; 3] =
    [checkpoint::CheckpointStage::KIND, checkpoint::MaskedModel::KIND, checkpoint::TokenizerStage::KIND];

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

/// The file that `path`, or `url` and `sha256`, name. Only `path` is left set. A dry run downloads nothing.
fn fetched(
    setup: &mut Setup,
    path: &mut Option<PathBuf>,
    url: &mut Option<String>,
    sha256: &mut Option<String>,
) -> Result<Option<PathBuf>> {
    match (&mut *path, url.take(), sha256.take()) {
        (Some(path), None, None) => setup.file("path", path)?,
        (None, Some(url), Some(sha256)) => {
            setup.source("path", &url, sha256.to_lowercase());
            if setup.context.dry_run {
                *path = Some(url.into());
                return Ok(None);
            }
            *path = Some(download(&url, &sha256, &files::cache_dir()?.join("downloads"))?);
        }
        _ => {
            return Err(bad_input!(
                "give either `path`, or `url` and `sha256`. --set STAGE.KEY=null removes a key"
            ));
        }
    }
    Ok(path.clone())
}

/// Bounds a setting that counts bins, draws or passes.
fn check_count(key: &str, count: usize, least: usize) -> Result<()> {
    require!((least..=10_000).contains(&count), "`{key}` is {count}; it must be from {least} to 10000");
    Ok(())
}
