//! Where a stage that runs a model runs it, and with which kernels.

use anyhow::Result;

use crate::engine::{DeviceChoice, Placement, RunContext, Setup, Task};
use crate::gpu;
use crate::model::KERNELS_VERSION;
use crate::model::cuda::libraries;
use crate::model::onnx::Precision;
use crate::model::runtime::{self, RuntimeOptions};
use crate::support::device::{Device, Work};
use crate::support::error::require;

/// Finds ONNX Runtime and picks the device, and puts both in the key. Gives the precision, with `auto` settled.
pub fn use_runtime(setup: &mut Setup, precision: Precision) -> Result<Precision> {
    let RunContext { hardware, dry_run, .. } = &mut *setup.context;
    let dry_run = *dry_run;
    let placement = if precision == Precision::Int8 {
        require!(
            hardware.choice != DeviceChoice::Cuda,
            "`precision: int8` runs only on the CPU. Use `f16` or `f32`, or --device auto"
        );
        Placement::default()
    } else {
        gpu::place(hardware, Work::Inference, dry_run)?
    };
    let device = placement.device;
    if device == Device::Cpu && precision == Precision::F16 {
        return Err(gpu::needed_for("precision: f16", hardware, Work::Inference, "`int8` or `f32`"));
    }
    record_kernels(setup, device, Work::Inference);
    setup.environment.insert("ONNX Runtime version", runtime::version(device, !dry_run)?);
    setup.run_on(placement);
    Ok(match (precision, device) {
        (Precision::Auto, Device::Cpu) => Precision::Int8,
        (Precision::Auto, Device::Cuda) => Precision::F32,
        _ => precision,
    })
}

/// Puts in the key the version of what does a device's arithmetic.
pub fn record_kernels(setup: &mut Setup, device: Device, work: Work) {
    match device {
        Device::Cpu => setup.environment.insert("CPU kernels", KERNELS_VERSION.to_string()),
        Device::Cuda => setup.environment.insert("CUDA libraries", libraries::version(work)),
    };
}

pub fn runtime_options(task: &Task) -> RuntimeOptions {
    RuntimeOptions::new(task.device, task.threads)
}
