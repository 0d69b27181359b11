//! The precision of one fine-tuning, settled on the outputs of the model that it starts from.

use anyhow::Result;

use super::{Runner, TrainingJob};
use crate::model::cpu::Survey;
use crate::model::encoder::{Encoder, Pooling, Rows, Wanted};
use crate::model::{Activations, Choice, Parameters, Rounding, Sample, Settled, tokens_in};
use crate::support::device::Device;

impl TrainingJob<'_> {
    pub(super) fn settle(
        &self,
        choice: Choice,
        epochs: usize,
        start: &Parameters,
        runner: &Runner,
    ) -> Result<Settled> {
        let Self { config, frozen, .. } = *self;
        let texts = || self.train.iter().map(|&id| &self.texts[id]);
        let sample = Sample::of(texts(), epochs * tokens_in(texts()));
        let wanted = Wanted::Latent { layer: config.layers, pooling: Pooling::Pooler };
        let encoder = &Encoder::new(config, frozen.map(Activations::layers), &[wanted])?.folded();
        let survey =
            Survey { config, encoder, source: start, frozen, dropout: None, windows: &sample.windows };
        let is_on_gpu = runner.device == Device::Cuda;
        // On a CPU, a layer that has only a row for each text would take longer to round than to multiply.
        let layers =
            |precision| Rounding::of(encoder, precision, |step| is_on_gpu || step.rows == Rows::Tokens);
        let run = |rounding: &Rounding| match is_on_gpu {
            true => runner.window_outputs(start, wanted, rounding, &sample.windows),
            false => survey.outputs(rounding),
        };
        sample.settle(choice, &survey, Rounding::NONE, layers, run)
    }
}
