//! Runs a graph over texts. A batch holds texts of one length, so nothing is ever padded.

use anyhow::{Context, Result};

use super::batches::Budget;
use super::checkpoint::Config;
use super::encoder::Encoder;
use super::encoder::Pooling;
use super::masks::{Draws, POOL_ROWS};
use super::onnx::foreign::{self, ForeignGraph, GraphOutput};
use super::onnx::{Dropout, EncoderGraph, PASSES_PER_BLOCK, Site, Sites, int8_range};
use super::runtime::{Feed, RuntimeOptions, Session};
use super::{Activations, Classifier};
use crate::support::device::Device;
use crate::support::error::require;
use crate::support::random::Seed;

/// Texts are sorted by length within windows of this many, which bounds the results held back.
const WINDOW: usize = 1024;
/// Tokens in a batch: on a CPU about what its cache holds, on a GPU enough to fill it.
const CPU_TOKENS: usize = 512;
const GPU_TOKENS: usize = 32_768;

#[derive(Clone)]
pub struct Text {
    pub id: usize,
    pub tokens: Vec<u32>,
}

/// A loaded graph, and how it is fed.
pub struct Model {
    session: Session,
    graph: Graph,
    output: String,
    dropout: Option<Dropout>,
    budget: usize,
}

enum Graph {
    Encoder { sites: Vec<Site>, activations: Option<Activations>, vocabulary: usize, max_tokens: usize },
    Foreign { inputs: Vec<GraphOutput>, dropout_nodes: usize, pooling: Pooling },
}

impl Model {
    /// An upper estimate of the bytes that a model takes on a GPU, with its context and libraries.
    pub fn gpu_memory(config: &Config, longest: usize) -> Option<u64> {
        let parameters = Encoder::classifier(config, None, 2).ok()?.size();
        let per_token = 8 * config.width + 3 * config.feed_forward + 4 * config.heads * longest;
        // ONNX Runtime's arena grows by doubling.
        Some((1 << 30) + 2 * 4 * (parameters + GPU_TOKENS * per_token) as u64)
    }

    /// `activations` are those that the graph starts from, if it starts above frozen layers.
    pub fn encoder(
        graph: &EncoderGraph,
        activations: Option<Activations>,
        options: RuntimeOptions,
    ) -> Result<Self> {
        let (encoded, sites) = graph.write_with(options.int8_range.unwrap_or_else(int8_range))?;
        let vocabulary = graph.config.vocabulary;
        let max_tokens = graph.config.max_tokens();
        Ok(Self {
            session: Session::open(&encoded, &graph.weights.dir, options)?,
            graph: Graph::Encoder { sites, activations, vocabulary, max_tokens },
            output: graph.output.name().into(),
            dropout: graph.dropout,
            budget: match options.device {
                _ if graph.shares_scales() => 0,
                Device::Cpu => CPU_TOKENS,
                Device::Cuda => GPU_TOKENS,
            },
        })
    }

    /// A user's graph, run on one text at a time. `pooling` reduces an output that has a vector a token.
    pub fn foreign(
        classifier: &Classifier,
        output: &str,
        pooling: Pooling,
        dropout: Option<Dropout>,
        options: RuntimeOptions,
    ) -> Result<Self> {
        let graph = ForeignGraph::read(&classifier.dir.join(Classifier::GRAPH))?;
        let session = Session::open(&graph.rewrite(output, dropout), &classifier.dir, options)?;
        let graph = Graph::Foreign { dropout_nodes: graph.dropout_nodes(), inputs: graph.inputs, pooling };
        Ok(Self { session, graph, output: foreign::OUTPUT.into(), dropout, budget: 0 })
    }

    /// Hands each text's output to `take`, in the order of `texts`. With dropout, that is the
    /// output of at least `passes` passes, one after another; without, `passes` must be 1.
    pub fn each(
        &mut self,
        texts: &[Text],
        passes: usize,
        mut take: impl FnMut(&Text, &[f32]) -> Result<()>,
    ) -> Result<()> {
        let blocks = if self.dropout.is_some() { passes.div_ceil(PASSES_PER_BLOCK) } else { 1 };
        // With dropout, one text already makes a batch on a CPU, and taking texts in turn shows progress.
        let alone = self.dropout.is_some() && self.budget <= CPU_TOKENS;
        for window in texts.chunks(if alone { 1 } else { WINDOW }) {
            // An item is one block of one text's passes.
            let lengths: Vec<usize> =
                window.iter().flat_map(|text| vec![text.tokens.len() * self.copies(); blocks]).collect();
            let mut outputs = vec![Vec::new(); window.len()];
            let mut budget = Budget { tokens: self.budget, pads: false };
            budget.run(&lengths, |items| {
                let batch: Vec<_> =
                    items.iter().map(|item| (&window[item / blocks], item % blocks)).collect();
                let values = self.run(&batch)?;
                for (item, part) in items.iter().zip(values.chunks(values.len() / items.len())) {
                    outputs[item / blocks].extend(part);
                }
                Ok(())
            })?;
            self.budget = budget.tokens;
            window.iter().zip(outputs).try_for_each(|(text, output)| take(text, &output))?;
        }
        Ok(())
    }

    /// How many times each text is fed in one batch.
    fn copies(&self) -> usize {
        if self.dropout.is_some_and(|dropout| dropout.sites == Sites::All) { PASSES_PER_BLOCK } else { 1 }
    }

    /// Runs texts of one length, each with the number of its block of passes.
    fn run(&mut self, items: &[(&Text, usize)]) -> Result<Vec<f32>> {
        let mut seeds: Vec<Seed> = Vec::new();
        for (dropout, (text, block)) in self.dropout.iter().cycle().zip(items) {
            let seed = dropout.seed.named(bytemuck::cast_slice(&text.tokens));
            seeds.extend((0..PASSES_PER_BLOCK).map(|pass| seed.at("pass", block * PASSES_PER_BLOCK + pass)));
        }
        let batch: Vec<&Text> = items.iter().map(|&(text, _)| text).collect();
        let length = batch[0].tokens.len();
        let copies = self.copies();

        let values = match &self.graph {
            Graph::Encoder { sites, activations, vocabulary, max_tokens } => {
                let mut feeds = vec![match activations {
                    Some(activations) => {
                        let values = activations.gather(batch.iter().map(|text| text.id))?;
                        (
                            "activations",
                            vec![batch.len(), length, values.len() / (batch.len() * length)],
                            Feed::Floats(values),
                        )
                    }
                    None => {
                        batch.iter().try_for_each(|text| text.check(*vocabulary, *max_tokens))?;
                        let ids = batch.iter().flat_map(|text| text.tokens.repeat(copies)).map(i64::from);
                        ("input_ids", vec![batch.len() * copies, length], Feed::Ints(ids.collect()))
                    }
                }];
                let mut draws = Draws::new(seeds);
                for site in sites {
                    let rows = draws.next(POOL_ROWS, |_| site.heads * if site.cls_only { 1 } else { length });
                    feeds.push((&site.input, vec![rows.len()], Feed::Ints(rows)));
                }
                self.session.run(feeds, &self.output)?.1
            }
            Graph::Foreign { inputs, dropout_nodes, pooling } => {
                let offsets = seeds
                    .iter()
                    .map(|&seed| Some(Draws::new([seed]).next(foreign::POOL_SIZE, |_| *dropout_nodes)));
                let mut values = Vec::new();
                for offsets in offsets.chain(self.dropout.is_none().then_some(None)) {
                    let mut feeds = foreign_feeds(inputs, batch[0])?;
                    feeds.extend(
                        offsets.map(|offsets| (foreign::OFFSETS, vec![offsets.len()], Feed::Ints(offsets))),
                    );
                    let (shape, output) =
                        self.session.run(feeds, &self.output).context("the imported graph failed")?;
                    values.extend(pool(&shape, output, length, *pooling));
                }
                values
            }
        };
        require!(
            !values.is_empty() && values.iter().all(|value| value.is_finite()),
            "the model's output for the text with id {} is not a finite number; check its weights",
            batch[0].id
        );
        Ok(values)
    }
}

impl Text {
    /// Whether a model of these sizes can read the text.
    pub fn check(&self, vocabulary: usize, max_tokens: usize) -> Result<()> {
        let id = self.id;
        let length = self.tokens.len();
        require!(
            length <= max_tokens,
            "the text with id {id} has {length} tokens and the model takes {max_tokens}; lower `max_tokens` in the `tokenize` stage"
        );
        require!(
            self.tokens.iter().all(|&token| (token as usize) < vocabulary),
            "the text with id {id} has a token outside the model's vocabulary; use the model's own tokenizer"
        );
        Ok(())
    }
}

/// A graph exported for a fixed length gets a padded text.
fn foreign_feeds<'a>(inputs: &'a [GraphOutput], text: &Text) -> Result<Vec<(&'a str, Vec<usize>, Feed)>> {
    let feed = |input: &'a GraphOutput| {
        let length = input.shape.get(1).copied().flatten().unwrap_or(text.tokens.len());
        text.check(usize::MAX, length)?;
        require!(
            length == text.tokens.len() || inputs.iter().any(|input| input.name == "attention_mask"),
            "the imported graph takes exactly {length} tokens and no `attention_mask`; export it with a dynamic length"
        );
        let value = |&token: &u32| match input.name.as_str() {
            "input_ids" => token as i32,
            "attention_mask" => 1,
            _ => 0,
        };
        let values = text.tokens.iter().map(value).chain(std::iter::repeat(0)).take(length);
        let feed = if input.is_int32 {
            Feed::SmallInts(values.collect())
        } else {
            Feed::Ints(values.map(i64::from).collect())
        };
        Ok((input.name.as_str(), vec![1, length], feed))
    };
    inputs.iter().map(feed).collect()
}

fn pool(shape: &[usize], values: Vec<f32>, length: usize, pooling: Pooling) -> Vec<f32> {
    let &[_, _, width] = shape else { return values };
    let tokens = if pooling == Pooling::Mean { length } else { 1 };
    (0..width)
        .map(|column| values.iter().skip(column).step_by(width).take(tokens).sum::<f32>() / tokens as f32)
        .collect()
}
