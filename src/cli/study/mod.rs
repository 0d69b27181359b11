//! `duda study`. It only writes a pipeline and runs it, as `duda run` would.

mod answers;
mod outlook;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use self::answers::AnswerArgs;
use super::labelled::{Labelled, LabelledArgs, USUAL_TARGET_ERROR, plain_name};
use super::launch::RunRequest;
use super::run::{self, Finished};
use super::{print, print_json, printable};
use crate::deploy::starter::AnswerStage;

use crate::input::table::Format;
use crate::report::FirstScreen;
use crate::support::error::require;
use crate::support::files;
use crate::support::log::log;

const PIPELINE: &str = "pipeline.yaml";
const FIRST_LOOK: &str = "first-look.yaml";
/// Starts a written pipeline's last line, which goes on with the hash of the rest.
const SEAL: &str = "# Once this file is edited, `duda study` leaves it alone: ";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Effort {
    /// Fit a probe, and train no layer
    Quick,
    /// Then have it race fine-tuning and, for single texts, contrastive training
    Full,
}

#[derive(clap::Args)]
pub struct Args {
    /// A table of labelled texts: CSV, TSV, XLSX, JSON, JSON Lines or Parquet
    file: PathBuf,
    #[command(flatten)]
    labelled: LabelledArgs,
    /// Also train a smaller, faster model to answer as the best one does
    #[arg(long)]
    student: bool,
    /// The share of wrong answers to allow among the texts that are decided without a person
    #[arg(long, value_name = "X", default_value_t = USUAL_TARGET_ERROR)]
    target_error: f64,
    /// How hard to look for the best classifier [default: full]
    #[arg(long, value_enum)]
    effort: Option<Effort>,
    /// The folder for the pipeline and its runs [default: out/<the file's name>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The file's encoding, if it is not UTF-8 and has no byte order mark
    #[arg(long)]
    encoding: Option<String>,
    /// The `separator` between cells, if the header leaves it in doubt
    #[arg(long, value_name = "CHARACTER")]
    cell_separator: Option<String>,
    /// The workbook's sheet, if several have the columns
    #[arg(long)]
    sheet: Option<String>,
    /// The file's first row is data, so name its columns by number
    #[arg(long)]
    no_header: bool,
    /// What parts the labels in one cell, such as a comma
    #[arg(long, value_name = "TEXT")]
    separator: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Write the pipeline, and only say what would run and what a chat model's requests would cost
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    answers: AnswerArgs,
}

/// A path as the pipeline names it.
fn locate(path: &Path) -> Result<PathBuf> {
    Ok(std::path::absolute(path)?)
}

impl Args {
    fn format(&self) -> Format {
        let Self { encoding, cell_separator, sheet, .. } = self;
        let [encoding, separator, sheet] = [encoding, cell_separator, sheet].map(Option::clone);
        Format { encoding, separator, sheet, has_no_header: self.no_header, ..Format::default() }
    }

    /// The pipeline that audits another model, and trains nothing.
    fn audit(&self, stage: &AnswerStage) -> Result<String> {
        require!(
            !self.labelled.has_model() && !self.student && self.effort.is_none(),
            "--model, --student and --effort are for a model that duda trains. Leave them out, or add --cascade"
        );
        let Labelled { settings, corpus, test, .. } =
            self.labelled.read(&self.file, &self.format(), &locate, &self.answers.columns())?;
        let texts = corpus.examples.len() + test.as_ref().map_or(0, |test| test.examples.len());
        log(format!(
            "Auditing a model's answers on {texts} texts in {} classes. Nothing is trained.",
            corpus.classes.len()
        ));
        stage.pipeline(&plain_name(&self.file), (&corpus, &settings), test.is_some(), self.target_error)
    }

    /// The pipeline that trains a classifier, and any that gives a first report before it.
    fn training(&self, second_step: Option<AnswerStage>, out: &Path) -> Result<(String, Option<String>)> {
        let cascade = second_step.map(|stage| (stage, self.answers.costs()));
        let mut prepared = self.labelled.prepare(&self.file, &self.format(), &locate, cascade)?;
        let races = self.effort != Some(Effort::Quick);
        require!(
            !(prepared.starter.has_pairs && self.student && !races),
            "--effort quick fits a probe, and a probe on pairs of texts has no student. Leave out --effort or --student"
        );
        require!(
            !self.answers.cascade || prepared.starter.held_out_share > 0.0,
            "a cascade sets texts aside for its promise, and {} has too few labels for that. It takes 1,000, and 15 a class. \
             Add labels, or leave out --cascade",
            self.file.display()
        );
        let request = &mut prepared.starter.request;
        (request.name, request.target_error) = (Some(plain_name(&self.file)), self.target_error);
        (request.student, request.races) = (self.student, races);
        // A later study of the same folder has a report already, and a probe's run would stand in its history as a drop.
        let looks_first = (races || self.student) && !out.join("latest").exists();
        outlook::describe(&prepared, looks_first)?.into_iter().for_each(|line| log(printable(&line)));
        let first_look = looks_first.then(|| prepared.starter.pipeline(true)).transpose()?;
        Ok((prepared.starter.pipeline(false)?, first_look))
    }
}

pub fn run(mut args: Args) -> Result<()> {
    let target_error = args.target_error;
    require!(
        0.0 < target_error && target_error <= 1.0,
        "--target-error is {target_error}; it is a share such as 0.05, above 0 and at most 1"
    );
    let out = args.out.take().unwrap_or_else(|| Path::new("out").join(plain_name(&args.file)));
    require!(!out.is_file(), "{} is a file; name a folder with --out", out.display());
    check_unedited(&out)?;
    args.labelled.label_separator = args.separator.take().or(args.labelled.label_separator.take());
    let stage = args.answers.stage()?;
    let asks = stage.as_ref().is_some_and(|stage| stage.is_chat);
    let (pipeline, first_look) = match stage {
        Some(stage) if !args.answers.cascade => (args.audit(&stage)?, None),
        second_step => args.training(second_step, &out)?,
    };

    let write = |name: &str, pipeline: &str| {
        files::write(&out.join(name), format!("{pipeline}{SEAL}{}\n", seal(pipeline)))?;
        anyhow::Ok(RunRequest { out: Some(out.clone()), ..RunRequest::of(out.join(name)) })
    };
    let whole = write(PIPELINE, &pipeline)?;
    if args.dry_run {
        return run::run(run::Args { request: whole, dry_run: true, json: args.json });
    }
    if asks || first_look.is_some() {
        // The whole study is checked before any work.
        let launch = whole.clone().prepare(false)?;
        if asks {
            log(format!(
                "The chat server gets the held-out texts. The estimate, which errs high, is {}.",
                run::Bill::of(&launch).in_words().join(", ").replace(':', "")
            ));
        }
    }
    if let Some(pipeline) = first_look {
        let (launch, finished) = run::start(write(FIRST_LOOK, &pipeline)?)?;
        let report = finished.run.join("report.html");
        let accuracy =
            FirstScreen::of_run(&finished.run).answers.into_iter().next().map(|answer| answer.short);
        finished.check(&launch)?;
        log(format!("A first report, on the probe ({}): {}", accuracy.unwrap_or_default(), report.display()));
    }
    let (launch, finished) = run::start(whole)?;
    let shown = show(&finished, &out, args.json);
    finished.check(&launch).and(shown)
}

fn seal(pipeline: &str) -> String {
    blake3::hash(pipeline.as_bytes()).to_hex()[..8].into()
}

/// A user's changes to the pipeline must be neither lost nor ignored.
fn check_unedited(out: &Path) -> Result<()> {
    let path = out.join(PIPELINE);
    let Ok(bytes) = std::fs::read(&path) else { return Ok(()) };
    let is_sealed = String::from_utf8_lossy(&bytes)
        .rsplit_once(SEAL)
        .is_some_and(|(rest, hash)| hash.trim() == seal(rest));
    require!(
        is_sealed,
        "{0} has been edited, and a study would replace it. Run it as it is with `duda run {0} --out {1}`, delete it, \
         or name another --out",
        path.display(),
        out.display()
    );
    Ok(())
}

/// The report's first screen, and where the results are. A run that failed has only its counts.
fn show(finished: &Finished, out: &Path, json: bool) -> Result<()> {
    let FirstScreen { alarms, answers } = FirstScreen::of_run(&finished.run);
    let folders = ["bundle", "student"]
        .map(|name| (name, Some(finished.run.join(name)).filter(|folder| folder.is_dir())));
    if json {
        let mut result = finished.json();
        result["pipeline"] = out.join(PIPELINE).to_string_lossy().into();
        folders.iter().for_each(|(name, folder)| {
            result[name] = json!(folder.as_ref().map(|path| path.to_string_lossy()))
        });
        (result["alarms"], result["answers"]) = (json!(alarms), json!(answers));
        return print_json(&result);
    }
    if answers.is_empty() {
        return finished.print();
    }
    let mut lines = Vec::from_iter(alarms.iter().map(|alarm| format!("Look at this first: {alarm}")));
    for answer in answers {
        lines.extend([format!("{} {}", answer.question, answer.short), format!("    {}", answer.detail)]);
    }
    let latest = out.join("latest");
    lines.extend([String::new(), format!("pipeline  {}", out.join(PIPELINE).display())]);
    let written = folders.iter().filter(|(_, folder)| folder.is_some());
    lines.extend(written.map(|(name, _)| format!("{name:9} {}", latest.join(name).display())));
    lines.push(format!("report    {}", latest.join("report.html").display()));
    print(Vec::from_iter(lines.iter().map(|line| printable(line))).join("\n"))
}
