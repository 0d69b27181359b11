//! Settles a task's precision. For `auto`, it holds each candidate's outputs to f32's on a sample of texts.
//!
//! Nothing here depends on a timing or on the threads, so a task's key decides what it chooses.

use std::collections::BTreeMap;

use anyhow::Result;

use super::cpu::Survey;
use super::cpu::product::with_floor;
use super::encoder::Pooling;
use super::onnx::{EncoderGraph, Output, Sites};
use super::runtime::{LoadedGraph, RuntimeOptions};
use super::{Choice, Precision, Rounding, Text, Window};
use crate::support::device::Device;
use crate::support::error::is_bad_input;

/// The largest [`error_over_spread`] that passes. It adds 1% to the outputs' variance.
const TOLERANCE: f32 = 0.1;
/// A sample has a hundredth of the tokens that the task will run, within these bounds.
const SAMPLE_TOKENS: (usize, usize) = (256, 1024);
/// Rounding saves less than the check costs where the task is not this many times the sample, or the model this wide.
const FEWEST_SAMPLES_IN_WORK: usize = 8;
const NARROWEST: usize = 128;

/// What a task runs in.
#[derive(Default)]
pub struct Settled {
    pub precision: Precision,
    /// That of its own layers, after that of any below them.
    pub rounding: Rounding,
    /// The faster precisions that failed the check.
    pub refused: Vec<Precision>,
}

/// Some texts that stand for those of a task.
pub struct Sample<'a> {
    /// The first of each text.
    pub(super) windows: Vec<Window<'a>>,
    /// The tokens that the task will run.
    work: usize,
}

impl<'a> Sample<'a> {
    pub const FEWEST_TEXTS: usize = 8;

    /// Those whose tokens have the lowest hashes, so that neither their order nor their copies matter.
    pub fn of(texts: impl IntoIterator<Item = &'a Text>, work: usize) -> Self {
        let hashed =
            |window: Window<'a>| (*blake3::hash(bytemuck::cast_slice(window.tokens)).as_bytes(), window);
        let by_hash =
            BTreeMap::from_iter(texts.into_iter().filter_map(|text| text.windows().next()).map(hashed));
        let wanted = (work / 100).clamp(SAMPLE_TOKENS.0, SAMPLE_TOKENS.1);
        let mut sample = Self { windows: Vec::new(), work };
        for window in by_hash.into_values() {
            if sample.tokens() >= wanted && sample.windows.len() >= Self::FEWEST_TEXTS {
                break;
            }
            sample.windows.push(window);
        }
        sample
    }

    /// For a task that runs each of the texts once.
    pub fn of_all(texts: &'a [Text]) -> Self {
        Self::of(texts, tokens_in(texts))
    }

    fn tokens(&self) -> usize {
        self.windows.iter().map(|window| window.tokens.len()).sum()
    }

    /// `layers` gives the task's own layers in a precision, and `below` is the rounding of those under them.
    /// `run` gives the survey's outputs on the task's device.
    pub(super) fn settle(
        &self,
        choice: Choice,
        survey: &Survey,
        below: &Rounding,
        layers: impl Fn(Precision) -> Rounding,
        run: impl Fn(&Rounding) -> Result<Vec<f32>>,
    ) -> Result<Settled> {
        let mut settled = Settled { rounding: below.clone(), ..Settled::default() };
        let candidates = match choice {
            Choice::Given(precision) => {
                let mut own = layers(precision);
                if own.has(Precision::Int8) && !self.windows.is_empty() {
                    survey.exact_outputs(&mut own)?;
                }
                return Ok(Settled { precision, rounding: below.followed_by(own), ..settled });
            }
            Choice::Checked(candidates) => candidates,
        };
        if survey.config.width < NARROWEST
            || self.windows.len() < Self::FEWEST_TEXTS
            || self.work < FEWEST_SAMPLES_IN_WORK * self.tokens()
        {
            return Ok(settled);
        }
        let width = survey.encoder.steps[survey.encoder.outputs[0]].width;
        let mut exact = Vec::new();
        for &precision in candidates {
            let mut own = layers(precision);
            if own.is_empty() {
                break;
            }
            if exact.is_empty() || precision == Precision::Int8 {
                exact = survey.exact_outputs(&mut own)?;
            }
            let rounding = below.followed_by(own);
            let error = match run(&rounding) {
                // A GPU's backend refuses outputs that have overflowed.
                Err(error) if precision == Precision::F16 && is_bad_input(&error) => f32::INFINITY,
                found => error_over_spread(&found?, &exact, width),
            };
            if error <= TOLERANCE {
                return Ok(Settled { precision, rounding, ..settled });
            }
            settled.refused.push(precision);
        }
        Ok(settled)
    }
}

pub(super) fn longest(windows: &[Window]) -> usize {
    windows.iter().map(|window| window.tokens.len()).max().unwrap_or(1)
}

pub fn tokens_in<'a>(texts: impl IntoIterator<Item = &'a Text>) -> usize {
    texts.into_iter().flat_map(Text::windows).map(|window| window.tokens.len()).sum()
}

impl EncoderGraph<'_> {
    /// Chooses for the layers that the graph runs. Its own `rounding` must be that of its frozen layers, whose error
    /// then counts too.
    pub fn settle(&self, choice: Choice, sample: &Sample, options: RuntimeOptions) -> Result<Settled> {
        let on_gpu = |graph: &EncoderGraph| LoadedGraph::encoder(graph, None, options);
        self.settle_on(choice, sample, (options.device == Device::Cuda).then_some(on_gpu))
    }

    /// Without `load`, duda's own kernels run the candidates.
    pub(super) fn settle_on(
        &self,
        choice: Choice,
        sample: &Sample,
        load: Option<impl Fn(&EncoderGraph) -> Result<LoadedGraph>>,
    ) -> Result<Settled> {
        let last = self.config.layers;
        let output = match self.output {
            // A few logits say less than the vector that they are made of.
            Output::Logits | Output::LogitsAndLatent | Output::Portable => {
                Output::Latent { layer: last, pooling: Pooling::Pooler }
            }
            // The layers above may magnify an error.
            Output::Tokens { .. } => Output::Tokens { layer: last },
            output => output,
        };
        let dropout = self.dropout.filter(|dropout| dropout.sites == Sites::All);
        let mut whole = EncoderGraph { frozen: None, dropout, output, ..*self };
        let mut own = EncoderGraph { ..*self };
        let mut windows = sample.windows.clone();
        let side = self.config.of_one_side();
        if self.config.is_pair_probe() {
            whole.config = &side;
            own = EncoderGraph { ..whole };
            windows = windows.iter().filter_map(Window::sides).flatten().collect();
            windows.retain(|side| !side.tokens.is_empty());
        }
        // The sample's texts may be longer than the task's.
        whole.dropout.iter_mut().for_each(|dropout| dropout.longest = longest(&windows));

        let survey = Survey {
            config: whole.config,
            encoder: &self.rounding.fold(whole.encoder()?),
            source: self.weights,
            frozen: None,
            dropout: whole.dropout,
            windows: &windows,
        };
        let own = self.rounding.fold(own.encoder()?);
        let run = |rounding: &Rounding| {
            let Some(load) = &load else { return survey.outputs(rounding) };
            let mut outputs = Vec::new();
            load(&EncoderGraph { rounding, ..whole })?.each(&windows, 1, &mut |_, values| {
                outputs.extend(values);
                Ok(())
            })?;
            Ok(outputs)
        };
        sample.settle(
            choice,
            &survey,
            self.rounding,
            |precision| Rounding::of(&own, precision, |_| true),
            run,
        )
    }
}

/// The root mean square of the differences, each over the standard deviation of its column of `exact`. What all texts
/// share, such as a large constant channel, tells none from another, and so does not excuse an error.
pub(super) fn error_over_spread(found: &[f32], exact: &[f32], width: usize) -> f32 {
    let rows = (exact.len() / width) as f32;
    let column_means = |term: &dyn Fn(usize) -> f32| {
        let mut means = vec![0.0; width];
        (0..exact.len()).for_each(|cell| means[cell % width] += term(cell) / rows);
        means
    };
    let means = column_means(&|cell| exact[cell]);
    let variances = with_floor(column_means(&|cell| (exact[cell] - means[cell % width]).powi(2)));
    let errors = column_means(&|cell| (found[cell] - exact[cell]).powi(2));
    (errors.iter().zip(variances).map(|(error, variance)| error / variance).sum::<f32>() / width as f32)
        .sqrt()
}
