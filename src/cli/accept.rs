//! `duda accept`.

use std::path::PathBuf;

use anyhow::Result;

use super::print;
use crate::engine::runs::{self, Run};
use crate::report::history::History;
use crate::support::error::bad_input;

#[derive(clap::Args)]
pub struct Args {
    /// A pipeline's output folder [default: the only folder in `out`]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<()> {
    let out = runs::output_folder(args.out.as_deref())?;
    let mut newest_first = runs::finished(&out)?.into_iter().rev().filter_map(|dir| Run::open(&dir).ok());
    let run = newest_first.find(|run| run.status.is_whole()).ok_or_else(|| {
        bad_input!("no run in {} has finished all its tasks, so there is nothing to accept", out.display())
    })?;
    History::accept(&out, &run)?;
    print(format!("{} is accepted. `latest` points at it, and later runs are held against it", run.id))?;
    if !run.gates.is_empty() {
        print("A gate with `at_least`, `at_most` or `against` goes on tripping until you change it")?;
    }
    Ok(())
}
