//! Which of an encoder's dense layers are rounded, and how.
//!
//! It is stored beside whatever was computed with it, and in a classifier that learnt from that. So a bundle gives the
//! very numbers that its study measured.

use std::path::Path;

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Precision;
use super::cpu::product::{Factors, Smoothing};
use super::encoder::{Encoder, Module, Operation, Step};
use crate::support::files;

/// A layer that is not listed runs in f32, and so does one in a GPU's precision on a CPU.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Rounding(pub(super) Vec<RoundedLayers>);

/// The dense layers that read one value, which is rounded once for all of them.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct RoundedLayers {
    /// The names of their weights.
    pub weights: Vec<String>,
    pub precision: Precision,
    /// Only for int8.
    pub smoothing: Option<Smoothing>,
}

impl Rounding {
    pub const NONE: &'static Self = &Self(Vec::new());
    pub const FILE: &'static str = "rounding.json";

    /// Of those dense layers below the head that pass `is_wanted`, with no smoothing.
    pub fn of(encoder: &Encoder, precision: Precision, is_wanted: impl Fn(&Step) -> bool) -> Self {
        let mut readers: IndexMap<usize, Vec<String>> = IndexMap::new();
        for step in encoder.steps.iter().filter(|step| precision != Precision::F32 && is_wanted(step)) {
            if let Operation::Dense { module, in_head: false } = &step.operation {
                readers.entry(step.inputs[0]).or_default().push(module.weight.clone());
            }
        }
        Self(
            readers
                .into_values()
                .map(|weights| RoundedLayers { weights, precision, smoothing: None })
                .collect(),
        )
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, precision: Precision) -> bool {
        self.0.iter().any(|layers| layers.precision == precision)
    }

    /// That of the highest layer that is listed.
    #[cfg(any(test, feature = "cuda"))]
    pub fn precision(&self) -> Precision {
        self.0.last().map_or(Precision::F32, |layers| layers.precision)
    }

    pub fn followed_by(&self, above: Self) -> Self {
        Self(self.0.iter().cloned().chain(above.0).collect())
    }

    /// The part that every CPU repeats to the bit. A GPU's rounding is far finer, and depends on the card.
    pub fn repeatable(&self) -> Self {
        let on_cpu = self.0.iter().filter(|layers| !matches!(layers.factors(), Factors::F32));
        Self(on_cpu.cloned().collect())
    }

    /// The layers that a dense layer is among, and their place in the list.
    pub fn find(&self, module: &Module) -> Option<(usize, &RoundedLayers)> {
        self.0.iter().enumerate().find(|(_, layers)| layers.weights.contains(&module.weight))
    }

    /// How a CPU rounds a dense layer.
    pub fn factors(&self, module: &Module) -> Factors<'_> {
        self.find(module).map_or(Factors::F32, |(_, layers)| layers.factors())
    }

    /// Whether the encoder has a layer that only a CPU can round so.
    pub fn needs_cpu(&self, encoder: &Encoder) -> bool {
        encoder.steps.iter().any(|step| match &step.operation {
            Operation::Dense { module, .. } => !matches!(self.factors(module), Factors::F32),
            _ => false,
        })
    }

    /// As [`Encoder::folded`]. A layer that is folded into attention runs in f32, so none that is listed is.
    pub fn fold(&self, encoder: Encoder) -> Encoder {
        encoder.folded_but(|module| self.find(module).is_some())
    }

    /// Refuses the rounding of another model.
    pub fn check(&self, encoder: &Encoder) -> Result<()> {
        for step in &encoder.steps {
            if let Operation::Dense { module, .. } = &step.operation
                && let Factors::Int8(Some(smoothing)) = self.factors(module)
            {
                let suits = smoothing.suits(encoder.steps[step.inputs[0]].width);
                ensure!(suits, "{} does not suit `{}`", Self::FILE, module.weight);
            }
        }
        Ok(())
    }

    /// A folder with no such file rounds nothing.
    pub fn read(dir: &Path) -> Result<Self> {
        let path = dir.join(Self::FILE);
        if path.exists() { files::read_json(&path) } else { Ok(Self::default()) }
    }

    pub fn write(&self, dir: &Path) -> Result<()> {
        if self.is_empty() { Ok(()) } else { files::write(&dir.join(Self::FILE), serde_json::to_vec(self)?) }
    }
}

impl RoundedLayers {
    fn factors(&self) -> Factors<'_> {
        match self.precision {
            Precision::Int8 => Factors::Int8(self.smoothing.as_ref()),
            Precision::Bf16 => Factors::Bf16,
            _ => Factors::F32,
        }
    }
}
