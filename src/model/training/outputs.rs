//! Runs parameters that are still in memory, on the device that trains them.

use anyhow::Result;

use super::words::Words;
use super::{Network, Trainer, trainer};
use crate::model::checkpoint::Config;
use crate::model::cpu::linear;
use crate::model::encoder::{CLASSIFIER_BIAS, CLASSIFIER_WEIGHT, Encoder, Wanted};
use crate::model::{Activations, Parameters, Rounding, Text, Window};
use crate::support::device::Device;

const TEXTS_AT_ONCE: usize = 256;

pub struct Runner<'a> {
    pub config: &'a Config,
    /// If given, the parameters are those of the layers above.
    pub frozen: Option<&'a Activations>,
    pub device: Device,
    /// The most tokens that are run at once.
    pub piece_tokens: usize,
}

impl Runner<'_> {
    /// Each text's row of the wanted value, in f32 and without dropout.
    pub fn outputs(&self, parameters: &Parameters, wanted: Wanted, texts: &[&Text]) -> Result<Vec<f32>> {
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        let words = Words::of(self.config, self.frozen, texts.iter().copied())?;
        let trainer = self.load(parameters, wanted, Rounding::NONE, &words)?;
        let mut means: Vec<Vec<f32>> = Vec::new();
        for texts in texts.chunks(TEXTS_AT_ONCE) {
            let windows = Vec::from_iter(texts.iter().flat_map(|text| text.windows()));
            let outputs = trainer.outputs(&words.batch(&windows)?, None)?;
            for (window, row) in windows.iter().zip(outputs.chunks(outputs.len() / windows.len())) {
                window.check_output(row)?;
                means.extend((window.start == 0).then(Vec::new));
                means.last_mut().into_iter().for_each(|mean| window.add_to(mean, row));
            }
        }
        Ok(means.concat())
    }

    /// Each window's row, under a rounding.
    pub(super) fn window_outputs(
        &self,
        parameters: &Parameters,
        wanted: Wanted,
        rounding: &Rounding,
        windows: &[Window],
    ) -> Result<Vec<f32>> {
        let words = Words::of_windows(self.config, self.frozen, windows)?;
        self.load(parameters, wanted, rounding, &words)?.outputs(&words.batch(windows)?, None)
    }

    fn load(
        &self,
        parameters: &Parameters,
        wanted: Wanted,
        rounding: &Rounding,
        words: &Words,
    ) -> Result<Box<dyn Trainer>> {
        let Self { config, frozen, device, piece_tokens } = *self;
        let encoder = Encoder::new(config, frozen.map(Activations::layers), &[wanted])?;
        let parameters = words.narrow(&encoder, parameters);
        let network = Network {
            config: config.clone(),
            encoder,
            fixed: Parameters::new(),
            masks: Default::default(),
            weight_decay: 0.0,
            max_gradient_norm: 1.0,
            piece_tokens,
            rounding: rounding.clone(),
        };
        trainer(network, parameters, device)
    }
}

/// The final dense layer on rows of embeddings, to the bit as a CPU's inference gives it.
pub fn head_logits(parameters: &Parameters, embeddings: &[f32]) -> Vec<f32> {
    linear(embeddings, &parameters[CLASSIFIER_WEIGHT].values, &parameters[CLASSIFIER_BIAS].values)
}
