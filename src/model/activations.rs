//! The frozen layers' output for every token of a corpus, computed once for all folds and members.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::checkpoint::Checkpoint;
use super::onnx::{EncoderGraph, Output};
use super::runtime::RuntimeOptions;
use super::{Model, Rounding, Text, Window};
use crate::support::files;

const VALUES: &str = "activations.f32";
const LAYOUT: &str = "activations.json";

#[derive(Serialize, Deserialize)]
struct Layout {
    layers: usize,
    /// Where each text's values start, and then where the last one's end.
    starts: Vec<u64>,
}

pub struct Activations {
    file: File,
    layout: Layout,
    /// That of the frozen layers.
    pub rounding: Rounding,
    /// Those of the texts whose ids follow.
    rest: Option<Box<Self>>,
}

impl Activations {
    /// `produce` hands over each text's token rows, in the order of the ids.
    pub fn write(
        dir: &Path,
        layers: usize,
        produce: impl FnOnce(&mut dyn FnMut(&[f32]) -> Result<()>) -> Result<()>,
    ) -> Result<()> {
        let mut file = BufWriter::new(File::create(dir.join(VALUES))?);
        let mut starts = vec![0];
        let mut end = 0;
        produce(&mut |values| {
            end += values.len() as u64;
            starts.push(end);
            file.write_all(bytemuck::cast_slice(values)).context("cannot write the activations")
        })?;
        file.flush().context("cannot write the activations")?;
        files::write_json(&dir.join(LAYOUT), &Layout { layers, starts })
    }

    /// Runs a checkpoint's first `layers` layers over the texts, and writes their output.
    pub fn compute(
        dir: &Path,
        Checkpoint { config, weights }: &Checkpoint,
        (layers, rounding): (usize, &Rounding),
        texts: &[Text],
        options: RuntimeOptions,
        progress: impl Fn(usize, usize),
    ) -> Result<()> {
        let config = &config.for_texts(texts);
        let output = Output::Tokens { layer: layers };
        let graph = EncoderGraph { rounding, ..EncoderGraph::plain(config, weights, output) };
        let model = Model::encoder(&graph, None, options)?;
        rounding.write(dir)?;
        let mut done = 0;
        Self::write(dir, layers, |append| {
            model.each(texts, 1, |_, values| {
                done += 1;
                progress(done, texts.len());
                append(values)
            })
        })
    }

    pub fn open(dir: &Path) -> Result<Self> {
        let file = File::open(dir.join(VALUES))?;
        let layout = files::read_json(&dir.join(LAYOUT))?;
        Ok(Self { file, layout, rounding: Rounding::read(dir)?, rest: None })
    }

    pub fn followed_by(self, rest: Option<Self>) -> Self {
        Self { rest: rest.map(Box::new), ..self }
    }

    /// How many layers lie below these values.
    pub fn layers(&self) -> usize {
        self.layout.layers
    }

    /// The windows' token rows, one after another. They are read, not mapped, so that a
    /// process's memory follows its batch.
    pub fn gather<'a>(
        &self,
        windows: impl IntoIterator<Item = Window<'a>>,
        width: usize,
    ) -> Result<Vec<f32>> {
        let mut values = Vec::new();
        for Window { id, start, tokens, .. } in windows {
            let (part, id) = match (&self.rest, id.checked_sub(self.layout.starts.len() - 1)) {
                (Some(rest), Some(id)) => (&**rest, id),
                _ => (self, id),
            };
            let span = part.layout.starts.get(id..id + 2);
            let span = span.filter(|span| span[1] - span[0] >= ((start + tokens.len()) * width) as u64);
            let first = span.context("the activations are of another corpus")?[0] + (start * width) as u64;
            let filled = values.len();
            values.resize(filled + tokens.len() * width, 0.0);
            part.file.read_exact_at(bytemuck::cast_slice_mut(&mut values[filled..]), first * 4)?;
        }
        Ok(values)
    }
}
