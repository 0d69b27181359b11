//! Where a stage that runs a model runs it, and with which kernels.

use anyhow::Result;

use crate::artifacts::Facts;
use crate::engine::{DeviceChoice, Placement, RunContext, Setup, Task};
use crate::gpu;
use crate::model::cuda::libraries::Libraries;
use crate::model::runtime::{Runtime, RuntimeOptions};
use crate::model::{KERNELS_VERSION, Precision};
use crate::support::device::{Device, Work};
use crate::support::error::require;

/// Picks the device, and puts it in the key with whatever runs the model there. Gives the precision, with `auto` settled.
pub fn use_runtime(setup: &mut Setup, precision: Precision) -> Result<Precision> {
    let Facts { has_own_graph, has_checkpoint, layers, .. } = setup.facts;
    let encoder = !has_own_graph || has_checkpoint || layers.is_some();
    use_runtime_for(setup, precision, Models { encoder, own_graph: has_own_graph })
}

/// The same for a stage that runs a checkpoint in f32, and never the classifier.
pub fn use_encoder_runtime(setup: &mut Setup) -> Result<()> {
    use_runtime_for(setup, Precision::F32, Models { encoder: true, own_graph: false }).map(drop)
}

/// What a task may run. On a CPU, duda's kernels run an encoder, and ONNX Runtime runs a user's own graph.
struct Models {
    encoder: bool,
    own_graph: bool,
}

fn use_runtime_for(setup: &mut Setup, precision: Precision, models: Models) -> Result<Precision> {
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
    let device = placement.device();
    if device == Device::Cpu && precision == Precision::F16 {
        return Err(gpu::needed_for("precision: f16", hardware, Work::Inference, "`int8` or `f32`"));
    }
    if device == Device::Cuda || models.encoder {
        record_kernels(setup, &placement, Work::Inference);
    }
    if device == Device::Cuda || models.own_graph {
        setup.environment.onnx_runtime = Some(Runtime(placement.cuda).version(!dry_run)?);
    }
    setup.run_on(placement);
    Ok(match (precision, device) {
        (Precision::Auto, Device::Cpu) => Precision::Int8,
        (Precision::Auto, Device::Cuda) => Precision::F32,
        _ => precision,
    })
}

/// Puts in the key the version of what does a device's arithmetic.
pub fn record_kernels(setup: &mut Setup, placement: &Placement, work: Work) {
    match placement.cuda {
        None => setup.environment.cpu_kernels = Some(KERNELS_VERSION),
        Some(release) => setup.environment.cuda_libraries = Some(Libraries { work, release }.version()),
    }
}

pub fn runtime_options(task: &Task) -> RuntimeOptions {
    RuntimeOptions::new(task.device, task.threads)
}
