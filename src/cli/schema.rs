//! `duda schema`.

use anyhow::Result;

use super::{print, print_json};
use crate::artifacts::tables;
use crate::engine::pipeline;
use crate::stages::KINDS;

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_enum, default_value = "pipeline")]
    what: What,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum What {
    /// The JSON Schema of a pipeline file
    Pipeline,
    /// Each table's columns, as JSON
    Tables,
    /// Each stage kind's settings, as Markdown
    Stages,
    /// Each table's columns, as Markdown
    Columns,
}

pub fn run(args: &Args) -> Result<()> {
    match args.what {
        What::Pipeline => print_json(&pipeline::json_schema(KINDS)),
        What::Tables => print_json(&tables::catalogue()),
        What::Stages => print(pipeline::reference(KINDS)),
        What::Columns => print(tables::reference()),
    }
}
