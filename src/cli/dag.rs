//! `duda dag`.

use std::path::PathBuf;

use anyhow::Result;
use indexmap::IndexSet;

use super::{print, print_table};
use crate::engine::pipeline::{self, Document};
use crate::stages::KINDS;

#[derive(clap::Args)]
pub struct Args {
    /// The pipeline's YAML file
    pipeline: PathBuf,
    /// Change a setting, as for `run`
    #[arg(long = "set", value_name = "STAGE.KEY=VALUE")]
    overrides: Vec<String>,
    /// Print the graph for Graphviz
    #[arg(long)]
    dot: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let document = Document::load(&args.pipeline, &args.overrides)?;
    let mut rows = vec![["stage", "kind", "tasks", "axes", "reads"].map(String::from).to_vec()];
    let mut dot = vec!["digraph {".to_owned(), "  rankdir=LR; node [shape=box];".to_owned()];
    for (name, stage) in pipeline::wire(&document, KINDS)? {
        let axes: Vec<String> =
            stage.matrix.iter().map(|(axis, values)| format!("{} {axis}", values.len())).collect();
        let described = stage.kind.describes.map(|port| port.name);
        let found =
            stage.links.iter().filter(|(port, _)| Some(port.name) == described).map(|(_, read)| *read);
        let reads = Vec::from_iter(stage.reads.iter().copied().chain(found).collect::<IndexSet<_>>());
        rows.push(vec![
            name.into(),
            stage.kind.name.into(),
            stage.size().to_string(),
            axes.join(" × "),
            reads.join(", "),
        ]);
        dot.push(format!("  \"{name}\" [label=\"{name}\\n{}\"];", axes.join(" × ")));
        dot.extend(reads.iter().map(|read| format!("  \"{read}\" -> \"{name}\";")));
    }
    if args.dot { print(dot.join("\n") + "\n}") } else { print_table(&rows) }
}
