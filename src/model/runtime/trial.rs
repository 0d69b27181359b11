//! Runs a tiny classifier on a GPU in each form that stages use, and holds the results to the CPU's.

use anyhow::{Result, ensure};

use super::RuntimeOptions;
use crate::model::encoder::Pooling;
use crate::model::onnx::{Dropout, EncoderGraph, Output, PASSES_PER_BLOCK, Sites};
use crate::model::sample_model::{SampleModel, relative_error};
use crate::model::{Model, Precision, Rounding};
use crate::support::device::Device;
use crate::support::random::Seed;

pub fn try_gpu() -> Result<()> {
    let sample_model = SampleModel::random()?;
    let logits = sample_model.graph(Output::Logits);
    let longest = sample_model.checkpoint.config.max_tokens();
    let dropout = |sites| Some(Dropout { sites, rate: 0.1, seed: Seed::new(0), longest });
    let encoder = logits.encoder()?;
    let [f16, tf32] = &[Precision::F16, Precision::Tf32].map(|own| Rounding::of(&encoder, own, |_| true));
    let graphs = [
        (EncoderGraph { ..logits }, 1e-3),
        (EncoderGraph { dropout: dropout(Sites::All), ..logits }, 1e-3),
        (EncoderGraph { dropout: dropout(Sites::Head), ..logits }, 1e-3),
        (EncoderGraph { rounding: f16, ..logits }, 5e-2),
        (EncoderGraph { rounding: tf32, ..logits }, 5e-2),
        (sample_model.graph(Output::Latent { layer: 2, pooling: Pooling::Mean }), 1e-3),
    ];
    for (graph, tolerance) in graphs {
        let passes = if graph.dropout.is_some() { PASSES_PER_BLOCK } else { 1 };
        let outputs = |device| {
            let mut all = Vec::new();
            Model::encoder(&graph, None, RuntimeOptions::new(device, 1))?.each(
                &sample_model.texts,
                passes,
                |_, values| {
                    all.extend(values);
                    Ok(())
                },
            )?;
            anyhow::Ok(all)
        };
        // The first session decides which build of the runtime the process loads.
        let error = relative_error(&outputs(Device::Cuda)?, &outputs(Device::Cpu)?);
        ensure!(error <= tolerance, "its outputs differ from the CPU's by {error:.1e}");
    }
    Ok(())
}
