//! `duda export`.

use std::path::PathBuf;

use anyhow::Result;

use super::{print, printable};
use crate::deploy::export::export;
use crate::support::log::log;

#[derive(clap::Args)]
pub struct Args {
    /// A run's `bundle` folder
    bundle: PathBuf,
    /// The folder to write. It must be new or empty
    folder: PathBuf,
}

pub fn run(Args { bundle, folder }: &Args) -> Result<()> {
    log(printable(&export(bundle, folder)?));
    print(folder.display().to_string())
}
