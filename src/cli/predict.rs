//! `duda predict`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ValueEnum;

use super::FormatArgs;
use crate::artifacts::Unit;
use crate::chat::Server;
use crate::deploy::bundle::Bundle;
use crate::deploy::bundle::manifest::Manifest;
use crate::deploy::predict::{Destination, Layout, Output, Passages, judge_in_batches};
use crate::engine::{DeviceChoice, Hardware};
use crate::gpu;
use crate::input::TextColumns;
use crate::model::Precision;
use crate::model::runtime::RuntimeOptions;
use crate::support::device::{Device, Work};
use crate::support::error::{bad_input, require};
use crate::support::files;
use crate::support::log::log;

/// A document, and where the result goes.
#[derive(clap::Args)]
pub struct Document {
    /// Prose (.txt or .md), a document (.docx, .html or .pdf), a table, or - for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Write to this file, in the format that its extension names [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// A table's column of texts. Give it twice for a bundle of pairs [default: text, or the pairs' columns in training]
    #[arg(long, value_name = "COLUMN")]
    text: Vec<String>,
    /// Judge each line as one text, and not as prose
    #[arg(long, conflicts_with = "text")]
    lines: bool,
    /// Where models run. `auto` takes a GPU if there is one, which is slow to start
    #[arg(long, value_enum, default_value = "cpu")]
    pub device: DeviceChoice,
    #[command(flatten)]
    pub reading: FormatArgs,
}

impl Document {
    /// If they are to be held, all are read now, and prose keeps its source. Otherwise prose is streamed.
    pub fn passages(&self, model: Option<&Path>, are_held: bool) -> Result<Passages> {
        let format = self.reading.clone().into();
        let pair_columns = model.map(Manifest::read).transpose()?.and_then(|manifest| manifest.pair_columns);
        let columns = Passages::columns_for(
            pair_columns.as_ref(),
            &self.file,
            TextColumns::of_flags(&self.text)?,
            self.lines,
            &format,
        )?;
        let passages = match (self.lines, are_held) {
            (true, _) => Passages::lines(&self.file, &format),
            (false, true) => Passages::open_whole(&self.file, columns.as_ref(), &format),
            (false, false) => Passages::open(&self.file, columns.as_ref(), &format),
        }?;
        if are_held { passages.held(&self.file) } else { Ok(passages) }
    }

    /// `others` are further files that the command reads, and must not replace.
    pub fn destination(&self, model: Option<&Path>, others: &[&Option<PathBuf>]) -> Result<Destination> {
        let mut inputs = model.map(files::entries).transpose()?.unwrap_or_default();
        inputs.extend(others.iter().copied().flatten().chain([&self.file]).cloned());
        Destination::new(self.output.as_deref(), &inputs)
    }

    pub fn name(&self) -> String {
        if self.file.as_os_str() == "-" { "standard input".into() } else { files::name(&self.file).into() }
    }

    /// The format that was asked for, or that the output's extension names.
    pub fn format<F: ValueEnum>(&self, asked: Option<F>, usual: F) -> Result<F> {
        let path = self.output.as_deref().filter(|path| *path != Path::new("-"));
        let (None, Some(path)) = (&asked, path) else { return Ok(asked.unwrap_or(usual)) };
        format_named_by(path, "Give --format:")
    }
}

/// The format that a file's extension names. `remedy` comes before the list of those that there are.
pub fn format_named_by<F: ValueEnum>(path: &Path, remedy: &str) -> Result<F> {
    F::from_str(&path.extension().unwrap_or_default().to_string_lossy(), true).map_err(|_| {
        let names: Vec<String> = F::value_variants()
            .iter()
            .filter_map(|f| Some(f.to_possible_value()?.get_name().into()))
            .collect();
        bad_input!("the extension of {} names no format. {remedy} {}", path.display(), names.join(", "))
    })
}

pub fn open_bundle(folder: &Path, choice: DeviceChoice) -> Result<Bundle> {
    let is_rounded = Manifest::read(folder)?.precision != Precision::F32;
    let mut hardware = Hardware::detect(choice)?;
    // This process can take only the first GPU.
    hardware.gpus.truncate(1);
    let device = match choice {
        DeviceChoice::Auto if is_rounded => Device::Cpu,
        _ => gpu::place(&mut hardware, Work::Inference, false)?.device(),
    };
    gpu::notices(&hardware).into_iter().for_each(log);
    let bundle = Bundle::open_on(folder, RuntimeOptions::new(device, hardware.cores))?;
    if is_rounded && device == Device::Cuda {
        log_warning(
            "the bundle was measured with rounded layers on a CPU. A GPU runs them in f32, so results differ slightly",
        );
    }
    Ok(bundle)
}

pub fn log_warning(warning: &str) {
    log(format!("warning: {warning}"));
}

/// The server for a bundle's cascade.
#[derive(clap::Args)]
pub struct ChatArgs {
    /// Ask the chat server at this address about the texts that the bundle is unsure of, if it holds a cascade
    #[arg(long, value_name = "URL")]
    chat_url: Option<String>,
    /// The environment variable that holds that server's key [default: OpenAI's or Azure's own, on their servers]
    #[arg(long, value_name = "NAME", requires = "chat_url")]
    key_variable: Option<String>,
}

impl ChatArgs {
    pub fn connect(&self, bundle: &mut Bundle, folder: &Path) -> Result<()> {
        let Some(url) = &self.chat_url else { return Ok(()) };
        bundle.connect(folder, Server::new(url, self.key_variable.as_deref())?)
    }
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    document: Document,
    /// A run's `bundle` folder
    #[arg(long, value_name = "BUNDLE")]
    model: PathBuf,
    /// The output's format [default: table, or as --output says]
    #[arg(long, value_enum)]
    format: Option<Layout>,
    /// Add the N likeliest classes, with their probabilities
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1000), conflicts_with = "chat_url")]
    top: Option<u16>,
    #[command(flatten)]
    chat: ChatArgs,
}

pub fn run(Args { document, model, format, top, chat }: Args) -> Result<()> {
    let layout = document.format(format, Layout::Table)?;
    let passages = document.passages(Some(&model), false)?;
    require!(
        passages.unit == Unit::Texts || chat.chat_url.is_none(),
        "a cascade's promise is for whole texts, and the input is read as prose. Give a table or --lines, or leave out --chat-url"
    );
    let destination = document.destination(Some(&model), &[])?;
    let mut bundle = open_bundle(&model, document.device)?;
    chat.connect(&mut bundle, &model)?;
    if passages.unit == Unit::Sentences && bundle.manifest.simplify.is_empty() {
        log(
            "warning: the input is read as prose, and judged a sentence at a time. For one text a line, add --lines",
        );
    }
    let classes = bundle.manifest.classes.len();
    let top = usize::from(top.unwrap_or(0));
    if top > classes {
        log(format!("warning: --top is {top}, and the bundle has only {classes} classes"));
    }
    let top = top.min(classes);
    let mut output = Output::new(layout, destination, &passages.columns, &bundle, top)?;
    judge_in_batches(&bundle, passages.unit, top, passages.rows, |batch| output.write(&batch), log_warning)?;
    output.finish()
}
