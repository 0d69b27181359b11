//! Takes one step of training on a GPU in each precision that it has, and holds the result to the CPU's.

use anyhow::{Result, ensure};

use super::resume::Part;
use super::{Batch, Hyperparameters, Loss, Network, Objective, initial_parameters, trainer};
use crate::maths::stats::Labels;
use crate::maths::task::TaskType;
use crate::model::encoder::Encoder;
use crate::model::masks::Draws;
use crate::model::sample_model::{SampleModel, relative_error};
use crate::model::{Precision, Rounding};
use crate::support::device::{Card, Device};
use crate::support::random::Seed;

pub fn try_gpu(card: Card) -> Result<()> {
    let sample_model = SampleModel::random()?;
    let (gradient, change) = step(&sample_model, Device::Cpu, Precision::F32)?;
    for (precision, tolerance) in [(Precision::F32, 1e-3), (Precision::Tf32, 2e-2), (Precision::Bf16, 1e-1)] {
        if precision.runs_on(card) {
            let (own_gradient, own_change) = step(&sample_model, Device::Cuda, precision)?;
            let name = precision.name();
            let error = relative_error(&own_gradient, &gradient);
            ensure!(error <= tolerance, "its {name} gradient differs from the CPU's by {error:.1e}");
            // AdamW's first step is the gradient's sign, which rounding flips wherever that is near 0.
            let error = relative_error(&own_change, &change);
            ensure!(error <= 0.5, "its {name} update differs from the CPU's by {error:.1e}");
        }
    }
    Ok(())
}

/// AdamW's first moment after one step, which is a share of the clipped gradient, and how each value moved.
fn step(sample_model: &SampleModel, device: Device, precision: Precision) -> Result<(Vec<f32>, Vec<f32>)> {
    let config = &sample_model.checkpoint.config;
    let seed = Seed::new(0);
    let settings = Hyperparameters {
        epochs: 1,
        batch_size: 4,
        learning_rate: 1e-3,
        warmup: 0.0,
        weight_decay: 0.1,
        max_gradient_norm: 1.0,
        patience: 1,
        dropout: None,
        piece_tokens: 4096,
    };
    let encoder = Encoder::classifier(config, None, 2)?;
    let rounding = Rounding::of(&encoder, precision, |_| true);
    let network = Network { rounding, ..Network::new(config, encoder, &settings, config.max_tokens(), seed) };
    let texts = &sample_model.texts[..settings.batch_size];
    let windows = &Vec::from_iter(texts.iter().flat_map(|text| text.windows()));
    let batch = Batch::of(windows, config, None, |token| token as usize)?;
    let start = initial_parameters(&sample_model.checkpoint, None, 2, seed)?;
    let mut trainer = trainer(network, start.clone(), device)?;
    trainer.learn(
        &batch,
        &Loss {
            objective: Objective::Classes {
                task: TaskType::OneClass,
                labels: &[0, 1, 1, 1].map(Labels::one),
                weights: None,
            },
            windows,
        },
        Draws::new((0..texts.len()).map(|text| seed.at("text", text))),
        settings.learning_rate,
    )?;

    let gradient = trainer.part(Part::First)?.into_values().flat_map(|array| array.values);
    let after = trainer.part(Part::Values)?.into_values().flat_map(|array| array.values);
    let before = start.into_values().flat_map(|array| array.values);
    Ok((gradient.collect(), after.zip(before).map(|(after, before)| after - before).collect()))
}
