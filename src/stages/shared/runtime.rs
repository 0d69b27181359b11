//! Where a stage that runs an ONNX graph runs it, and with which ONNX Runtime.

use anyhow::Result;

use crate::engine::{DeviceChoice, Placement, RunContext, Setup, Task};
use crate::gpu;
use crate::model::cuda::libraries;
use crate::model::onnx::{Precision, int8_range};
use crate::model::runtime::{self, RuntimeOptions};
use crate::support::device::{Device, Work};
use crate::support::error::require;

const INT8_RANGE: &str = "int8 range";

/// Finds ONNX Runtime and picks the device, and puts both in the key.
pub fn use_runtime(setup: &mut Setup, precision: Precision) -> Result<()> {
    let RunContext { hardware, dry_run, .. } = &mut *setup.context;
    let placement = if precision == Precision::Int8 {
        require!(
            hardware.choice != DeviceChoice::Cuda,
            "`precision: int8` runs only on the CPU. Use `f16` or `f32`, or --device auto"
        );
        setup.environment.insert(INT8_RANGE, int8_range().to_string());
        Placement::default()
    } else {
        gpu::place(hardware, Work::Inference, *dry_run)?
    };
    if placement.device == Device::Cuda {
        setup.environment.insert("CUDA libraries", libraries::version(Work::Inference));
    } else if precision == Precision::F16 {
        return Err(gpu::needed_for("precision: f16", hardware, Work::Inference, "`int8` or `f32`"));
    }
    setup.environment.insert("ONNX Runtime version", runtime::version(placement.device, !*dry_run)?);
    setup.run_on(placement);
    Ok(())
}

/// On a cluster the key was made on another processor, and its int8 range is the one that counts.
pub fn runtime_options(task: &Task) -> RuntimeOptions {
    let int8_range = task.environment(INT8_RANGE).and_then(|range| range.parse().ok());
    RuntimeOptions { device: task.device, threads: task.threads, int8_range }
}
