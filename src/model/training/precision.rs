//! The precision of one fine-tuning, settled on the outputs of the model that it starts from.

use anyhow::Result;

use super::{Hyperparameters, Runner, TrainingJob};
use crate::model::cpu::Survey;
use crate::model::encoder::{Encoder, Pooling, Rows, Wanted};
use crate::model::onnx::{Dropout, Sites};
use crate::model::precision_check::longest;
use crate::model::{Activations, Choice, Parameters, Rounding, Sample, Settled, tokens_in};
use crate::support::device::Device;
use crate::support::random::{SEED, Seed};

impl TrainingJob<'_> {
    pub(super) fn settle(
        &self,
        choice: Choice,
        settings: &Hyperparameters,
        start: &Parameters,
        device: Device,
    ) -> Result<Settled> {
        let Self { config, frozen, .. } = *self;
        let choice = choice.for_learning(config, device);
        let texts = || self.train.iter().map(|&id| &self.texts[id]);
        let sample = Sample::of(texts(), settings.epochs * tokens_in(texts()));
        let windows = &sample.windows;
        let wanted = Wanted::Latent { layer: config.layers, pooling: Pooling::Pooler };
        let encoder = &Encoder::new(config, frozen.map(Activations::layers), &[wanted])?.folded();
        let survey = Survey { config, encoder, source: start, frozen, dropout: None, windows };
        if device == Device::Cuda {
            let runner = Runner { config, frozen, device, piece_tokens: settings.piece_tokens };
            let layers = |precision| Rounding::of(encoder, precision, |_| true);
            let run = |rounding: &Rounding| runner.window_outputs(start, wanted, rounding, windows);
            return sample.settle(choice, &survey, Rounding::NONE, layers, run);
        }
        // Both sides drop the same values, as training will.
        let rate = settings.dropout.unwrap_or(config.hidden_dropout);
        let dropout =
            Some(Dropout { sites: Sites::All, rate, seed: Seed::new(SEED), longest: longest(windows) });
        let survey = Survey { dropout, ..survey };
        // A layer that has only a row for each text would take longer to round than to multiply.
        let layers = |precision| Rounding::of(encoder, precision, |step| step.rows == Rows::Tokens);
        sample.settle(choice, &survey, Rounding::NONE, layers, |rounding| survey.outputs(rounding))
    }
}
