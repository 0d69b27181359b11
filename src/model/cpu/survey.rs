//! One pass over a sample of texts, through weights as they are stored. It can measure the smoothing of int8 layers.

use std::sync::OnceLock;

use anyhow::Result;

use super::engine::mask_pools;
use super::matrix::Matrix;
use super::product::Smoothing;
use super::{Pass, Source};
use crate::model::batches::Batch;
use crate::model::checkpoint::Config;
use crate::model::encoder::{Encoder, Module};
use crate::model::masks::Draws;
use crate::model::onnx::Dropout;
use crate::model::{Activations, Precision, Rounding, Window};

pub struct Survey<'a> {
    pub config: &'a Config,
    /// Folded. Its first output is the one that is given.
    pub encoder: &'a Encoder,
    pub source: &'a dyn Source,
    /// Those that the encoder starts from, if it starts above frozen layers.
    pub frozen: Option<&'a Activations>,
    pub dropout: Option<Dropout>,
    pub windows: &'a [Window<'a>],
}

impl Survey<'_> {
    pub fn outputs(&self, rounding: &Rounding) -> Result<Vec<f32>> {
        let Self { config, encoder, source, frozen, dropout, windows } = *self;
        let batch = &Batch::of(windows, config, frozen, |token| token as usize)?;
        let masks = &dropout.map(|dropout| mask_pools(encoder, dropout)).unwrap_or_default();
        let draws =
            dropout.map(|dropout| Draws::new(windows.iter().map(|own| dropout.seed_of(own.tokens, 0))));
        let threads = rayon::current_num_threads();
        let pass = Pass { config, encoder, source, batch, masks, head_passes: 1, threads, rounding };
        Ok(pass.infer(draws)?.swap_remove(0))
    }

    /// The outputs in f32. On the way, each int8 layer of `rounding` gets its smoothing.
    pub fn exact_outputs(&self, rounding: &mut Rounding) -> Result<Vec<f32>> {
        let found = vec![OnceLock::new(); rounding.0.len()];
        let source = &Measuring { source: self.source, rounding, found: &found };
        let outputs = Survey { source, ..*self }.outputs(Rounding::NONE)?;
        rounding.0.iter_mut().zip(found).for_each(|(layers, found)| layers.smoothing = found.into_inner());
        Ok(outputs)
    }
}

struct Measuring<'a> {
    source: &'a dyn Source,
    rounding: &'a Rounding,
    /// For each entry of the rounding.
    found: &'a [OnceLock<Smoothing>],
}

impl Source for Measuring<'_> {
    fn parameter(&self, name: &str) -> Result<&[f32]> {
        self.source.parameter(name)
    }

    fn observe(&self, module: &Module, x: Matrix) -> Result<()> {
        if let Some((place, layers)) = self.rounding.find(module)
            && layers.precision == Precision::Int8
        {
            let weights = layers.weights.iter().map(|name| Ok(Matrix::new(self.parameter(name)?, x.columns)));
            let readers: Vec<Matrix> = weights.collect::<Result<_>>()?;
            self.found[place].get_or_init(|| Smoothing::measure(x, &readers));
        }
        Ok(())
    }
}
