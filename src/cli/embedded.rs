//! The hidden commands behind the Python package. Each ends when its standard input closes, so that it never outlives
//! the Python that started it. An error is a last line of JSON on standard output.

use std::ffi::OsString;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use serde_json::json;
use signal_hook::consts::SIGTERM;

use super::predict::{ChatArgs, open_bundle};
use super::{Cli, Command, dispatch, print};
use crate::deploy::predict::serve::serve;
use crate::engine::{DeviceChoice, interrupt};
use crate::support::error::bad_input;

pub const COMMAND: &str = "embedded";

#[derive(clap::Args)]
pub struct ServeArgs {
    bundle: PathBuf,
    #[arg(long, value_enum)]
    device: DeviceChoice,
    #[command(flatten)]
    chat: ChatArgs,
}

/// Runs the command that `arguments` name, from [`COMMAND`] on.
pub fn run(arguments: &[OsString]) -> Result<()> {
    let Cli { command } = Cli::try_parse_from(arguments).map_err(|error| {
        let message = error.to_string();
        let cause = message.split("\n\n").next().unwrap_or_default();
        bad_input!("{}", cause.trim_start_matches("error: "))
    })?;
    if !matches!(command, Command::ServeBundle(_)) {
        interrupt::on_closed_input(|| {
            let _ = signal_hook::low_level::raise(SIGTERM);
        });
    }
    dispatch(command)
}

/// Standard input is the control socket. A line on standard output says that the bundle is loaded.
pub fn serve_bundle(args: &ServeArgs) -> Result<()> {
    let mut bundle = open_bundle(&args.bundle, args.device)?;
    args.chat.connect(&mut bundle, &args.bundle)?;
    print(
        json!({"classes": bundle.manifest.classes, "pair_columns": bundle.manifest.pair_columns}).to_string(),
    )?;
    serve(&bundle, &UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?));
    Ok(())
}
