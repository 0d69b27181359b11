//! Where a stage that runs a model runs it, and with which kernels.

use anyhow::Result;

use super::precision::place;
use crate::artifacts::Facts;
use crate::engine::{Placement, Setup, Task};
use crate::model::cuda::libraries::Libraries;
use crate::model::runtime::{Runtime, RuntimeOptions};
use crate::model::{KERNELS_VERSION, Precision};
use crate::support::device::{Device, Work};

/// Picks the device, and puts it in the key with whatever runs the model there.
pub fn use_runtime(setup: &mut Setup, precision: Precision) -> Result<()> {
    let Facts { has_own_graph, has_checkpoint, layers, .. } = setup.facts;
    let encoder = !has_own_graph || has_checkpoint || layers.is_some();
    use_runtime_for(setup, precision, Models { encoder, own_graph: has_own_graph })
}

/// The same for a stage that runs a checkpoint, and never the classifier.
pub fn use_encoder_runtime(setup: &mut Setup, precision: Precision) -> Result<()> {
    use_runtime_for(setup, precision, Models { encoder: true, own_graph: false })
}

/// What a task may run. On a CPU, duda's kernels run an encoder, and ONNX Runtime runs a user's own graph.
struct Models {
    encoder: bool,
    own_graph: bool,
}

fn use_runtime_for(setup: &mut Setup, precision: Precision, models: Models) -> Result<()> {
    let placement = place(setup, Work::Inference, precision)?;
    let device = placement.device();
    if device == Device::Cuda || models.encoder {
        record_kernels(setup, &placement, Work::Inference);
    }
    if device == Device::Cuda || models.own_graph {
        setup.environment.onnx_runtime = Some(Runtime(placement.cuda).version(!setup.context.dry_run)?);
    }
    setup.run_on(placement);
    Ok(())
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
