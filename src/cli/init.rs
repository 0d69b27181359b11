//! `duda init`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::labelled::{LabelledArgs, plain_name};
use super::{FormatArgs, print};

use crate::support::error::require;
use crate::support::files;
use crate::support::log::log;

macro_rules! shipped {
    ($($path:literal),* $(,)?) => { [$(($path, include_str!(concat!("../../", $path)))),*] };
}

const FILES: &[(&str, &str)] = &shipped![
    "pipelines/quickstart.yaml",
    "pipelines/quickstart.lock",
    "pipelines/thesis.yaml",
    "pipelines/own-models.yaml",
    "pipelines/own-tables.yaml",
    "pipelines/feina-cpu.yaml",
    "pipelines/feina-cpu.lock",
    "pipelines/banking77.yaml",
    "pipelines/banking77.lock",
    "pipelines/contrastive.yaml",
    "pipelines/epochs.yaml",
    "pipelines/epochs.lock",
    "pipelines/hub-classifier.yaml",
    "pipelines/drift.yaml",
    "pipelines/lexical.yaml",
    "pipelines/lexical.lock",
    "pipelines/fit-ranker.yaml",
    "pipelines/fit-ranker.lock",
    "pipelines/fit-hardness.yaml",
    "pipelines/fitted/ranker.yaml",
    "pipelines/fitted/hard-words.yaml",
    "pipelines/sixto.yaml",
    "pipelines/unihd.yaml",
    "pipelines/prompts/context-en.txt",
    "pipelines/prompts/context-es.txt",
    "pipelines/prompts/word-en.txt",
    "pipelines/prompts/word-es.txt",
    "schemas/pipeline.schema.json",
    "schemas/tables.json",
    "data/pairs.csv",
    "data/lexical.tsv",
    "data/lexical-examples.tsv",
    "data/notice.txt",
    "data/plain-words.txt",
    "data/README.md",
];

#[derive(clap::Args)]
#[command(mut_group("labelled", |group| group.requires("from")))]
pub struct Args {
    /// The folder to write into. Files that are already there are never replaced
    dir: PathBuf,
    /// A table of your own labelled texts, to write a pipeline for
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    #[command(flatten)]
    labelled: LabelledArgs,
    #[command(flatten)]
    format: FormatArgs,
}

pub fn run(args: Args) -> Result<()> {
    require!(!args.dir.is_file(), "{} is a file; name a folder", args.dir.display());
    let FormatArgs { encoding, separator, sheet, no_header } = &args.format;
    require!(
        args.from.is_some() || (!no_header && [encoding, separator, sheet].iter().all(|flag| flag.is_none())),
        "--encoding, --separator, --sheet and --no-header describe the file of --from. Give one"
    );
    let own = args.from.as_deref().map(|file| own_pipeline(&args, file)).transpose()?;
    write_shipped(&args.dir)?;
    let Some((path, pipeline)) = own else {
        return print(format!("Next: duda run {}", args.dir.join(FILES[0].0).display()));
    };
    files::write(&path, pipeline)?;
    print(format!("Next: duda run {}", path.display()))
}

/// Where the pipeline for a user's file goes, and its text.
fn own_pipeline(args: &Args, file: &Path) -> Result<(PathBuf, String)> {
    // Its name must not be that of a shipped one.
    let path = args.dir.join(format!("pipelines/my-{}.yaml", plain_name(file)));
    require!(!path.exists(), "{} is there already. Rename it, or name another folder", path.display());

    let pipelines = std::path::absolute(files::parent(&path))?;
    let from_pipeline = |file: &Path| {
        let file = std::path::absolute(file)?;
        let inside = file.strip_prefix(files::parent(&pipelines)).map(|inside| Path::new("..").join(inside));
        Ok(inside.unwrap_or(file.clone()))
    };
    let prepared = args.labelled.prepare(file, &args.format.clone().into(), &from_pipeline, None)?;
    let schema = "# yaml-language-server: $schema=../schemas/pipeline.schema.json";
    Ok((path, format!("{schema}\n{}", prepared.starter.pipeline(false)?)))
}

pub fn write_shipped(dir: &Path) -> Result<()> {
    for (name, content) in FILES {
        let path = dir.join(name);
        if !path.exists() {
            files::write(&path, content)?;
        } else if std::fs::read(&path).is_ok_and(|found| found != content.as_bytes()) {
            log(format!("kept your {}, which differs from the shipped one", path.display()));
        }
    }
    Ok(())
}
