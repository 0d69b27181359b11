//! The precisions that a task may choose among on each device.

use super::checkpoint::Config;
use super::cpu::product::{Int8Kernel, has_bf16};
use crate::support::device::{Card, Device, Work};
pub use crate::support::precision::Precision;

impl Precision {
    /// Whether a GPU's tensor cores are new enough for it.
    pub fn runs_on(self, card: Card) -> bool {
        !matches!(self, Self::Tf32 | Self::Bf16) || card.capability >= 80
    }

    /// Those that are faster than f32 on this machine's CPU, the fastest first.
    pub fn faster_on_cpu() -> Vec<Self> {
        let all = [(Self::Int8, Int8Kernel::has_instructions()), (Self::Bf16, has_bf16())];
        all.into_iter().filter_map(|(precision, is_faster)| is_faster.then_some(precision)).collect()
    }

    /// The same for work that any of these GPUs may get. Before TF32, tensor cores had only f16.
    pub fn faster_on_gpus(cards: &[Card], work: Work) -> Vec<Self> {
        if cards.iter().all(|&card| Self::Tf32.runs_on(card)) {
            vec![Self::Tf32]
        } else if work == Work::Inference && cards.iter().all(|card| card.capability >= 70) {
            vec![Self::F16]
        } else {
            Vec::new()
        }
    }
}

/// How a task comes by its precision.
#[derive(Clone, Copy)]
pub enum Choice<'a> {
    /// The user named it.
    Given(Precision),
    /// It is the first of these that passes the check, or else f32.
    Checked(&'a [Precision]),
}

impl Choice<'_> {
    /// For training, and for the frozen layers below it. XLM-RoBERTa passes the check in int8, yet then learns more
    /// slowly. So its family gets none of a CPU's candidates, which all keep 8 bits or fewer.
    pub fn for_learning(self, config: &Config, device: Device) -> Self {
        match self {
            Self::Checked(_) if config.is_roberta() && device == Device::Cpu => Self::Checked(&[]),
            _ => self,
        }
    }
}
