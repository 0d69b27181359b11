//! `duda doctor`.

use anyhow::Result;

use super::{print_json, print_table};
use crate::cli::health;
use crate::engine::DeviceChoice;
use crate::support::error::require;

#[derive(clap::Args)]
pub struct Args {
    /// The device to check for; with `cuda`, a missing GPU is a fault
    #[arg(long, value_enum, default_value = "auto")]
    device: DeviceChoice,
    /// Also install and try ONNX Runtime for the CPU, which only your own ONNX graph needs
    #[arg(long)]
    onnx: bool,
    /// Print the checks as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let checks = health::examine(args.device, args.onnx);
    if args.json {
        print_json(&checks)?;
    } else {
        let row = |check: &health::Check| {
            vec![if check.ok { "ok" } else { "FAULT" }.into(), check.name.into(), check.finding.clone()]
        };
        print_table(&checks.iter().map(row).collect::<Vec<_>>())?;
    }
    let faults: Vec<&str> = checks.iter().filter(|check| !check.ok).map(|check| check.name).collect();
    require!(faults.is_empty(), "these checks failed: {}", faults.join(", "));
    Ok(())
}
